//! Decides conditions by the ranges of integers.
//!
//! LLVM knows what loops and branches say of one value, but not what follows for an index that is computed from several,
//! perhaps before the branch. So this does interval arithmetic, and asks LLVM at every step.

use std::collections::HashMap;
use std::ffi::c_void;

use inkwell::llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::ir::bind::Cross;
use crate::ir::{Block, Opcode, Predicate, Value};

unsafe extern "C" {
    fn FerruleAnalyseRanges(function: LLVMValueRef) -> *mut c_void;
    fn FerruleForgetRanges(ranges: *mut c_void);
    /// The nearest other block that every path to this one goes through, or null.
    fn FerruleDominator(ranges: *mut c_void, block: LLVMBasicBlockRef) -> LLVMBasicBlockRef;
    /// The least and greatest that an integer of up to 64 bits can be, with its sign, when `at` runs.
    fn FerruleRangeAt(ranges: *mut c_void, integer: LLVMValueRef, at: LLVMValueRef, ends: &mut [i64; 2]);
}

const MAX_DEPTH: u32 = 24;
/// The most parts of an input's range that are tried.
const MAX_PARTS: u32 = 200;

/// The least and the greatest value.
type Interval = [i128; 2];

/// The conditions of branches and selects that always have one value, with that value.
pub fn decided(function: Value) -> Vec<(Value, bool)> {
    let choices = function.instructions().into_iter().filter(|choice| {
        let tests = choice.is(Opcode::LLVMSelect) || choice.is(Opcode::LLVMBr) && choice.condition().is_some();
        tests && choice.operand(0).ty().is_int()
    });
    // SAFETY: it is a function with a body, which does not change until the analyses are freed below.
    let ranges = unsafe { FerruleAnalyseRanges(function.raw()) };
    let decide = |at| Some((at, Place::new(ranges, at).decide(at.operand(0), MAX_DEPTH)?));
    let decided = choices.filter_map(decide).collect();
    // SAFETY: nothing uses them any more.
    unsafe { FerruleForgetRanges(ranges) };
    decided
}

/// What holds when one instruction runs.
struct Place<'c> {
    ranges: *mut c_void,
    at: Value<'c>,
    known: HashMap<Value<'c>, Interval>,
    /// What the latest comparison is computed from, and whether it has met any value twice.
    inputs: Vec<(Value<'c>, Interval)>,
    repeats: bool,
    /// Values that branches have ruled out. LLVM keeps only one for each integer, and a stencil's test has two.
    excluded: Vec<(Value<'c>, i64)>,
}

impl<'c> Place<'c> {
    fn new(ranges: *mut c_void, at: Value<'c>) -> Self {
        // SAFETY: the analyses are of the function that has these blocks.
        let above = |block: &Block<'c>| Cross::from_raw(unsafe { FerruleDominator(ranges, block.raw()) });
        let taken = std::iter::successors(Some(at.block()), above).filter_map(|block| {
            let [from] = block.predecessors()[..] else { return None };
            let branch = Some(from.terminator()).filter(|branch| branch.is(Opcode::LLVMBr))?;
            Some((branch.condition()?, branch.successor(0) == block))
        });
        let (mut pending, mut excluded) = (Vec::from_iter(taken.take(MAX_DEPTH as usize)), Vec::new());
        for _ in 0..4 * MAX_DEPTH {
            let Some((condition, holds)) = pending.pop() else { break };
            let unequal = if holds { Predicate::LLVMIntNE } else { Predicate::LLVMIntEQ };
            match terms(condition) {
                Some((decisive, terms)) if decisive != holds => pending.extend(terms.map(|term| (term, holds))),
                None if condition.is(Opcode::LLVMICmp) && condition.predicate() == unequal => {
                    excluded.extend(condition.operand(1).as_i64().map(|number| (condition.operand(0), number)));
                }
                _ => {}
            }
        }
        Self { ranges, at, known: HashMap::new(), inputs: Vec::new(), repeats: false, excluded }
    }

    fn decide(&mut self, condition: Value<'c>, depth: u32) -> Option<bool> {
        let depth = depth.checked_sub(1)?;
        if let Some((decisive, terms)) = terms(condition) {
            let both = terms.map(|term| self.decide(term, depth / 2));
            return if both.contains(&Some(decisive)) { Some(decisive) } else { both[0].and(both[1]) };
        }
        (condition.is(Opcode::LLVMICmp) && is_small(condition.operand(0))).then_some(())?;
        (self.inputs, self.repeats) = (Vec::new(), false);
        self.compare(condition, None).or_else(|| {
            let inputs = std::mem::take(&mut self.inputs);
            let worth_splitting = inputs.into_iter().filter(|(_, range)| self.repeats && range[0] < range[1]);
            Vec::from_iter(worth_splitting.take(3))
                .into_iter()
                .find_map(|(input, range)| self.split(condition, input, range))
        })
    }

    /// Intervals overestimate where one input enters twice, as in `i - i % n`, but the less the shorter they are.
    fn split(&mut self, comparison: Value<'c>, input: Value<'c>, range: Interval) -> Option<bool> {
        let (mut pending, mut outcome) = (vec![range], None);
        for _ in 0..MAX_PARTS {
            let Some([least, most]) = pending.pop() else { return outcome };
            match self.compare(comparison, Some((input, [least, most]))) {
                Some(own) if *outcome.get_or_insert(own) == own => {}
                None if least < most => {
                    let middle = (least + most) >> 1;
                    pending.extend([[least, middle], [middle + 1, most]]);
                }
                _ => return None,
            }
        }
        None
    }

    fn compare(&mut self, comparison: Value<'c>, assumed: Option<(Value<'c>, Interval)>) -> Option<bool> {
        self.known = HashMap::from_iter(assumed);
        let [left, right] = [0, 1].map(|side| self.range(comparison.operand(side), MAX_DEPTH));
        compare(comparison.predicate(), left, right)
    }

    fn range(&mut self, value: Value<'c>, depth: u32) -> Interval {
        if let Some(&known) = self.known.get(&value) {
            self.repeats |= known[0] < known[1];
            return known;
        }
        let mut ends = [0; 2];
        // SAFETY: the analyses are of this instruction's function, and the value is a small integer that it can use.
        unsafe { FerruleRangeAt(self.ranges, value.raw(), self.at.raw(), &mut ends) };
        let mut range = ends.map(i128::from);
        let limit = 1 << (value.ty().bits() - 1);
        let computed = depth.checked_sub(1).and_then(|depth| self.compute(value, depth));
        // A result that may wrap says nothing.
        if let Some([least, most]) = computed.filter(|&[least, most]| -limit <= least && most < limit) {
            range = [range[0].max(least), range[1].min(most)];
        }
        let is_excluded = |end: i128| self.excluded.iter().any(|&(own, number)| own == value && end == number.into());
        range = [range[0] + i128::from(is_excluded(range[0])), range[1] - i128::from(is_excluded(range[1]))];
        self.inputs.extend(computed.is_none().then_some((value, range)));
        self.known.insert(value, range);
        range
    }

    /// From the ranges of its operands, as if integers had no limit.
    fn compute(&mut self, value: Value<'c>, depth: u32) -> Option<Interval> {
        use Opcode::*;
        let name = value.callee().map(Value::name).unwrap_or_default();
        let extreme =
            ["llvm.smin.", "llvm.smax.", "llvm.umin.", "llvm.umax."].into_iter().find(|n| name.starts_with(n));
        let operands = match value.opcode().filter(|_| value.is_instruction())? {
            LLVMSExt | LLVMZExt | LLVMTrunc => [0, 0],
            LLVMSelect => [1, 2],
            _ if value.is_binary() || extreme.is_some() => [0, 1],
            _ => return None,
        };
        let [a, b] =
            operands.map(|index| is_small(value.operand(index)).then(|| self.range(value.operand(index), depth)));
        let (a, b) = (a?, b?);
        let (natural, shift) = (a[0] >= 0 && b[0] >= 0, (b[0] == b[1] && (0..63).contains(&b[0])).then_some(b[0]));
        // For what is monotonic in each operand.
        let corners = |operation: fn(i128, i128) -> i128| {
            let all = [[0, 0], [0, 1], [1, 0], [1, 1]].map(|[i, j]| operation(a[i], b[j]));
            Some([all.into_iter().min()?, all.into_iter().max()?])
        };
        match value.opcode()? {
            LLVMSExt | LLVMTrunc => Some(a),
            LLVMZExt if natural => Some(a),
            LLVMSelect => Some([a[0].min(b[0]), a[1].max(b[1])]),
            LLVMAdd => corners(|a, b| a + b),
            LLVMOr if value.is_disjoint() => corners(|a, b| a + b),
            LLVMSub => corners(|a, b| a - b),
            LLVMMul => corners(|a, b| a * b),
            LLVMShl if shift.is_some() => corners(|a, b| a << b),
            LLVMAShr if shift.is_some() => corners(|a, b| a >> b),
            LLVMLShr if shift.is_some() && natural => corners(|a, b| a >> b),
            LLVMSDiv | LLVMUDiv if natural && b[0] > 0 => corners(|a, b| a / b),
            LLVMSRem | LLVMURem if natural && b[0] > 0 && b[0] == b[1] && a[0] / b[0] == a[1] / b[0] => {
                Some(a.map(|end| end % b[0]))
            }
            LLVMSRem | LLVMURem if natural && b[0] > 0 => Some([0, a[1].min(b[1] - 1)]),
            // A run of ones keeps the order of values that agree in the bits above it.
            LLVMAnd if natural && run_end(b).is_some_and(|end| a[0] >> end == a[1] >> end) => {
                Some(a.map(|end| end & b[0]))
            }
            LLVMAnd if natural => Some([0, a[1].min(b[1])]),
            LLVMCall if !natural && name.starts_with("llvm.u") => None,
            LLVMCall if extreme?.contains("min") => corners(i128::min),
            LLVMCall => corners(i128::max),
            _ => None,
        }
    }
}

/// The terms of an `and` or an `or`, and the value with which either decides it.
fn terms(condition: Value) -> Option<(bool, [Value; 2])> {
    let operand = |index| condition.operand(index);
    match condition.opcode()? {
        Opcode::LLVMAnd => Some((false, [0, 1].map(operand))),
        Opcode::LLVMOr => Some((true, [0, 1].map(operand))),
        Opcode::LLVMSelect if operand(2).as_u64() == Some(0) => Some((false, [0, 1].map(operand))),
        Opcode::LLVMSelect if operand(1).as_u64() == Some(1) => Some((true, [0, 2].map(operand))),
        _ => None,
    }
}

/// The bit above a constant's ones, if they are all together.
fn run_end(mask: Interval) -> Option<u32> {
    let start = (mask[0] == mask[1] && mask[0] > 0).then(|| mask[0].trailing_zeros())?;
    let end = start + (mask[0] >> start).trailing_ones();
    (mask[0] >> end == 0).then_some(end)
}

fn is_small(value: Value) -> bool {
    value.ty().is_int() && value.ty().bits() <= 64
}

fn compare(predicate: Predicate, left: Interval, right: Interval) -> Option<bool> {
    use Predicate::*;
    let less = |a: Interval, b: Interval| (a[1] < b[0] || a[0] >= b[1]).then_some(a[1] < b[0]);
    let is_unsigned = matches!(predicate, LLVMIntULT | LLVMIntULE | LLVMIntUGT | LLVMIntUGE);
    match predicate {
        _ if is_unsigned && left[0].min(right[0]) < 0 => None,
        LLVMIntEQ | LLVMIntNE => (left[1] < right[0] || right[1] < left[0]).then_some(predicate == LLVMIntNE),
        LLVMIntSLT | LLVMIntULT => less(left, right),
        LLVMIntSGT | LLVMIntUGT => less(right, left),
        LLVMIntSGE | LLVMIntUGE => less(left, right).map(|is_less| !is_less),
        LLVMIntSLE | LLVMIntULE => less(right, left).map(|is_less| !is_less),
    }
}

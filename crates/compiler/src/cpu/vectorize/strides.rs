//! Finds the integers and addresses that step evenly from lane to lane, and those that probably do.
//!
//! A value has stride *s* if each active lane *k* holds *first* + *k s*, in the wrapping arithmetic of its type. Sums
//! and products keep that *exact*. Widening, clamping and dividing keep it only while no lane crosses a boundary, so
//! their stride is a guess, which the pack checks as it runs. A bad guess costs time and never changes a result.

use std::collections::{HashMap, HashSet};

use crate::analysis::{Graph, Uniformity};
use crate::cpu::division::is_signed_division;
use crate::cpu::work_items::{COLUMN, LANE};
use crate::ir::{Opcode, TypeKind, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    pub stride: i64,
    /// Whether the stride always holds: there is nothing to check here or in any operand.
    pub exact: bool,
    pub check: Check,
}

/// What must be so, beside the strides of its operands, for an instruction's stride to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Check {
    Nothing,
    /// The lanes of no operand pass the end of the signed or unsigned range.
    NoWrap {
        signed: bool,
    },
    /// That, and the last lane is as far from the first as the stride says. No step is ever longer than the stride, or
    /// where that is zero all are in one direction, so the lanes between are right too.
    Ends {
        signed: bool,
    },
    /// The other factor is one, as the increments that BLAS routines take usually are.
    FactorIsOne {
        stepping: u32,
    },
    /// The vector is computed and compared.
    EveryLane,
}

pub struct Strides<'c> {
    /// `None` for the varying values that have no stride.
    rules: HashMap<Value<'c>, Option<Rule>>,
    lanes: u32,
}

impl<'c> Strides<'c> {
    pub fn of(graph: &Graph<'c>, uniformity: &Uniformity<'c>, lanes: u32) -> Self {
        let mut strides = Self { rules: HashMap::new(), lanes };
        let varying: Vec<_> = graph.instructions().filter(|&value| uniformity.varies(value)).collect();
        // What comes round a loop counts as agreeing with its phi until it has been seen. Rules then only get weaker.
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for &value in &varying {
                let old = strides.rules.get(&value).copied();
                let rule = match value.is(Opcode::LLVMPHI) {
                    true if uniformity.is_join(graph.number(value.block())) => None,
                    true => strides.merge(value, uniformity),
                    false => strides.derive(value),
                };
                let rule = rule.filter(|rule| old.is_none_or(|old| old.is_some_and(|old| old.stride == rule.stride)));
                changed |= old != Some(rule);
                strides.rules.insert(value, rule);
            }
        }
        strides.keep_guesses_of_addresses(&varying);
        strides
    }

    /// Of a varying value.
    pub fn rule(&self, value: Value<'c>) -> Option<Rule> {
        self.rules.get(&value).copied().flatten()
    }

    /// Of any value that has been seen.
    pub fn stride(&self, value: Value<'c>) -> Option<i64> {
        self.rules.get(&value).map_or(Some(0), |rule| rule.map(|rule| rule.stride))
    }

    /// From the first lane to the last.
    pub fn span(&self, stride: i64) -> i64 {
        stride * i64::from(self.lanes - 1)
    }

    fn keep_guesses_of_addresses(&mut self, varying: &[Value<'c>]) {
        let mut pending: Vec<_> = varying.iter().filter_map(|access| access.address()).collect();
        let mut wanted = HashSet::new();
        while let Some(value) = pending.pop() {
            if self.rule(value).is_some() && wanted.insert(value) {
                pending.extend(value.operands());
            }
        }
        for (value, rule) in &mut self.rules {
            rule.take_if(|rule| !rule.exact && !wanted.contains(value));
        }
    }

    fn is_exact(&self, value: Value<'c>) -> bool {
        self.rules.get(&value).is_none_or(|rule| rule.is_some_and(|rule| rule.exact))
    }

    fn merge(&self, phi: Value<'c>, uniformity: &Uniformity<'c>) -> Option<Rule> {
        bits(phi)?;
        let seen = |value: &Value<'c>| !uniformity.varies(*value) || self.rules.contains_key(value);
        let incoming: Vec<_> = phi.operands().into_iter().filter(seen).collect();
        let stride = self.stride(*incoming.first()?)?;
        let exact = incoming.iter().all(|&value| self.is_exact(value));
        incoming.iter().all(|&value| self.stride(value) == Some(stride)).then_some(Rule {
            stride,
            exact,
            check: Check::Nothing,
        })
    }

    fn derive(&self, value: Value<'c>) -> Option<Rule> {
        let bits = bits(value)?;
        let (stride, check) = if value.is(Opcode::LLVMSelect) { self.choose(value)? } else { self.compute(value)? };
        // Lanes that are this far apart are of no use, and would make the checks overflow.
        let stride = stride << (64 - bits) >> (64 - bits);
        let near = stride.unsigned_abs().checked_mul(self.lanes.into()).is_some_and(|span| span <= 1 << (bits - 2));
        let exact = check == Check::Nothing && value.operands().into_iter().all(|operand| self.is_exact(operand));
        near.then_some(Rule { stride, exact, check })
    }

    fn choose(&self, select: Value<'c>) -> Option<(i64, Check)> {
        let (yes, no) = (self.stride(select.operand(1))?, self.stride(select.operand(2))?);
        match self.rules.contains_key(&select.operand(0)) {
            false if yes == no => Some((yes, Check::Nothing)),
            _ if yes != 0 || no != 0 => Some((self.stride(stepping_choice(self, select))?, Check::EveryLane)),
            _ => None,
        }
    }

    fn compute(&self, value: Value<'c>) -> Option<(i64, Check)> {
        use Opcode::*;
        let opcode = value.opcode()?;
        let name = value.callee().map(Value::name).unwrap_or_default();
        if [COLUMN, LANE].contains(&name.as_str()) {
            return Some((1, Check::Nothing));
        }
        let bounds =
            ["llvm.smin.", "llvm.smax.", "llvm.umin.", "llvm.umax."].iter().any(|start| name.starts_with(start));
        if !(bounds || value.is_binary() || value.is_cast() || matches!(opcode, LLVMGetElementPtr | LLVMFreeze)) {
            return None;
        }
        let strides: Vec<_> =
            value.operands().into_iter().map(|operand| self.stride(operand)).collect::<Option<_>>()?;
        if strides.iter().all(|&stride| stride == 0) {
            return Some((0, Check::Nothing));
        }
        let (left, right) = (strides[0], strides.get(1).copied().unwrap_or(0));
        let constant = value.is_binary().then(|| value.operand(1).as_i64()).flatten();
        let shift = constant
            .and_then(|count| u32::try_from(count).ok())
            .filter(|&count| count < 63 && Some(count) < bits(value));
        let span = self.span(left).unsigned_abs();
        let sure = |stride| Some((stride, Check::Nothing));
        match opcode {
            LLVMAdd => sure(left.wrapping_add(right)),
            LLVMOr if value.is_disjoint() => sure(left.wrapping_add(right)),
            LLVMSub => sure(left.wrapping_sub(right)),
            LLVMXor if constant == Some(-1) => sure(-left),
            LLVMMul if constant.is_some() => sure(left.wrapping_mul(constant?)),
            LLVMShl => sure(left << shift?),
            LLVMTrunc | LLVMFreeze | LLVMAddrSpaceCast | LLVMPtrToInt => sure(left),
            LLVMIntToPtr if bits(value.operand(0)) == Some(64) => sure(left),
            LLVMGetElementPtr => sure(offset_stride(value, &strides)?),
            LLVMSExt | LLVMZExt => Some((left, no_wrap(value, extends_sign(value)))),
            _ if left != 0 && right != 0 => None,
            LLVMMul => Some((left + right, Check::FactorIsOne { stepping: (left == 0).into() })),
            LLVMCall => Some((left + right, Check::Ends { signed: name.starts_with("llvm.s") })),
            LLVMAnd if constant.is_some() => mask(left, span, constant?),
            LLVMAnd | LLVMOr | LLVMXor => {
                let spares_low_bits = constant.is_none_or(|constant| 1 << constant.trailing_zeros().min(63) > span);
                spares_low_bits.then_some((left + right, Check::EveryLane))
            }
            _ if right != 0 => None,
            LLVMAShr | LLVMLShr if left.trailing_zeros() >= shift? => {
                Some((left >> shift?, no_wrap(value, opcode == LLVMAShr)))
            }
            LLVMAShr | LLVMLShr => (1 << shift? > span).then_some((0, Check::Ends { signed: opcode == LLVMAShr })),
            _ => {
                let check = Check::Ends { signed: is_signed_division(value)? };
                let stride = if matches!(opcode, LLVMSRem | LLVMURem) { left } else { 0 };
                constant.is_none_or(|divisor| divisor.unsigned_abs() > span).then_some((stride, check))
            }
        }
    }
}

/// The width of the types that can have a stride.
fn bits(value: Value) -> Option<u32> {
    match value.ty().kind() {
        TypeKind::LLVMPointerTypeKind => Some(64),
        TypeKind::LLVMIntegerTypeKind => Some(value.ty().bits()).filter(|bits| (8..=64).contains(bits)),
        _ => None,
    }
}

/// The choice of a `select` that it is guessed to make.
pub fn stepping_choice<'c>(strides: &Strides<'c>, select: Value<'c>) -> Value<'c> {
    select.operand(if strides.stride(select.operand(1)) == Some(0) { 2 } else { 1 })
}

/// Whether to extend a first lane with its sign. Where no active lane is negative, an inactive first lane may be.
pub fn extends_sign(extension: Value) -> bool {
    extension.is(Opcode::LLVMSExt) || extension.is_non_negative()
}

/// If the active lanes lie in the middle half of the signed range, none that is near them wraps.
fn no_wrap(value: Value, signed: bool) -> Check {
    if signed && value.operand(0).sign_bits() >= 2 { Check::Nothing } else { Check::NoWrap { signed } }
}

/// For `and` with a constant, which takes a remainder, rounds down, or both.
fn mask(stride: i64, span: u64, mask: i64) -> Option<(i64, Check)> {
    let low = mask.trailing_zeros().min(63);
    let high = low + (mask >> low).trailing_ones();
    match () {
        () if stride.trailing_zeros() < low => (1 << low > span).then_some((0, Check::EveryLane)),
        () if high >= 64 => Some((stride, Check::Nothing)),
        () if mask >> high == 0 && 1 << high > span => Some((stride, Check::Ends { signed: false })),
        () => None,
    }
}

/// In bytes.
fn offset_stride(address: Value, strides: &[i64]) -> Option<i64> {
    let module = address.function().module();
    let (mut ty, mut total) = (address.indexed_type().array(0), strides[0]);
    for (index, &stride) in address.operands().into_iter().zip(strides).skip(1) {
        if ty.kind() == TypeKind::LLVMStructTypeKind {
            ty = ty.field(index.as_u64()? as u32);
        } else if stride == 0 || bits(index) == Some(64) {
            ty = ty.element();
            total = total.wrapping_add(stride.wrapping_mul(module.size_of(ty) as i64));
        } else {
            return None;
        }
    }
    Some(total)
}

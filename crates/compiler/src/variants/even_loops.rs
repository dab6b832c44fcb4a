//! Counts the turns of a loop that starts at an id, where all work-items are sure to make equally many.
//!
//! A loop over an array by the global or the local size is such a one if the size divides the array's length. With a
//! counter it is unrolled, and a thread's lanes stay in step through it with no tests.

use crate::ir::{Block, Builder, Opcode, Predicate, Value};

/// Says whether it found any.
pub fn run(kernel: Value) -> bool {
    kernel.blocks().into_iter().filter_map(count).count() > 0
}

fn count(latch: Block) -> Option<()> {
    let (branch, module) = (latch.terminator(), latch.function().module());
    let test = branch.condition().filter(|test| branch.is(Opcode::LLVMBr) && test.is(Opcode::LLVMICmp))?;
    // LLVM may have rewritten the test for the counter's value before its step.
    let (tested, bound) = (test.operand(0), test.operand(1).as_i64()?);
    let counter = Some(if tested.is(Opcode::LLVMAdd) { tested.operand(0) } else { tested });
    let counter = counter.filter(|phi| phi.is(Opcode::LLVMPHI) && phi.block() == latch.successors()[0])?;
    let [first, second] = counter.incoming()[..] else { return None };
    let ((start, before), (next, from)) = if first.1 == latch { (second, first) } else { (first, second) };
    let steps = from == latch && before != latch && next.is(Opcode::LLVMAdd) && next.operand(0) == counter;
    let step = i128::from(steps.then(|| next.operand(1).as_i64()).flatten().filter(|&step| step > 1)?);
    let end = match tested {
        _ if tested == next => i128::from(bound),
        _ if tested == counter => i128::from(bound) + step,
        _ => return None,
    };

    // Below this nothing wraps, and the signed test is the unsigned one.
    let limit = 1i128 << (counter.ty().bits().min(32) - 1);
    let latest = i128::from(!start.known_zeros(module) & u64::MAX >> 64u32.saturating_sub(counter.ty().bits()));
    let turns = |start: i128| ((end - start + step - 1) / step).max(1);
    let is_even = matches!(test.predicate(), Predicate::LLVMIntULT | Predicate::LLVMIntSLT)
        && counter.ty().bits() <= 64
        && !start.is_constant()
        && bound >= 0
        && end.max(latest) + step < limit
        && turns(0) == turns(latest);
    is_even.then_some(())?;

    let context = test.context();
    let turn = Builder::before(counter).phi(context.int(32));
    let builder = Builder::before(branch);
    let made = builder.add_nuw(turn, context.i32(1));
    turn.add_incoming(context.i32(0), before);
    turn.add_incoming(made, latch);
    branch.replace_operand(test, builder.compare(Predicate::LLVMIntULT, made, context.i32(turns(0) as u32)));
    next.set_no_signed_wrap(true);
    next.set_no_unsigned_wrap(true);
    Some(())
}

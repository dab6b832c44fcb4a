//! Lets signed arithmetic wrap round, unless it makes an address or counts a loop.
//!
//! C leaves an overflow undefined, but hashes and generators of random numbers are often written with `int`. LLVM acts
//! on the promise only where it knows the signs, so such a kernel would change its results when it got a variant.

use std::collections::HashSet;

use crate::analysis::{back_edges, loop_body};
use crate::error::Result;
use crate::ir::Opcode::*;
use crate::ir::{Block, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let instructions = unit.module().instructions();
    let addresses = instructions.iter().copied().filter(|value| value.is(LLVMGetElementPtr));
    let roots = addresses.chain(unit.module().definitions().into_iter().flat_map(tests_of_counters));
    let mut pending = Vec::from_iter(roots.flat_map(Value::operands));
    let mut promised = HashSet::new();
    while let Some(value) = pending.pop() {
        if promised.insert(value) && shows_overflow(value) {
            pending.extend(value.operands());
        }
    }
    for value in instructions.into_iter().filter(|&value| is_arithmetic(value) && !promised.contains(&value)) {
        value.set_no_signed_wrap(false);
    }
    Ok(())
}

fn is_arithmetic(value: Value) -> bool {
    matches!(value.opcode(), Some(LLVMAdd | LLVMSub | LLVMMul | LLVMShl))
}

/// Whether an operand that has overflowed makes nonsense of the result. A mask, a shift to the right or a remainder
/// makes an index of a hash.
fn shows_overflow(value: Value) -> bool {
    let is_bound = |callee: Value| ["llvm.smin.", "llvm.smax."].iter().any(|name| callee.name().starts_with(name));
    match value.opcode() {
        Some(LLVMSExt | LLVMPHI | LLVMSelect | LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector) => true,
        _ => is_arithmetic(value) || value.callee().is_some_and(is_bound),
    }
}

/// The comparisons of a loop's counter that decide whether the loop ends.
fn tests_of_counters(function: Value) -> Vec<Value> {
    let mut tests = Vec::new();
    for (latch, side) in back_edges(function) {
        let header = latch.terminator().successor(side as u32);
        let body = loop_body(header, latch);
        let exits = body.iter().filter(|block| block.successors().iter().any(|next| !body.contains(next)));
        let mut pending = Vec::from_iter(exits.filter_map(|block| block.terminator().condition()));
        let mut seen = HashSet::new();
        while let Some(value) = pending.pop() {
            if value.is(LLVMICmp) {
                tests.extend(value.operands().into_iter().any(|side| is_counter(side, header)).then_some(value));
            } else if value.is_instruction() && value.ty() == value.context().int(1) && seen.insert(value) {
                pending.extend(value.operands());
            }
        }
    }
    tests
}

/// Whether a value is, but for steps and extension, a phi of this loop to which it adds or from which it subtracts.
fn is_counter<'c>(mut value: Value<'c>, header: Block<'c>) -> bool {
    let is_step = |value: Value| value.is(LLVMAdd) || value.is(LLVMSub);
    while is_step(value) || value.is(LLVMSExt) {
        value = value.operand(0);
    }
    header.phis().contains(&value)
        && value.operands().into_iter().any(|next| is_step(next) && next.operands().contains(&value))
}

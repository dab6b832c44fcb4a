//! Lets signed arithmetic wrap round, unless it makes an address or counts a loop.
//!
//! C leaves an overflow undefined, but hashes and generators of random numbers are often written with `int`. LLVM acts
//! on the promise only where it knows the signs, so such a kernel would change its results when it got a variant.

use std::collections::HashSet;

use crate::error::Result;
use crate::ir::Opcode::*;
use crate::ir::Value;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let instructions = unit.module().instructions();
    let is_root = |value: &&Value| {
        value.is(LLVMGetElementPtr) || value.is(LLVMICmp) && value.operands().into_iter().any(is_counter)
    };
    let mut pending = Vec::from_iter(instructions.iter().filter(is_root).flat_map(|root| root.operands()));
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

/// Whether a value is, but for steps and extension, a phi to which a loop adds or from which it subtracts.
fn is_counter(mut value: Value) -> bool {
    let is_step = |value: Value| value.is(LLVMAdd) || value.is(LLVMSub);
    while is_step(value) || value.is(LLVMSExt) {
        value = value.operand(0);
    }
    value.is(LLVMPHI) && value.operands().into_iter().any(|next| is_step(next) && next.operands().contains(&value))
}

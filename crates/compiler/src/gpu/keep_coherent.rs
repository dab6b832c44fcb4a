//! Makes loads ordinary ones again, in a kernel that gains nothing from saying that they are of read-only memory.
//!
//! The cache is the same for both. But only read-only loads may pass a store or a barrier, and only a kernel with none
//! of them can begin while the launch before it ends.

use std::collections::HashSet;

use crate::error::Result;
use crate::ir::{Block, Opcode, Value, space};
use crate::unit::Unit;

pub fn is_read_only_load(value: Value) -> bool {
    (value.is(Opcode::LLVMLoad) || value.callee().is_some_and(|callee| callee.name().starts_with("llvm.masked.load.")))
        && value.operand(0).ty().space() == Some(space::GLOBAL)
        && value.metadata("invariant.load").is_some()
}

pub fn run(unit: &mut Unit) -> Result<()> {
    let loads: Vec<_> = unit.module().instructions().into_iter().filter(|&load| is_read_only_load(load)).collect();
    if !loads.is_empty() && !follows_a_write(unit.kernel) {
        loads.into_iter().for_each(|load| load.set_metadata("invariant.load", None));
    }
    Ok(())
}

/// Whether any read-only load may.
fn follows_a_write(kernel: Value) -> bool {
    // What comes after a block's first write, and then whole blocks.
    let after_write = |block| Vec::from_iter(Block::instructions(block).into_iter().skip_while(|i| !i.may_write()));
    let mut pending: Vec<_> = kernel.blocks().into_iter().map(after_write).collect();
    let mut seen = HashSet::new();
    while let Some(instructions) = pending.pop() {
        if instructions.iter().any(|&load| is_read_only_load(load)) {
            return true;
        }
        let next = instructions.last().map(|last| last.block().successors()).unwrap_or_default();
        pending.extend(next.into_iter().filter(|&block| seen.insert(block)).map(Block::instructions));
    }
    false
}

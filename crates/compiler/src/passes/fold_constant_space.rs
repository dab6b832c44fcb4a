//! Turns constant memory into global memory that never changes.
//!
//! A pointer to it may be an argument, and a GPU's constant banks cannot hold a buffer.

use crate::error::Result;
use crate::ir::{Opcode, Value, space};
use crate::llvm;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let is_constant = |value: &Value| value.ty().space() == Some(space::CONSTANT);
    let mut found = unit.kernel.parameters().iter().chain(&unit.module().variables()).any(is_constant);
    for instruction in unit.module().instructions() {
        found |= is_constant(&instruction);
        if instruction.is(Opcode::LLVMLoad) && is_constant(&instruction.operand(0)) {
            instruction.mark_invariant();
        }
    }
    if found {
        (unit.owner, unit.kernel) = llvm::extract(&unit.owner, unit.kernel, [space::CONSTANT, space::GLOBAL])?;
    }
    Ok(())
}

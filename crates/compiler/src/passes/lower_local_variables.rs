//! Moves `local` variables to the start of the launch's local memory, unless the GPU can allot them itself.

use std::cmp::Reverse;

use ferrule_format::Family;
use ferrule_format::abi::MAX_ALIGN;

use super::primitives;
use crate::error::{Result, rejected};
use crate::ir::{Module, Value, space};
use crate::unit::Unit;

/// The most shared memory that a CUDA kernel can declare.
const MAX_STATIC: u64 = 48 << 10;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (placed, size) = place(all(unit.module()));
    if unit.target.family() == Family::Cuda && size <= MAX_STATIC - MAX_ALIGN as u64 {
        return Ok(());
    }
    // The front end has checked this, but for the few bytes that builtins bring.
    if size > unit.target.local_memory().into() {
        return Err(rejected!("kernel '{}' and its builtins need {size} bytes of local memory", unit.info.name));
    }
    for (variable, offset) in placed {
        primitives::replace_variable(variable, |builder| builder.offset(primitives::local_memory(builder), offset));
    }
    unit.code.local_reserved = size as u32;
    Ok(())
}

pub fn all(module: Module) -> Vec<Value> {
    module.variables().into_iter().filter(|variable| variable.ty().space() == Some(space::LOCAL)).collect()
}

/// Arrays are aligned for the widest access, to which kernels cast them and LLVM merges narrow ones.
pub fn alignment(variable: Value) -> u32 {
    let widest = if variable.module().size_of(variable.value_type()) >= 16 { 16 } else { 1 };
    variable.variable_alignment().max(widest).min(MAX_ALIGN as u32)
}

/// Each variable's offset, and the size of all.
pub fn place(mut variables: Vec<Value>) -> (Vec<(Value, u64)>, u64) {
    variables.sort_by_key(|&variable| Reverse(alignment(variable)));
    let mut size = 0u64;
    let placed = variables.into_iter().map(|variable| {
        let offset = size.next_multiple_of(alignment(variable).into());
        size = offset + variable.module().size_of(variable.value_type());
        (variable, offset)
    });
    (placed.collect(), size)
}

//! Moves `local` variables to the start of the launch's local memory, unless the GPU can allot them itself.

use std::cmp::Reverse;

use ferrule_format::abi::MAX_ALIGN;
use ferrule_format::{Family, Target};

use super::primitives;
use crate::error::{Result, rejected};
use crate::gpu::keep_null;
use crate::ir::{Builder, Module, Value, space};
use crate::unit::Unit;

/// The most shared memory that a CUDA kernel can declare.
const MAX_STATIC: u64 = 48 << 10;

pub fn run(unit: &mut Unit) -> Result<()> {
    let variables = all(unit.module());
    let slack = slack(&variables);
    let (placed, size) = place(variables);
    // From Hopper on, the GPU keeps the start of shared memory for itself.
    let avoids_zero = matches!(unit.target, Target::Cuda { arch: ..90, .. }) && keep_null::matters(unit.module());
    let gap = if avoids_zero { MAX_ALIGN as u64 } else { 0 };
    if unit.target.family() == Family::Cuda && size <= MAX_STATIC - MAX_ALIGN as u64 && gap + slack == 0 {
        return Ok(());
    }
    let size = gap + size;
    // The front end has checked this, but for the few bytes that builtins bring.
    if size > unit.target.local_memory().into() {
        return Err(rejected!("kernel '{}' and its builtins need {size} bytes of local memory", unit.info.name));
    }
    for (variable, offset) in placed {
        primitives::replace_variable(variable, |builder| builder.offset(start(builder, gap, slack), offset));
    }
    unit.code.local_reserved = size as u32;
    Ok(())
}

/// The first address after `gap` bytes that suits every variable.
fn start<'c>(builder: &Builder<'c>, gap: u64, slack: u64) -> Value<'c> {
    let (context, memory) = (builder.context(), primitives::local_memory(builder));
    let first = if gap == 0 { memory } else { builder.offset(memory, gap) };
    if slack == 0 {
        return first;
    }
    let short = builder.sub(context.i64(0), builder.cast_pointer(first, context.int(64)));
    builder.index(context.int(8), first, builder.and(short, context.i64(slack + MAX_ALIGN as u64 - 1)))
}

/// How far the variables may have to start from the launch's local memory, which is aligned to [`MAX_ALIGN`].
fn slack(variables: &[Value]) -> u64 {
    variables.iter().map(|&variable| u64::from(alignment(variable)).saturating_sub(MAX_ALIGN as u64)).max().unwrap_or(0)
}

pub fn all(module: Module) -> Vec<Value> {
    module.variables().into_iter().filter(|variable| variable.ty().space() == Some(space::LOCAL)).collect()
}

/// Arrays are aligned for the widest access, to which kernels cast them and LLVM merges narrow ones.
pub fn alignment(variable: Value) -> u32 {
    let widest = if variable.module().size_of(variable.value_type()) >= 16 { 16 } else { 1 };
    variable.variable_alignment().max(widest)
}

/// Each variable's offset from an address that suits them all, and the room that they take.
pub fn place(mut variables: Vec<Value>) -> (Vec<(Value, u64)>, u64) {
    variables.sort_by_key(|&variable| Reverse(alignment(variable)));
    let (slack, mut size) = (slack(&variables), 0u64);
    let placed = variables.into_iter().map(|variable| {
        let offset = size.next_multiple_of(alignment(variable).into());
        size = offset + variable.module().size_of(variable.value_type());
        (variable, offset)
    });
    (placed.collect(), slack + size)
}

//! Tells LLVM how arguments and local variables are aligned, and what `restrict` allows.

use ferrule_format::ArgumentKind;

use super::{lower_local_variables, pointers, primitives};
use crate::error::Result;
use crate::ir::{Module, Opcode, Place, Value, space};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let kernel = unit.kernel;
    for variable in lower_local_variables::all(unit.module()) {
        variable.set_alignment(lower_local_variables::alignment(variable));
    }
    let mut restricted = Vec::new();
    for (index, argument) in (0..).zip(&unit.info.arguments) {
        let place = Place::Parameter(index);
        if !matches!(argument.kind, ArgumentKind::Value { .. }) && kernel.has_attribute(place, "noalias") {
            kernel.remove_attribute(place, "noalias");
            restricted.push(index);
        }
        if let ArgumentKind::Local { align } = argument.kind {
            kernel.add_attribute(place, "align", align.into());
        }
    }
    mark_distinct(kernel, &restricted);
    Ok(())
}

/// Says that what the kernel writes through one of these parameters it accesses through nothing else.
///
/// LLVM's `noalias` promises more: that no other work-item writes there either. That is so only where nothing is
/// written, or where work-items don't communicate.
pub fn mark_distinct(kernel: Value, parameters: &[u32]) {
    let alone = !parameters.is_empty() && !communicates(kernel.module());
    for &index in parameters {
        let uses = pointers::uses(kernel.parameter(index));
        if alone || uses.only_reads() {
            kernel.add_attribute(Place::Parameter(index), "noalias", 0);
        }
        if uses.only_reads() && kernel.parameter(index).ty().space() == Some(space::GLOBAL) {
            // Invariant loads go through the GPU's read-only cache.
            let own = |load: &Value| pointers::origins(load.operand(0)) == [kernel.parameter(index)];
            uses.accesses
                .into_iter()
                .filter(|access| access.is(Opcode::LLVMLoad))
                .filter(own)
                .for_each(Value::mark_invariant);
        }
    }
}

/// Whether one work-item may see what another has written.
pub fn communicates(module: Module) -> bool {
    module.instructions().into_iter().any(|instruction| match instruction.opcode() {
        Some(Opcode::LLVMFence | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => true,
        Some(Opcode::LLVMLoad | Opcode::LLVMStore) => instruction.is_volatile() || instruction.is_atomic(),
        Some(Opcode::LLVMCall) if instruction.may_write() => instruction.callee().is_none_or(|callee| {
            let name = callee.name();
            name.starts_with(primitives::PREFIX) || name.starts_with("llvm.nvvm.")
        }),
        _ => false,
    })
}

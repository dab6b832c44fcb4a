//! Says which facts of a launch would be of use to a kernel.

use ferrule_format::ArgumentKind;
use ferrule_format::variant::{Leeway, Role};

use crate::ir::{Opcode, Value, space};
use crate::passes::{pointers, primitives};
use crate::unit::Unit;

/// `None` for a kernel that is to have no variants.
pub fn of(unit: &Unit) -> Option<Leeway> {
    if unit.code.printf.is_some() {
        return None;
    }
    let instructions = unit.kernel.instructions();
    let steering =
        pointers::sources(instructions.iter().flat_map(|&i| [i.address(), i.condition(), divisor(i)]).flatten());
    let mut traceable = !unit.has_assembly && unit.module().instructions().into_iter().all(is_traced);
    let roles = unit.kernel.parameters().into_iter().zip(&unit.info.arguments).map(|(parameter, argument)| {
        match argument.kind {
            ArgumentKind::Local { .. } => Role::Local,
            _ if !parameter.is_used() => Role::Data,
            ArgumentKind::Value { size: ..=8, .. } if parameter.ty().is_int() && steering.contains(&parameter) => {
                Role::Steering
            }
            ArgumentKind::Value { .. } | ArgumentKind::Image { .. } | ArgumentKind::Sampler => Role::Data,
            ArgumentKind::Global { .. } | ArgumentKind::Constant => {
                let uses = pointers::uses(parameter);
                traceable &= !uses.escapes;
                if uses.only_reads() { Role::Input } else { Role::Output }
            }
        }
    });
    Some(Leeway { roles: roles.collect(), traceable })
}

pub fn divisor(instruction: Value) -> Option<Value> {
    use Opcode::*;
    matches!(instruction.opcode()?, LLVMSDiv | LLVMUDiv | LLVMSRem | LLVMURem).then(|| instruction.operand(1))
}

/// Whether each buffer that an instruction may access is one of the kernel's arguments.
fn is_traced(instruction: Value) -> bool {
    let addresses = match instruction.callee() {
        Some(_) => instruction.arguments(),
        None => instruction.address().into_iter().collect(),
    };
    let in_buffers =
        addresses.into_iter().filter(|address| address.ty().space().is_some_and(|space| space != space::LOCAL));
    in_buffers.flat_map(pointers::origins).all(|origin| {
        // A helper's parameters come from calls, which are checked in their turn.
        origin.is_parameter()
            || origin.is_variable()
            || origin.is(Opcode::LLVMAlloca)
            || origin.is_call_of(primitives::LAUNCH)
    })
}

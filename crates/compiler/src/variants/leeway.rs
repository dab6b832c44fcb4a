//! Says which facts of a launch would be of use to a kernel.

use std::mem::offset_of;

use ferrule_format::ArgumentKind;
use ferrule_format::abi::Launch;
use ferrule_format::variant::{Leeway, Role};

use super::freedom::Freedom;
use crate::check;
use crate::ir::{Opcode, Value, space};
use crate::passes::pointers;
use crate::passes::primitives::{GRID_GROUP, LAUNCH, LOCAL_ID, LOCAL_SIZE};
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
            ArgumentKind::Global | ArgumentKind::Constant => {
                let uses = pointers::uses(parameter);
                traceable &= !uses.escapes;
                if uses.only_reads() { Role::Input } else { Role::Output }
            }
        }
    });
    Some(Leeway { roles: roles.collect(), traceable, ignores_groups: ignores_groups(unit) })
}

fn ignores_groups(unit: &Unit) -> bool {
    let module = unit.module();
    let of_groups = [
        offset_of!(Launch, group_base)..offset_of!(Launch, global_offset),
        offset_of!(Launch, num_groups)..offset_of!(Launch, work_dim),
    ];
    let may_be_of_groups = |launch: Value, access: Value| {
        field(launch, access).is_none_or(|offset| of_groups.iter().any(|fields| fields.contains(&offset)))
    };
    let tells_of_groups = |launch| {
        let uses = pointers::uses(launch);
        uses.escapes || uses.accesses.into_iter().any(|access| may_be_of_groups(launch, access))
    };
    [LOCAL_ID, LOCAL_SIZE, GRID_GROUP].iter().all(|name| module.calls_of(name).is_empty())
        && !module.calls_of(LAUNCH).into_iter().any(tells_of_groups)
        && Freedom::of(unit, false) == Freedom::Full
}

/// The offset in the block at which an access is, if that is a constant.
pub fn field(launch: Value, access: Value) -> Option<usize> {
    match access.address()? {
        address if address == launch => Some(0),
        address if address.is(Opcode::LLVMGetElementPtr) && address.operand(0) == launch => {
            address.constant_offset(launch.function().module())?.try_into().ok()
        }
        _ => None,
    }
}

fn divisor(instruction: Value) -> Option<Value> {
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
            || origin.is_call_of(LAUNCH)
            || origin.is(Opcode::LLVMLoad) && origin.metadata(check::RECORDS).is_some()
    })
}

//! How freely a kernel's work-items can be laid on threads, without its seeing a difference.

use inkwell::llvm_sys::LLVMAtomicRMWBinOp;

use crate::ir::{Opcode, Place, Value, space};
use crate::passes::lower_images::TEXTURE;
use crate::passes::pointers::sources;
use crate::passes::primitives::{self, BARRIER, GRID_GROUP, GRID_ID, LAUNCH, LOCAL_ID, LOCAL_SIZE, OPAQUE};
use crate::unit::Unit;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    /// Groups are only numbers to it.
    Full,
    /// It has barriers or local memory, so each group stays in one block.
    WithinGroups {
        /// Whether the size of all its local memory is known, so that several groups can have theirs in one block.
        shareable: bool,
    },
    /// It leans on the hardware's lanes, or on work-items' running at once. The reason follows "it".
    None(&'static str),
}

impl Freedom {
    pub fn of(unit: &Unit, owns_locals: bool) -> Self {
        if unit.has_assembly {
            return Self::None("has inline PTX");
        }
        let instructions = unit.module().instructions();
        let decisive = sources(instructions.iter().filter_map(|instruction| instruction.condition()));
        let obstacle = |&instruction: &Value| obstacle(instruction, unit.kernel, decisive.contains(&instruction));
        if let Some(reason) = instructions.iter().find_map(obstacle) {
            return Self::None(reason);
        }
        let is_local = |value: &Value| value.ty().space() == Some(space::LOCAL) && value.is_used();
        let has_local = unit.kernel.parameters().iter().chain(&unit.module().variables()).any(is_local);
        match has_local || !unit.module().calls_of(BARRIER).is_empty() {
            true => Self::WithinGroups { shareable: owns_locals && unit.module().definitions().len() == 1 },
            false => Self::Full,
        }
    }
}

/// `decisive` says that a branch depends on the instruction.
fn obstacle(instruction: Value, kernel: Value, decisive: bool) -> Option<&'static str> {
    const WAITS: &str = "may wait for other work-items";
    match instruction.opcode()? {
        Opcode::LLVMFence => Some("has fences"),
        Opcode::LLVMLoad | Opcode::LLVMStore if instruction.is_volatile() => Some("has volatile accesses"),
        Opcode::LLVMLoad | Opcode::LLVMStore if instruction.is_atomic() => Some(WAITS),
        Opcode::LLVMAtomicCmpXchg => Some(WAITS),
        Opcode::LLVMAtomicRMW => {
            // A loop can also get the result through memory.
            let block = instruction.block();
            let in_loop = || block.successors().into_iter().any(|next| next.reverse_post_order().contains(&block));
            let exchanges = instruction.atomic_operation() == LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpXchg;
            (decisive || exchanges || instruction.is_used() && in_loop()).then_some(WAITS)
        }
        Opcode::LLVMCall => {
            let Some(callee) = instruction.callee() else { return Some("has fences or sub-group operations") };
            let name = callee.name();
            let sees_lanes = match &*name {
                _ if name == LAUNCH || name == TEXTURE || name.starts_with(OPAQUE) => false,
                LOCAL_ID | LOCAL_SIZE | GRID_GROUP | GRID_ID | BARRIER => {
                    return (instruction.function() != kernel).then_some("is recursive");
                }
                _ if name.starts_with("llvm.nvvm.") => {
                    name.contains(".sreg.")
                        || instruction.may_write()
                        || callee.has_attribute(Place::Function, "convergent")
                }
                _ => name.starts_with(primitives::PREFIX) && callee.is_declaration() || name == "llvm.readcyclecounter",
            };
            sees_lanes.then_some("has fences, clocks or sub-group operations")
        }
        _ => None,
    }
}

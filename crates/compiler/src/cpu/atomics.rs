//! One thread runs a whole work-group, so its atomic operations on local memory need not be atomic.

use inkwell::llvm_sys::LLVMAtomicOrdering;

use crate::error::Result;
use crate::ir::{Opcode, Value, space};
use crate::passes::pointers;
use crate::unit::Unit;

const UNSHARED: &str = "ferrule.unshared";

/// Whether an access is certain to be to local or private memory.
pub fn is_unshared(access: Value) -> bool {
    let unshared = |origin: &Value| origin.ty().space() == Some(space::LOCAL) || origin.is(Opcode::LLVMAlloca);
    access.address().is_some_and(|address| unshared(&address) || pointers::origins(address).iter().all(unshared))
}

/// Marks them while their addresses can still be traced. They stay atomic until the lanes of a pack take turns.
pub fn narrow_scope(unit: &mut Unit) -> Result<()> {
    for access in unit.kernel.instructions().into_iter().filter(|&access| access.is_atomic() && is_unshared(access)) {
        access.set_metadata(UNSHARED, Some(unit.context().node(&[])));
    }
    Ok(())
}

pub fn lower(unit: &mut Unit) {
    for access in unit.kernel.instructions().into_iter().filter(|access| access.metadata(UNSHARED).is_some()) {
        match access.opcode() {
            Some(Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => access.make_plain(),
            _ => {
                access.set_scope("");
                access.set_ordering(LLVMAtomicOrdering::LLVMAtomicOrderingNotAtomic);
            }
        }
    }
}

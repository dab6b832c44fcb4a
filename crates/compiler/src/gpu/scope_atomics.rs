//! Gives atomic operations the device's scope, and read-modify-write operations their order.
//!
//! clang names no scope, which to PTX means the whole system. LLVM's `atom` is always relaxed.

use inkwell::llvm_sys::LLVMAtomicOrdering::*;

use crate::error::Result;
use crate::ir::{Builder, Opcode};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    for atomic in unit.module().instructions().into_iter().filter(|i| i.address().is_some() && i.is_atomic()) {
        atomic.set_scope("device");
        if atomic.is(Opcode::LLVMAtomicRMW) {
            let (before, after) = match atomic.ordering() {
                LLVMAtomicOrderingAcquire => (None, Some("acq_rel")),
                LLVMAtomicOrderingRelease => (Some("acq_rel"), None),
                LLVMAtomicOrderingAcquireRelease => (Some("acq_rel"), Some("acq_rel")),
                LLVMAtomicOrderingSequentiallyConsistent => (Some("sc"), Some("acq_rel")),
                _ => continue,
            };
            atomic.set_ordering(LLVMAtomicOrderingMonotonic);
            for (order, place) in [before.zip(Some(atomic)), after.zip(atomic.next())].into_iter().flatten() {
                Builder::before(place).assembly(
                    &format!("fence.{order}.gpu;"),
                    "~{memory}",
                    true,
                    unit.context().void(),
                    &[],
                );
            }
        }
    }
    Ok(())
}

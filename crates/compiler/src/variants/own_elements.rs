//! Keeps in a register the element of a local array that only its own work-item writes, as in reductions and scans.
//!
//! LLVM must assume that a barrier changes all memory, and reads the element again after each.

use super::LANE;
use super::linear::{Linear, Sum, Term};
use super::merge_accesses::is_plain_access;
use crate::ir::{Builder, Opcode, Value};
use crate::passes::primitives::dimension;
use crate::passes::{lower_local_variables, pointers};

/// [`LANE`] must still be the local id, in groups of this size.
pub fn run(kernel: Value, local_size: [u32; 3]) {
    for array in lower_local_variables::all(kernel.module()) {
        let uses = pointers::uses(array);
        if uses.escapes || !uses.accesses.iter().all(|&access| is_plain_access(access) && access.function() == kernel) {
            continue;
        }
        let (stores, loads): (Vec<_>, Vec<_>) =
            uses.accesses.into_iter().partition(|access| access.is(Opcode::LLVMStore));
        let Some(ty) = stores.first().map(|store| store.operand(0).ty()) else { continue };
        let place = |access| {
            let linear = Linear::of(kernel.module(), Value::address(access)?);
            (linear.base == array).then_some(linear.offset)
        };
        let size = kernel.module().stored_size_of(ty);
        let Some(own) = place(stores[0]).filter(|offset| is_one_to_one(offset, size, local_size)) else { continue };
        if stores.iter().all(|&store| store.operand(0).ty() == ty && place(store).as_ref() == Some(&own)) {
            let copy = Builder::before(kernel.entry().start()).alloca(ty);
            stores.into_iter().for_each(|store| _ = Builder::before(store).store(store.operand(0), copy));
            let reread: Vec<_> =
                loads.into_iter().filter(|&load| load.ty() == ty && place(load).as_ref() == Some(&own)).collect();
            reread.into_iter().for_each(|load| load.replace(Builder::before(load).load(ty, copy)));
        }
    }
}

/// Whether no two work-items of a group have overlapping elements of `size` bytes at this offset.
fn is_one_to_one(offset: &Sum, size: u64, local_size: [u32; 3]) -> bool {
    let mut strides = [0i64; 3];
    for (term, factor) in &offset.terms {
        match *term {
            Term::Value { value, .. } if value.is_call_of(LANE) => {
                strides[dimension(value)] = strides[dimension(value)].saturating_add(*factor)
            }
            _ => return false,
        }
    }
    let mut axes: Vec<_> =
        strides.map(i64::unsigned_abs).into_iter().zip(local_size).filter(|&(_, count)| count > 1).collect();
    axes.sort_unstable();
    // Each stride must clear all that the smaller ones span.
    let span = axes.into_iter().try_fold(size, |span, (stride, count)| {
        stride.checked_mul((count - 1).into())?.checked_add(span).filter(|_| stride >= span)
    });
    span.is_some()
}

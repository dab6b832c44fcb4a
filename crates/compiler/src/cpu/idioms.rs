//! Undoes two things that kernels tuned for GPUs do, which hide from the vectoriser what it needs to see.

use crate::error::Result;
use crate::ir::{Opcode, Value};
use crate::passes::simplify::COMBINE;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let mut passes = String::new();
    // An id is kept in a `volatile` variable, so that the GPU's compiler won't hoist what is computed from it.
    for variable in super::entry::allocas(unit.kernel).filter(|&variable| is_volatile_constant(variable)) {
        variable.users().into_iter().filter(|user| user.address().is_some()).for_each(|user| user.set_volatile(false));
        passes = format!("sroa,early-cse,{COMBINE},");
    }
    // A loop's vector arithmetic is spelled out component by component.
    if unit.kernel.blocks().into_iter().flat_map(|block| block.phis()).any(is_rebuilt) {
        passes += &format!("slp-vectorizer,{COMBINE},");
    }
    if passes.is_empty() { Ok(()) } else { unit.run_llvm(&format!("function({passes}adce)")) }
}

/// Whether a private integer is stored once and otherwise only loaded, and so can't be the counter of a delay loop.
fn is_volatile_constant(variable: Value) -> bool {
    let is_marker = |user: &Value| super::regions::is_annotation(*user);
    let (stores, rest): (Vec<_>, Vec<_>) =
        variable.users().into_iter().filter(|user| !is_marker(user)).partition(|user| user.is(Opcode::LLVMStore));
    variable.allocated_type().is_int()
        && matches!(stores[..], [store] if store.is_volatile() && store.operand(0) != variable)
        && rest.iter().all(|user| user.is(Opcode::LLVMLoad))
}

/// Whether a phi is of a vector that is taken apart, and whose every component is then put back.
fn is_rebuilt(phi: Value) -> bool {
    let inserts = |value: Value| {
        let chain =
            std::iter::successors(Some(value), |link| link.is(Opcode::LLVMInsertElement).then(|| link.operand(0)));
        chain.count() as u32 - 1
    };
    phi.ty().lanes().is_some_and(|count| phi.operands().into_iter().any(|value| inserts(value) >= count))
}

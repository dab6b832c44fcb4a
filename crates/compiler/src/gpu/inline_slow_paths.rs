//! Inlines the builtins' rare paths at the last moment, where the copies are few.
//!
//! The driver's linker assembles each function on its own, with the full calling convention. A kernel then needs twenty
//! registers more for a call that it almost never makes, and fewer of its threads fit the GPU.

use crate::error::Result;
use crate::ir::{Place, Value};
use crate::passes::{primitives, simplify};
use crate::unit::Unit;

/// The most instructions that the copies may have in all.
const BUDGET: usize = 2500;

pub fn run(unit: &mut Unit) -> Result<()> {
    let mut helpers = unit.module().definitions();
    helpers.retain(|&function| function != unit.kernel);
    // One call that stays would cost as many registers as all.
    let are_builtins =
        helpers.iter().all(|helper| helper.name().starts_with("_Z") && helper.name().contains(primitives::PREFIX));
    if helpers.is_empty() || !are_builtins || simplify::level(unit) < 2 || added(unit.kernel) > BUDGET {
        return Ok(());
    }
    for helper in helpers {
        helper.remove_attribute(Place::Function, "noinline");
        helper.add_attribute(Place::Function, "alwaysinline", 0);
        helper.calls().into_iter().for_each(|call| call.remove_attribute(Place::Function, "noinline"));
    }
    unit.run_llvm("always-inline,globaldce")
}

/// What inlining adds to a function. No builtin is recursive.
fn added(function: Value) -> usize {
    let callees =
        function.instructions().into_iter().filter_map(Value::callee).filter(|callee| !callee.is_declaration());
    callees.map(|callee| callee.instructions().len() + added(callee)).sum()
}

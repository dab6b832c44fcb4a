//! Inlines everything but recursion, and `noinline` functions that don't depend on the work-item.

use ferrule_format::Family;

use super::{keep_apart, lower_images, primitives};
use crate::error::Result;
use crate::ir::Place;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let module = unit.module();
    // The bounds that are checked don't pass through calls, but the CPU could not afford to inline all the same.
    if unit.code.checks.is_none() || unit.target.family() == Family::Cpu {
        keep_apart::run(unit.kernel);
    }
    let special = module.functions().into_iter().filter(|function| {
        let name = function.name();
        function.is_declaration() && (name.starts_with(primitives::PREFIX) || name == "printf")
    });
    for function in primitives::callers(module, &special.flat_map(|function| function.calls()).collect::<Vec<_>>()) {
        if !lower_images::is_deferred(function) {
            function.remove_attribute(Place::Function, "noinline");
        }
    }
    for function in module.definitions().into_iter().filter(|&function| function != unit.kernel) {
        if !function.has_attribute(Place::Function, "noinline") {
            function.add_attribute(Place::Function, "alwaysinline", 0);
            function.calls().into_iter().for_each(|call| call.remove_attribute(Place::Function, "noinline"));
        }
    }
    unit.run_llvm("always-inline,globaldce,function(sroa,early-cse,simplifycfg)")
}

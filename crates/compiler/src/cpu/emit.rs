//! Names the symbols, and makes the object.

use ferrule_format::cpu::DESCRIPTOR;
use ferrule_format::{CpuLevel, Target};
use inkwell::targets::FileType;

use crate::error::Result;
use crate::ir::{Linkage, Place};
use crate::llvm;
use crate::unit::Unit;

const SYMBOL: &str = "ferrule_entry";

/// Tells LLVM how to make code for a function.
pub fn describe(unit: &Unit) {
    for function in unit.module().definitions() {
        // The stack is the device's own, with one page to guard it.
        function.set_property(Place::Function, "probe-stack", "inline-asm");
        function.set_property(Place::Function, "prefer-vector-width", "512");
        function.set_property(Place::Function, "min-legal-vector-width", "512");
        if unit.target == (Target::Cpu { level: CpuLevel::V3 }) {
            function.set_property(Place::Function, "target-features", "+fast-gather");
        }
        function.add_attribute(Place::Function, "nounwind", 0);
    }
}

pub fn run(unit: &mut Unit) -> Result<()> {
    // A program's own names could be those of functions that LLVM calls.
    let module = unit.module();
    for (index, global) in module.definitions().into_iter().chain(module.variables()).enumerate() {
        if global != unit.kernel && global.name() != DESCRIPTOR && !global.is_declaration() {
            global.set_name(&format!("g{index}_"));
            global.set_linkage(Linkage::LLVMInternalLinkage);
        }
    }
    unit.kernel.set_name(SYMBOL);
    unit.code.symbol = unit.kernel.name();
    let options = [llvm::LINEAR_PREPARATION];
    unit.code.image = llvm::with_options(&options, || unit.machine.emit(&unit.owner, FileType::Object))?;
    Ok(())
}

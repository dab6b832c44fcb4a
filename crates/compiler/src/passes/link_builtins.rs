//! Links the pieces of the builtin library that the kernel needs.

use std::collections::HashSet;

use ferrule_format::{CpuLevel, Target};

use super::{primitives, reproducible};
use crate::error::{Result, internal};
use crate::front::variables;
use crate::ir::{Builder, Linkage, Module, Place, Value};
use crate::llvm;
use crate::unit::Unit;

/// `uint ()`: a GPU's compute capability, or a CPU's level.
const ARCHITECTURE: &str = "__ferrule_architecture";

/// Whether a pass or LLVM gives this declaration its meaning.
pub fn is_lowered(global: Value) -> bool {
    let name = global.name();
    match global.is_function() {
        true => global.is_intrinsic() || name == "printf" || name.starts_with(primitives::PREFIX),
        false => variables::offset(global).is_some(),
    }
}

fn globals(module: Module) -> impl Iterator<Item = Value> {
    module.functions().into_iter().chain(module.variables())
}

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, family) = (unit.module(), unit.target.family());
    let wanted = || globals(module).filter(|global| global.is_declaration() && global.is_used());
    let find = if reproducible::is_requested(module) { ferrule_builtins::reproducible } else { ferrule_builtins::find };
    let own: HashSet<_> = module.definitions().into_iter().collect();
    // The linker replaces declarations, so they are looked for anew after each piece.
    while let Some(piece) = wanted().find_map(|global| find(family, &global.name())) {
        llvm::link_needed(&unit.owner, llvm::read_lazily(unit.owner.get_context(), piece)?)?;
    }
    if let Some(missing) = wanted().find(|&global| !is_lowered(global)) {
        return Err(internal!("the builtin library has no '{}'", missing.name()));
    }
    for global in globals(module).filter(|&global| !global.is_declaration() && global != unit.kernel) {
        global.set_linkage(Linkage::LLVMInternalLinkage);
    }
    module.definitions().into_iter().filter(|function| !own.contains(function)).for_each(tolerate_unset_floats);

    let architecture = match unit.target {
        Target::Cuda { arch, .. } => arch,
        Target::Cpu { level: CpuLevel::V2 } => 2,
        Target::Cpu { level: CpuLevel::V3 } => 3,
        Target::Cpu { level: CpuLevel::V4 } => 4,
    };
    module.calls_of(ARCHITECTURE).into_iter().for_each(|call| call.replace(unit.context().i32(architecture)));
    Ok(())
}

/// Kernels pass lanes and variables that they have not set, and ignore what comes of them. To LLVM, a branch on such a
/// value is undefined behaviour. An integer that is the second of two operands, such as an exponent, counts too.
fn tolerate_unset_floats(builtin: Value) {
    let is_float = |value: &Value| value.ty().scalar().is_float();
    let is_math = matches!(&builtin.parameters()[..], [first, _] if is_float(first));
    let is_number = |value: &Value| is_float(value) || is_math && value.ty().scalar().is_int();
    for (index, parameter) in (0..).zip(builtin.parameters()).filter(|(_, value)| is_number(value)) {
        for promiser in builtin.calls().into_iter().chain([builtin]) {
            promiser.remove_attribute(Place::Parameter(index), "noundef");
        }
        if builtin.entry().next().is_some() {
            let frozen = Builder::before(builtin.entry().start()).freeze(parameter);
            parameter.replace_uses(frozen);
            frozen.set_operand(0, parameter);
        }
    }
}

//! The faults of a linked program, found now so that `clBuildProgram` reports them and a launch does not.

use ferrule_format::abi::MAX_ARGUMENT_BYTES;
use ferrule_format::{Family, KernelInfo, Target};

use super::reach;
use crate::error::{Result, rejected};
use crate::ir::{Module, Opcode, Value};
use crate::passes::link_builtins;

pub fn symbols_are_defined(module: Module, family: Family) -> Result<()> {
    let globals = module.functions().into_iter().chain(module.variables());
    let undefined = globals.filter(|&global| {
        global.is_declaration()
            && !link_builtins::is_lowered(global)
            && ferrule_builtins::find(family, &global.name()).is_none()
    });
    let faults: Vec<_> = undefined
        .filter_map(|global| {
            let (kernel, what) =
                (reach::kernels(global).pop()?, if global.is_function() { "function" } else { "variable" });
            Some(format!(
                "kernel '{}' uses the {what} '{}', which is not defined",
                kernel.name(),
                readable(&global.name())
            ))
        })
        .collect();
    if faults.is_empty() { Ok(()) } else { Err(rejected!("{}", faults.join("\nerror: "))) }
}

/// An overloaded function's name, followed by its symbol.
fn readable(symbol: &str) -> String {
    let name = symbol.strip_prefix("_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.get(..length.parse().ok()?)
    });
    name.map_or_else(|| symbol.to_owned(), |name| format!("{name}' as '{symbol}"))
}

/// Returns whether a kernel has inline PTX, or the intrinsics that CUDA's bitcode has in its place.
pub fn assembly_suits_the_device(module: Module, family: Family) -> Result<bool> {
    // An empty statement with no operands is the idiom for a compiler barrier, and suits any device.
    let has_code = |call: Value| {
        !call.called().assembly_text().trim().is_empty() || call.operand_count() > 1 || !call.ty().is_void()
    };
    let is_assembly = |call: &Value| match call.callee() {
        Some(callee) => callee.is_intrinsic() && callee.name().starts_with("llvm.nvvm."),
        None => call.is(Opcode::LLVMCall) && call.called().is_assembly() && has_code(*call),
    };
    let mut users = module.functions().into_iter().filter(|function| function.instructions().iter().any(is_assembly));
    match users.find_map(|function| reach::kernels(function).pop()) {
        Some(kernel) if family == Family::Cpu => {
            Err(rejected!("kernel '{}' has inline PTX, which runs only on an NVIDIA GPU", kernel.name()))
        }
        found => Ok(found.is_some()),
    }
}

pub fn kernel_fits(kernel: &KernelInfo, target: Target) -> Result<()> {
    let (name, local, limit) = (&kernel.name, kernel.local_variables, target.local_memory());
    if local > limit {
        return Err(rejected!("kernel '{name}' needs {local} bytes of local memory, and the device has {limit}"));
    }
    let bytes: usize = kernel.arguments.iter().map(|argument| argument.kind.slot().0).sum();
    if bytes > MAX_ARGUMENT_BYTES {
        return Err(rejected!(
            "kernel '{name}' has {bytes} bytes of arguments, and the device takes {MAX_ARGUMENT_BYTES}"
        ));
    }
    Ok(())
}

//! Lowers the exports that are not kernels, for other PTX to call and to use.

use ferrule_format::tools::Link;
use inkwell::module::Module;

use super::expose_only;
use crate::error::{Result, rejected};
use crate::front::kernels::KERNEL_CONVENTION;
use crate::ir::{self, Builder, Linkage, Place};
use crate::passes::{choose_precision, link_builtins, reproducible};
use crate::{back, gpu};

/// The name of an empty kernel, since passes expect one.
const HOLDER: &str = "ferrule.holder";

pub fn lower<'c>(owner: Module<'c>, names: &[String], request: &Link) -> Result<Module<'c>> {
    if let Some(name) = names.iter().find(|name| !is_identifier(name)) {
        return Err(rejected!("PTX cannot have the name {name:?}"));
    }
    let module = ir::Module::of(&owner);
    let holder = module.add_function(HOLDER, module.context().void().function(&[]));
    holder.set_convention(KERNEL_CONVENTION);
    Builder::at_end(holder.append_block()).ret_void();
    let mut unit = back::open(&owner, HOLDER, request.architecture.target())?;
    (unit.owner, unit.kernel) = (owner, holder);

    let passes = [reproducible::flush, choose_precision::run, link_builtins::run, reproducible::settle_library];
    unit.run(&passes, &mut |_| {})?;
    for function in
        module.definitions().into_iter().filter(|function| !function.has_attribute(Place::Function, "noinline"))
    {
        function.add_attribute(Place::Function, "alwaysinline", 0);
    }
    expose_only(&unit.owner, names);
    holder.set_linkage(Linkage::LLVMExternalLinkage);
    unit.run_llvm("always-inline,function(sroa,early-cse,simplifycfg,adce),globaldce")?;
    unit.run(gpu::PRIMITIVES, &mut |_| {})?;
    holder.delete_function();
    unit.run_llvm(&format!("default<O{}>,globaldce", request.level))?;

    match module.functions().into_iter().find(|function| function.is_declaration() && !function.is_intrinsic()) {
        Some(missing) => {
            let what = if missing.name() == "printf" { "prints" } else { "asks about the NDRange" };
            Err(rejected!("an exported function {what}, which only a kernel and what it calls can do"))
        }
        None => Ok(unit.owner),
    }
}

fn is_identifier(name: &str) -> bool {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '$';
    name.chars().all(is_plain)
        && name.starts_with(|c: char| c.is_ascii_alphabetic() || !c.is_ascii_digit() && name.len() > 1)
}

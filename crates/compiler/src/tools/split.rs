//! Cuts a library into one optimised module for each function that it exports.

use ferrule_format::tools::{Named, Outcome};
use ferrule_format::{Architecture, Digest};
use inkwell::module::Module;

use crate::error::Result;
use crate::front::{kernels, match_calls};
use crate::ir::{self, Linkage, Place, Value, space};
use crate::llvm;
use crate::machine::Machine;

/// What keeps the code fit for any device: no vectorising, no unrolling and no tables for switches.
const PIPELINE: &str = "always-inline,function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,gvn,\
    loop-mssa(licm),dse,adce,simplifycfg),globaldce";

/// `digest` sets the library's own variables apart from those of other libraries.
pub fn run(library: &Module, digest: Digest) -> Result<Outcome> {
    let module = ir::Module::of(library);
    let kernel_names: Vec<_> = kernels::all(module).into_iter().map(Value::name).collect();
    let is_exported = |function: &Value| {
        let is_of_a_kernel = kernel_names.iter().any(|kernel| {
            function.name() == *kernel || function.name() == format!("{}{kernel}", match_calls::BODY_PREFIX)
        });
        function.linkage() != Linkage::LLVMInternalLinkage && !is_of_a_kernel
    };
    let machine = Machine::of(Architecture::OLDEST.target())?;
    let exported = module.definitions().into_iter().filter(is_exported);
    exported.map(|function| Ok(Named::new(function.name(), alone(library, function, digest, machine)?))).collect()
}

fn alone<'c>(library: &Module<'c>, function: Value<'c>, digest: Digest, machine: &Machine) -> Result<Vec<u8>> {
    let (owner, function) = llvm::extract(library, function, [space::GENERIC; 2])?;
    let module = ir::Module::of(&owner);
    for callee in module.definitions() {
        callee.set_linkage(if callee == function { Linkage::LLVMWeakODRLinkage } else { Linkage::LLVMInternalLinkage });
        callee.remove_attribute(Place::Function, "noinline");
        callee.add_attribute(Place::Function, "alwaysinline", 0);
    }
    // Functions that share a variable must still do so when their modules meet again.
    for variable in module.variables().into_iter().filter(|variable| !variable.is_declaration()) {
        let linkage = if variable.is_read_only() { Linkage::LLVMInternalLinkage } else { Linkage::LLVMWeakODRLinkage };
        if variable.linkage() == Linkage::LLVMInternalLinkage && linkage != variable.linkage() {
            variable.set_name(&format!("{}.{digest:.16}", variable.name()));
        }
        variable.set_linkage(linkage);
    }
    machine.run(&owner, PIPELINE)?;
    Ok(llvm::write(&owner))
}

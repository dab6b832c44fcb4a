//! Makes the kernel the only thing that can be seen from outside, and drops the attributes that don't hold for us.

use crate::error::Result;
use crate::front::kernels::KERNEL_CONVENTION;
use crate::front::variables;
use crate::ir::{Linkage, Place, Value};
use crate::unit::Unit;

const C_CONVENTION: u32 = 0;

/// clang moves each kernel's body to a function of this prefix.
const KERNEL_BODY: &str = "__clang_ocl_kern_imp_";

pub fn run(unit: &mut Unit) -> Result<()> {
    if unit.kernel.is_used() {
        // Later passes change the kernel's parameters, which its callers must not see.
        unit.kernel.replace_uses(unit.kernel.clone_function());
    }
    let own_body = format!("{KERNEL_BODY}{}", unit.info.name);
    for function in unit.module().definitions() {
        if function.convention() == KERNEL_CONVENTION || function.name().starts_with(KERNEL_BODY) {
            function.remove_attribute(Place::Function, "noinline");
        }
        if let ([call], true) = (&function.calls()[..], function.name() == own_body) {
            // The structures that the kernel hands to its own body are copies already.
            for index in 0..function.parameter_count() {
                function.remove_attribute(Place::Parameter(index), "byval");
                call.remove_attribute(Place::Parameter(index), "byval");
            }
        }
        // OpenCL C forbids recursion, but NVIDIA's compiler does not.
        function.remove_attribute(Place::Function, "norecurse");
        function.remove_attribute(Place::Function, "optnone");
        function.set_convention(C_CONVENTION);
        function.calls().into_iter().for_each(|call| call.set_call_convention(C_CONVENTION));
        if function != unit.kernel {
            // To LLVM `restrict` also rules out other work-items' accesses, across a barrier. See `describe_memory`.
            (0..function.parameter_count()).for_each(|i| function.remove_attribute(Place::Parameter(i), "noalias"));
            function.set_linkage(Linkage::LLVMInternalLinkage);
        }
        rename(function);
    }
    unit.kernel.set_linkage(Linkage::LLVMExternalLinkage);
    for variable in unit.module().variables() {
        if !variable.is_declaration() {
            variable.set_linkage(Linkage::LLVMInternalLinkage);
        }
        if !variable.is_declaration() || variables::offset(variable).is_some() {
            rename(variable);
        }
    }
    Ok(())
}

/// Cleans the program's code before the builtins come, which are optimised already.
pub fn tidy(unit: &mut Unit) -> Result<()> {
    unit.run_llvm("function(sroa,early-cse,simplifycfg),deadargelim")
}

/// Keeps the program's names apart from those of the builtins and of LLVM.
fn rename(global: Value) {
    global.set_name(&format!("user.{}", global.name()));
}

//! Brings the bitcode of other compilers, such as rustc and clang's CUDA, into the dialect.

use inkwell::context::Context;
use inkwell::module::Module;

use crate::error::{Result, rejected};
use crate::front::kernels::{self, KERNEL_CONVENTION};
use crate::ir::{self, Builder, Linkage, Place, Value, space};
use crate::llvm;

pub fn read<'c>(context: &'c Context, bitcode: &[u8], keep_debug_info: bool) -> Result<Module<'c>> {
    let owner = llvm::read(context, bitcode)?;
    let (module, triple) = (ir::Module::of(&owner), owner.get_triple().as_str().to_string_lossy().into_owned());
    // A generator need not name a machine.
    if !triple.is_empty() && !triple.starts_with("nvptx64") {
        return Err(rejected!("the bitcode is for '{triple}', not for nvptx64"));
    }
    module.verify().map_err(|report| rejected!("the bitcode is not valid: {report}"))?;
    if !keep_debug_info {
        owner.strip_debug_info();
    }
    // Lists such as `llvm.used` would keep what nothing exports.
    module.variables().into_iter().filter(|list| list.name().starts_with("llvm.")).for_each(Value::delete_variable);
    for function in module.functions() {
        function.remove_attribute(Place::Function, "optnone");
        ["target-cpu", "target-features"].into_iter().for_each(|name| function.remove_property(name));
    }
    kernels::all(module).into_iter().for_each(take_buffers);
    Ok(owner)
}

/// A generic pointer that a kernel takes can only be a buffer, so a kernel that takes buffers wraps it.
fn take_buffers(kernel: Value) {
    let (module, context) = (kernel.module(), kernel.context());
    let is_buffer = |index| {
        kernel.parameter(index).ty().space() == Some(space::GENERIC)
            && !kernel.has_attribute(Place::Parameter(index), "byval")
    };
    if !(0..kernel.parameter_count()).any(is_buffer) {
        return;
    }
    let ty = |index| if is_buffer(index) { context.pointer(space::GLOBAL) } else { kernel.parameter(index).ty() };
    let name = kernel.name();
    kernel.set_name("");
    kernel.set_linkage(Linkage::LLVMInternalLinkage);
    kernel.set_convention(0);
    kernel.remove_attribute(Place::Function, "noinline");

    let wrapper =
        module.add_function(&name, context.void().function(&Vec::from_iter((0..kernel.parameter_count()).map(ty))));
    wrapper.set_convention(KERNEL_CONVENTION);
    wrapper.add_attribute(Place::Function, "convergent", 0);
    wrapper.copy_parameter_attributes(kernel);
    // It reads the hardware's ids, which tell of one grid only.
    wrapper.set_property(Place::Function, kernels::UNIFORM_GROUPS, "true");
    for bound in ["nvvm.maxntid", "nvvm.reqntid", "nvvm.minctasm", "nvvm.maxnreg"] {
        kernel.property(bound).into_iter().for_each(|value| wrapper.set_property(Place::Function, bound, &value));
    }

    let builder = Builder::at_end(wrapper.append_block());
    let arguments = wrapper
        .parameters()
        .into_iter()
        .zip(kernel.parameters())
        .map(|(own, inner)| if own.ty() == inner.ty() { own } else { builder.cast_pointer(own, inner.ty()) });
    builder.call(kernel, &arguments.collect::<Vec<_>>()).copy_parameter_attributes(kernel);
    builder.ret_void();
}

//! Makes the calls between linked modules agree with the functions that they call.
//!
//! SPIR-V returns a structure through a pointer and clang returns it as a value. Producers also differ in the name by
//! which a kernel is called. LLVM's linker accepts any mismatch, and its optimiser then deletes the call.

use super::kernels;
use crate::error::{Result, rejected};
use crate::ir::{Builder, Linkage, Module, Type, Value};

/// What clang puts before a kernel's name for the function that other kernels call.
pub const BODY_PREFIX: &str = "__clang_ocl_kern_imp_";

pub fn run(module: Module) -> Result<()> {
    kernels::all(module).into_iter().for_each(give_callers_a_function);
    for function in module.definitions() {
        for call in function.calls().into_iter().filter(|call| call.called_type() != function.value_type()) {
            adapt(call, function).ok_or_else(|| {
                let (name, called, defined) = (function.name(), call.called_type(), function.value_type());
                rejected!("the function '{name}' is called as {called:?} and defined as {defined:?}")
            })?;
        }
    }
    Ok(())
}

/// A kernel cannot be called, so its callers get a copy that is an ordinary function.
fn give_callers_a_function(kernel: Value) {
    let body = kernel.module().function(&format!("{BODY_PREFIX}{}", kernel.name()));
    let mut calls = kernel.calls();
    calls.extend(body.filter(|body| body.is_declaration()).map(Value::calls).unwrap_or_default());
    if !calls.is_empty() {
        let function = kernel.clone_function();
        function.set_convention(0);
        function.set_linkage(Linkage::LLVMInternalLinkage);
        for call in calls {
            call.replace_operand(call.called(), function);
            call.set_call_convention(0);
        }
    }
}

/// Replaces a call that differs from its function only in how a structure is returned.
fn adapt<'c>(call: Value<'c>, function: Value<'c>) -> Option<()> {
    let (module, builder, mut arguments) = (function.module(), Builder::before(call), call.arguments());
    let (wanted, given) = (call.ty(), function.value_type().result());
    let temporary = |ty: Type<'c>| {
        let variable = Builder::before(call.function().entry().start()).alloca(ty);
        variable.set_alignment(ferrule_format::abi::MAX_ALIGN as u32);
        variable
    };
    let result = match (wanted.is_aggregate(), given.is_aggregate()) {
        (false, true) if wanted.is_void() && arguments.first()?.ty().space().is_some() => arguments.remove(0),
        (true, false) if given.is_void() => {
            arguments.insert(0, temporary(wanted));
            arguments[0]
        }
        (true, true) if module.size_of(wanted) == module.size_of(given) => temporary(wanted),
        _ => return None,
    };
    let types = |values: &[Value<'c>]| values.iter().map(|value| value.ty()).collect::<Vec<_>>();
    if types(&arguments) != types(&function.parameters()) {
        return None;
    }

    let adapted = builder.call(function, &arguments);
    adapted.copy_parameter_attributes(function);
    if given.is_aggregate() {
        builder.store(adapted, result);
    }
    if wanted.is_aggregate() {
        call.replace_uses(builder.load(wanted, result));
    }
    call.erase();
    Some(())
}

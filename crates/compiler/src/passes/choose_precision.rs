//! Points calls of math builtins to the form that the build options ask for.

use inkwell::llvm_sys::LLVMFastMathApproxFunc;

use super::flush_subnormals;
use crate::error::Result;
use crate::front::CORRECTLY_ROUNDED;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, family) = (unit.module(), unit.target.family());
    let flushes = flush_subnormals::decide(unit);
    for builtin in module.functions().into_iter().filter(|function| function.is_declaration()) {
        for call in builtin.calls().into_iter().filter(|call| call.takes_fast_math()) {
            let relaxed = call.fast_math() & LLVMFastMathApproxFunc != 0;
            let other = match call.function().property(CORRECTLY_ROUNDED) {
                _ if relaxed => ferrule_builtins::relaxed(family, &builtin.name()),
                Some(_) => ferrule_builtins::correctly_rounded(family, &builtin.name()),
                None if flushes => ferrule_builtins::flushing(family, &builtin.name()),
                None => None,
            };
            if let Some(name) = other {
                call.replace_operand(builtin, module.declare(&name, builtin.value_type()));
            }
        }
    }
    Ok(())
}

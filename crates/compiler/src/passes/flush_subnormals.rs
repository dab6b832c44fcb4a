//! `-cl-denorms-are-zero`: on the GPU, the program's own sums and products of floats take subnormal numbers for zero.
//!
//! LLVM has a mode for this, but it would reach into the builtins, whose algorithms need those numbers. It would also
//! let LLVM drop a product by one in a variant that the generic code computes, and flushes.

use ferrule_format::Family;
use inkwell::llvm_sys::LLVMFastMathAllowReciprocal;

use crate::ir::Opcode::{LLVMFAdd, LLVMFMul, LLVMFSub};
use crate::ir::{Builder, Module, Place, Value};
use crate::unit::Unit;

/// The property of the functions that were compiled with the option.
const PROPERTY: &str = "ferrule.flushes";

/// Tells the program's operations from the library's, through inlining and optimisation. Only to a quotient does it
/// mean anything else.
pub const MARK: u32 = LLVMFastMathAllowReciprocal;

pub fn request(module: Module) {
    module.definitions().into_iter().for_each(|function| function.set_property(Place::Function, PROPERTY, ""));
}

/// Leaves the request to a kernel only if all the code that it will inline has it too, and says whether it did.
pub fn decide(unit: &Unit) -> bool {
    let has_option = |function: Value| function.property(PROPERTY).is_some();
    let flushes = unit.target.family() == Family::Cuda && unit.module().definitions().into_iter().all(has_option);
    if flushes {
        let is_fused = |value: Value| value.callee().is_some_and(|callee| callee.name().starts_with("llvm.fmuladd."));
        let computes =
            |&value: &Value| matches!(value.opcode(), Some(LLVMFAdd | LLVMFSub | LLVMFMul)) || is_fused(value);
        unit.module().instructions().into_iter().filter(computes).for_each(|operation| operation.add_fast_math(MARK));
    } else {
        unit.kernel.remove_property(PROPERTY);
    }
    flushes
}

pub fn is_decided(unit: &Unit) -> bool {
    unit.kernel.property(PROPERTY).is_some()
}

/// Replaces a marked sum or product with its flushing form, and says whether it was one.
pub fn flush(instruction: Value) -> bool {
    if instruction.ty() != instruction.context().float()
        || !instruction.takes_fast_math()
        || instruction.fast_math() & MARK == 0
    {
        return false;
    }
    let builder = Builder::before(instruction);
    let (name, operands) = match instruction.opcode() {
        Some(LLVMFAdd) => ("add", instruction.operands()),
        Some(LLVMFSub) => ("add", vec![instruction.operand(0), builder.negate_float(instruction.operand(1))]),
        Some(LLVMFMul) => ("mul", instruction.operands()),
        _ if instruction.is_call_of("llvm.fma.f32") => ("fma", instruction.arguments()),
        _ => return false,
    };
    instruction.replace(builder.intrinsic(&format!("llvm.nvvm.{name}.rn.ftz.f"), &[], &operands));
    true
}

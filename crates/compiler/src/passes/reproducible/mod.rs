//! `-cl-ferrule-reproducible`: floats that have the same bits on every device.
//!
//! Nothing is left to a mode of the hardware or to LLVM's constant folder, which disagree with each other. Before any
//! optimisation, the program's operations are rewritten as code that means the same everywhere. The math library is the
//! CPU's on both devices, since that is plain IEEE arithmetic. It runs unflushed, between flushed operands and results.

mod flushing;
mod unfolded;

use ferrule_format::Family;

use self::flushing::Flusher;
use super::guard_casts::saturate;
use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Place, Value};
use crate::unit::Unit;

pub use self::unfolded::CLANG_ARGUMENTS;

/// The property of the functions that were compiled with the option.
const PROPERTY: &str = "ferrule.reproducible";

pub fn request(module: Module) {
    module.definitions().into_iter().for_each(|function| function.set_property(Place::Function, PROPERTY, ""));
}

fn functions(module: Module) -> Vec<Value> {
    module.definitions().into_iter().filter(|function| function.property(PROPERTY).is_some()).collect()
}

pub fn is_requested(module: Module) -> bool {
    !functions(module).is_empty()
}

/// Rewrites the program's own operations. It must be the first pass, before anything folds a constant.
pub fn flush(unit: &mut Unit) -> Result<()> {
    let mut flusher = Flusher::new(unit.target.family() == Family::Cuda);
    let functions = functions(unit.module());
    functions.iter().for_each(|function| function.remove_attribute(Place::Function, "strictfp"));
    for instruction in functions.into_iter().flat_map(Value::instructions) {
        if instruction.takes_fast_math() {
            instruction.clear_fast_math();
            instruction.set_metadata("fpmath", None);
        }
        flusher.rewrite(instruction);
    }
    Ok(())
}

/// Decides what LLVM leaves to each target, in the program and in the library.
pub fn settle_library(unit: &mut Unit) -> Result<()> {
    if !is_requested(unit.module()) {
        return Ok(());
    }
    for instruction in unit.module().instructions() {
        let name = instruction.callee().map(Value::name).unwrap_or_default();
        let (builder, ty) = (|| Builder::before(instruction), instruction.ty());
        let operand = |index| instruction.operand(index);
        let ordered = |name| builder().intrinsic(name, &[ty], &[operand(0), operand(1)]);
        let settled = match instruction.opcode() {
            // Out of range, the GPU saturates and x86 gives the least integer.
            Some(Opcode::LLVMFPToSI) => saturate(&builder(), operand(0), ty, true),
            Some(Opcode::LLVMFPToUI) => saturate(&builder(), operand(0), ty, false),
            // These may give either zero of two.
            _ if name.starts_with("llvm.minnum.") => ordered("llvm.minimumnum"),
            _ if name.starts_with("llvm.maxnum.") => ordered("llvm.maximumnum"),
            _ if name.starts_with("llvm.fmuladd.") => builder().binary(
                Opcode::LLVMFAdd,
                builder().binary(Opcode::LLVMFMul, operand(0), operand(1)),
                operand(2),
            ),
            _ => continue,
        };
        instruction.replace(settled);
    }
    Ok(())
}

//! Keeps clang from computing the program's constants, which it would do without flushing.
//!
//! Told that an operation may trap, clang writes it as a call of a constrained intrinsic and folds nothing.

use inkwell::llvm_sys::LLVMRealPredicate::{self, *};

use crate::ir::{Opcode, Value};

pub const CLANG_ARGUMENTS: &[&str] = &["-fexperimental-strict-floating-point", "-ffp-exception-behavior=maytrap"];

const PREFIX: &str = "llvm.experimental.constrained.";

/// A floating-point operation, in whichever way it is written.
pub enum Operation {
    Binary(Opcode),
    Cast(Opcode),
    Compare(LLVMRealPredicate),
    /// A product and a sum that may be fused.
    MultiplyAdd,
    /// An intrinsic that is overloaded on its result.
    Intrinsic(String),
}

/// The operation that an instruction is, and its operands.
pub fn operation(instruction: Value) -> Option<(Operation, Vec<Value>)> {
    use Opcode::*;
    let operation = match instruction.opcode()? {
        opcode @ (LLVMFAdd | LLVMFSub | LLVMFMul | LLVMFDiv | LLVMFRem) => Operation::Binary(opcode),
        opcode @ (LLVMFPTrunc | LLVMFPExt) => Operation::Cast(opcode),
        LLVMFCmp => Operation::Compare(instruction.float_predicate()),
        _ => return called(instruction),
    };
    Some((operation, instruction.operands()))
}

fn called(call: Value) -> Option<(Operation, Vec<Value>)> {
    use Opcode::*;
    let (name, arguments) = (call.callee()?.name(), call.arguments());
    let Some(constrained) = name.strip_prefix(PREFIX) else {
        return name.starts_with("llvm.fmuladd.").then_some((Operation::MultiplyAdd, arguments));
    };
    let operation = match constrained.split('.').next()? {
        "fadd" => Operation::Binary(LLVMFAdd),
        "fsub" => Operation::Binary(LLVMFSub),
        "fmul" => Operation::Binary(LLVMFMul),
        "fdiv" => Operation::Binary(LLVMFDiv),
        "frem" => Operation::Binary(LLVMFRem),
        "fptrunc" => Operation::Cast(LLVMFPTrunc),
        "fpext" => Operation::Cast(LLVMFPExt),
        "fptosi" => Operation::Cast(LLVMFPToSI),
        "fptoui" => Operation::Cast(LLVMFPToUI),
        "sitofp" => Operation::Cast(LLVMSIToFP),
        "uitofp" => Operation::Cast(LLVMUIToFP),
        "fcmp" | "fcmps" => Operation::Compare(predicate(&arguments[2].string())?),
        "fmuladd" => Operation::MultiplyAdd,
        other => Operation::Intrinsic(format!("llvm.{other}")),
    };
    // The rest are metadata: the predicate, the rounding and the exceptions.
    Some((operation, arguments.into_iter().filter(|argument| argument.ty().is_sized()).collect()))
}

fn predicate(name: &str) -> Option<LLVMRealPredicate> {
    const NAMES: [&str; 14] =
        ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult", "ule", "une"];
    let predicates = [
        LLVMRealOEQ,
        LLVMRealOGT,
        LLVMRealOGE,
        LLVMRealOLT,
        LLVMRealOLE,
        LLVMRealONE,
        LLVMRealORD,
        LLVMRealUNO,
        LLVMRealUEQ,
        LLVMRealUGT,
        LLVMRealUGE,
        LLVMRealULT,
        LLVMRealULE,
        LLVMRealUNE,
    ];
    NAMES.iter().position(|&known| known == name).map(|index| predicates[index])
}

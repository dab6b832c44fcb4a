//! Decides every floating-point operation, and drops the flags that would let a later pass decide otherwise.
//!
//! From here on optimisation changes no result, so all code made for one kernel computes the same bits.

use ferrule_format::{CpuLevel, Family, Target};
use inkwell::llvm_sys::{LLVMFastMathAllowContract, LLVMFastMathApproxFunc};

use super::{flush_subnormals, primitives};
use crate::error::Result;
use crate::ir::{Builder, Opcode, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let has_fma = unit.target != Target::Cpu { level: CpuLevel::V2 };
    let on_gpu = unit.target.family() == Family::Cuda;
    let flushes = flush_subnormals::is_decided(unit);
    unit.module().instructions().into_iter().for_each(freeze_factors);
    let mut fused = std::collections::HashSet::new();
    for instruction in unit.module().instructions() {
        match instruction.opcode() {
            Some(Opcode::LLVMFAdd | Opcode::LLVMFSub) if has_fma => fused.extend(contract(instruction)),
            Some(Opcode::LLVMFDiv) if on_gpu => approximate_division(instruction),
            Some(Opcode::LLVMCall) if instruction.callee().is_some_and(|f| f.name().starts_with("llvm.fmuladd.")) => {
                let (builder, [a, b, c]) = (Builder::before(instruction), [0, 1, 2].map(|i| instruction.operand(i)));
                let settled = match has_fma && (on_gpu || a.ty().scalar() != unit.context().half()) {
                    true => builder.intrinsic("llvm.fma", &[a.ty()], &[a, b, c]),
                    false => builder.binary(Opcode::LLVMFAdd, builder.binary(Opcode::LLVMFMul, a, b), c),
                };
                if settled.is_instruction() {
                    settled.add_fast_math(instruction.fast_math() & flush_subnormals::MARK);
                }
                instruction.replace(settled);
            }
            _ => {}
        }
    }
    for instruction in unit.module().instructions() {
        if fused.contains(&instruction) && !instruction.is_used() {
            instruction.erase();
        } else if flushes && flush_subnormals::flush(instruction) {
            // Its replacement has no flags.
        } else if instruction.takes_fast_math() {
            instruction.clear_fast_math();
            instruction.set_metadata("fpmath", None);
            if on_gpu {
                guard_approximation(instruction);
            }
        }
    }
    Ok(())
}

fn may_contract(value: Value) -> bool {
    value.takes_fast_math() && value.fast_math() & LLVMFastMathAllowContract != 0
}

/// LLVM moves the `freeze` of a builtin's argument up to where it parts a sum from its product.
fn freeze_factors(freeze: Value) {
    let Some(product) = freeze.is(Opcode::LLVMFreeze).then(|| freeze.operand(0)) else { return };
    if product.is(Opcode::LLVMFMul) && may_contract(product) {
        for (side, factor) in (0..).zip(product.operands()).filter(|(_, factor)| !factor.is_constant()) {
            product.set_operand(side, Builder::before(product).freeze(factor));
        }
        freeze.replace(product);
    }
}

/// Fuses a sum with a product that it uses, and returns the product.
///
/// Only a product that is used for nothing but sums is fused, since it then need not be computed. Code that keeps the
/// rounded product, as to recover its error, gets that product in its sums too.
fn contract(sum: Value) -> Option<Value> {
    let is_sum = |user: &Value| {
        (user.is(Opcode::LLVMFAdd) || user.is(Opcode::LLVMFSub))
            && may_contract(*user)
            && user.operand(0) != user.operand(1)
    };
    let fusible = |value: Value| value.is(Opcode::LLVMFMul) && may_contract(value) && value.users().iter().all(is_sum);
    let side =
        (0..2).filter(|&side| fusible(sum.operand(side))).min_by_key(|&side| !sum.operand(side).has_one_use())?;
    let (builder, product) = (Builder::before(sum), sum.operand(side));
    let mut operands = [product.operand(0), product.operand(1), sum.operand(1 - side)];
    if sum.is(Opcode::LLVMFSub) {
        let negated = if side == 0 { 2 } else { 0 };
        operands[negated] = builder.negate_float(operands[negated]);
    }
    let fused = builder.intrinsic("llvm.fma", &[sum.ty()], &operands);
    fused.add_fast_math(sum.fast_math() & flush_subnormals::MARK);
    sum.replace(fused);
    Some(product)
}

/// OpenCL allows 2.5 ulp, which `!fpmath` records; `div.full` has 2. Relaxed math also narrows the range.
fn approximate_division(division: Value) {
    let name = match division.metadata("fpmath") {
        _ if division.ty() != division.context().float() => return,
        _ if division.fast_math() & LLVMFastMathApproxFunc != 0 => "llvm.nvvm.div.approx.ftz.f",
        Some(_) if division.operand(1).is_constant() => "llvm.nvvm.div.full",
        Some(_) => return division.replace(scaled_quotient(division)),
        None => return,
    };
    division.replace(Builder::before(division).intrinsic(name, &[], &division.operands()));
}

/// `div.full` in six instructions rather than ten, of which four depend only on the divisor.
///
/// Both operands are scaled by a power of two near 1 / sqrt(|divisor|). That keeps the reciprocal normal, and takes the
/// dividend out of the normal numbers only if the quotient is.
fn scaled_quotient(division: Value) -> Value {
    let (builder, context) = (Builder::before(division), division.context());
    let bits = builder.bitcast(division.operand(1), context.int(32));
    let negated_exponent = builder.and(builder.not(bits), context.i32(0x7f00_0000));
    let halved = builder.binary(Opcode::LLVMLShr, negated_exponent, context.i32(1));
    let scale = builder.bitcast(builder.add(halved, context.i32(63 << 23)), context.float());
    let [dividend, divisor] = [0, 1].map(|side| builder.binary(Opcode::LLVMFMul, division.operand(side), scale));
    builder.binary(Opcode::LLVMFMul, dividend, builder.intrinsic("llvm.nvvm.rcp.approx.ftz.f", &[], &[divisor]))
}

/// Given a constant, LLVM and the assembler would compute an approximate operation exactly.
fn guard_approximation(call: Value) {
    const APPROXIMATE: [&str; 7] =
        [".approx", ".div.full", "llvm.exp2.", "llvm.log2.", "llvm.sin.", "llvm.cos.", "llvm.tanh."];
    if call.callee().is_some_and(|f| f.is_intrinsic() && APPROXIMATE.iter().any(|part| f.name().contains(part))) {
        for (index, operand) in (0..).zip(call.arguments()).filter(|(_, operand)| !operand.is_constant()) {
            call.set_operand(index, primitives::opaque(&Builder::before(call), operand));
        }
    }
}

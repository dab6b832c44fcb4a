//! Gives a value to an integer division by zero, and to that of the least integer by -1.
//!
//! OpenCL leaves such a quotient unspecified. To LLVM it is undefined behaviour, so where unrolling, inlining or a
//! variant showed it the operands, it would delete the code around the division.

use crate::cpu::division::{constant, is_signed_division, least};
use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Predicate};
use crate::unit::Unit;

/// Gives a value to the quotients of constants, which clang has folded already.
pub fn mend_folded(module: Module) {
    for instruction in module.instructions() {
        // Vectors and structures are built up from poison.
        let built_on = match instruction.opcode() {
            Some(Opcode::LLVMInsertElement | Opcode::LLVMInsertValue) => Some(0),
            Some(Opcode::LLVMShuffleVector) => Some(1),
            _ => None,
        };
        for (index, operand) in (0..).zip(instruction.operands()).filter(|&(index, _)| Some(index) != built_on) {
            if operand.without_poison() != operand {
                instruction.set_operand(index, operand.without_poison());
            }
        }
    }
}

pub fn run(unit: &mut Unit) -> Result<()> {
    for division in unit.module().instructions() {
        let Some(signed) = is_signed_division(division).filter(|_| !division.is_speculatable()) else { continue };
        let (builder, ty) = (Builder::before(division), division.ty());
        let [dividend, divisor] = [0, 1].map(|side| division.operand(side));
        division.set_operand(1, builder.intrinsic("llvm.umax", &[ty], &[divisor, constant(ty, 1)]));
        if signed {
            // The dividend gives way, so that what depends only on the divisor can still leave a loop.
            let negates = builder.compare(Predicate::LLVMIntEQ, divisor, ty.ones());
            let floor = builder.or(least(&builder, ty), builder.resize(negates, ty, false));
            division.set_operand(0, builder.intrinsic("llvm.smax", &[ty], &[dividend, floor]));
        }
    }
    Ok(())
}

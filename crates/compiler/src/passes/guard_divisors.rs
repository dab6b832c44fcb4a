//! Makes a divisor of zero one.
//!
//! OpenCL gives such a quotient an unspecified value. To LLVM it is undefined behaviour, so where unrolling or inlining
//! showed it the zero, it would delete the code around the division.

use crate::cpu::division::{constant, is_signed_division};
use crate::error::Result;
use crate::ir::Builder;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    for division in unit.module().instructions() {
        if is_signed_division(division).is_some() && !division.is_speculatable() {
            let (builder, ty) = (Builder::before(division), division.ty());
            division.set_operand(1, builder.intrinsic("llvm.umax", &[ty], &[division.operand(1), constant(ty, 1)]));
        }
    }
    Ok(())
}

//! Integer division by zero, and of the least value by -1, have unspecified results in OpenCL. On x86 they trap.

use crate::ir::{Builder, Opcode, Predicate, Type, Value};
use crate::unit::Unit;

/// Divides by one in both cases.
pub fn guard(unit: &mut Unit) {
    for division in unit.module().instructions() {
        let Some(signed) = is_signed_division(division) else { continue };
        if division.is_speculatable() {
            continue;
        }
        let (builder, ty) = (Builder::before(division), division.ty());
        let [dividend, divisor] = [0, 1].map(|index| builder.freeze(division.operand(index)));
        let equals = |value, constant| builder.compare(Predicate::LLVMIntEQ, value, constant);
        let mut traps = equals(divisor, ty.zero());
        if signed {
            traps = builder.or(traps, builder.and(equals(divisor, ty.ones()), equals(dividend, least(&builder, ty))));
        }
        division.set_operand(0, dividend);
        division.set_operand(1, builder.select(traps, constant(ty, 1), divisor));
    }
}

/// `None` for all but a quotient or remainder of integers.
pub fn is_signed_division(instruction: Value) -> Option<bool> {
    match instruction.opcode()? {
        Opcode::LLVMSDiv | Opcode::LLVMSRem => Some(true),
        Opcode::LLVMUDiv | Opcode::LLVMURem => Some(false),
        _ => None,
    }
}

/// The least signed integer of a type.
pub fn least<'c>(builder: &Builder<'c>, ty: Type<'c>) -> Value<'c> {
    builder.binary(Opcode::LLVMShl, ty.ones(), constant(ty, (ty.scalar().bits() - 1).into()))
}

/// An integer, in every lane if the type has lanes.
pub fn constant(ty: Type, value: u64) -> Value {
    let scalar = ty.scalar().constant(value);
    ty.lanes().map_or(scalar, |lanes| ty.context().constant_vector(&vec![scalar; lanes as usize]))
}

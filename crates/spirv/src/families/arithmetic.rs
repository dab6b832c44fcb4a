//! Arithmetic on integers and floats, with the decorations that loosen or tighten it.

use ferrule_ir::Opcode::*;
use ferrule_ir::{Opcode, Predicate, RealPredicate, Type, Value};
use spirv::{Decoration, FPFastMathMode, Op};

use super::Outcome;
use crate::builtin::Arg;
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::{Class, scalar_bits, shaped_like};

pub const CONTRACT: u32 = inkwell::llvm_sys::LLVMFastMathAllowContract;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    Ok(Outcome::Result(match inst.op {
        Op::IAdd => reader.integer(inst, LLVMAdd)?,
        Op::ISub => reader.integer(inst, LLVMSub)?,
        Op::IMul => reader.integer(inst, LLVMMul)?,
        Op::UDiv => reader.integer(inst, LLVMUDiv)?,
        Op::SDiv => reader.integer(inst, LLVMSDiv)?,
        Op::UMod => reader.integer(inst, LLVMURem)?,
        Op::SRem => reader.integer(inst, LLVMSRem)?,
        Op::SMod => reader.signed_modulo(inst)?,
        Op::SNegate => {
            let value = reader.operand(inst, 2, Class::Ints)?;
            reader.integer_of(inst, LLVMSub, value.ty().zero(), value)?
        }
        Op::IAddCarry | Op::ISubBorrow | Op::UMulExtended | Op::SMulExtended => reader.with_high_part(inst)?,
        Op::FAdd => reader.float(inst, LLVMFAdd, reader.pair(inst, Class::Floats)?)?,
        Op::FSub => reader.float(inst, LLVMFSub, reader.pair(inst, Class::Floats)?)?,
        Op::FMul => reader.float(inst, LLVMFMul, reader.pair(inst, Class::Floats)?)?,
        Op::FDiv => reader.float(inst, LLVMFDiv, reader.pair(inst, Class::Floats)?)?,
        Op::FRem => reader.float_remainder(inst)?,
        Op::FMod => reader.float_modulo(inst)?,
        Op::FNegate => {
            reader.with_fast_math(inst, reader.builder.negate_float(reader.operand(inst, 2, Class::Floats)?))?
        }
        Op::VectorTimesScalar => {
            let vector = reader.operand(inst, 2, Class::Floats)?;
            let scalar = reader.operand_as(inst, 3, vector.ty().scalar())?;
            reader.float(inst, LLVMFMul, (vector, reader.splat(scalar, vector.ty())))?
        }
        Op::Dot => reader.dot(inst)?,
        _ => return Ok(Outcome::Foreign),
    }))
}

impl<'c> Reader<'_, 'c> {
    pub(super) fn integer(&self, inst: &Inst, opcode: Opcode) -> Result<Value<'c>> {
        let ty = self.result(inst, Class::Ints)?;
        self.integer_of(inst, opcode, self.operand_as(inst, 2, ty)?, self.operand_as(inst, 3, ty)?)
    }

    pub(super) fn integer_of(
        &self,
        inst: &Inst,
        opcode: Opcode,
        left: Value<'c>,
        right: Value<'c>,
    ) -> Result<Value<'c>> {
        if let Some(value) = self.narrowed(opcode, left, right) {
            return Ok(value);
        }
        let value = self.builder.binary(opcode, left, right);
        if value.is_instruction() && matches!(opcode, LLVMAdd | LLVMSub | LLVMMul | LLVMShl) {
            value.set_no_signed_wrap(self.annotations.has(inst.word(1)?, Decoration::NoSignedWrap));
            value.set_no_unsigned_wrap(self.annotations.has(inst.word(1)?, Decoration::NoUnsignedWrap));
        }
        Ok(value)
    }

    /// The remainder with the sign of the divisor.
    fn signed_modulo(&self, inst: &Inst) -> Result<Value<'c>> {
        let (builder, (left, right)) = (&self.builder, self.pair(inst, Class::Ints)?);
        let (remainder, zero) = (builder.binary(LLVMSRem, left, right), left.ty().zero());
        let signs_differ = builder.compare(Predicate::LLVMIntSLT, builder.binary(LLVMXor, remainder, right), zero);
        let wrong = builder.and(signs_differ, builder.compare(Predicate::LLVMIntNE, remainder, zero));
        Ok(builder.select(wrong, builder.add(remainder, right), remainder))
    }

    /// A structure of the low bits of a result, and its carry, borrow or high bits.
    fn with_high_part(&self, inst: &Inst) -> Result<Value<'c>> {
        let (builder, (left, right)) = (&self.builder, self.pair(inst, Class::Ints)?);
        let ty = left.ty();
        let below = |a, b| builder.resize(builder.compare(Predicate::LLVMIntULT, a, b), ty, false);
        let (low, high) = match inst.op {
            Op::IAddCarry => {
                let sum = builder.add(left, right);
                (sum, below(sum, left))
            }
            Op::ISubBorrow => (builder.sub(left, right), below(left, right)),
            op => {
                let argument = if op == Op::SMulExtended { Arg::signed } else { Arg::unsigned };
                (builder.mul(left, right), self.pure_builtin("mul_hi", ty, &[argument(left), argument(right)])?)
            }
        };
        let pair = self.context.structure(&[ty, ty]).poison();
        Ok(builder.insert_field(builder.insert_field(pair, low, 0), high, 1))
    }

    fn float(&mut self, inst: &Inst, opcode: Opcode, (left, right): (Value<'c>, Value<'c>)) -> Result<Value<'c>> {
        let value = self.with_fast_math(inst, self.builder.binary(opcode, left, right))?;
        if value.is_instruction() && opcode == LLVMFDiv {
            self.allow_error(value, 2.5);
        } else if value.is_instruction() && !self.annotations.has(inst.word(1)?, Decoration::NoContraction) {
            self.body.contractible.push(value);
        }
        Ok(value)
    }

    /// Says that an operation in single precision need not be correctly rounded, as clang does.
    pub(super) fn allow_error(&self, operation: Value<'c>, ulps: f64) {
        let float = self.context.float();
        if operation.ty().scalar() == float {
            operation.set_metadata("fpmath", Some(self.context.node(&[float.real(ulps)])));
        }
    }

    pub(super) fn with_fast_math(&self, inst: &Inst, value: Value<'c>) -> Result<Value<'c>> {
        use inkwell::llvm_sys::*;
        const FLAGS: [(FPFastMathMode, u32); 7] = [
            (FPFastMathMode::NOT_NAN, LLVMFastMathNoNaNs),
            (FPFastMathMode::NOT_INF, LLVMFastMathNoInfs),
            (FPFastMathMode::NSZ, LLVMFastMathNoSignedZeros),
            (FPFastMathMode::ALLOW_RECIP, LLVMFastMathAllowReciprocal),
            (FPFastMathMode::ALLOW_CONTRACT, LLVMFastMathAllowContract),
            (FPFastMathMode::ALLOW_REASSOC, LLVMFastMathAllowReassoc),
            (FPFastMathMode::FAST, LLVMFastMathAll),
        ];
        let mode = self.annotations.operand(inst.word(1)?, Decoration::FPFastMathMode)?;
        if let Some(mode) = mode.filter(|_| value.is_instruction() && value.takes_fast_math()) {
            let allowed = FLAGS.into_iter().filter(|(bit, _)| mode & bit.bits() != 0);
            value.add_fast_math(allowed.fold(0, |all, (_, flags)| all | flags));
        }
        Ok(value)
    }

    /// LLVM folds `frem` exactly, but the GPU's is a division and a product, which is not exact.
    fn float_remainder(&self, inst: &Inst) -> Result<Value<'c>> {
        let (left, right) = self.pair(inst, Class::Floats)?;
        if left.is_constant() && right.is_constant() {
            return Ok(self.builder.binary(LLVMFRem, left, right));
        }
        self.pure_builtin("fmod", left.ty(), &[Arg::signed(left), Arg::signed(right)])
    }

    /// The remainder with the sign of the divisor.
    fn float_modulo(&self, inst: &Inst) -> Result<Value<'c>> {
        let (builder, (_, right)) = (&self.builder, self.pair(inst, Class::Floats)?);
        let (remainder, zero) = (self.float_remainder(inst)?, right.ty().zero());
        let negative = |value| builder.compare_floats(RealPredicate::LLVMRealOLT, value, zero);
        let signs_differ = builder.binary(LLVMXor, negative(remainder), negative(right));
        let moved = builder.select(signs_differ, builder.binary(LLVMFAdd, remainder, right), remainder);
        let signed_zero = builder.select(negative(right), builder.negate_float(zero), zero);
        Ok(builder.select(builder.compare_floats(RealPredicate::LLVMRealOEQ, remainder, zero), signed_zero, moved))
    }

    /// OpenCL C's `dot` stops at four lanes, so longer vectors go in fours.
    fn dot(&self, inst: &Inst) -> Result<Value<'c>> {
        let (left, right) = self.pair(inst, Class::Floats)?;
        let (scalar, lanes) = (left.ty().scalar(), left.ty().lanes().unwrap_or(1));
        let dot = |operands: [Value<'c>; 2]| self.pure_builtin("dot", scalar, &operands.map(Arg::signed));
        if lanes <= 4 {
            return dot([left, right]);
        }
        let part =
            |start: u32| dot([left, right].map(|vector| self.swizzle(vector, vector, start..lanes.min(start + 4))));
        (4..lanes).step_by(4).try_fold(part(0)?, |sum, start| Ok(self.builder.binary(LLVMFAdd, sum, part(start)?)))
    }

    /// The integer type with the size and lanes of `ty`.
    pub(super) fn integers_like(&self, ty: Type<'c>) -> Type<'c> {
        shaped_like(ty, self.context.int(scalar_bits(ty.scalar())))
    }
}

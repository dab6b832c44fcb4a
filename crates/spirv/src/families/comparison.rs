//! Comparisons, tests of floats, logic and selection.

use ferrule_ir::Opcode::*;
use ferrule_ir::Predicate::*;
use ferrule_ir::RealPredicate::*;
use ferrule_ir::{Predicate, RealPredicate, Value};
use spirv::Op;

use super::Outcome;
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::Class;

// The classes of `llvm.is.fpclass`, with both signs.
const INFINITE: u32 = 0x204;
const NORMAL: u32 = 0x108;
const FINITE: u32 = 0x1f8;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let builder = &reader.builder;
    if let Some(predicate) = integer_predicate(inst.op) {
        let (left, right) = reader.pair(inst, reader.comparable(inst)?)?;
        return Ok(Outcome::Result(builder.compare(predicate, left, right)));
    }
    if let Some(predicate) = float_predicate(inst.op) {
        let (left, right) = reader.pair(inst, Class::Floats)?;
        return reader.with_fast_math(inst, builder.compare_floats(predicate, left, right)).map(Outcome::Result);
    }
    let (float, bools) = (|| reader.operand(inst, 2, Class::Floats), || reader.operand(inst, 2, Class::Bools));
    let logical = |opcode| reader.pair(inst, Class::Bools).map(|(left, right)| builder.binary(opcode, left, right));
    let is_in = |classes| {
        float().map(|value| builder.intrinsic("llvm.is.fpclass", &[value.ty()], &[value, reader.context.i32(classes)]))
    };
    let reduce = |opcode, identity| {
        // clang 22 passes on the integers that OpenCL C's `any` and `all` take, of which the top bit counts.
        let signs =
            reader.operand(inst, 2, Class::Ints).map(|ints| builder.compare(LLVMIntSLT, ints, ints.ty().zero()));
        let lanes = reader.lanes_of(signs.or_else(|_| bools())?).into_iter();
        Result::Ok(lanes.fold(reader.context.bool(identity), |all, lane| builder.binary(opcode, lane, all)))
    };
    Ok(Outcome::Result(match inst.op {
        Op::IsNan => builder.compare_floats(LLVMRealUNO, float()?, float()?),
        Op::IsInf => is_in(INFINITE)?,
        Op::IsFinite => is_in(FINITE)?,
        Op::IsNormal => is_in(NORMAL)?,
        Op::SignBitSet => {
            let bits = builder.bitcast(float()?, reader.integers_like(float()?.ty()));
            builder.compare(LLVMIntSLT, bits, bits.ty().zero())
        }
        Op::LogicalAnd => logical(LLVMAnd)?,
        Op::LogicalOr => logical(LLVMOr)?,
        Op::LogicalNotEqual => logical(LLVMXor)?,
        Op::LogicalEqual => builder.not(logical(LLVMXor)?),
        Op::LogicalNot => builder.not(bools()?),
        Op::Any => reduce(LLVMOr, false)?,
        Op::All => reduce(LLVMAnd, true)?,
        Op::Select => {
            let (condition, ty) = (bools()?, reader.result(inst, Class::Data)?);
            ensure!([None, ty.lanes()].contains(&condition.ty().lanes()), "its condition has other lanes than {ty:?}");
            builder.select(condition, reader.operand_as(inst, 3, ty)?, reader.operand_as(inst, 4, ty)?)
        }
        _ => return Ok(Outcome::Foreign),
    }))
}

impl<'c> Reader<'_, 'c> {
    /// Producers compare pointers and booleans with the integer instructions too.
    fn comparable(&self, inst: &Inst) -> Result<Class> {
        let ty = self.value(inst.word(2)?)?.ty();
        Ok([Class::Pointer, Class::Bools].into_iter().find(|class| class.contains(ty)).unwrap_or(Class::Ints))
    }

    /// OpenCL C's truth, an `int`, as SPIR-V's.
    pub(super) fn is_true(&self, value: Value<'c>) -> Value<'c> {
        self.builder.compare(LLVMIntNE, value, value.ty().zero())
    }
}

fn integer_predicate(op: Op) -> Option<Predicate> {
    Some(match op {
        Op::IEqual | Op::PtrEqual => LLVMIntEQ,
        Op::INotEqual | Op::PtrNotEqual => LLVMIntNE,
        Op::UGreaterThan => LLVMIntUGT,
        Op::SGreaterThan => LLVMIntSGT,
        Op::UGreaterThanEqual => LLVMIntUGE,
        Op::SGreaterThanEqual => LLVMIntSGE,
        Op::ULessThan => LLVMIntULT,
        Op::SLessThan => LLVMIntSLT,
        Op::ULessThanEqual => LLVMIntULE,
        Op::SLessThanEqual => LLVMIntSLE,
        _ => return None,
    })
}

fn float_predicate(op: Op) -> Option<RealPredicate> {
    Some(match op {
        Op::FOrdEqual => LLVMRealOEQ,
        Op::FUnordEqual => LLVMRealUEQ,
        Op::FOrdNotEqual | Op::LessOrGreater => LLVMRealONE,
        Op::FUnordNotEqual => LLVMRealUNE,
        Op::FOrdLessThan => LLVMRealOLT,
        Op::FUnordLessThan => LLVMRealULT,
        Op::FOrdGreaterThan => LLVMRealOGT,
        Op::FUnordGreaterThan => LLVMRealUGT,
        Op::FOrdLessThanEqual => LLVMRealOLE,
        Op::FUnordLessThanEqual => LLVMRealULE,
        Op::FOrdGreaterThanEqual => LLVMRealOGE,
        Op::FUnordGreaterThanEqual => LLVMRealUGE,
        Op::Ordered => LLVMRealORD,
        Op::Unordered => LLVMRealUNO,
        _ => return None,
    })
}

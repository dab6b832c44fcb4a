//! Shifts, bitwise operations, bit fields and integer dot products.

use ferrule_ir::Opcode::*;
use ferrule_ir::{Opcode, Value};
use spirv::Op;

use super::Outcome;
use crate::builtin::Arg;
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::Class;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let (builder, base) = (&reader.builder, || reader.operand(inst, 2, Class::Ints));
    let unary = |name| base().map(|base| builder.intrinsic(name, &[base.ty()], &[base]));
    Ok(Outcome::Result(match inst.op {
        Op::ShiftLeftLogical => reader.shift(inst, LLVMShl)?,
        Op::ShiftRightLogical => reader.shift(inst, LLVMLShr)?,
        Op::ShiftRightArithmetic => reader.shift(inst, LLVMAShr)?,
        Op::BitwiseAnd => reader.integer(inst, LLVMAnd)?,
        Op::BitwiseOr => reader.integer(inst, LLVMOr)?,
        Op::BitwiseXor => reader.integer(inst, LLVMXor)?,
        Op::Not => builder.not(base()?),
        Op::BitReverse => unary("llvm.bitreverse")?,
        Op::BitCount => reader.resize(unary("llvm.ctpop")?, reader.result(inst, Class::Ints)?, false)?,
        Op::BitFieldInsert => {
            let (base, insert) = reader.pair(inst, Class::Ints)?;
            reader.bit_field(inst, "bitfield_insert", &[base, insert])?
        }
        Op::BitFieldSExtract => reader.bit_field(inst, "bitfield_extract_signed", &[base()?])?,
        Op::BitFieldUExtract => reader.bit_field(inst, "bitfield_extract_unsigned", &[base()?])?,
        Op::UDot => reader.integer_dot(inst, [false, false])?,
        Op::SDot => reader.integer_dot(inst, [true, true])?,
        Op::SUDot => reader.integer_dot(inst, [true, false])?,
        Op::UDotAccSat => reader.accumulate(inst, "llvm.uadd.sat", reader.integer_dot(inst, [false, false])?)?,
        Op::SDotAccSat => reader.accumulate(inst, "llvm.sadd.sat", reader.integer_dot(inst, [true, true])?)?,
        Op::SUDotAccSat => reader.accumulate(inst, "llvm.sadd.sat", reader.integer_dot(inst, [true, false])?)?,
        _ => return Ok(Outcome::Foreign),
    }))
}

impl<'c> Reader<'_, 'c> {
    fn shift(&self, inst: &Inst, opcode: Opcode) -> Result<Value<'c>> {
        let base = self.operand(inst, 2, Class::Ints)?;
        let count = self.resize(self.operand(inst, 3, Class::Ints)?, base.ty(), false)?;
        // A count of the whole width leaves only the value undefined, where LLVM's poison would spread to its uses.
        let mask = base.ty().scalar().constant(u64::from(base.ty().scalar().bits()) - 1);
        self.integer_of(inst, opcode, base, self.builder.and(count, self.splat(mask, base.ty())))
    }

    /// The offset and the count follow `values` among the operands.
    fn bit_field(&self, inst: &Inst, name: &str, values: &[Value<'c>]) -> Result<Value<'c>> {
        let range = [self.count(inst, 2 + values.len(), 32)?, self.count(inst, 3 + values.len(), 32)?];
        let arguments: Vec<_> = values.iter().copied().chain(range).map(Arg::unsigned).collect();
        self.pure_builtin(name, values[0].ty(), &arguments)
    }

    fn integer_dot(&self, inst: &Inst, signed: [bool; 2]) -> Result<Value<'c>> {
        let (builder, (left, right)) = (&self.builder, self.pair(inst, Class::Ints)?);
        let (result, word) = (self.result(inst, Class::Int)?, self.context.int(32));
        if [word, self.context.int(8).vector(4)].contains(&left.ty()) {
            // The GPU does this in one instruction.
            let name = match signed {
                [false, _] => "dot_4x8packed_uu_uint",
                [true, true] => "dot_4x8packed_ss_int",
                [true, false] => "dot_4x8packed_su_int",
            };
            let packed = [left, right].map(|operand| Arg::unsigned(builder.bitcast(operand, word)));
            return Ok(builder.resize(self.pure_builtin(name, word, &packed)?, result, signed[0]));
        }
        let Some(lanes) = left.ty().lanes() else { fail!("its operands are neither vectors nor packed in 32 bits") };
        let wide = result.vector(lanes);
        let products = builder.mul(builder.resize(left, wide, signed[0]), builder.resize(right, wide, signed[1]));
        Ok(self.lanes_of(products).into_iter().fold(result.zero(), |sum, product| builder.add(sum, product)))
    }

    fn accumulate(&self, inst: &Inst, addition: &str, dot: Value<'c>) -> Result<Value<'c>> {
        Ok(self.builder.intrinsic(addition, &[dot.ty()], &[dot, self.operand_as(inst, 4, dot.ty())?]))
    }
}

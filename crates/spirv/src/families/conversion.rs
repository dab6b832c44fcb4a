//! Conversions between numbers, and reinterpretation of bits.

use ferrule_ir::Opcode::*;
use ferrule_ir::{Type, Value};
use spirv::{Decoration, FPRoundingMode, Op};

use super::Outcome;
use crate::builtin::Sign::{self, *};
use crate::builtin::{Arg, type_name};
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::Class::{self, Floats, Ints};
use crate::types::scalar_bits;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    Ok(Outcome::Result(match inst.op {
        Op::UConvert => reader.convert(inst, (Ints, Unsigned), (Ints, Unsigned))?,
        Op::SConvert => reader.convert(inst, (Ints, Signed), (Ints, Signed))?,
        Op::SatConvertSToU => reader.convert(inst, (Ints, Signed), (Ints, Unsigned))?,
        Op::SatConvertUToS => reader.convert(inst, (Ints, Unsigned), (Ints, Signed))?,
        Op::ConvertFToU => reader.convert(inst, (Floats, Signed), (Ints, Unsigned))?,
        Op::ConvertFToS => reader.convert(inst, (Floats, Signed), (Ints, Signed))?,
        Op::ConvertUToF => reader.convert(inst, (Ints, Unsigned), (Floats, Signed))?,
        Op::ConvertSToF => reader.convert(inst, (Ints, Signed), (Floats, Signed))?,
        Op::FConvert => reader.convert(inst, (Floats, Signed), (Floats, Signed))?,
        Op::Bitcast => reader.bitcast(reader.operand(inst, 2, Class::Data)?, reader.result(inst, Class::Data)?)?,
        _ => return Ok(Outcome::Foreign),
    }))
}

/// The end of the name of a builtin that rounds in this way.
pub(super) fn rounding_suffix(mode: u32) -> Result<&'static str> {
    Ok(match enumerant!(FPRoundingMode, mode)? {
        FPRoundingMode::RTE => "_rte",
        FPRoundingMode::RTZ => "_rtz",
        FPRoundingMode::RTP => "_rtp",
        FPRoundingMode::RTN => "_rtn",
    })
}

impl<'c> Reader<'_, 'c> {
    fn convert(&self, inst: &Inst, from: (Class, Sign), to: (Class, Sign)) -> Result<Value<'c>> {
        let (id, value, ty) = (inst.word(1)?, self.operand(inst, 2, from.0)?, self.result(inst, to.0)?);
        ensure!(value.ty().lanes() == ty.lanes(), "{:?} cannot be converted to {ty:?}", value.ty());
        let floats = [value.ty(), ty].map(|ty| ty.scalar().is_float());
        let saturates = matches!(inst.op, Op::SatConvertSToU | Op::SatConvertUToS)
            || !floats[1] && self.annotations.has(id, Decoration::SaturatedConversion);
        let rounding = self.annotations.operand(id, Decoration::FPRoundingMode)?.filter(|_| floats.contains(&true));

        if saturates || rounding.is_some() {
            let Some(name) = type_name(ty, to.1) else { fail!("OpenCL has no conversion to {ty:?}") };
            let (saturation, rounding) =
                (if saturates { "_sat" } else { "" }, rounding.map_or(Ok(""), rounding_suffix)?);
            return self.pure_builtin(
                &format!("convert_{name}{saturation}{rounding}"),
                ty,
                &[Arg::number(value, from.1)],
            );
        }
        let opcode = match (floats, from.1, to.1) {
            ([false, false], ..) => return self.resize(value, ty, from.1 == Signed),
            ([false, true], Signed, _) => LLVMSIToFP,
            ([false, true], Unsigned, _) => LLVMUIToFP,
            ([true, false], _, Signed) => LLVMFPToSI,
            ([true, false], _, Unsigned) => LLVMFPToUI,
            _ if value.ty() == ty => return Ok(value),
            _ if scalar_bits(value.ty().scalar()) < scalar_bits(ty.scalar()) => LLVMFPExt,
            _ => LLVMFPTrunc,
        };
        // The builder would make poison of a constant that is out of range.
        let would_fold = floats == [true, false] && value.is_constant() && self.body.function.is_some();
        Ok(self.builder.cast(opcode, if would_fold { self.builder.freeze(value) } else { value }, ty))
    }

    /// Truncates or extends each lane of an integer.
    pub(super) fn resize(&self, value: Value<'c>, ty: Type<'c>, signed: bool) -> Result<Value<'c>> {
        ensure!(value.ty().lanes() == ty.lanes(), "{:?} has other lanes than {ty:?}", value.ty());
        Ok(self.builder.resize(value, ty, signed))
    }

    pub(super) fn bitcast(&self, value: Value<'c>, ty: Type<'c>) -> Result<Value<'c>> {
        let (builder, from, address) = (&self.builder, value.ty(), self.context.int(64));
        let bits = |ty: Type| scalar_bits(ty.scalar()) * ty.lanes().unwrap_or(1);
        let possible = from == ty || !from.is_aggregate() && !ty.is_aggregate() && bits(from) == bits(ty);
        ensure!(possible, "{from:?} cannot be reinterpreted as {ty:?}");
        Ok(match (from.space(), ty.space()) {
            (Some(_), Some(_)) => self.cast_space(value, ty),
            (Some(_), None) => builder.bitcast(builder.cast(LLVMPtrToInt, value, address), ty),
            (None, Some(_)) => builder.cast(LLVMIntToPtr, builder.bitcast(value, address), ty),
            (None, None) => builder.bitcast(value, ty),
        })
    }
}

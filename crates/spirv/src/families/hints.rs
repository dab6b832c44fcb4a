//! What a program tells the optimiser, and the clocks with which it times itself.

use spirv::{Op, Scope};

use super::Outcome;
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::Class;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    Ok(Outcome::Result(match inst.op {
        Op::AssumeTrueKHR => reader.builder.intrinsic("llvm.assume", &[], &[reader.operand(inst, 0, Class::Bool)?]),
        Op::ExpectKHR => match reader.pair(inst, Class::Data)? {
            (value, expected) if value.ty().is_int() => {
                reader.builder.intrinsic("llvm.expect", &[value.ty()], &[value, expected])
            }
            (vector, _) => vector,
        },
        Op::ReadClockKHR => {
            let clock =
                if reader.constant_scope(inst, 2)? == Scope::Device { "device" } else { reader.group(inst, 2)? };
            let ticks = reader.builtin(&format!("clock_read_{clock}"), reader.context.int(64), &[])?;
            reader.bitcast(ticks, reader.result(inst, Class::Ints)?)?
        }
        _ => return Ok(Outcome::Foreign),
    }))
}

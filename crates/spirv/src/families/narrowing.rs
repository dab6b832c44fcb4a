//! Recovers the 32-bit arithmetic that an optimising producer wrote in 64 bits.
//!
//! Given `int i = get_global_id(0)`, LLVM indexes with `id << 32 >> 32`, and for a `uint` with `id & 0xffffffff`. The
//! compiler computes an id in 32 bits only where it sees it truncated, and a GPU pays double for the rest.

use ferrule_ir::Opcode::*;
use ferrule_ir::{Opcode, Value};

use crate::reader::Reader;

const HALF: u64 = 32;

/// How far an expression is searched, which bounds the work for each instruction.
const MAX_DEPTH: u32 = 3;

impl<'c> Reader<'_, 'c> {
    /// The same result as the operation's, through 32 bits, if it is one of the idioms.
    pub(super) fn narrowed(&self, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Option<Value<'c>> {
        let (builder, wide) = (&self.builder, self.context.int(64));
        let constant = right.as_u64().filter(|_| left.ty() == wide && left.is_instruction())?;
        match opcode {
            LLVMAnd if constant == u32::MAX.into() => Some(builder.resize(self.low_half(left), wide, false)),
            LLVMAShr | LLVMLShr if (1..=HALF).contains(&constant) && low_half_is_zero(left, MAX_DEPTH) => {
                let extended = builder.resize(self.high_half(left), wide, opcode == LLVMAShr);
                Some(builder.binary(LLVMShl, extended, wide.constant(HALF - constant)))
            }
            _ => None,
        }
    }

    fn low_half(&self, value: Value<'c>) -> Value<'c> {
        self.builder.resize(value, self.context.int(32), false)
    }

    /// Of a value whose low half is zero.
    fn high_half(&self, value: Value<'c>) -> Value<'c> {
        let (builder, int) = (&self.builder, self.context.int(32));
        let Some(opcode) = value.opcode() else { return int.constant(value.as_u64().unwrap_or(0) >> HALF) };
        let (left, right) = (value.operand(0), value.operand(1));
        match opcode {
            LLVMShl => builder.mul(self.low_half(left), int.constant(1 << (right.as_u64().unwrap_or(HALF) - HALF))),
            LLVMMul => builder.mul(self.low_half(left), self.high_half(right)),
            _ => builder.binary(opcode, self.high_half(left), self.high_half(right)),
        }
    }
}

fn low_half_is_zero(value: Value, depth: u32) -> bool {
    let operand_is_zero = |index| depth > 0 && low_half_is_zero(value.operand(index), depth - 1);
    match value.opcode() {
        Some(LLVMShl) => value.operand(1).as_u64().is_some_and(|count| (HALF..64).contains(&count)),
        Some(LLVMMul) => operand_is_zero(1),
        Some(LLVMAdd | LLVMSub | LLVMOr | LLVMXor) => operand_is_zero(0) && operand_is_zero(1),
        _ => value.as_u64().is_some_and(|constant| constant as u32 == 0),
    }
}

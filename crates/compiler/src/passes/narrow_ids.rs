//! Computes `int i = get_global_id(0)` and its like in 32 bits from the start.
//!
//! LLVM would turn the truncation, and the extension that indexing adds, into shifts of the 64-bit id. It then no
//! longer sees that `a[i + 1]` is next to `a[i]`.

use super::primitives::{self, LAUNCH};
use crate::error::Result;
use crate::ir::{Builder, Opcode, Type, Value};
use crate::unit::Unit;

const MAX_DEPTH: u32 = 6;

pub fn run(unit: &mut Unit) -> Result<()> {
    let int = unit.context().int(32);
    for cut in unit.module().instructions().into_iter().filter(|i| i.is(Opcode::LLVMTrunc) && i.ty() == int) {
        if narrows(cut.operand(0), MAX_DEPTH) {
            cut.replace(narrow(&Builder::before(cut), cut.operand(0), int));
        }
    }
    Ok(())
}

/// Whether a value is a polynomial in ids, sizes and narrow values.
fn narrows(value: Value, depth: u32) -> bool {
    match value.opcode() {
        Some(Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul) => {
            depth > 0 && value.operands().into_iter().all(|operand| narrows(operand, depth - 1))
        }
        Some(Opcode::LLVMZExt | Opcode::LLVMSExt) => true,
        Some(Opcode::LLVMLoad) => value.operand(0).underlying_object().is_call_of(LAUNCH),
        _ => value.is_constant_int() || value.is_call_of(primitives::GRID_ID),
    }
}

fn narrow<'c>(builder: &Builder<'c>, value: Value<'c>, int: Type<'c>) -> Value<'c> {
    match value.opcode() {
        Some(opcode @ (Opcode::LLVMAdd | Opcode::LLVMSub | Opcode::LLVMMul)) => {
            builder.binary(opcode, narrow(builder, value.operand(0), int), narrow(builder, value.operand(1), int))
        }
        Some(opcode @ (Opcode::LLVMZExt | Opcode::LLVMSExt)) => {
            builder.resize(value.operand(0), int, opcode == Opcode::LLVMSExt)
        }
        Some(Opcode::LLVMLoad) => {
            let low_half = builder.load(int, value.operand(0));
            low_half.mark_invariant();
            low_half
        }
        _ => builder.resize(value, int, false),
    }
}

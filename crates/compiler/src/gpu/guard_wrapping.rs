//! Keeps the assembler from unrolling a loop whose counter moves away from its bound, and so ends by wrapping round.
//!
//! The assembler counts such a loop wrongly, and runs past its end. LLVM makes one of `left > 1; left -= 4` by testing
//! `left - 5 < -2` unsigned, and programs write `for (uint i = n - 1; i < n; i--)`.

use crate::analysis::back_edges;
use crate::error::Result;
use crate::ir::Predicate::*;
use crate::ir::{Block, Opcode, Value};
use crate::unit::Unit;

const MAX_DEPTH: u32 = 16;

pub fn run(unit: &mut Unit) -> Result<()> {
    for (latch, side) in unit.module().definitions().into_iter().flat_map(back_edges) {
        if ends_by_wrapping(latch, side == 0).is_some() {
            latch.terminator().forbid_unrolling();
        }
    }
    Ok(())
}

/// `repeats` is the value of the block's test with which it branches back.
fn ends_by_wrapping(latch: Block, repeats: bool) -> Option<()> {
    let test = latch.terminator().condition().filter(|test| test.is(Opcode::LLVMICmp))?;
    let is_less = match test.predicate() {
        LLVMIntULT | LLVMIntULE | LLVMIntSLT | LLVMIntSLE => true,
        LLVMIntUGT | LLVMIntUGE | LLVMIntSGT | LLVMIntSGE => false,
        LLVMIntEQ | LLVMIntNE => return None,
    };
    // How much the left side gains on the right in a turn.
    let [left, right] = [0, 1].map(|side| step(test.operand(side), latch).unwrap_or(0));
    let gain = left.saturating_sub(right);
    (gain != 0 && (gain < 0) == (is_less == repeats)).then_some(())
}

/// What each turn adds to a value that is a counter plus a constant.
fn step(value: Value, latch: Block) -> Option<i64> {
    let (counter, _) = without_constants(value)?;
    let incoming = counter.is(Opcode::LLVMPHI).then(|| counter.incoming())?;
    let (base, step) = without_constants(incoming.into_iter().find(|incoming| incoming.1 == latch)?.0)?;
    (base == counter).then_some(step)
}

fn without_constants(mut value: Value) -> Option<(Value, i64)> {
    let mut sum = 0i64;
    for _ in 0..MAX_DEPTH {
        let addend = match value.opcode() {
            Some(Opcode::LLVMAdd) => value.operand(1).as_i64(),
            Some(Opcode::LLVMTrunc | Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMFreeze) => Some(0),
            _ => None,
        };
        let Some(addend) = addend else { return Some((value, sum)) };
        (value, sum) = (value.operand(0), sum.wrapping_add(addend));
    }
    None
}

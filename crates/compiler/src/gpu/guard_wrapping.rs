//! Keeps the assembler from unrolling a loop whose counter moves away from its bound, and so ends by wrapping round.
//!
//! The assembler counts such a loop wrongly, and runs past its end. LLVM makes one of `left > 1; left -= 4` by testing
//! `left - 5 < -2` unsigned, and programs write `for (uint i = n - 1; i < n; i--)`.

use std::collections::HashSet;

use crate::analysis::{back_edges, loop_body};
use crate::error::Result;
use crate::ir::Predicate::*;
use crate::ir::{Block, Opcode, Value};
use crate::unit::Unit;

const MAX_DEPTH: u32 = 10;

pub fn run(unit: &mut Unit) -> Result<()> {
    for (latch, side) in unit.module().definitions().into_iter().flat_map(back_edges) {
        let body = loop_body(latch.successors()[side], latch);
        let wraps =
            |&block: &Block| match block.successors().iter().map(|next| body.contains(next)).collect::<Vec<_>>()[..] {
                [repeats, other] if repeats != other => {
                    tests(block).any(|test| ends_by_wrapping(test, latch, repeats).is_some())
                }
                _ => false,
            };
        if body.iter().any(wraps) {
            latch.terminator().forbid_unrolling();
        }
    }
    Ok(())
}

/// The comparisons that a block's branch joins. LLVM may yet give each a branch of its own.
fn tests(block: Block) -> impl Iterator<Item = Value> {
    let (mut pending, mut seen) = (Vec::from_iter(block.terminator().condition()), HashSet::new());
    std::iter::from_fn(move || {
        loop {
            let value = pending.pop()?;
            match value.opcode() {
                Some(Opcode::LLVMICmp) => return Some(value),
                Some(Opcode::LLVMAnd | Opcode::LLVMOr | Opcode::LLVMSelect | Opcode::LLVMFreeze)
                    if seen.insert(value) =>
                {
                    pending.extend(value.operands());
                }
                _ => {}
            }
        }
    })
}

/// `repeats` is the value of the test with which the loop goes on.
fn ends_by_wrapping(test: Value, latch: Block, repeats: bool) -> Option<()> {
    let is_less = match test.predicate() {
        LLVMIntULT | LLVMIntULE | LLVMIntSLT | LLVMIntSLE => true,
        LLVMIntUGT | LLVMIntUGE | LLVMIntSGT | LLVMIntSGE => false,
        LLVMIntEQ | LLVMIntNE => return None,
    };
    // How much the left side gains on the right in a turn.
    let [left, right] = [0, 1].map(|side| step(test.operand(side), latch, MAX_DEPTH).unwrap_or(0));
    let gain = left.saturating_sub(right);
    (gain != 0 && (gain < 0) == (is_less == repeats)).then_some(())
}

/// What each turn adds to a value, through the counters that it is a sum of multiples of.
fn step(value: Value, latch: Block, depth: u32) -> Option<i64> {
    let of = |index| depth.checked_sub(1).and_then(|depth| step(value.operand(index), latch, depth)).unwrap_or(0);
    let constant = || value.operand(1).as_i64();
    Some(match value.opcode()? {
        Opcode::LLVMAdd | Opcode::LLVMOr => of(0).saturating_add(of(1)),
        Opcode::LLVMSub => of(0).saturating_sub(of(1)),
        Opcode::LLVMMul => of(0).saturating_mul(constant()?),
        Opcode::LLVMShl => of(0).saturating_mul(1i64.checked_shl(constant()?.try_into().ok()?)?),
        Opcode::LLVMXor if constant()? == -1 => of(0).saturating_neg(),
        Opcode::LLVMTrunc | Opcode::LLVMZExt | Opcode::LLVMSExt | Opcode::LLVMFreeze => of(0),
        Opcode::LLVMPHI => {
            let (base, step) = without_constants(value.incoming().into_iter().find(|incoming| incoming.1 == latch)?.0)?;
            (base == value).then_some(step)?
        }
        _ => return None,
    })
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

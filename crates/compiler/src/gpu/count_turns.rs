//! Counts a loop's turns in 32 bits where they fit.
//!
//! A producer that optimised its SPIR-V for a 64-bit machine has widened the counters. On a GPU that doubles their
//! arithmetic.

use crate::error::Result;
use crate::ir::{Block, Builder, Opcode, Predicate, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let blocks = unit.module().definitions().into_iter().flat_map(Value::blocks);
    let exits: Vec<_> = blocks.filter_map(Exit::of).collect();
    exits.into_iter().for_each(Exit::narrow);
    Ok(())
}

/// A test that ends a loop when a 64-bit counter, which moves by one, meets its bound. Within 2^32 turns, the low halves
/// of the two meet only when they do.
struct Exit<'c> {
    test: Value<'c>,
    next: Value<'c>,
    phi: Value<'c>,
}

impl<'c> Exit<'c> {
    fn of(latch: Block<'c>) -> Option<Self> {
        let test = latch.terminator().condition().filter(|test| test.is(Opcode::LLVMICmp) && test.has_one_use())?;
        let next = Some(test.operand(0)).filter(|next| next.is(Opcode::LLVMAdd))?;
        let phi = Some(next.operand(0)).filter(|phi| phi.is(Opcode::LLVMPHI))?;
        let counts = phi.ty() == phi.context().int(64)
            && matches!(test.predicate(), Predicate::LLVMIntEQ | Predicate::LLVMIntNE)
            && matches!(next.operand(1).as_i64(), Some(1 | -1))
            && phi.incoming().len() == 2
            && phi.incoming().contains(&(next, latch));
        (counts && latch.most_turns() < u32::MAX.into()).then_some(Self { test, next, phi })
    }

    /// The wide counter stays for whatever else uses it.
    fn narrow(self) {
        let Self { test, next, phi } = self;
        let word = phi.context().int(32);
        let short = |value, place| Builder::before(place).resize(value, word, false);
        let new_phi = Builder::before(phi).phi(word);
        let new_next = Builder::before(next).add(new_phi, short(next.operand(1), next));
        for (value, block) in phi.incoming() {
            new_phi.add_incoming(if value == next { new_next } else { short(value, block.terminator()) }, block);
        }
        let bound = short(test.operand(1), test);
        test.replace(Builder::before(test).compare(test.predicate(), new_next, bound));
    }
}

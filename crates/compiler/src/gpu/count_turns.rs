//! Gives a loop one 32-bit counter from zero, where its turns fit that, and writes the others in terms of it.
//!
//! A producer that optimised its SPIR-V for a 64-bit machine has widened the counters, and may have made one of each
//! address. On a GPU the first doubles their arithmetic, and the second keeps all of them live, and up to date, through
//! the remainder of an unrolled loop.

use crate::analysis::loop_body;
use crate::error::Result;
use crate::ir::{Block, Builder, Opcode, Predicate, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let blocks = unit.module().definitions().into_iter().flat_map(Value::blocks);
    let exits: Vec<_> = blocks.filter_map(Exit::of).collect();
    exits.into_iter().for_each(Exit::recount);
    Ok(())
}

/// An integer or an address that moves by the same constant in each turn.
#[derive(Clone, Copy)]
struct Counter<'c> {
    phi: Value<'c>,
    start: Value<'c>,
    next: Value<'c>,
    step: i64,
    /// The block that enters the loop.
    before: Block<'c>,
}

impl<'c> Counter<'c> {
    fn of(phi: Value<'c>, latch: Block<'c>) -> Option<Self> {
        let [first, second] = phi.is(Opcode::LLVMPHI).then(|| phi.incoming())?[..] else { return None };
        let ((start, before), (next, from)) = if first.1 == latch { (second, first) } else { (first, second) };
        let step = match next.opcode()? {
            Opcode::LLVMAdd => next.operand(1).as_i64()?,
            Opcode::LLVMGetElementPtr if next.ty().space().is_some() => {
                next.constant_offset(phi.function().module())?
            }
            _ => return None,
        };
        (from == latch && before != latch && next.operand(0) == phi).then_some(Self { phi, start, next, step, before })
    }

    /// Its value after so many turns.
    fn after(self, builder: &Builder<'c>, turns: Value<'c>) -> Value<'c> {
        let (context, is_address) = (builder.context(), self.phi.ty().space().is_some());
        let ty = if is_address { context.int(64) } else { self.phi.ty() };
        let distance = builder.mul(builder.resize(turns, ty, false), ty.constant(self.step as u64));
        if is_address { builder.index(context.int(8), self.start, distance) } else { builder.add(self.start, distance) }
    }
}

/// A test that ends a loop when a counter, which moves by one, meets its bound. Within 2^32 turns, the low halves of
/// the two meet only when they do.
struct Exit<'c> {
    test: Value<'c>,
    counter: Counter<'c>,
    /// The counters that are addresses.
    addresses: Vec<Counter<'c>>,
}

impl<'c> Exit<'c> {
    fn of(latch: Block<'c>) -> Option<Self> {
        let test = latch.terminator().condition().filter(|test| test.is(Opcode::LLVMICmp) && test.has_one_use())?;
        let next = Some(test.operand(0)).filter(|next| next.is(Opcode::LLVMAdd))?;
        let counter = Counter::of(next.operand(0), latch).filter(|counter| counter.next == next)?;
        let phis = counter.phi.block().phis().into_iter().filter(|phi| phi.ty().space().is_some());
        let addresses: Vec<_> = phis.filter_map(|phi| Counter::of(phi, latch)).collect();
        let gains = match next.ty().bits() {
            64 => true,
            32 => !addresses.is_empty(),
            _ => false,
        };
        let (header, bound) = (counter.phi.block(), test.operand(1));
        let counts = gains
            && latch.terminator().is(Opcode::LLVMBr)
            && matches!(test.predicate(), Predicate::LLVMIntEQ | Predicate::LLVMIntNE)
            && latch.successors()[usize::from(test.predicate() == Predicate::LLVMIntEQ)] == header
            && !(bound.is_instruction() && loop_body(header, latch).contains(&bound.block()))
            && matches!(counter.step, 1 | -1)
            && latch.most_turns() < u32::MAX.into();
        counts.then_some(Self { test, counter, addresses })
    }

    /// The old counter stays for whatever else uses it.
    fn recount(self) {
        let Self { test, counter, addresses } = self;
        let (context, header) = (test.context(), counter.phi.block());
        let turns = Builder::before(counter.phi).phi(context.int(32));
        let builder = Builder::before(header.start());
        let next = builder.add_nuw(turns, context.i32(1));
        for (_, block) in counter.phi.incoming() {
            turns.add_incoming(if block == counter.before { context.i32(0) } else { next }, block);
        }
        for address in addresses {
            // An earlier loop may have replaced the start.
            let start = address.phi.incoming().into_iter().find(|incoming| incoming.1 == address.before);
            let start = start.expect("the loop is entered from there").0;
            address.phi.replace(Counter { start, ..address }.after(&builder, turns));
        }

        let builder = Builder::before(test);
        let ends = [counter.start, test.operand(1)].map(|end| builder.resize(end, context.int(32), false));
        let count = if counter.step == 1 { builder.sub(ends[1], ends[0]) } else { builder.sub(ends[0], ends[1]) };
        test.replace(builder.compare(test.predicate(), next, count));
    }
}

//! Unrolls loops whose step is not a constant, such as those that stride over an array by the global size.
//!
//! Their turns could be counted only by a division. So a copy of the loop looks ahead, and while the next few turns
//! are all sure to run, it runs them together, with their loads first.

use std::collections::HashMap;

use crate::error::Result;
use crate::ir::{Block, Builder, Opcode, Place, Value, space};
use crate::passes::simplify;
use crate::unit::Unit;

const TURNS: usize = 4;
/// A longer turn has work enough to overlap with other threads' loads.
const MAX_INSTRUCTIONS: usize = 32;

pub fn run(unit: &mut Unit) -> Result<()> {
    if simplify::level(unit) < 2 || !unit.kernel.blocks().into_iter().any(|block| Strided::of(block).is_some()) {
        return Ok(());
    }
    unit.run_llvm("function(loop-simplify,lcssa)")?;
    for block in unit.kernel.blocks() {
        Strided::of(block).into_iter().for_each(Strided::unroll);
    }
    Ok(())
}

/// A loop of one block that repeats while `counter + step` passes a test.
struct Strided<'c> {
    body: Block<'c>,
    counter: Value<'c>,
    step: Value<'c>,
    test: Value<'c>,
}

fn is_global_load(value: Value) -> bool {
    value.is(Opcode::LLVMLoad) && value.operand(0).ty().space() == Some(space::GLOBAL) && !value.may_write()
}

impl<'c> Strided<'c> {
    fn of(body: Block<'c>) -> Option<Self> {
        let (branch, instructions) = (body.terminator(), body.instructions());
        let test = branch.condition().filter(|test| branch.is(Opcode::LLVMBr) && test.is(Opcode::LLVMICmp))?;
        let next = Some(test.operand(0)).filter(|next| next.is(Opcode::LLVMAdd))?;
        let counter = body.phis().into_iter().find(|phi| phi.incoming().contains(&(next, body)))?;
        let step = next.operand(1 - next.operands().iter().position(|&operand| operand == counter)? as u32);
        let is_invariant = |value: Value| !instructions.contains(&value);
        // Loads could not pass a store to global memory, unless they are of memory that nothing writes.
        let loads = || instructions.iter().filter(|&&instruction| is_global_load(instruction));
        let reads_inputs = loads().all(|load| load.metadata("invariant.load").is_some());
        let lets_loads_pass = |&instruction: &Value| match instruction.address() {
            _ if instruction.callee().is_some_and(|callee| callee.has_attribute(Place::Function, "convergent")) => {
                false
            }
            _ if !instruction.may_write() => true,
            Some(_) if instruction.is_volatile() && !instruction.is(Opcode::LLVMAtomicRMW) => false,
            Some(address) => reads_inputs || address.ty().space() == Some(space::LOCAL),
            None => false,
        };
        let suits = body.successors()[0] == body
            && body.successors()[1] != body
            && instructions.len() <= MAX_INSTRUCTIONS
            && branch.metadata("llvm.loop").is_none()
            && !step.is_constant()
            && is_invariant(step)
            && is_invariant(test.operand(1))
            && loads().next().is_some()
            && instructions.iter().all(lets_loads_pass);
        suits.then_some(Self { body, counter, step, test })
    }

    fn unroll(self) {
        let Self { body, counter, step, test } = self;
        let (phis, exit) = (body.phis(), body.successors()[1]);
        let before = body.predecessors().into_iter().find(|&block| block != body).expect("a loop has a preheader");
        let from = |phi: Value<'c>, block| phi.incoming().iter().position(|incoming| incoming.1 == block);
        let operand = |phi: Value<'c>, block| from(phi, block).expect("the block is a predecessor") as u32;
        let [ahead, unrolled] = [(); 2].map(|()| body.function().append_block());
        ahead.move_after(before);
        unrolled.move_after(ahead);
        before.terminator().set_successor(0, ahead);

        let builder = Builder::at_end(ahead);
        let carried: Vec<_> = phis.iter().map(|phi| builder.phi(phi.ty())).collect();
        let mut copies: HashMap<_, _> = phis.iter().copied().zip(carried.iter().copied()).collect();
        let (mut place, mut all_run) = (copies[&counter], counter.context().bool(true));
        for _ in 1..TURNS {
            place = builder.add(place, step);
            all_run = builder.and(builder.compare(test.predicate(), place, test.operand(1)), all_run);
        }
        builder.branch(all_run, unrolled, body);

        builder.move_to_end(unrolled);
        let copy_of = |copies: &HashMap<_, _>, value: Value<'c>| copies.get(&value).copied().unwrap_or(value);
        let carried_on = |copies: &HashMap<_, _>| -> Vec<_> {
            phis.iter().map(|&phi| copy_of(copies, phi.operand(operand(phi, body)))).collect()
        };
        let instructions = body.instructions();
        for turn in 0..TURNS {
            if turn > 0 {
                copies = phis.iter().copied().zip(carried_on(&copies)).collect();
            }
            for &instruction in &instructions[phis.len()..instructions.len() - 1] {
                let copy = instruction.duplicate();
                (0..).zip(copy.operands()).for_each(|(index, value)| copy.set_operand(index, copy_of(&copies, value)));
                builder.insert(copy);
                copies.insert(instruction, copy);
            }
        }
        builder.branch(copy_of(&copies, test), ahead, exit);

        for phi in exit.phis() {
            phi.add_incoming(copy_of(&copies, phi.operand(operand(phi, body))), unrolled);
        }
        for ((&phi, carried), next) in phis.iter().zip(carried).zip(carried_on(&copies)) {
            let index = operand(phi, before);
            carried.add_incoming(phi.operand(index), before);
            carried.add_incoming(next, unrolled);
            phi.set_operand(index, carried);
            phi.set_incoming_block(index, ahead);
        }
    }
}

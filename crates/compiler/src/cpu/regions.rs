//! Copies a region into the entry point: all the code that a pack can run from the kernel's start, or from one barrier,
//! until it comes to a barrier or returns. Code in a loop with barriers is in several regions.

use std::collections::{HashMap, HashSet};

use super::carried::{Carried, Home, kept_alignment};
use super::variable::Variable;
use super::work_items::primitive;
use crate::ir::{Block, Builder, Opcode, Value};
use crate::passes::primitives::BARRIER;

/// What a pack's code gets from the loops around it.
pub struct Surroundings<'a, 'c> {
    /// Gives the result of a primitive, by its name and the call.
    pub answer: &'a dyn Fn(&str, Value<'c>) -> Value<'c>,
    /// Gives the address that takes the place of an `alloca`.
    pub array: &'a dyn Fn(Value<'c>) -> Value<'c>,
    /// The pack's private memory.
    pub own: Value<'c>,
    /// Ends the pack's turn, given the region that it runs next if it has not returned.
    pub leave: &'a dyn Fn(Option<usize>),
}

struct Copier<'a, 'c> {
    builder: &'a Builder<'c>,
    carried: &'a Carried<'c>,
    surroundings: &'a Surroundings<'a, 'c>,
    blocks: HashMap<Block<'c>, Block<'c>>,
    copies: HashMap<Value<'c>, Value<'c>>,
    /// The values that are both brought into the region and made anew in it, in a loop through a barrier.
    renewed: HashMap<Value<'c>, Variable<'c>>,
    /// The values of other regions that the current block has fetched.
    fetched: HashMap<Value<'c>, Value<'c>>,
}

fn ends_in_barrier(block: Block) -> bool {
    block.terminator().previous().is_some_and(|last| last.is_call_of(BARRIER))
}

/// The blocks of a region, each after those that dominate it.
fn members(start: Block) -> Vec<Block> {
    let (mut seen, mut order) = (HashSet::from([start]), vec![start]);
    let mut next = 0;
    while let Some(&block) = order.get(next) {
        next += 1;
        if !ends_in_barrier(block) {
            order.extend(block.successors().into_iter().filter(|&successor| seen.insert(successor)));
        }
    }
    order
}

/// Whether an instruction says only what need not hold, or can't be said, once packs share a function and memory.
pub fn is_annotation(instruction: Value) -> bool {
    let starts = ["llvm.lifetime.", "llvm.invariant.", "llvm.experimental.noalias.", "llvm.assume", "llvm.dbg."];
    instruction.callee().map(Value::name).is_some_and(|name| starts.iter().any(|start| name.starts_with(start)))
}

/// Continues the builder's block with a region. Returns the group's values that the region may have changed.
pub fn copy<'c>(
    builder: &Builder<'c>,
    carried: &Carried<'c>,
    region: usize,
    surroundings: &Surroundings<'_, 'c>,
) -> Vec<Home<'c>> {
    let members = members(carried.starts[region]);
    let blocks = members.iter().map(|&block| (block, builder.block().function().append_block())).collect();
    let (copies, renewed, fetched) = Default::default();
    let mut copier = Copier { builder, carried, surroundings, blocks, copies, renewed, fetched };
    for &value in &carried.live[region] {
        if copier.is_kept_here(value) {
            let brought = copier.fetch(value);
            copier.renewed.insert(value, Variable::holding(builder, brought));
        }
    }
    builder.jump(copier.blocks[&members[0]]);

    // The phis are all there first, so that each block can give them their values as it ends.
    for &block in &members {
        builder.move_to_end(copier.blocks[&block]);
        copier.copies.extend(block.phis().into_iter().map(|phi| (phi, builder.phi(phi.ty()))));
    }
    members.iter().for_each(|&block| copier.copy_block(block));
    let made = members.iter().flat_map(|block| block.instructions());
    made.filter_map(|value| carried.homes.get(&value).copied()).collect()
}

impl<'c> Copier<'_, 'c> {
    /// Whether this region makes a value that is kept across barriers.
    fn is_kept_here(&self, value: Value<'c>) -> bool {
        self.blocks.contains_key(&value.block()) && !matches!(self.carried.homes[&value], Home::Recomputed)
    }

    fn copy_block(&mut self, block: Block<'c>) {
        self.builder.move_to_end(self.blocks[&block]);
        self.fetched.clear();
        for instruction in block.instructions() {
            if instruction.is_call_of(BARRIER) {
                return self.pause(block.successors()[0]);
            }
            if instruction.is_terminator() {
                return self.end(instruction);
            }
            if is_annotation(instruction) || matches!(self.carried.homes.get(&instruction), Some(Home::Recomputed)) {
                continue;
            }
            let copy = if instruction.is(Opcode::LLVMPHI) { self.copies[&instruction] } else { self.make(instruction) };
            self.copies.insert(instruction, copy);
            if let Some(variable) = self.renewed.get(&instruction) {
                variable.set(self.builder, copy);
            }
        }
    }

    fn make(&mut self, instruction: Value<'c>) -> Value<'c> {
        if instruction.is(Opcode::LLVMAlloca) {
            return (self.surroundings.array)(instruction);
        }
        if let Some(name) = primitive(instruction) {
            return (self.surroundings.answer)(&name, instruction);
        }
        let copy = instruction.duplicate();
        for (index, operand) in (0..).zip(instruction.operands()) {
            copy.set_operand(index, self.resolve(operand));
        }
        // They were said of one work-item.
        ["alias.scope", "noalias"].into_iter().for_each(|name| copy.set_metadata(name, None));
        self.builder.insert(copy);
        copy
    }

    fn resolve(&mut self, value: Value<'c>) -> Value<'c> {
        if !value.is_instruction() {
            return value;
        }
        match (self.renewed.get(&value), self.copies.get(&value)) {
            (Some(variable), _) => variable.get(self.builder),
            (None, Some(&copy)) => copy,
            (None, None) => self.fetch(value),
        }
    }

    /// Gets a value as it was when the region began.
    fn fetch(&mut self, value: Value<'c>) -> Value<'c> {
        match self.carried.homes.get(&value) {
            _ if self.fetched.contains_key(&value) => self.fetched[&value],
            Some(&Home::Own(offset)) => self.remember(value, self.builder.load(value.ty(), self.own(offset))),
            Some(Home::Shared { before, .. }) => before.get(self.builder),
            Some(Home::Recomputed) | None => self.recompute(value),
        }
    }

    fn remember(&mut self, value: Value<'c>, load: Value<'c>) -> Value<'c> {
        load.set_alignment(kept_alignment(self.builder.module(), value.ty()));
        self.fetched.insert(value, load);
        load
    }

    /// Its operands are computed again too: a copy of one in this region need not be on the way here.
    fn recompute(&mut self, value: Value<'c>) -> Value<'c> {
        if let Some(&made) = self.fetched.get(&value) {
            return made;
        }
        let made = if value.is(Opcode::LLVMAlloca) || primitive(value).is_some() {
            self.make(value)
        } else {
            let copy = value.duplicate();
            for (index, operand) in (0..).zip(value.operands()).filter(|(_, operand)| operand.is_instruction()) {
                copy.set_operand(index, self.recompute(operand));
            }
            self.builder.insert(copy);
            copy
        };
        self.fetched.insert(value, made);
        made
    }

    fn own(&self, offset: u64) -> Value<'c> {
        self.builder.offset(self.surroundings.own, offset)
    }

    /// Puts away what will be needed after a barrier. What this region has not changed is still in its place.
    fn pause(&mut self, resume: Block<'c>) {
        let carried = self.carried;
        let next = carried.starts.iter().position(|&start| start == resume).expect("a region follows each barrier");
        for &value in &carried.live[next] {
            if !self.is_kept_here(value) {
                continue;
            }
            let current = self.resolve(value);
            match carried.homes[&value] {
                Home::Own(offset) => {
                    let store = self.builder.store(current, self.own(offset));
                    store.set_alignment(kept_alignment(self.builder.module(), value.ty()));
                }
                Home::Shared { after, .. } => after.set(self.builder, current),
                Home::Recomputed => {}
            }
        }
        (self.surroundings.leave)(Some(next));
    }

    fn end(&mut self, terminator: Value<'c>) {
        if terminator.is(Opcode::LLVMRet) {
            return (self.surroundings.leave)(None);
        }
        let block = terminator.block();
        let mut given = HashMap::new();
        for phi in block.successors().into_iter().flat_map(Block::phis) {
            let (value, _) = phi.incoming().into_iter().find(|&(_, from)| from == block).expect("a phi has every edge");
            // Two edges to one block must bring the very same value.
            let value = *given.entry(phi).or_insert_with(|| self.resolve(value));
            self.copies[&phi].add_incoming(value, self.blocks[&block]);
        }
        let copy = self.make(terminator);
        (0..).zip(block.successors()).for_each(|(index, next)| copy.set_successor(index, self.blocks[&next]));
    }
}

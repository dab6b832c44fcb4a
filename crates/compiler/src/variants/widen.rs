//! Makes one work-item's code into that of a thread with several lanes, as [`Dependence`] describes.
//!
//! An instruction is copied once for each lane that it can differ in. Values pass between blocks through variables, one
//! for each lane, which LLVM then turns back into registers.

use std::collections::HashMap;

use super::LANE;
use super::dependence::{Dependence, Parting};
use super::plan::Plan;
use super::restart::{self, Turn};
use crate::analysis::Graph;
use crate::error::{Result, rejected};
use crate::gpu::keep_coherent::is_read_only_load;
use crate::ir::{Block, Builder, Opcode, Value};
use crate::passes::primitives::{LOCAL_ID, dimension};
use crate::unit::Unit;

/// Regions that are entered in several places are copied for each, so the size of the result is only roughly known.
const MAX_INSTRUCTIONS: usize = 60_000;

type Lane = [u32; 3];

/// The lane of the code that starts again: it stands for each of the others in turn.
const EACH: Lane = [u32::MAX; 3];

/// The copies that the block being written has made or loaded.
type Known<'c> = HashMap<(Value<'c>, Lane), Value<'c>>;

struct Widener<'a, 'c> {
    graph: &'a Graph<'c>,
    dependence: &'a Dependence<'c>,
    function: Value<'c>,
    items: [u32; 3],
    /// Before the entry block's jump.
    prologue: Builder<'c>,
    /// Each value's variable. A phi has a second one, for the value on its way in.
    variables: HashMap<(Value<'c>, Lane, bool), Value<'c>>,
    /// The lanes' copies of the kernel's own variables.
    allocas: Known<'c>,
    /// The blocks in which all lanes run in step, and those of them that are yet to be written.
    in_step: HashMap<usize, Block<'c>>,
    pending: Vec<usize>,
    /// The variable that says whether the thread's lanes are to start again, if they may be.
    failed: Option<Value<'c>>,
    /// The work-item that is [`EACH`].
    turn: Option<Turn<'c>>,
    size: usize,
}

pub fn run(unit: &mut Unit, plan: &Plan) -> Result<()> {
    let (function, items) = (unit.kernel, plan.items);
    let graph = &Graph::of(function);
    let dependence = &Dependence::of(graph);
    if dependence.parts_at_barrier {
        return Err(rejected!("a barrier depends on the work-item"));
    }
    let (entry, start) = (function.append_block(), function.append_block());
    entry.move_after(graph.blocks[0]);
    graph.blocks[0].move_after(entry);
    let prologue = Builder::before(Builder::at_end(entry).jump(start));
    let (variables, allocas) = Default::default();
    let (in_step, pending) = (HashMap::from([(0, start)]), vec![0]);
    let mut widener = Widener {
        graph,
        dependence,
        function,
        items,
        prologue,
        variables,
        allocas,
        in_step,
        pending,
        failed: None,
        turn: None,
        size: 0,
    };
    while let Some(block) = widener.pending.pop() {
        widener.write_in_step(block);
        if widener.size > MAX_INSTRUCTIONS {
            return Err(rejected!("its code would be too large"));
        }
    }
    widener.end(unit, plan);
    function.remove_unreachable_blocks();
    Ok(())
}

/// Whether a branch's weights say that one side is not worth a copy in step.
fn is_rare(branch: Value, side: usize) -> bool {
    let operands = branch.metadata("prof").map(Value::node_operands).unwrap_or_default();
    let weights: Vec<_> = operands.into_iter().filter_map(Value::as_u64).collect();
    weights.len() == 2 && weights[side] < weights[1 - side] / 1000
}

impl<'c> Widener<'_, 'c> {
    fn lanes(&self) -> Vec<Lane> {
        let [x, y, z] = self.items;
        (0..x * y * z).map(|index| [index % x, index / x % y, index / x / y]).collect()
    }

    /// The lane whose copy of a value serves this one.
    fn owner(&self, value: Value<'c>, lane: Lane) -> Lane {
        let axes = self.dependence.axes(value);
        std::array::from_fn(|axis| if lane == EACH || axes >> axis & 1 == 1 { lane[axis] } else { 0 })
    }

    /// Those of `lanes` that need a copy of their own.
    fn owners(&self, value: Value<'c>, lanes: &[Lane]) -> Vec<Lane> {
        lanes.iter().copied().filter(|&lane| lanes.len() == 1 || self.owner(value, lane) == lane).collect()
    }

    fn variable(&mut self, value: Value<'c>, lane: Lane, incoming: bool) -> Value<'c> {
        let key = (value, self.owner(value, lane), incoming);
        *self.variables.entry(key).or_insert_with(|| self.prologue.alloca(value.ty()))
    }

    fn get(&mut self, builder: &Builder<'c>, known: &mut Known<'c>, value: Value<'c>, lane: Lane) -> Value<'c> {
        let key = (value, self.owner(value, lane));
        if !value.is_instruction() {
            value
        } else if value.is_call_of(LANE) {
            let each = self.turn.filter(|_| lane == EACH);
            each.map_or_else(|| value.context().i32(lane[dimension(value)]), |turn| turn.lane[dimension(value)])
        } else if let Some(turn) = self.turn.filter(|_| lane == EACH && value.is_call_of(LOCAL_ID)) {
            turn.thread
        } else if value.is(Opcode::LLVMAlloca) {
            *self.allocas.entry(key).or_insert_with(|| {
                let copy = value.duplicate();
                self.prologue.insert(copy);
                copy
            })
        } else {
            *known.entry(key).or_insert_with(|| builder.load(value.ty(), self.variable(value, lane, false)))
        }
    }

    /// Copies a block for some lanes, all but its terminator, and hands its successors' phis their values.
    fn copy_body(&mut self, builder: &Builder<'c>, block: Block<'c>, lanes: &[Lane]) -> Known<'c> {
        let mut known = Known::new();
        let is_copied = |i: &Value| !i.is_terminator() && !i.is(Opcode::LLVMAlloca) && !i.is_call_of(LANE);
        for instruction in block.instructions().into_iter().filter(is_copied) {
            let leaves = instruction.users().iter().any(|user| user.block() != block || user.is(Opcode::LLVMPHI));
            for lane in self.owners(instruction, lanes) {
                let copy = match instruction.is(Opcode::LLVMPHI) {
                    true => builder.load(instruction.ty(), self.variable(instruction, lane, true)),
                    false => self.copy(builder, &mut known, instruction, lane),
                };
                known.insert((instruction, self.owner(instruction, lane)), copy);
                if leaves {
                    builder.store(copy, self.variable(instruction, lane, false));
                }
            }
        }
        for phi in block.successors().into_iter().flat_map(Block::phis) {
            let (value, _) = phi.incoming().into_iter().find(|&(_, from)| from == block).expect("it has this edge");
            for lane in self.owners(phi, lanes) {
                builder.store(self.get(builder, &mut known, value, lane), self.variable(phi, lane, true));
            }
        }
        known
    }

    fn copy(&mut self, builder: &Builder<'c>, known: &mut Known<'c>, instruction: Value<'c>, lane: Lane) -> Value<'c> {
        let copy = instruction.duplicate();
        for (index, operand) in (0..).zip(instruction.operands()).filter(|(_, operand)| operand.is_instruction()) {
            copy.set_operand(index, self.get(builder, known, operand, lane));
        }
        builder.insert(copy);
        if lane == EACH && is_read_only_load(copy) {
            // This code is too rare to decide what kind of loads the kernel has.
            copy.set_metadata("invariant.load", None);
        }
        self.size += 1;
        copy
    }

    /// Copies a block's terminator as one lane sees it, with new targets, of which the exit may be one.
    fn copy_terminator(
        &mut self,
        builder: &Builder<'c>,
        known: &mut Known<'c>,
        block: usize,
        lane: Lane,
        targets: &[Block<'c>],
    ) {
        let terminator = self.graph.blocks[block].terminator();
        if terminator.is(Opcode::LLVMRet) {
            builder.jump(targets[0]);
        } else {
            let copy = self.copy(builder, known, terminator, lane);
            (0..).zip(targets).for_each(|(index, &target)| copy.set_successor(index, target));
        }
    }

    fn in_step(&mut self, block: usize) -> Block<'c> {
        *self.in_step.entry(block).or_insert_with(|| {
            self.pending.push(block);
            self.function.append_block()
        })
    }

    fn write_in_step(&mut self, block: usize) {
        let (graph, lanes, builder) = (self.graph, self.lanes(), Builder::at_end(self.in_step[&block]));
        if block == graph.exit() {
            return;
        }
        let mut known = self.copy_body(&builder, graph.blocks[block], &lanes);
        let condition = graph.blocks[block].terminator().condition();
        match self.dependence.partings.get(&block).zip(condition) {
            None => {
                let targets: Vec<_> = graph.successors[block].iter().map(|&next| self.in_step(next)).collect();
                self.copy_terminator(&builder, &mut known, block, lanes[0], &targets);
            }
            Some((Parting::Unlikely, condition)) => {
                self.go_on_if_agreed(&builder, &mut known, block, condition);
                builder.store(self.function.context().bool(true), self.failed());
                builder.jump(self.in_step(graph.exit()));
            }
            Some((Parting::Region { blocks, join, hopeful }, condition)) => {
                // The first lane's run of a loop must not change what the others decide by.
                lanes.iter().for_each(|&lane| _ = self.get(&builder, &mut known, condition, lane));
                if *hopeful {
                    self.go_on_if_agreed(&builder, &mut known, block, condition);
                }
                for lane in lanes {
                    let next = self.function.append_block();
                    let copies = self.write_alone(blocks, lane, next);
                    let targets: Vec<_> =
                        graph.successors[block].iter().map(|block| *copies.get(block).unwrap_or(&next)).collect();
                    self.copy_terminator(&builder, &mut known, block, lane, &targets);
                    builder.move_to_end(next);
                }
                builder.jump(self.in_step(*join));
            }
        }
    }

    /// Takes a block's branch in step if all lanes agree on it, and leaves the builder where they don't.
    fn go_on_if_agreed(&mut self, builder: &Builder<'c>, known: &mut Known<'c>, block: usize, condition: Value<'c>) {
        let owners = self.owners(condition, &self.lanes());
        let votes: Vec<_> = owners.into_iter().map(|lane| self.get(builder, known, condition, lane)).collect();
        let branch = self.graph.blocks[block].terminator();
        for (side, &next) in self.graph.successors[block].iter().enumerate().filter(|&(side, _)| !is_rare(branch, side))
        {
            let takes = votes.iter().map(|&vote| if side == 0 { vote } else { builder.not(vote) });
            let all = takes.reduce(|all, vote| builder.and(all, vote)).expect("there is a lane");
            let otherwise = self.function.append_block();
            builder.branch(all, self.in_step(next), otherwise);
            builder.move_to_end(otherwise);
        }
    }

    /// Copies blocks for one lane. Every edge out of them leads to `after`.
    fn write_alone(&mut self, blocks: &[usize], lane: Lane, after: Block<'c>) -> HashMap<usize, Block<'c>> {
        let copies: HashMap<_, _> = blocks.iter().map(|&block| (block, self.function.append_block())).collect();
        for &block in blocks {
            let builder = Builder::at_end(copies[&block]);
            let mut known = self.copy_body(&builder, self.graph.blocks[block], &[lane]);
            let targets: Vec<_> =
                self.graph.successors[block].iter().map(|next| *copies.get(next).unwrap_or(&after)).collect();
            self.copy_terminator(&builder, &mut known, block, lane, &targets);
        }
        copies
    }

    fn failed(&mut self) -> Value<'c> {
        let no = self.function.context().bool(false);
        *self.failed.get_or_insert_with(|| {
            let variable = self.prologue.alloca(no.ty());
            self.prologue.store(no, variable);
            variable
        })
    }

    /// Writes the block that all lanes come to, which runs the whole kernel again for those that need it.
    fn end(&mut self, unit: &mut Unit<'c>, plan: &Plan) {
        let builder = Builder::at_end(self.in_step(self.graph.exit()));
        let Some(failed) = self.failed else {
            builder.ret_void();
            return;
        };
        let turn = restart::share(unit, &builder, plan, builder.load(unit.context().int(1), failed));
        self.turn = Some(turn);
        builder.jump(self.write_alone(&Vec::from_iter(0..self.graph.exit()), EACH, turn.latch)[&0]);
    }
}

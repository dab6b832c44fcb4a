//! A function's body: blocks, branches, phis and loop hints.

use std::collections::VecDeque;

use ferrule_ir::{Block, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{LoopControl, Op};

use crate::error::{Error, Result};
use crate::families::{self, Outcome};
use crate::lines::Lines;
use crate::reader::{Id, Inst, Reader, Typed};
use crate::types::Class;

/// What is known only while one function is read.
#[derive(Default)]
pub struct Body<'c> {
    pub function: Option<Value<'c>>,
    pub values: FxHashMap<Id, Typed<'c>>,
    pub callees: Vec<Id>,
    pub contractible: Vec<Value<'c>>,
    /// The addresses that are known to lie inside a packed structure.
    pub unaligned: FxHashSet<Value<'c>>,
    /// The lifetime markers, and whether one was of something other than a whole variable.
    pub lifetimes: Vec<Value<'c>>,
    pub partial_lifetime: bool,
    /// The blocks that some branch has named so far.
    blocks: FxHashMap<Id, Block<'c>>,
    /// Those of them that have not been read.
    pending: VecDeque<Id>,
    /// The hints of the loops whose headers have been read.
    loops: FxHashMap<Block<'c>, Value<'c>>,
}

impl<'a, 'c> Reader<'a, 'c> {
    /// `instructions` run from `OpFunction` to `OpFunctionEnd`.
    pub fn define_function(&mut self, instructions: &[Inst<'a>]) -> Result<()> {
        let id = instructions[0].word(1)?;
        let Some(start) = instructions.iter().position(|inst| inst.op == Op::Label) else { return Ok(()) };
        let function = self.function(id)?;
        let (value, parameters) = (function.value, function.parameters.clone());
        self.body.function = Some(value);
        for (parameter, value) in parameters.iter().zip(value.parameters()) {
            self.define(parameter, value).map_err(|error| parameter.blame(error))?;
        }
        let read = self.blocks(&instructions[start..instructions.len() - 1]);
        read.map_err(|error| error.within(format_args!("in function %{id} {:?}", self.annotations.name(id))))?;

        let body = std::mem::take(&mut self.body);
        if body.partial_lifetime {
            body.lifetimes.into_iter().for_each(Value::erase);
        }
        if let Some(function) = self.functions.get_mut(&id) {
            (function.callees, function.contractible) = (body.callees, body.contractible);
        }
        Ok(())
    }

    /// Reads each block after one that branches to it. That puts definitions before their uses whatever order the
    /// producer chose, and leaves out the blocks that nothing reaches.
    fn blocks(&mut self, instructions: &[Inst<'a>]) -> Result<()> {
        let mut contents = FxHashMap::default();
        for block in instructions.chunk_by(|_, next| next.op != Op::Label) {
            let label = block[0].word(0)?;
            ensure!(contents.insert(label, &block[1..]).is_none(), "%{label} is defined twice");
        }
        let entry = self.block(instructions[0].word(0)?);
        let mut phis = Vec::new();
        while let Some(label) = self.body.pending.pop_front() {
            let block = *contents.get(&label).ok_or_else(|| Error::undefined(label, "a block"))?;
            self.builder.move_to_end(self.body.blocks[&label]);
            self.instructions(block).map_err(|error| error.within(format_args!("in block %{label}")))?;
            phis.extend(block.iter().filter(|inst| inst.op == Op::Phi));
        }
        ensure!(entry.predecessors().is_empty(), "there is a branch to the first block");
        phis.into_iter().try_for_each(|phi| self.complete_phi(phi).map_err(|error| phi.blame(error)))
    }

    fn block(&mut self, label: Id) -> Block<'c> {
        let Body { function, blocks, pending, .. } = &mut self.body;
        *blocks.entry(label).or_insert_with(|| {
            pending.push_back(label);
            function.expect("blocks are read inside a function").append_block()
        })
    }

    fn instructions(&mut self, instructions: &[Inst<'a>]) -> Result<()> {
        let (mut ended, mut lines) = (false, Lines::default());
        for inst in instructions {
            lines.follow(self, inst);
            if !self.is_ignored(inst)? {
                ensure!(!ended, "Op{:?} at word {} follows the end of the block", inst.op, inst.at);
                ended = self.instruction(inst).map_err(|error| inst.blame(error))?;
                lines.mark(self);
            }
        }
        ensure!(ended, "it does not end with a branch or a return");
        Ok(())
    }

    /// Says whether the instruction ends its block.
    fn instruction(&mut self, inst: &Inst) -> Result<bool> {
        let value = match inst.op {
            Op::SelectionMerge => None,
            Op::LoopMerge => self.loop_hints(inst, 2).map(|()| None)?,
            Op::LoopControlINTEL => self.loop_hints(inst, 0).map(|()| None)?,
            Op::Branch | Op::BranchConditional | Op::Switch => return self.branch(inst).map(|()| true),
            Op::Return | Op::ReturnValue | Op::Unreachable => return self.leave(inst).map(|()| true),
            Op::Phi => Some(self.builder.phi(self.result(inst, Class::Data)?)),
            Op::Undef => Some(self.result(inst, Class::Data)?.undefined()),
            Op::Variable => Some(self.function_variable(inst)?),
            Op::FunctionCall => Some(self.call(inst)?),
            _ => match self.first_of(families::ALL, inst)? {
                Outcome::Result(value) => Some(value.without_poison()),
                Outcome::Done => None,
                Outcome::Foreign => fail!("the instruction is not supported"),
            },
        };
        if let Some(value) = value.filter(|value| !value.ty().is_void()) {
            self.define(inst, value)?;
            self.hand_on_volatile(inst)?;
        }
        Ok(false)
    }

    fn branch(&mut self, inst: &Inst) -> Result<()> {
        let branch = match inst.op {
            Op::Branch => {
                let target = self.block(inst.word(0)?);
                self.builder.jump(target)
            }
            Op::BranchConditional => {
                let (yes, no) = (self.block(inst.word(1)?), self.block(inst.word(2)?));
                self.builder.branch(self.operand(inst, 0, Class::Bool)?, yes, no)
            }
            _ => self.switch(inst)?,
        };
        // LLVM keeps a loop's hints on the branches back to its header.
        let mut targets = (0..branch.successor_count()).map(|index| branch.successor(index));
        if let Some(&hints) = targets.find_map(|target| self.body.loops.get(&target)) {
            branch.set_metadata("llvm.loop", Some(hints));
        }
        Ok(())
    }

    fn switch(&mut self, inst: &Inst) -> Result<Value<'c>> {
        let (selector, otherwise) = (self.operand(inst, 0, Class::Int)?, self.block(inst.word(1)?));
        let (switch, ty) = (self.builder.switch(selector, otherwise), selector.ty());
        let literal_words = ty.bits().div_ceil(32) as usize;
        for case in (2..inst.operands.len()).step_by(literal_words + 1) {
            switch.add_case(ty.constant(inst.number(case, ty.bits())?), self.block(inst.word(case + literal_words)?));
        }
        Ok(switch)
    }

    fn leave(&self, inst: &Inst) -> Result<()> {
        let returned = self.builder.block().function().value_type().result();
        match inst.op {
            Op::Unreachable => self.builder.unreachable(),
            Op::Return if returned.is_void() => self.builder.ret_void(),
            Op::Return => fail!("the function returns a value"),
            _ => self.builder.ret(self.operand_as(inst, 0, returned)?),
        };
        Ok(())
    }

    /// Gives a phi one value for each edge into its block: a switch can have several from one block.
    fn complete_phi(&self, inst: &Inst) -> Result<()> {
        let phi = self.value(inst.word(1)?)?;
        let (pairs, _) = inst.rest(2).as_chunks();
        let reached = pairs.iter().filter_map(|&[id, label]| Some((*self.body.blocks.get(&label)?, id)));
        let mut incoming = FxHashMap::default();
        for (block, id) in reached {
            self.builder.move_before(block.terminator());
            incoming.insert(block, self.value_as(id, phi.ty())?);
        }
        for block in phi.block().predecessors() {
            let Some(&value) = incoming.get(&block) else { fail!("it has no value for one of its block's parents") };
            phi.add_incoming(value, block);
        }
        Ok(())
    }

    /// Reads the loop control at operand `index`. Hints about dependences and trip counts are left out.
    fn loop_hints(&mut self, inst: &Inst, index: usize) -> Result<()> {
        let (context, control) = (self.context, LoopControl::from_bits_retain(inst.word(index)?));
        let hint = if control.contains(LoopControl::DONT_UNROLL) {
            context.node(&[context.string("llvm.loop.unroll.disable")])
        } else if control.contains(LoopControl::PARTIAL_COUNT) {
            let with_operand = LoopControl::DEPENDENCY_LENGTH
                | LoopControl::MIN_ITERATIONS
                | LoopControl::MAX_ITERATIONS
                | LoopControl::ITERATION_MULTIPLE
                | LoopControl::PEEL_COUNT;
            let count = inst.word(index + 1 + (control & with_operand).iter().count())?;
            context.node(&[context.string("llvm.loop.unroll.count"), context.i32(count.max(1))])
        } else if control.contains(LoopControl::UNROLL) {
            context.node(&[context.string("llvm.loop.unroll.enable")])
        } else {
            return Ok(());
        };
        self.body.loops.insert(self.builder.block(), context.loop_node(&[hint]));
        Ok(())
    }
}

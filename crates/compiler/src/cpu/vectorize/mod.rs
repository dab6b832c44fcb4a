//! Turns one work-item's code into a pack's, with a work-item in each lane of the processor's vectors.
//!
//! What is the same for the whole pack stays scalar, and branches on it stay branches. Where lanes part, the pack runs
//! both ways with a mask of the lanes that are *active*. No code runs without an active lane.

mod advice;
mod collectives;
mod control;
mod guesses;
mod interleaved;
mod lanes;
mod memory;
mod neighbours;
mod operations;
mod private;
mod schedule;
mod strides;
mod turns;

use std::collections::{HashMap, HashSet};

use ferrule_format::CpuLevel;

pub use self::advice::Advice;
use self::lanes::Lanes;
pub use self::neighbours::merge as merge_neighbours;
use self::strides::Strides;
use super::plan::Plan;
use super::regions::is_annotation;
use super::work_items::{BALLOT, COLUMN, LANE, ROOM, SHUFFLE, ask};
use crate::analysis::{Graph, Uniformity};
use crate::error::Result;
use crate::ir::{Builder, Opcode, Place, Predicate, Type, Value};
use crate::passes::canonical;
use crate::unit::Unit;

/// A value of every lane, as one vector for each scalar in its type: a `float4` is four vectors of floats.
/// They are sorted by component, unless the value is [`interleaved`].
type Parts<'c> = Vec<Value<'c>>;

/// Builds the pack's function. Its maps are from values of the work-item's.
struct Widener<'a, 'c> {
    builder: &'a Builder<'c>,
    lanes: Lanes<'a, 'c>,
    level: CpuLevel,
    uniformity: &'a Uniformity<'c>,
    strides: &'a Strides<'c>,
    interleaved: HashSet<Value<'c>>,
    /// Whether the instruction at hand is one of those.
    interleaves: bool,
    /// The active lanes.
    mask: Value<'c>,
    /// Each uniform value, and the first lane of each that has a stride.
    scalars: HashMap<Value<'c>, Value<'c>>,
    /// Whether a stride that is only a guess is right.
    proofs: HashMap<Value<'c>, Value<'c>>,
    vectors: HashMap<Value<'c>, Parts<'c>>,
    /// What it takes to compute each value that is widened only where it is used.
    deferred: HashMap<Value<'c>, u32>,
    /// The arrays through which lanes take turns, by the type of their elements.
    arrays: HashMap<Type<'c>, Vec<Value<'c>>>,
}

pub fn run(unit: &mut Unit, plan: &Plan) -> Result<()> {
    let kernel = unit.kernel;
    kernel.instructions().into_iter().filter(|&instruction| is_annotation(instruction)).for_each(Value::erase);
    private::spread(kernel, plan.lanes);
    canonical::run(unit)?;

    let graph = Graph::of(kernel);
    let uniformity = &uniformity(&graph);
    let strides = &Strides::of(&graph, uniformity, plan.lanes);
    let pack = unit.module().add_function("pack", unit.context().void().function(&[]));
    pack.add_attribute(Place::Function, "convergent", 0);
    let builder = &Builder::at_end(pack.append_block());
    let lanes = Lanes { builder, count: plan.lanes };
    let mask = if plan.always_full { lanes.mask_type().ones() } else { first_mask(lanes, plan.level) };
    let (scalars, proofs, vectors, deferred, arrays) = Default::default();
    let (level, interleaved) = (plan.level, interleaved::find(&graph, uniformity, strides));
    let mut widener = Widener {
        builder,
        lanes,
        level,
        uniformity,
        strides,
        interleaved,
        interleaves: false,
        mask,
        scalars,
        proofs,
        vectors,
        deferred,
        arrays,
    };
    control::lay_out(&mut widener, &graph);
    kernel.delete_function();
    unit.kernel = pack;
    Ok(())
}

/// The lanes that are within the row.
fn first_mask<'c>(lanes: Lanes<'_, 'c>, level: CpuLevel) -> Value<'c> {
    let (builder, context) = (lanes.builder, lanes.builder.context());
    let room = ask(builder, ROOM, context.int(32));
    if level < CpuLevel::V4 {
        return builder.compare(Predicate::LLVMIntSLT, lanes.steps(room.ty(), 1), lanes.splat(room));
    }
    // AVX-512's masks are bits, which the integer units can make.
    let (word, count) =
        (context.int(64), builder.intrinsic("llvm.umin", &[room.ty()], &[room, context.i32(lanes.count)]));
    let idle = builder.sub(context.i64(64), builder.resize(count, word, false));
    let bits = builder.binary(Opcode::LLVMLShr, word.ones(), idle);
    builder.bitcast(builder.resize(bits, context.int(lanes.count), false), lanes.mask_type())
}

fn uniformity<'c>(graph: &Graph<'c>) -> Uniformity<'c> {
    Uniformity::with(graph, differs_between_lanes, follows)
}

fn differs_between_lanes(instruction: Value) -> bool {
    match instruction.callee() {
        Some(callee) if callee.is_declaration() => [COLUMN, LANE].contains(&callee.name().as_str()),
        Some(_) => instruction.may_write(),
        None => instruction.is(Opcode::LLVMAtomicRMW) || instruction.is(Opcode::LLVMAtomicCmpXchg),
    }
}

/// Whether `user` varies if `operand` does.
fn follows<'c>(user: Value<'c>, operand: Value<'c>) -> bool {
    !user.is_call_of(BALLOT) && (!user.is_call_of(SHUFFLE) || user.operand(1) == operand)
}

impl<'c> Widener<'_, 'c> {
    /// Adds the pack's form of an instruction that is neither a phi nor a terminator.
    fn widen(&mut self, instruction: Value<'c>) {
        if self.widen_collective(instruction) {
            return;
        }
        if !self.uniformity.varies(instruction) {
            let copy = self.copy(instruction, |this, operand| this.scalar(operand));
            self.scalars.insert(instruction, copy);
            return;
        }
        if !self.is_exact(instruction) && !self.defer(instruction) {
            let parts = self.in_order(self.interleaved.contains(&instruction), |this| this.make_parts(instruction));
            self.vectors.insert(instruction, parts);
        }
        self.guess(instruction);
    }

    fn make_parts(&mut self, instruction: Value<'c>) -> Parts<'c> {
        let parts = match instruction.opcode() {
            Some(Opcode::LLVMLoad | Opcode::LLVMStore) => self.access(instruction),
            Some(Opcode::LLVMAtomicRMW) => self.combine_atomics(instruction),
            _ => self.operate(instruction),
        };
        parts.unwrap_or_else(|| self.sorted(|this| this.take_turns(instruction)))
    }

    /// Puts off an address's vector form, which is seldom needed if it has a stride, and else is best made beside its
    /// gather, whose addressing mode takes it in.
    fn defer(&mut self, instruction: Value<'c>) -> bool {
        const MOST: u32 = 12;
        let suits = match instruction.opcode() {
            Some(Opcode::LLVMGetElementPtr | Opcode::LLVMSExt | Opcode::LLVMZExt) => instruction.ty().lanes().is_none(),
            Some(Opcode::LLVMFreeze) => false,
            _ => self.strides.rule(instruction).is_some_and(|rule| rule.check != strides::Check::EveryLane),
        };
        let effort = 1 + instruction.operands().iter().filter_map(|operand| self.deferred.get(operand)).sum::<u32>();
        suits && effort <= MOST && self.deferred.insert(instruction, effort).is_none()
    }

    /// Whether a varying value follows from its first lane.
    fn is_exact(&self, value: Value<'c>) -> bool {
        self.strides.rule(value).is_some_and(|rule| rule.exact)
    }

    /// A uniform value, or the first lane of one that has a stride.
    fn scalar(&self, value: Value<'c>) -> Value<'c> {
        if value.is_instruction() { self.scalars[&value] } else { value }
    }

    fn parts(&mut self, value: Value<'c>) -> Parts<'c> {
        let components = value.ty().lanes().filter(|_| self.interleaves);
        if !self.uniformity.varies(value) {
            if let Some(components) = components {
                return self.tile(self.scalar(value), components);
            }
            let scalars = lanes::take_apart(self.builder, self.scalar(value));
            return scalars.into_iter().map(|scalar| self.lanes.splat(scalar)).collect();
        }
        match self.strides.rule(value) {
            Some(rule) if rule.exact => vec![self.lanes.progression(self.scalar(value), rule.stride)],
            _ if self.deferred.contains_key(&value) => self.in_order(false, |this| this.make_parts(value)),
            _ => match (self.interleaved.contains(&value), components.is_some()) {
                (true, false) => self.sort(self.vectors[&value].clone()),
                (false, true) => self.interleave(self.vectors[&value].clone()),
                _ => self.vectors[&value].clone(),
            },
        }
    }

    /// The only part of a scalar.
    fn vector(&mut self, value: Value<'c>) -> Value<'c> {
        self.parts(value)[0]
    }

    /// Adds a copy of an instruction with other operands.
    fn copy(
        &mut self,
        instruction: Value<'c>,
        mut operand: impl FnMut(&mut Self, Value<'c>) -> Value<'c>,
    ) -> Value<'c> {
        let copy = instruction.duplicate();
        for (index, old) in (0..).zip(instruction.operands()) {
            copy.set_operand(index, operand(self, old));
        }
        // Each lane's `restrict` pointers are its own.
        ["alias.scope", "noalias"].into_iter().for_each(|name| copy.set_metadata(name, None));
        self.builder.insert(copy);
        copy
    }

    /// Runs `likely` if the condition holds and `otherwise` if not, and merges their results.
    fn either(
        &mut self,
        condition: Value<'c>,
        likely: impl FnOnce(&mut Self) -> Parts<'c>,
        otherwise: impl FnOnce(&mut Self) -> Parts<'c>,
    ) -> Parts<'c> {
        match condition.as_u64() {
            Some(0) => return otherwise(self),
            Some(_) => return likely(self),
            None => {}
        }
        let builder = self.builder;
        let [yes, no, after] = [(); 3].map(|()| builder.block().function().append_block());
        control::weigh(builder.branch(condition, yes, no), [1000, 1]);
        let finish = |parts| {
            builder.jump(after);
            (parts, builder.block())
        };
        builder.move_to_end(yes);
        let (first, first_end): (Parts, _) = finish(likely(self));
        builder.move_to_end(no);
        let (second, second_end) = finish(otherwise(self));
        builder.move_to_end(after);
        let merge = |(first, second): (Value<'c>, Value<'c>)| {
            let phi = builder.phi(first.ty());
            phi.add_incoming(first, first_end);
            phi.add_incoming(second, second_end);
            phi
        };
        first.into_iter().zip(second).map(merge).collect()
    }
}

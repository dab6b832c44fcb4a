//! Estimates whether a kernel gains from lanes, and from how many.
//!
//! Costs are rough numbers of cycles. Vectors lose where most accesses are gathers, as in a walk along rows of different
//! lengths, or are fields of large structures.

use std::collections::HashSet;

use ferrule_format::CpuLevel;

use super::lanes::scalar_types;
use super::memory::{can_mask, longest_run, moved_size};
use super::strides::{Check, Strides};
use super::{interleaved, uniformity};
use crate::analysis::Graph;
use crate::cpu::division::is_signed_division;
use crate::ir::{Module, Opcode, Type, Value};

/// The turns that a loop is taken to make.
const TURNS: f64 = 16.0;
/// The work of a loop that lanes leave at different times, as a multiple of the work that they need.
const RAGGED: f64 = 1.5;
/// The loop over work-items or packs.
const STEP: f64 = 1.0;
const SIMPLE: f64 = 0.3;
const VECTOR: f64 = 0.5;
/// For each lane.
const GATHER: f64 = 1.2;
const SCATTER: f64 = 2.0;
const TURN: f64 = 1.5;

/// A pack that is several vectors wide hides their latency, and shares the work that is scalar. So it is widened for as
/// long as it has at most so many vector instructions, and its loops carry at most this share of the registers.
const MOST_INSTRUCTIONS: f64 = 600.0;
const MOST_CARRIED: f64 = 0.5;

pub struct Advice<'c> {
    pub gains: bool,
    /// How many vectors wide a pack is best: one, two or four.
    pub vectors: u32,
    /// The loads and stores whose lanes' addresses are, or may well be, far apart.
    pub scattered: Vec<Value<'c>>,
}

struct Estimator<'a, 'c> {
    module: Module<'c>,
    level: CpuLevel,
    lanes: f64,
    strides: &'a Strides<'c>,
    interleaved: HashSet<Value<'c>>,
}

impl<'c> Advice<'c> {
    pub fn of(graph: &Graph<'c>, level: CpuLevel, lanes: u32) -> Self {
        let uniformity = uniformity(graph);
        let strides = &Strides::of(graph, &uniformity, lanes);
        let interleaved = interleaved::find(graph, &uniformity, strides);
        let estimator =
            Estimator { module: graph.blocks[0].function().module(), level, lanes: lanes.into(), strides, interleaved };
        let (mut one_by_one, mut together, mut size, mut scattered) = (STEP, STEP, 0.0, Vec::new());
        let mut carried: f64 = 0.0;
        for (number, block) in graph.blocks.iter().enumerate() {
            let turns = turns(graph, number);
            let waste = if graph.loops(number).any(|body| uniformity.is_ragged(body.start)) { RAGGED } else { 1.0 };
            if graph.is_header(number) {
                let phis =
                    block.phis().into_iter().filter(|&phi| uniformity.varies(phi) && strides.rule(phi).is_none());
                carried = carried.max(phis.map(|phi| estimator.registers(phi.ty())).sum());
            }
            for instruction in block.instructions() {
                let alone = estimator.alone(instruction, turns > 1.0);
                let cost = match () {
                    () if !uniformity.varies(instruction) || instruction.is(Opcode::LLVMPHI) => alone,
                    () if strides.rule(instruction).is_some() => SIMPLE,
                    () => {
                        size += estimator.registers(moved_type(instruction));
                        scattered.extend(estimator.is_scattered(instruction).then_some(instruction));
                        estimator.widened(instruction, uniformity.varies(instruction.address().unwrap_or(instruction)))
                    }
                };
                one_by_one += turns * alone;
                together += turns * waste * cost;
            }
        }
        let registers = if level == CpuLevel::V4 { 32.0 } else { 16.0 };
        let fits = |&vectors: &u32| {
            let (vectors, share) = (f64::from(vectors), registers / 32.0);
            scattered.is_empty()
                && size * vectors <= MOST_INSTRUCTIONS * share
                && carried * vectors <= MOST_CARRIED * registers
        };
        // Four pay only in a loop whose every turn waits for the last, and where no lanes idle until the slowest is done.
        let ragged = (0..graph.exit()).any(|block| uniformity.is_ragged(block));
        let vectors =
            [4, 2].into_iter().filter(|&vectors| vectors == 2 || carried > 0.0 && !ragged).find(fits).unwrap_or(1);
        Self { gains: together < one_by_one * estimator.lanes, vectors, scattered }
    }
}

/// How often a block is taken to run.
pub fn turns(graph: &Graph, block: usize) -> f64 {
    TURNS.powi(graph.loops(block).count().min(8) as i32)
}

/// The type of what an instruction makes or stores.
pub fn moved_type(instruction: Value) -> Type {
    if instruction.is(Opcode::LLVMStore) { instruction.operand(0).ty() } else { instruction.ty() }
}

impl<'c> Estimator<'_, 'c> {
    /// The registers that a value of every lane takes.
    fn registers(&self, ty: Type<'c>) -> f64 {
        let each = |ty| (self.module.size_of(ty) as f64 * self.lanes / f64::from(self.level.vector_bytes())).max(1.0);
        scalar_types(ty).into_iter().map(each).sum()
    }

    /// For one work-item.
    fn alone(&self, instruction: Value<'c>, in_loop: bool) -> f64 {
        use Opcode::*;
        let ty = moved_type(instruction);
        let registers = match ty.lanes() {
            Some(_) => self.module.size_of(ty).div_ceil(self.level.vector_bytes().into()) as f64,
            None => 1.0,
        };
        let each = match instruction.opcode() {
            Some(LLVMPHI | LLVMGetElementPtr | LLVMZExt | LLVMTrunc | LLVMFreeze) => 0.0,
            Some(LLVMLoad) => SIMPLE,
            Some(LLVMStore) => VECTOR,
            _ if is_slow(instruction) => 4.0,
            // A loop's arithmetic mostly waits for its operands, where straight code overlaps the next work-item's.
            _ if ty.scalar().is_float() || ty.lanes().is_some() => {
                if in_loop {
                    1.0
                } else {
                    VECTOR
                }
            }
            _ => SIMPLE,
        };
        each * registers
    }

    fn widened(&self, instruction: Value<'c>, address_varies: bool) -> f64 {
        use Opcode::*;
        let registers = self.registers(moved_type(instruction)).max(1.0);
        match instruction.opcode() {
            Some(LLVMExtractElement | LLVMInsertElement | LLVMShuffleVector | LLVMExtractValue | LLVMInsertValue) => {
                0.0
            }
            Some(LLVMGetElementPtr | LLVMSExt) => 0.0,
            Some(LLVMLoad | LLVMStore) => self.access(instruction),
            Some(LLVMAtomicRMW) if !address_varies => 8.0,
            Some(LLVMAtomicRMW | LLVMAtomicCmpXchg) => self.lanes * VECTOR,
            Some(LLVMCall) if instruction.callee().is_some_and(|callee| !callee.is_elementwise()) => {
                self.lanes * VECTOR
            }
            _ if is_slow(instruction) => 8.0 * registers,
            _ => VECTOR * registers,
        }
    }

    /// The elements from one lane's to the next's, if whole vectors can be moved.
    fn pitch(&self, access: Value<'c>) -> Option<u64> {
        let ty = moved_type(access);
        let (size, components) = (self.module.size_of(ty.scalar()).max(1), ty.lanes().unwrap_or(1));
        let pitch = self.strides.stride(access.address()?)?.unsigned_abs() / size;
        let longest = if can_mask(self.level, size) { longest_run(self.level, components) } else { components };
        (pitch <= longest.into()).then_some(pitch)
    }

    fn is_scattered(&self, instruction: Value<'c>) -> bool {
        let plain = instruction.is(Opcode::LLVMLoad) || instruction.is(Opcode::LLVMStore);
        plain
            && instruction
                .address()
                .is_some_and(|address| self.pitch(instruction).is_none() || self.is_doubtful(address, 8))
    }

    /// Whether a stride rests on a factor being one.
    fn is_doubtful(&self, value: Value<'c>, depth: u32) -> bool {
        self.strides.rule(value).is_some_and(|rule| {
            let inherits =
                || depth > 0 && value.operands().into_iter().any(|operand| self.is_doubtful(operand, depth - 1));
            !rule.exact && (matches!(rule.check, Check::FactorIsOne { .. }) || inherits())
        })
    }

    fn access(&self, access: Value<'c>) -> f64 {
        let (ty, stores) = (moved_type(access), access.is(Opcode::LLVMStore));
        let (size, components) = (self.module.size_of(ty.scalar()).max(1), ty.lanes().unwrap_or(1));
        let unit = moved_size(size, components);
        let each = match stores {
            true if self.level == CpuLevel::V4 && unit >= 4 => SCATTER,
            true => SCATTER + TURN,
            false => GATHER,
        };
        let apart = each * self.lanes * (size * u64::from(components) / unit) as f64;
        let Some(pitch) = self.pitch(access) else { return apart };
        let vectors = self.registers(ty.scalar()) * pitch.max(components.into()) as f64;
        let near = match () {
            () if pitch <= 1 || self.interleaved.contains(&access) => vectors * VECTOR,
            // A later load has to wait until a store with gaps has reached the cache.
            () if pitch > components.into() && stores => vectors * 6.0,
            () => vectors * (1.0 + VECTOR * f64::from(components.ilog2())),
        };
        if self.is_scattered(access) { (near + apart) / 2.0 } else { near }
    }
}

fn is_slow(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMFDiv)
        || is_signed_division(instruction).is_some() && !instruction.operand(1).is_constant()
        || instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.sqrt."))
}

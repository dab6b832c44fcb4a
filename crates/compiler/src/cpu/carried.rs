//! Finds the values that live across barriers, and decides where each waits while the other packs run.

use std::collections::{HashMap, HashSet};

use super::variable::Variable;
use super::work_items::{COLUMN, ROOM, primitive};
use crate::analysis::{Graph, Uniformity};
use crate::ir::{Block, Builder, Module, Opcode, Type, Value};
use crate::passes::primitives::{BARRIER, LOCAL_ID};

/// A value is computed again, and not kept, if that takes at most so many instructions that depend on the pack, and so
/// many in all. The others are hoisted out of the loops over packs.
const RECOMPUTED: Effort = Effort { own: 4, all: 32 };

#[derive(Clone, Copy)]
struct Effort {
    own: u32,
    all: u32,
}

#[derive(Clone, Copy)]
pub enum Home<'c> {
    /// It follows from the launch and the pack's place.
    Recomputed,
    /// At this offset in the pack's private memory.
    Own(u64),
    /// It is the same for the whole group. Packs read `before` and write `after`, which is copied when all have run.
    Shared { before: Variable<'c>, after: Variable<'c> },
}

pub struct Carried<'c> {
    /// Where each region starts: the entry, and then the block after each barrier.
    pub starts: Vec<Block<'c>>,
    /// What is live at each of those.
    pub live: Vec<Vec<Value<'c>>>,
    pub homes: HashMap<Value<'c>, Home<'c>>,
    /// Whether all packs are sure to pass the same barriers. If not, some may return early.
    pub in_step: bool,
}

/// Hands out a pack's private memory.
#[derive(Default)]
pub struct Frame {
    size: u64,
    align: u64,
}

impl Frame {
    pub fn take(&mut self, size: u64, align: u32) -> u64 {
        let offset = self.size.next_multiple_of(align.into());
        self.size = offset.saturating_add(size);
        self.align = self.align.max(align.into());
        offset
    }

    pub fn take_for<'c>(&mut self, module: Module<'c>, ty: Type<'c>) -> u64 {
        self.take(module.size_of(ty), kept_alignment(module, ty))
    }

    pub fn size(&self) -> u64 {
        self.size.next_multiple_of(self.align.max(1))
    }
}

/// No access gains from more than a cache line's.
pub fn kept_alignment<'c>(module: Module<'c>, ty: Type<'c>) -> u32 {
    module.align_of(ty).min(64)
}

impl<'c> Carried<'c> {
    /// Splits the blocks of `kernel` so that each barrier ends one. `builder` is in the function that will run it.
    pub fn of(kernel: Value<'c>, builder: &Builder<'c>, frame: &mut Frame) -> Self {
        let barriers: Vec<_> = kernel.instructions().into_iter().filter(|call| call.is_call_of(BARRIER)).collect();
        let resumes = barriers.iter().map(|barrier| barrier.next().expect("a call ends no block").split_block());
        let starts: Vec<_> = [kernel.entry()].into_iter().chain(resumes).collect();
        let mut carried = Self { live: vec![Vec::new(); starts.len()], starts, homes: HashMap::new(), in_step: true };
        if barriers.is_empty() {
            return carried;
        }

        let graph = Graph::of(kernel);
        let uniformity = Uniformity::of(&graph, differs_between_packs);
        carried.in_step = barriers.iter().all(|barrier| !uniformity.is_parted(graph.number(barrier.block())));
        let regions: HashMap<_, _> = carried.starts.iter().copied().zip(0..).collect();
        let mut efforts = HashMap::new();
        for value in graph.instructions() {
            if let Some(effort) = effort(value, &efforts) {
                efforts.insert(value, effort);
            }
            for &region in live_in(value).iter().filter_map(|block| regions.get(block)) {
                let region: usize = region;
                carried.live[region].push(value);
                carried.homes.entry(value).or_insert_with(|| match () {
                    () if efforts.contains_key(&value) => Home::Recomputed,
                    () if carried.in_step && !uniformity.varies(value) => {
                        let [before, after] = [(); 2].map(|()| Variable::new(builder, value.ty()));
                        Home::Shared { before, after }
                    }
                    () => Home::Own(frame.take_for(kernel.module(), value.ty())),
                });
            }
        }
        carried
    }
}

fn is_invariant_load(instruction: Value) -> bool {
    instruction.is(Opcode::LLVMLoad) && instruction.metadata("invariant.load").is_some()
}

/// Memory may change between one pack's turn and the next's.
fn differs_between_packs(instruction: Value) -> bool {
    match primitive(instruction) {
        Some(name) => [COLUMN, ROOM, LOCAL_ID].contains(&name.as_str()),
        None => instruction.is(Opcode::LLVMAlloca) || instruction.may_read() && !is_invariant_load(instruction),
    }
}

/// What it takes to compute a value again, given that of those before it, if it is worth doing.
fn effort<'c>(value: Value<'c>, known: &HashMap<Value<'c>, Effort>) -> Option<Effort> {
    let is_place = value.is(Opcode::LLVMAlloca) || primitive(value).is_some_and(|name| name != BARRIER);
    if is_place {
        return Some(Effort { own: differs_between_packs(value).into(), all: 0 });
    }
    let repeatable = is_invariant_load(value) || !value.may_read() && value.is_speculatable();
    if !repeatable || value.is(Opcode::LLVMPHI) {
        return None;
    }
    let mut sum = Effort { own: 0, all: 1 };
    for operand in value.operands().into_iter().filter(|operand| operand.is_instruction()) {
        let effort = known.get(&operand)?;
        sum = Effort { own: sum.own + effort.own, all: sum.all + effort.all };
    }
    sum.own += u32::from(sum.own > 0);
    (sum.own <= RECOMPUTED.own && sum.all <= RECOMPUTED.all).then_some(sum)
}

/// The blocks at whose start a value is live.
fn live_in(value: Value) -> HashSet<Block> {
    let mut pending = Vec::new();
    for user in value.users() {
        if user.is(Opcode::LLVMPHI) {
            pending.extend(user.incoming().into_iter().filter(|&(other, _)| other == value).map(|(_, block)| block));
        } else {
            pending.push(user.block());
        }
    }
    let mut found = HashSet::new();
    while let Some(block) = pending.pop() {
        if block != value.block() && found.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    found
}

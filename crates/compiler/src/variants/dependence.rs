//! In which dimensions each value differs between the lanes of a thread, and what to do where their paths may part.
//!
//! Lanes run in step. A branch that depends on the lane is handled in one of two ways. If it depends on ids alone and
//! nothing has been written yet, as with a bounds check, the lanes are expected to agree, and else they all start again
//! one at a time. Otherwise they run one at a time from the branch to where its paths meet, unless they
//! turn out to agree.

use std::collections::HashMap;

use super::LANE;
use crate::analysis::Graph;
use crate::ir::{Opcode, Value, space};
use crate::passes::primitives::{BARRIER, SUB_GROUP_BARRIER, dimension};

/// A bit for each dimension.
pub type Axes = u8;

const ALL: Axes = 0b111;
/// Beside the dimensions: the value differs with the contents of memory, so lanes are not likely to agree on it.
const DATA: Axes = 0b1000;
/// Also beside them: the value is computed where lanes may run one at a time.
const PARTED: Axes = 0b1_0000;

pub enum Parting {
    Unlikely,
    /// The blocks to run for each lane in turn, and the one at which the lanes go on in step.
    Region {
        blocks: Vec<usize>,
        join: usize,
        /// Whether it is worth a copy of the blocks in step, for lanes that agree.
        hopeful: bool,
    },
}

pub struct Dependence<'c> {
    masks: HashMap<Value<'c>, Axes>,
    /// By the block that ends in the branch.
    pub partings: HashMap<usize, Parting>,
    /// Whether lanes may reach a barrier one at a time, which can't be done.
    pub parts_at_barrier: bool,
}

impl<'c> Dependence<'c> {
    pub fn of(graph: &Graph<'c>) -> Self {
        let joins = post_dominators(graph);
        let restartable = restartable(graph);
        let mut found = Self { masks: HashMap::new(), partings: HashMap::new(), parts_at_barrier: false };
        let mut changed = true;
        while std::mem::take(&mut changed) {
            for (number, block) in graph.blocks.iter().enumerate() {
                for instruction in block.instructions() {
                    changed |= found.add(instruction, found.derive(instruction));
                }
                let mask = block.terminator().condition().map_or(0, |condition| found.mask(condition));
                if mask == 0 || matches!(found.partings.get(&number), Some(Parting::Region { .. })) {
                    continue;
                }
                let leaves_loop = graph
                    .loops(number)
                    .take(1)
                    .any(|body| graph.successors[number].iter().any(|next| !body.contains(next)));
                if mask & (DATA | PARTED) == 0 && restartable[number] && !leaves_loop {
                    found.partings.insert(number, Parting::Unlikely);
                } else {
                    found.part(graph, number, joins[number], mask);
                    changed = true;
                }
            }
        }
        found
    }

    pub fn axes(&self, value: Value<'c>) -> Axes {
        self.mask(value) & ALL
    }

    fn mask(&self, value: Value<'c>) -> Axes {
        self.masks.get(&value).copied().unwrap_or(0)
    }

    fn add(&mut self, value: Value<'c>, mask: Axes) -> bool {
        let old = self.mask(value);
        mask & !old != 0 && self.masks.insert(value, old | mask) != Some(old | mask)
    }

    fn derive(&self, instruction: Value<'c>) -> Axes {
        let operands = instruction.operands().into_iter().fold(0, |mask, operand| mask | self.mask(operand));
        match instruction.opcode() {
            _ if instruction.is_call_of(LANE) => 1 << dimension(instruction),
            _ if is_barrier(instruction) => 0,
            Some(Opcode::LLVMAlloca | Opcode::LLVMAtomicRMW | Opcode::LLVMAtomicCmpXchg) => ALL | DATA,
            Some(Opcode::LLVMCall) if instruction.may_write() => ALL | DATA,
            _ if operands != 0 && instruction.may_read() => operands | DATA,
            _ => operands,
        }
    }

    fn part(&mut self, graph: &Graph<'c>, branch: usize, join: usize, mask: Axes) {
        let mut blocks = reach(graph, graph.successors[branch].clone(), join);
        blocks.sort_unstable();
        let inside = blocks.iter().flat_map(|&block| graph.blocks[block].instructions());
        for instruction in inside.chain(graph.blocks.get(join).map(|join| join.phis()).unwrap_or_default()) {
            self.parts_at_barrier |= is_barrier(instruction);
            self.add(instruction, ALL | PARTED);
        }
        // Lanes in step gain wide accesses, and loads that overlap.
        let accesses = |&block: &usize| {
            let addresses = graph.blocks[block].instructions().into_iter().filter_map(Value::address);
            addresses.into_iter().any(|address| address.ty().space() == Some(space::GLOBAL))
        };
        let hopeful = mask & DATA == 0 && blocks.iter().any(accesses);
        self.partings.insert(branch, Parting::Region { blocks, join, hopeful });
    }
}

fn is_barrier(instruction: Value) -> bool {
    instruction.is_call_of(BARRIER) || instruction.is_call_of(SUB_GROUP_BARRIER)
}

/// The blocks that can be reached from these, short of `stop`.
fn reach(graph: &Graph, mut pending: Vec<usize>, stop: usize) -> Vec<usize> {
    let (mut found, mut seen) = (Vec::new(), vec![false; graph.exit()]);
    while let Some(block) = pending.pop() {
        if block != stop && block != graph.exit() && !std::mem::replace(&mut seen[block], true) {
            found.push(block);
            pending.extend(&graph.successors[block]);
        }
    }
    found
}

/// The blocks at whose end nothing outside the work-item can have changed.
fn restartable(graph: &Graph) -> Vec<bool> {
    let has_effect = |instruction: Value| {
        let address = instruction.address().or_else(|| {
            instruction.callee().filter(|f| f.is_intrinsic()).and_then(|_| instruction.arguments().first().copied())
        });
        instruction.may_write()
            && !instruction.is_call_of("llvm.assume")
            && !address.is_some_and(|address| address.underlying_object().is(Opcode::LLVMAlloca))
    };
    // Starting again would run each lane's barriers on their own.
    let mut clean = vec![!graph.instructions().any(|instruction| is_barrier(instruction)); graph.exit()];
    let writers = (0..graph.exit()).filter(|&block| graph.blocks[block].instructions().into_iter().any(has_effect));
    reach(graph, writers.collect(), graph.exit()).into_iter().for_each(|block| clean[block] = false);
    clean
}

/// For each block, the first through which all paths from it to the exit pass.
fn post_dominators(graph: &Graph) -> Vec<usize> {
    let exit = graph.exit();
    let successors =
        |block: usize| if graph.successors[block].is_empty() { vec![exit] } else { graph.successors[block].clone() };
    let mut predecessors = vec![Vec::new(); exit + 1];
    (0..exit).for_each(|block| successors(block).into_iter().for_each(|next| predecessors[next].push(block)));

    // A post order of the reversed graph, in which a block's post-dominators all come after it.
    let (mut order, mut rank, mut path) = (Vec::new(), vec![usize::MAX; exit + 1], vec![exit]);
    rank[exit] = 0;
    while let Some(&block) = path.last() {
        match predecessors[block].pop() {
            Some(earlier) if rank[earlier] == usize::MAX => {
                rank[earlier] = 0;
                path.push(earlier);
            }
            Some(_) => {}
            None => {
                rank[block] = order.len();
                order.extend(path.pop());
            }
        }
    }

    let mut parents = vec![None; exit + 1];
    parents[exit] = Some(exit);
    let mut changed = true;
    while std::mem::take(&mut changed) {
        for &block in order.iter().rev().skip(1) {
            let parent =
                successors(block).into_iter().filter(|&next| parents[next].is_some()).reduce(|mut a, mut b| {
                    while a != b {
                        let lower = if rank[a] < rank[b] { &mut a } else { &mut b };
                        *lower = parents[*lower].expect("it has been visited");
                    }
                    a
                });
            changed |= std::mem::replace(&mut parents[block], parent) != parent;
        }
    }
    // A block of an endless loop has none.
    parents.into_iter().map(|parent| parent.unwrap_or(exit)).collect()
}

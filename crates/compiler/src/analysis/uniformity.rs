//! Which values are the same for all of a set of work-items that run in step, and where those work-items part and meet.

use std::collections::{BTreeMap, HashSet};

use super::Graph;
use crate::ir::Value;

pub struct Uniformity<'c> {
    varying: HashSet<Value<'c>>,
    /// The blocks at which work-items can arrive together by different edges, or from different turns of a loop.
    joins: Vec<bool>,
    /// The blocks that some work-items can reach while others go another way.
    parted: Vec<bool>,
    /// The headers of the loops that work-items can leave at different turns or by different exits.
    ragged: Vec<bool>,
}

/// Where work-items wait during a walk from a branch: in the order of the walk, a block, or a loop's next turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Stop {
    block: usize,
    /// Whether this is the back edge from `block`.
    turn: bool,
}

impl<'c> Uniformity<'c> {
    /// `differs` names the instructions whose results can differ even where their operands don't.
    pub fn of(graph: &Graph<'c>, differs: impl Fn(Value<'c>) -> bool) -> Self {
        Self::with(graph, differs, |_, _| true)
    }

    /// `follows` says whether an instruction varies because a certain operand does.
    pub fn with(
        graph: &Graph<'c>,
        differs: impl Fn(Value<'c>) -> bool,
        follows: impl Fn(Value<'c>, Value<'c>) -> bool,
    ) -> Self {
        let flags = vec![false; graph.exit() + 1];
        let mut found = Self { varying: HashSet::new(), joins: flags.clone(), parted: flags.clone(), ragged: flags };
        let mut pending: Vec<_> = graph.instructions().filter(|&instruction| differs(instruction)).collect();
        while let Some(instruction) = pending.pop() {
            if !found.varying.insert(instruction) {
                continue;
            }
            pending.extend(instruction.users().into_iter().filter(|&user| follows(user, instruction)));
            if instruction.is_terminator() {
                for join in found.part(graph, graph.number(instruction.block())) {
                    if !std::mem::replace(&mut found.joins[join], true) && join != graph.exit() {
                        pending.extend(graph.blocks[join].phis());
                    }
                }
            }
        }
        found
    }

    /// An instruction with no result varies if an operand does.
    pub fn varies(&self, value: Value<'c>) -> bool {
        self.varying.contains(&value)
    }

    pub fn is_join(&self, block: usize) -> bool {
        self.joins[block]
    }

    pub fn is_parted(&self, block: usize) -> bool {
        self.parted[block]
    }

    pub fn is_ragged(&self, header: usize) -> bool {
        self.ragged[header]
    }

    /// Follows the work-items from a branch that parts them until they are together again, and returns the joins.
    ///
    /// Each stop is labelled with the last place that all paths to it went through. Where two labels meet is a join.
    fn part(&mut self, graph: &Graph<'c>, branch: usize) -> Vec<usize> {
        let (mut stops, mut joins) = (BTreeMap::<Stop, usize>::new(), Vec::new());
        let mut reach = |stops: &mut BTreeMap<_, _>, from: usize, to: usize, label: Option<usize>| {
            // A loop that was entered after the branch is gone round by all who entered it together.
            if to <= from && to > branch {
                return;
            }
            let stop = Stop { block: from.max(to), turn: to <= from };
            // The edges that are given no label start paths of their own, which no other path shares.
            let differs = stops.insert(stop, label.unwrap_or(to)).is_some_and(|other| Some(other) != label);
            if differs && !stop.turn {
                stops.insert(stop, to);
                joins.push(to);
            }
        };
        graph.successors[branch].iter().for_each(|&next| reach(&mut stops, branch, next, None));
        let mut exits = Vec::new();
        while stops.len() > 1
            && let Some((Stop { block, turn }, label)) = stops.pop_first()
        {
            if !turn {
                self.parted[block] = true;
                graph.successors[block].iter().for_each(|&next| reach(&mut stops, block, next, Some(label)));
                continue;
            }
            // Some go round again while others have left, so any exit can be taken at any turn.
            let body = graph.loops(block).next().expect("a latch is in a loop");
            self.ragged[body.start] = true;
            self.parted[body.clone()].fill(true);
            for &exit in body.flat_map(|member| &graph.successors[member]).filter(|&&next| next > block) {
                reach(&mut stops, block, exit, None);
                exits.push(exit);
            }
        }
        joins.extend(exits);
        joins
    }
}

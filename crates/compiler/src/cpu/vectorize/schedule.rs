//! Decides where a pack goes after each block: always to the earliest block at which any of its lanes may be.
//!
//! Lanes that take a later way wait there. So lanes meet again as soon as they can, a branch that all take alike skips
//! what it skipped before, and, because of the order of a [`Graph`], what dominated a block in its loop still does.

use std::collections::BTreeSet;

use crate::analysis::{Graph, Uniformity};

pub struct Schedule {
    /// The later blocks at which lanes may be waiting when each block runs.
    waiting: Vec<BTreeSet<usize>>,
    /// Whether the pack may come to a block without knowing that a lane is there.
    on_spec: Vec<bool>,
    /// Whether a block has just the lanes that its anchor had.
    inherits: Vec<bool>,
}

impl Schedule {
    pub fn of<'c>(graph: &Graph<'c>, uniformity: &Uniformity<'c>) -> Self {
        let inherits = |block: usize| {
            let anchor = graph.anchors[block];
            match graph.is_header(block) {
                true => !uniformity.is_ragged(block),
                false => graph.successors[anchor..block].iter().flatten().all(|&next| anchor < next && next <= block),
            }
        };
        let mut schedule = Self {
            waiting: vec![BTreeSet::new(); graph.exit() + 1],
            on_spec: vec![false; graph.exit() + 1],
            inherits: (0..graph.exit()).map(inherits).collect(),
        };
        // Only a back edge can change a block that has been seen.
        let mut block = 0;
        while block < graph.exit() {
            if schedule.is_guarded(block) {
                schedule.go(block, &[]);
            }
            let successors = &graph.successors[block];
            let mut resume = block + 1;
            let mut go = |targets: &[usize]| match schedule.go(block, targets) {
                Some(changed) if changed <= block => resume = changed,
                _ => {}
            };
            if uniformity.varies(graph.blocks[block].terminator()) || successors.is_empty() {
                go(successors);
                go(&forward(block, successors));
                for &next in successors.iter().filter(|&&next| next > block) {
                    schedule.on_spec[next] = true;
                }
            } else {
                successors.iter().for_each(|&next| go(&[next]));
            }
            block = resume;
        }
        schedule
    }

    /// Notes that the pack can leave `block` with lanes bound for `targets`. Returns where it goes, if that is news.
    fn go(&mut self, block: usize, targets: &[usize]) -> Option<usize> {
        let mut left = self.waiting[block].clone();
        left.extend(targets);
        let next = left.pop_first()?;
        self.on_spec[next] |= !targets.contains(&next);
        let known = self.waiting[next].len();
        self.waiting[next].append(&mut left);
        (self.waiting[next].len() > known).then_some(next)
    }

    /// Where the pack goes from `block` if its lanes are bound for `targets`. Nowhere, if no lane is left.
    pub fn next(&self, block: usize, targets: &[usize]) -> Option<usize> {
        self.waiting[block].first().into_iter().chain(targets).copied().min()
    }

    pub fn inherits(&self, block: usize) -> bool {
        self.inherits[block]
    }

    /// Whether a block must be skipped when it has no lanes. If none wait elsewhere, it has them all.
    pub fn is_guarded(&self, block: usize) -> bool {
        self.on_spec[block] && !self.inherits[block] && !self.waiting[block].is_empty()
    }
}

/// The successors that are not reached by a back edge.
pub fn forward(block: usize, successors: &[usize]) -> Vec<usize> {
    successors.iter().copied().filter(|&next| next > block).collect()
}

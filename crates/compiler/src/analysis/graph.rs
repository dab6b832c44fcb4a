//! A function's control flow, with its blocks numbered in an order that makes loops and dominance ranges of numbers.

use std::collections::{HashMap, HashSet};
use std::iter::successors;
use std::ops::Range;

use crate::ir::{Block, Value};

/// Every edge leads to a higher number, but for that from a loop's last block to its first. A loop directly follows
/// its preheader, and the blocks of a loop that one of them dominates directly follow that one.
pub struct Graph<'c> {
    pub blocks: Vec<Block<'c>>,
    /// A block that returns has [`Graph::exit`] as its successor.
    pub successors: Vec<Vec<usize>>,
    /// The nearest block that dominates each, and is in no loop that the block itself is not in.
    pub anchors: Vec<usize>,
    numbers: HashMap<Block<'c>, usize>,
    /// The header of the innermost loop that holds each block.
    headers: Vec<Option<usize>>,
    /// For a header, one more than its latch.
    ends: Vec<usize>,
}

/// Dominators and loops, with the blocks numbered in reverse post order.
struct Nesting {
    dominators: Vec<usize>,
    headers: Vec<Option<usize>>,
}

impl<'c> Graph<'c> {
    /// The function must be [canonical](crate::passes::canonical).
    pub fn of(function: Value<'c>) -> Self {
        let order = function.entry().reverse_post_order();
        let nesting = Nesting::of(&edges(&order, &number(&order)));

        // A walk of the tree of anchors, in which a loop comes before what is anchored beside it, at its preheader.
        let mut children = vec![Vec::new(); order.len()];
        (1..order.len()).rev().for_each(|block| children[nesting.anchor(block)].push(block));
        let (mut walk, mut pending) = (Vec::new(), vec![0]);
        while let Some(block) = pending.pop() {
            walk.push(block);
            pending.extend(&children[block]);
        }

        let blocks: Vec<_> = walk.iter().map(|&block| order[block]).collect();
        let numbers = number(&blocks);
        let renumber = |block: usize| numbers[&order[block]];
        let successors = edges(&blocks, &numbers);
        let mut ends = vec![0; blocks.len()];
        for (block, successors) in successors.iter().enumerate() {
            successors.iter().filter(|&&next| next <= block).for_each(|&header| ends[header] = block + 1);
        }
        Self {
            anchors: walk.iter().map(|&block| renumber(nesting.anchor(block))).collect(),
            headers: walk.iter().map(|&block| nesting.headers[block].map(renumber)).collect(),
            blocks,
            successors,
            numbers,
            ends,
        }
    }

    /// The number after the last block's, which stands for having returned.
    pub fn exit(&self) -> usize {
        self.blocks.len()
    }

    pub fn number(&self, block: Block<'c>) -> usize {
        self.numbers[&block]
    }

    pub fn is_header(&self, block: usize) -> bool {
        self.headers[block] == Some(block)
    }

    /// The loops that hold a block, from the innermost out.
    pub fn loops(&self, block: usize) -> impl Iterator<Item = Range<usize>> {
        successors(self.headers[block], |header| self.headers[header - 1]).map(|header| header..self.ends[header])
    }

    pub fn instructions(&self) -> impl Iterator<Item = Value<'c>> {
        self.blocks.iter().flat_map(|block| block.instructions())
    }
}

fn number<'c>(blocks: &[Block<'c>]) -> HashMap<Block<'c>, usize> {
    blocks.iter().copied().zip(0..).collect()
}

fn edges<'c>(blocks: &[Block<'c>], numbers: &HashMap<Block<'c>, usize>) -> Vec<Vec<usize>> {
    let of = |block: &Block<'c>| match block.successors() {
        _ if block.terminator().is(crate::ir::Opcode::LLVMRet) => vec![blocks.len()],
        successors => successors.iter().map(|next| numbers[next]).collect(),
    };
    blocks.iter().map(of).collect()
}

impl Nesting {
    fn of(successors: &[Vec<usize>]) -> Self {
        let count = successors.len();
        let mut predecessors = vec![Vec::new(); count + 1];
        for (block, successors) in successors.iter().enumerate() {
            successors.iter().for_each(|&next| predecessors[next].push(block));
        }
        let mut nesting = Self { dominators: vec![0; count], headers: vec![None; count] };
        for (block, before) in predecessors.iter().enumerate().take(count).skip(1) {
            // Back edges add no dominance, so one pass is enough.
            let forward = before.iter().copied().filter(|&other| other < block);
            let dominator = forward.reduce(|a, b| nesting.common_dominator(a, b));
            nesting.dominators[block] = dominator.expect("the block is reachable");

            // Outer loops are marked first, and inner ones over them.
            let mut pending: Vec<_> = before.iter().copied().filter(|&other| other >= block).collect();
            if !pending.is_empty() {
                nesting.headers[block] = Some(block);
            }
            while let Some(member) = pending.pop() {
                assert!(member >= block, "a loop has one entry");
                if nesting.headers[member].replace(block) != Some(block) {
                    pending.extend(&predecessors[member]);
                }
            }
        }
        nesting
    }

    fn common_dominator(&self, mut a: usize, mut b: usize) -> usize {
        while a != b {
            (a, b) = (a.min(b), self.dominators[a.max(b)]);
        }
        a
    }

    fn anchor(&self, block: usize) -> usize {
        let mut anchor = self.dominators[block];
        // A header's dominator is its preheader, which is in the loop around it.
        while self.headers[block] != Some(block) && self.headers[anchor] != self.headers[block] {
            anchor = self.dominators[self.headers[anchor].expect("a loop is entered only at its header")];
        }
        anchor
    }
}

/// The blocks of any function that branch back, each with the place of that edge among its successors.
pub fn back_edges(function: Value) -> Vec<(Block, usize)> {
    let order = function.entry().reverse_post_order();
    let numbers = number(&order);
    let side = |block: Block| block.successors().iter().position(|next| numbers[next] <= numbers[&block]);
    order.iter().filter_map(|&block| Some((block, side(block)?))).collect()
}

/// The blocks of the loop that a back edge closes.
pub fn loop_body<'c>(header: Block<'c>, latch: Block<'c>) -> HashSet<Block<'c>> {
    let (mut found, mut pending) = (HashSet::from([header]), vec![latch]);
    while let Some(block) = pending.pop() {
        if found.insert(block) {
            pending.extend(block.predecessors());
        }
    }
    found
}

/// Whether a function has a loop that can be entered in two places.
pub fn is_irreducible(function: Value) -> bool {
    let order = function.entry().reverse_post_order();
    let numbers = number(&order);
    order.iter().any(|&latch| {
        let mut headers = latch.successors().into_iter().filter(|next| numbers[next] <= numbers[&latch]);
        headers.any(|header| loop_body(header, latch).contains(&function.entry()))
    })
}

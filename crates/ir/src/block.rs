//! Basic blocks.

use std::collections::HashSet;
use std::iter::successors;

use inkwell::llvm_sys::LLVMBasicBlock;
use inkwell::llvm_sys::core::*;

use super::{Opcode, Value};

handle!(
    #[derive(Debug)]
    Block(LLVMBasicBlock)
);

unsafe extern "C" {
    fn FerruleMostTurns(block: *mut LLVMBasicBlock) -> u64;
}

impl<'c> Block<'c> {
    methods! { Self;
        /// The most times that its loop repeats before this block leaves it. It analyses the whole function.
        pub fn most_turns() -> u64 = FerruleMostTurns;
        pub fn function() -> Value<'c> = LLVMGetBasicBlockParent;
        pub fn terminator() -> Value<'c> = LLVMGetBasicBlockTerminator;
        pub fn first() -> Option<Value<'c>> = LLVMGetFirstInstruction;
        pub fn next() -> Option<Block<'c>> = LLVMGetNextBasicBlock;
        pub fn as_value() -> Value<'c> = LLVMBasicBlockAsValue;
        pub fn move_after(other: Block<'c>) = LLVMMoveBasicBlockAfter;
        pub fn delete() = LLVMDeleteBasicBlock;
    }

    pub fn instructions(self) -> Vec<Value<'c>> {
        successors(self.first(), |instruction| instruction.next()).collect()
    }

    pub fn phis(self) -> Vec<Value<'c>> {
        successors(self.first(), |instruction| instruction.next()).take_while(|i| i.is(Opcode::LLVMPHI)).collect()
    }

    /// The first instruction that is not a phi.
    pub fn start(self) -> Value<'c> {
        successors(self.first(), |i| i.next()).find(|i| !i.is(Opcode::LLVMPHI)).expect("a block has a terminator")
    }

    /// One entry for each edge.
    pub fn successors(self) -> Vec<Block<'c>> {
        let terminator = self.terminator();
        (0..terminator.successor_count()).map(|index| terminator.successor(index)).collect()
    }

    /// One entry for each edge.
    pub fn predecessors(self) -> Vec<Block<'c>> {
        self.as_value().users().into_iter().filter(|user| user.is_terminator()).map(Value::block).collect()
    }

    /// The blocks that this one reaches, each before its successors but for the back edges of loops.
    pub fn reverse_post_order(self) -> Vec<Block<'c>> {
        let (mut order, mut seen) = (Vec::new(), HashSet::from([self]));
        let mut path = vec![(self, self.successors())];
        while let Some((block, rest)) = path.last_mut() {
            match rest.pop() {
                Some(next) if seen.insert(next) => path.push((next, next.successors())),
                Some(_) => {}
                None => {
                    order.push(*block);
                    path.pop();
                }
            }
        }
        order.reverse();
        order
    }
}

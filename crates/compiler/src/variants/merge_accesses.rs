//! Writes the addresses of neighbouring accesses as one address plus constants, with all the alignment that they have.
//!
//! LLVM can then drop repeated loads, and merge adjacent accesses into wide ones.

use std::collections::HashMap;

use super::linear::Linear;
use crate::ir::{Builder, Opcode, Value};

pub fn run(function: Value) {
    for block in function.blocks() {
        // In one block an earlier access has surely run, so its address is no poison.
        let mut first = HashMap::new();
        for access in block.instructions().into_iter().filter(|i| is_plain_access(*i)) {
            let address = access.address().expect("an access has one");
            let linear = Linear::of(function.module(), address);
            let align =
                linear.alignment(function.module(), |_| true).min(1 << linear.offset.constant.trailing_zeros().min(4));
            access.set_alignment(access.alignment().max(align as u32));
            let (leader, constant) =
                *first.entry((linear.base, linear.offset.terms)).or_insert((address, linear.offset.constant));
            if leader != address {
                let address =
                    Builder::before(access).offset(leader, linear.offset.constant.wrapping_sub(constant) as u64);
                access.set_operand(access.is(Opcode::LLVMStore).into(), address);
            }
        }
    }
}

pub fn is_plain_access(instruction: Value) -> bool {
    (instruction.is(Opcode::LLVMLoad) || instruction.is(Opcode::LLVMStore))
        && !instruction.is_volatile()
        && !instruction.is_atomic()
}

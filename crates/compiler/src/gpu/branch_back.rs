//! Has each loop of one block branch back when its test holds.
//!
//! The other way round, the PTX has a branch out and then a jump back, and the assembler does not unroll such a loop.

use crate::error::Result;
use crate::ir::{Builder, Opcode, Predicate, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    for block in unit.module().definitions().into_iter().flat_map(Value::blocks) {
        let branch = block.terminator();
        if branch.is(Opcode::LLVMBr)
            && let Some(test) = branch.condition()
            && let [exit, back] = block.successors()[..]
            && back == block
            && test.is(Opcode::LLVMICmp)
            && test.predicate() == Predicate::LLVMIntEQ
            && test.has_one_use()
        {
            test.replace(Builder::before(test).compare(Predicate::LLVMIntNE, test.operand(0), test.operand(1)));
            branch.set_successor(0, back);
            branch.set_successor(1, exit);
        }
    }
    Ok(())
}

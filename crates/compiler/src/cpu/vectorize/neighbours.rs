//! A gather of eight bytes for each lane costs what a gather of one does. So where the lanes are far apart, each one's
//! neighbouring accesses are merged: the fields of a structure, and the elements of a row that a loop walks along.

use super::advice::moved_type;
use crate::analysis::Graph;
use crate::error::Result;
use crate::ir::{Opcode, Value};
use crate::passes::separate_views;
use crate::passes::simplify::COMBINE;
use crate::unit::Unit;

/// The most instructions in a loop that is unrolled.
const LONGEST: usize = 100;

pub fn merge<'c>(unit: &Unit<'c>, graph: &Graph<'c>, scattered: &[Value<'c>]) -> Result<()> {
    let size = |access: Value<'c>| unit.module().size_of(moved_type(access));
    let small: Vec<_> = scattered.iter().copied().filter(|&access| size(access) < 8).collect();
    let mut unrolls = false;
    for &load in small.iter().filter(|access| access.is(Opcode::LLVMLoad)) {
        let (block, number) = (load.block(), graph.number(load.block()));
        let instructions = block.instructions();
        // A load can't be moved up past a store that may be to the same place.
        let suits = instructions.len() <= LONGEST && !instructions.iter().any(|instruction| instruction.may_write());
        if suits && graph.successors[number].contains(&number) && walks(load.operand(0), load, 4) {
            let context = unit.context();
            let count = context.node(&[context.string("llvm.loop.unroll.count"), context.i32(8 / size(load) as u32)]);
            block.terminator().set_metadata("llvm.loop", Some(context.loop_node(&[count])));
            unrolls = true;
        }
    }
    if unrolls {
        unit.run_llvm(&format!("function(loop-unroll<O1;no-partial;no-peeling;no-runtime>,{COMBINE},simplifycfg)"))?;
    } else if small.len() < 2 {
        return Ok(());
    }
    separate_views::separate(unit.kernel);
    unit.run_llvm("function(load-store-vectorizer)")
}

/// Whether a value is a sum with a counter of the loop that `load` is in.
fn walks<'c>(value: Value<'c>, load: Value<'c>, depth: u32) -> bool {
    use Opcode::*;
    match value.opcode().filter(|_| value.is_instruction() && value.block() == load.block()) {
        Some(LLVMPHI) => true,
        Some(LLVMGetElementPtr | LLVMAdd | LLVMSExt | LLVMZExt | LLVMTrunc) => {
            depth > 0 && value.operands().into_iter().any(|operand| walks(operand, load, depth - 1))
        }
        _ => false,
    }
}

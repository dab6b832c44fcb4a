//! Starts loads from global memory before the branches that they would follow, such as those of `sin`.
//!
//! The assembler moves a load only within its block, so a thread would compute first and then wait.

use crate::analysis::Graph;
use crate::error::Result;
use crate::ir::{Block, Opcode, Value, space};
use crate::passes::canonical;
use crate::passes::simplify;
use crate::unit::Unit;

/// The most bytes that are loaded across one branch, and so held in registers meanwhile.
const MAX_BYTES: u64 = 32;
/// The most instructions that move with a load, to compute its address.
const MAX_ADDRESSING: usize = 12;

pub fn run(unit: &mut Unit) -> Result<()> {
    // Smaller branches have become selections, and most of the rest are the program's own and guard their loads.
    let has_slow_paths = unit.module().definitions().len() > 1;
    if simplify::level(unit) < 2 || !has_slow_paths {
        return Ok(());
    }
    canonical::run(unit)?;
    let graph = Graph::of(unit.kernel);
    for block in (1..graph.exit()).rev() {
        let anchor = graph.anchors[block];
        let leads_here = |from: usize| graph.successors[from].iter().all(|&next| from < next && next <= block);
        let only_computes = |between: usize| !graph.blocks[between].instructions().into_iter().any(Value::may_write);
        if !graph.is_header(block) && (anchor..block).all(leads_here) && (anchor + 1..block).all(only_computes) {
            hoist(graph.blocks[block], graph.blocks[anchor]);
        }
    }
    Ok(())
}

/// `from` runs whenever `to` does, and nothing is written between them.
fn hoist<'c>(from: Block<'c>, to: Block<'c>) {
    let mut room = MAX_BYTES;
    for load in from.instructions().into_iter().take_while(|instruction| !instruction.may_write()) {
        let mut moved = Vec::new();
        if load.is(Opcode::LLVMLoad)
            && load.operand(0).ty().space() == Some(space::GLOBAL)
            && let Some(left) = room.checked_sub(from.function().module().stored_size_of(load.ty()))
            && gather(load.operand(0), from, &mut moved, MAX_ADDRESSING)
        {
            moved.into_iter().chain([load]).for_each(|instruction| instruction.move_before(to.terminator()));
            room = left;
        }
    }
}

/// Adds what `value` needs of a block's instructions, each after its operands, and says whether all can leave it.
fn gather<'c>(value: Value<'c>, block: Block<'c>, moved: &mut Vec<Value<'c>>, depth: usize) -> bool {
    if !value.is_instruction() || value.block() != block || moved.contains(&value) {
        return true;
    }
    let can_move = depth > 0
        && value.is_speculatable()
        && value.operands().into_iter().all(|operand| gather(operand, block, moved, depth - 1));
    moved.push(value);
    can_move && moved.len() <= MAX_ADDRESSING
}

//! Unrolls what loops are left, so that each thread has several loads in flight.

use crate::error::Result;
use crate::ir::{Block, Value};
use crate::llvm;
use crate::passes::simplify::{self, COMBINE, HOIST};
use crate::unit::Unit;

/// With more instructions than this, LLVM would unroll a loop only twice.
const SHORT: usize = 20;

pub fn run(unit: &mut Unit) -> Result<()> {
    if simplify::level(unit) < 2 {
        return Ok(());
    }
    let loops = match simplify::has_loops(unit) {
        true => format!("loop-unroll<O3>,sroa,{COMBINE},{HOIST},simplifycfg,"),
        false => String::new(),
    };
    unit.module().definitions().into_iter().flat_map(Value::blocks).for_each(leave_long_loop);
    // The assembler unrolls further where that pays. Longer turns would leave short loops wholly to the remainder.
    let options = [(c"unroll-max-count", c"4"), (c"unroll-remainder", c"true")];
    llvm::with_options(&options, || {
        unit.run_llvm(&format!(
            "function(infer-address-spaces,early-cse,{COMBINE},{loops}infer-alignment,div-rem-pairs)"
        ))
    })
}

/// Leaves a loop of one long block and of unknown length to the assembler, which does better than after LLVM.
fn leave_long_loop(block: Block) {
    let (branch, context) = (block.terminator(), block.as_value().context());
    let is_long = || block.instructions().len() - block.phis().len() > SHORT;
    if block.successors().contains(&block) && branch.metadata("llvm.loop").is_none() && is_long() {
        let hint = context.node(&[context.string("llvm.loop.unroll.runtime.disable")]);
        branch.set_metadata("llvm.loop", Some(context.loop_node(&[hint])));
    }
}

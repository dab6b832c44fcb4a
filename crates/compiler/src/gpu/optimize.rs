//! Unrolls what loops are left, so that each thread has several loads in flight.

use std::collections::HashMap;

use crate::error::Result;
use crate::ir::{Block, Place, Value};
use crate::llvm;
use crate::passes::simplify::{self, COMBINE, HOIST};
use crate::unit::Unit;

/// With more instructions than this, LLVM would unroll a loop only twice.
const SHORT: usize = 20;

/// The longest loop that is unrolled for the sake of its constants.
const MODERATE: usize = 80;

pub fn run(unit: &mut Unit) -> Result<()> {
    if simplify::level(unit) < 2 {
        return Ok(());
    }
    let loops = match simplify::has_loops(unit) {
        true => format!("adce,loop-unroll<O3>,sroa,{COMBINE},{HOIST},simplifycfg,"),
        false => String::new(),
    };
    // SPIR-V often has no mark that a counter does not wrap. Then `i <= n` has a count only if the loop is taken to end,
    // which changes only a kernel that would have hung without doing anything.
    unit.module()
        .definitions()
        .into_iter()
        .for_each(|function| function.add_attribute(Place::Function, "mustprogress", 0));
    unit.module().definitions().into_iter().for_each(share_long_constants);
    unit.module().definitions().into_iter().flat_map(Value::blocks).for_each(leave_long_loop);
    // The assembler unrolls further where that pays. Longer turns would leave short loops wholly to the remainder.
    // The budget allows for the count of a loop whose counter may wrap.
    let options = [(c"unroll-max-count", c"4"), (c"unroll-remainder", c"true"), (c"scev-cheap-expansion-budget", c"8")];
    llvm::with_options(&options, || {
        unit.run_llvm(&format!(
            "function(infer-address-spaces,early-cse,{COMBINE},{loops}infer-alignment,div-rem-pairs)"
        ))
    })
}

/// Unrolls inner loops over polynomials in double precision. The assembler loads a constant of more than 32 bits anew
/// in each turn, with two instructions, but only once for all the copies within a turn.
fn share_long_constants(function: Value) {
    let (order, context) = (function.blocks()[0].reverse_post_order(), function.context());
    let places: HashMap<_, _> = order.iter().copied().zip(0..).collect();
    // The first block that the latest loop can start at without holding another.
    let mut first = 0;
    for (latch, block) in order.iter().enumerate() {
        let targets = block.successors().into_iter().map(|next| places[&next]);
        let Some(header) = targets.filter(|&place| place <= latch).max() else { continue };
        let is_inner = header >= std::mem::replace(&mut first, latch + 1);
        if !is_inner || block.terminator().metadata("llvm.loop").is_some() {
            continue;
        }
        let body: Vec<_> = order[header..=latch].iter().flat_map(|block| block.instructions()).collect();
        let is_long =
            |value: &Value| value.ty() == context.double() && value.as_f64().is_some_and(|x| x.to_bits() as u32 != 0);
        // Nothing is kept across a call.
        let calls = body.iter().any(|value| value.callee().is_some_and(|f| !f.is_declaration()));
        if body.len() <= MODERATE
            && !calls
            && body.iter().flat_map(|value| value.operands()).filter(is_long).count() >= 6
        {
            let count = context.node(&[context.string("llvm.loop.unroll.count"), context.i32(4)]);
            block.terminator().set_metadata("llvm.loop", Some(context.loop_node(&[count])));
        }
    }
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

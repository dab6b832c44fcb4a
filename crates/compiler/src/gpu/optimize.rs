//! Unrolls what loops are left, so that each thread has several loads in flight.

use crate::error::Result;
use crate::llvm;
use crate::passes::simplify::{self, COMBINE, HOIST};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    if simplify::level(unit) < 2 {
        return Ok(());
    }
    let loops = match simplify::has_loops(unit) {
        true => format!("loop-unroll<O3>,sroa,{COMBINE},{HOIST},simplifycfg,"),
        false => String::new(),
    };
    // The assembler unrolls further where that pays. Longer turns would leave short loops wholly to the remainder.
    let options = [(c"unroll-partial-threshold", c"200"), (c"unroll-max-count", c"4"), (c"unroll-remainder", c"true")];
    llvm::with_options(&options, || {
        unit.run_llvm(&format!(
            "function(infer-address-spaces,early-cse,{COMBINE},{loops}infer-alignment,div-rem-pairs)"
        ))
    })
}

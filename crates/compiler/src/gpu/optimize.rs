//! Unrolls what loops are left, so that each thread has several loads in flight.

use crate::error::Result;
use crate::passes::simplify::{self, COMBINE, HOIST};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let loops = match simplify::has_loops(unit) {
        true => format!("loop-unroll<O3>,sroa,{COMBINE},{HOIST},simplifycfg,"),
        false => String::new(),
    };
    unit.run_llvm(&format!("function(infer-address-spaces,early-cse,{COMBINE},{loops}infer-alignment,div-rem-pairs)"))
}

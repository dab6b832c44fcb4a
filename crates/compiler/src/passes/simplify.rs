//! Optimises one work-item's code, short of vectorising and of unrolling loops in part.
//!
//! LLVM's own `-O3` spends most of its time on what kernels don't have: calls, globals, library functions.

use std::ffi::CStr;

use ferrule_format::Family;

use crate::analysis::back_edges;
use crate::error::Result;
use crate::llvm;
use crate::unit::Unit;

pub const COMBINE: &str = "instcombine<no-verify-fixpoint>";
pub const HOIST: &str = "loop-mssa(licm<allowspeculation>)";

/// The property of kernels that holds the `-O` of `ferrule link`.
pub const LEVEL: &str = "ferrule.level";

pub fn level(unit: &Unit) -> u8 {
    unit.kernel.property(LEVEL).and_then(|level| level.parse().ok()).unwrap_or(3)
}

pub fn run(unit: &mut Unit) -> Result<()> {
    if level(unit) == 0 {
        return Ok(());
    }
    // A GPU's registers cannot be indexed, and its branches cost more than its instruction cache does.
    run_with_budget(unit, if unit.target.family() == Family::Cuda { c"600" } else { c"150" })
}

/// `budget` is about the most instructions to which a loop is unrolled without a pragma.
pub fn run_with_budget(unit: &Unit, budget: &CStr) -> Result<()> {
    let on_gpu = unit.target.family() == Family::Cuda;
    // A GPU's only vectors are those that fit a register.
    let lanes = if on_gpu { "scalarizer<min-bits=32>,infer-address-spaces," } else { "" };
    let mut passes = format!("{COMBINE},simplifycfg,");
    if has_loops(unit) {
        passes += &format!(
            "loop-mssa(loop-instsimplify,loop-simplifycfg,licm<no-allowspeculation>,loop-rotate,\
             licm<allowspeculation>,simple-loop-unswitch<no-nontrivial;trivial>),simplifycfg,{COMBINE},\
             loop(indvars,loop-deletion,loop-unroll-full),sroa,{lanes}gvn<no-pre>,sccp,{COMBINE},{HOIST},"
        );
    } else {
        passes += &format!("sroa,{lanes}gvn<no-pre>,");
    }
    passes += &format!(
        "correlated-propagation,memcpyopt,dse,adce,simplifycfg<switch-range-to-icmp;hoist-common-insts>,{COMBINE}"
    );
    let options =
        [(c"unroll-threshold", budget), (c"pragma-unroll-threshold", if on_gpu { c"131072" } else { c"16384" })];
    llvm::with_options(&options, || unit.run_llvm(&format!("function({passes}),globaldce")))
}

pub fn has_loops(unit: &Unit) -> bool {
    unit.module().definitions().into_iter().any(|function| !back_edges(function).is_empty())
}

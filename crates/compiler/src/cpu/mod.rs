//! The CPU's back end.
//!
//! One work-item's code becomes that of a *pack* of work-items, which run in the lanes of vectors, and that becomes
//! an entry point that runs work-groups: loops over packs, one for each stretch of code between barriers.

mod atomics;
mod carried;
pub mod division;
mod emit;
pub mod entry;
mod idioms;
mod plan;
mod regions;
mod variable;
mod vectorize;
pub mod work_items;

use self::plan::{Plan, Rows};
use crate::analysis::Graph;
use crate::error::Result;
use crate::passes::canonical;
use crate::passes::simplify::{COMBINE, HOIST};
use crate::unit::{Pass, Unit};

/// From one work-item's code to an object that runs work-groups.
pub const PASSES: &[Pass] = &[work_items::gather, idioms::run, atomics::narrow_scope, build, optimize, emit::run];

/// The passes that follow a [`Plan`].
fn build(unit: &mut Unit) -> Result<()> {
    let rows = Rows::of(unit);
    unit.code.sub_group_size = plan::sub_group_size(unit)?;
    work_items::lower(unit, rows, unit.code.sub_group_size);
    if rows == Rows::WholeGroup {
        // The size of a sub-group has just become known.
        unit.run_llvm(&format!(
            "function(early-cse,{COMBINE},simplifycfg,loop(loop-unroll-full),{COMBINE},simplifycfg)"
        ))?;
    }
    canonical::run(unit)?;
    let graph = Graph::of(unit.kernel);
    let (plan, scattered) = Plan::of(unit, &graph, rows);
    if plan.lanes > 1 {
        vectorize::merge_neighbours(unit, &graph, &scattered)?;
        vectorize::run(unit, &plan)?;
    }
    division::guard(unit);
    atomics::lower(unit);
    emit::describe(unit);
    if plan.has_barriers {
        unit.run_llvm(&format!("function(sroa,early-cse,adce,{COMBINE},simplifycfg)"))?;
        canonical::run(unit)?;
    }
    entry::build(unit, &plan)
}

fn optimize(unit: &mut Unit) -> Result<()> {
    emit::describe(unit);
    unit.run_llvm(&format!(
        "globaldce,function(sroa,early-cse,{COMBINE},simplifycfg,{HOIST},early-cse<memssa>,div-rem-pairs,adce,simplifycfg)"
    ))
}

//! Variants: a settled kernel, specialised to the facts of its launches and laid on threads in the best way.
//!
//! A thread may run several work-items, its *lanes*, side by side. It then computes once what they have in common, and
//! reaches their neighbouring elements by wide accesses. The result is again a kernel on the usual primitives, so
//! either device can run it.

mod dependence;
mod even_loops;
mod for_lanes;
mod freedom;
mod interior;
mod lay_out;
pub mod leeway;
mod linear;
mod merge_accesses;
mod own_elements;
mod plan;
mod restart;
pub mod specialize;
mod survey;
mod widen;

use std::ffi::CString;

use ferrule_format::Family;
use ferrule_format::variant::{Mapping, Variant};

use self::freedom::Freedom;
use self::plan::Plan;
use self::survey::Survey;
use crate::error::{Result, rejected};
use crate::ir::Place;
use crate::passes::primitives::{GRID_GROUP, LOCAL_ID};
use crate::passes::simplify::{self, COMBINE, HOIST};
use crate::passes::{canonical, keep_apart, separate_views};
use crate::unit::Unit;
use crate::{gpu, llvm};

/// `uint (uint dimension)`: which of its thread's work-items this is. Until they are laid out, it is as if one thread
/// had the whole grid, or a whole group where groups matter.
const LANE: &str = "__ferrule_lane_of_thread";

pub fn run(unit: &mut Unit, variant: &Variant, observe: &mut dyn FnMut(&Unit)) -> Result<()> {
    if unit.target.family() == Family::Cuda {
        keep_apart::undo(unit)?;
        return for_threads(unit, variant, observe);
    }
    if variant.least_threads > 0 || variant.choice == 1 {
        return for_lanes::run(unit, &variant.facts);
    }
    // Only forced variants ask for no threads. The CPU then runs the GPU's too, with its own as the second.
    for_threads(unit, &Variant { choice: variant.choice.saturating_sub(1), ..variant.clone() }, observe)?;
    unit.code.mapping.iter_mut().for_each(|mapping| mapping.choices += 1);
    unit.run(gpu::PORTABLE, observe)
}

fn for_threads(unit: &mut Unit, variant: &Variant, observe: &mut dyn FnMut(&Unit)) -> Result<()> {
    let facts = &variant.facts;
    let owns_locals = specialize::arguments(unit, facts)?;
    specialize::launch(unit, facts);
    let freedom = Freedom::of(unit, owns_locals);
    let names_groups = [LOCAL_ID, GRID_GROUP].iter().any(|name| !unit.module().calls_of(name).is_empty());
    specialize::ids(unit, facts, freedom);
    simplify::run_with_budget(unit, c"1500")?;
    let interior = (freedom == Freedom::Full).then(|| interior::assume(unit, facts)).flatten();
    if interior.is_some() {
        // Only this pass sees that `x - 1 <= x + 1`.
        unit.run_llvm("function(constraint-elimination)")?;
        simplify::run_with_budget(unit, c"1500")?;
    }
    if even_loops::run(unit.kernel) {
        simplify::run_with_budget(unit, c"200")?;
    }
    observe(unit);

    let (tile, block, choices, summary);
    if let Freedom::None(reason) = freedom {
        (tile, block, choices) = (facts.local_size, facts.local_size, 1);
        summary = format!("one work-item to a thread, because it {reason}");
        merge(unit)?;
    } else {
        if freedom != Freedom::Full {
            own_elements::run(unit.kernel, facts.local_size);
        }
        unit.run_llvm("function(mem2reg)")?;
        canonical::run(unit)?;
        let survey = Survey::of(unit.kernel, names_groups);
        let plans = plan::candidates(&survey, variant, freedom);
        let plan = plans.get(variant.choice as usize).ok_or_else(|| rejected!("there are {} variants", plans.len()))?;
        (tile, block, choices) = (plan.tile(), [plan.block(), 1, 1], plans.len() as u32);
        let edges = if interior.is_some() { ", apart from the edges" } else { "" };
        let limit = survey.obstacle.map(|reason| format!(", and no more because {reason}")).unwrap_or_default();
        summary = format!("{plan}{edges}{limit}");

        // Only here, because the assembler then takes more registers: a kernel that waits for other groups needs as
        // many of them to fit as before.
        (unit.info.required_group_size, unit.info.uniform_groups) = (Some(block), true);
        if plan.deep {
            unit.kernel.set_property(Place::Function, gpu::emit::FETCHES_AHEAD, "");
        }
        unroll(unit, plan)?;
        if let Some(interior) = interior {
            interior.add_edges(unit, facts)?;
        }
        lay_out::run(unit, facts, plan, freedom);
        observe(unit);
        if plan.lanes() > 1 {
            canonical::run(unit)?;
            widen::run(unit, plan)?;
            unit.run_llvm("function(mem2reg,simplifycfg)")?;
            observe(unit);
        }
        merge(unit)?;
    }
    observe(unit);
    unit.code.mapping = Some(Mapping { tile, block, owns_locals, choices, summary });
    Ok(())
}

/// Unrolls inner loops in part, so that the elements of successive turns can share a wide access.
fn unroll(unit: &Unit, plan: &Plan) -> Result<()> {
    let lanes = plan.lanes();
    let number = |value: u32| CString::new(value.to_string()).expect("digits");
    let (size, count) = if plan.deep { (1000, 64) } else { ((1600 / lanes).clamp(60, 300), (32 / lanes).max(4)) };
    let (size, count) = (number(size), number(count));
    let options =
        [(c"unroll-partial-threshold", &*size), (c"unroll-max-count", &*count), (c"unroll-remainder", c"true")];
    // The lanes' loops stay in step best as they are, if the facts don't give their length.
    let runtime = if lanes == 1 { "runtime" } else { "no-runtime" };
    llvm::with_options(&options, || {
        unit.run_llvm(&format!("function(loop-unroll<O3;partial;{runtime}>,{COMBINE},simplifycfg)"))
    })
}

/// Finds neighbouring accesses twice: while the source's promises not to overflow are intact, and again when LLVM has
/// folded what the facts let it.
fn merge(unit: &Unit) -> Result<()> {
    merge_accesses::run(unit.kernel);
    unit.run_llvm(&format!(
        "function(sroa,early-cse,{COMBINE},correlated-propagation,simplifycfg,early-cse<memssa>,{COMBINE},{HOIST},loop(indvars),dse,adce,simplifycfg)"
    ))?;
    merge_accesses::run(unit.kernel);
    unit.run_llvm("function(early-cse<memssa>)")?;
    separate_views::separate(unit.kernel);
    unit.run_llvm("function(load-store-vectorizer,adce)")
}

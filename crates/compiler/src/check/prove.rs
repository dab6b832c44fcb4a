//! Removes the tests that a variant's facts decide.
//!
//! A checked kernel's facts go on with the words of its bounds. With those, the range and the integer arguments, most
//! kernels that don't index by their data are left with no test, and get the variants that they would have unchecked.

use ferrule_format::abi::Layout;
use ferrule_format::variant::{Fact, Variant};

use super::ranges;
use crate::error::Result;
use crate::passes::pointers;
use crate::passes::primitives::{GRID_GROUP, GRID_ID, LAUNCH, LOCAL_ID, LOCAL_SIZE, dimension};
use crate::passes::simplify::{self, COMBINE};
use crate::unit::Unit;
use crate::variants::{leeway, specialize};

/// Returns the variant without the bounds. Code that is left with no test has no sites.
pub fn run(unit: &mut Unit, variant: &Variant) -> Result<Variant> {
    let (mut variant, module, count) = (variant.clone(), unit.module(), unit.info.arguments.len());
    if unit.code.checks.is_none() {
        return Ok(variant);
    }
    let facts = &mut variant.facts;
    let (words, layout) =
        (facts.arguments.split_off(count.min(facts.arguments.len())), Layout::of(&unit.info.arguments));
    for launch in module.calls_of(LAUNCH) {
        for load in pointers::uses(launch).accesses.into_iter().filter(|load| load.ty() == unit.context().int(64)) {
            let word =
                leeway::field(launch, load).and_then(|offset| words.get(offset.checked_sub(layout.bounds(0))? / 8));
            if let Some(&Fact::Value(bits)) = word {
                load.replace(unit.context().i64(bits));
            }
        }
    }
    specialize::arguments(unit, facts)?;
    specialize::launch(unit, facts);
    for name in [LOCAL_SIZE, LOCAL_ID, GRID_GROUP, GRID_ID] {
        for call in module.calls_of(name) {
            let (local, extent) = (facts.local_size[dimension(call)], facts.extent(dimension(call)).bound());
            match name {
                LOCAL_SIZE => call.replace(call.ty().constant(local.into())),
                LOCAL_ID => call.set_range(0, local.into()),
                GRID_GROUP => call.set_range(0, extent.div_ceil(local).max(1).into()),
                _ => call.set_range(0, extent.max(1).into()),
            }
        }
    }
    // The first round is before loops are unrolled, and the second has the plain loops that the first has left.
    unit.run_llvm(&format!("function({COMBINE},simplifycfg,loop-simplify)"))?;
    for _ in 0..2 {
        for (choice, outcome) in module.definitions().into_iter().flat_map(ranges::decided) {
            choice.set_operand(0, unit.context().bool(outcome));
        }
        unit.run_llvm("function(simplifycfg,sccp,adce,simplifycfg)")?;
        simplify::run_with_budget(unit, c"150")?;
    }
    let reports = |launch| {
        let uses = pointers::uses(launch);
        let is_records = |access| leeway::field(launch, access).is_none_or(|offset| offset == layout.faults());
        uses.escapes || uses.accesses.into_iter().any(is_records)
    };
    if !module.calls_of(LAUNCH).into_iter().any(reports) {
        unit.code.checks.iter_mut().for_each(|checks| checks.sites.clear());
    }
    Ok(variant)
}

//! The CPU's one variant. Its back end lays work-items in the lanes of vectors by itself, and does that better when it
//! knows the group's size, the strides of addresses and the lengths of loops.

use ferrule_format::variant::{Facts, Mapping};

use super::specialize;
use crate::error::Result;
use crate::passes::describe_work_items::bound_local_ids;
use crate::passes::primitives::{GRID_ID, dimension};
use crate::passes::simplify;
use crate::unit::Unit;

pub fn run(unit: &mut Unit, facts: &Facts) -> Result<()> {
    let owns_locals = specialize::arguments(unit, facts)?;
    specialize::launch(unit, facts);
    unit.info.required_group_size = Some(facts.local_size);
    unit.info.uniform_groups = true;
    bound_local_ids(unit);
    for call in unit.module().calls_of(GRID_ID) {
        call.set_range(0, facts.extent(dimension(call)).bound().into());
    }
    simplify::run_with_budget(unit, c"300")?;
    let (tile, summary) = (facts.local_size, "its work-items in the lanes of vectors".into());
    unit.code.mapping = Some(Mapping { tile, block: tile, owns_locals, choices: 1, summary });
    Ok(())
}

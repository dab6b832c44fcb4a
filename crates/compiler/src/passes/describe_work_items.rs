//! Tells LLVM what holds of ids and sizes in every launch.

use ferrule_format::abi::{Launch, MAX_GROUP_SIZE};

use super::pointers;
use super::primitives::{self, GRID_GROUP, GRID_ID, LAUNCH, LOCAL_ID, LOCAL_SIZE, coordinate, dimension};
use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Place};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let module = unit.module();
    bound_local_ids(unit);
    for name in [LAUNCH, LOCAL_ID, LOCAL_SIZE, GRID_GROUP, GRID_ID] {
        module.function(name).into_iter().for_each(primitives::mark_constant);
    }
    if let Some(launch) = module.function(LAUNCH) {
        launch.add_attribute(Place::Result, "dereferenceable", size_of::<Launch>() as u64);
        launch.add_attribute(Place::Result, "align", align_of::<Launch>() as u64);
        let accesses = launch.calls().into_iter().flat_map(|call| pointers::uses(call).accesses);
        accesses.filter(|access| access.is(Opcode::LLVMLoad)).for_each(|load| load.mark_invariant());
    }
    Ok(())
}

pub fn bound_local_ids(unit: &Unit) {
    let (module, required) = (unit.module(), unit.info.required_group_size);
    // The last group of a range may be smaller than the required size.
    let (size, exact) = (required.unwrap_or([MAX_GROUP_SIZE; 3]), required.is_some() && unit.info.uniform_groups);
    for name in [LOCAL_ID, LOCAL_SIZE] {
        for call in module.calls_of(name) {
            let size = u64::from(size[dimension(call)].clamp(1, MAX_GROUP_SIZE));
            let range = match name {
                LOCAL_ID => 0..size,
                _ if exact => size..size + 1,
                _ => 1..size + 1,
            };
            match range.end - range.start {
                1 => call.replace(call.ty().constant(range.start)),
                _ => call.set_range(range.start, range.end),
            }
        }
    }
}

/// Writes each [`GRID_ID`] in terms of the other primitives.
pub fn expand_grid_ids(module: Module) {
    for call in module.calls_of(GRID_ID) {
        let builder = Builder::before(call);
        let [group, size, id] = [GRID_GROUP, LOCAL_SIZE, LOCAL_ID]
            .map(|name| builder.resize(coordinate(&builder, name, dimension(call) as u32), call.ty(), false));
        call.replace(builder.add_nuw(builder.mul_nuw(group, size), id));
    }
}

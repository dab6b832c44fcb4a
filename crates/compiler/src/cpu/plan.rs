//! Decides how many work-items share a pack, and which.

use ferrule_format::cpu::Descriptor;

use super::work_items::SUB_GROUP_PRIMITIVES;
use crate::error::Result;
use crate::passes::primitives::{BARRIER, GRID_GROUP, LOCAL_ID, LOCAL_MEMORY};
use crate::passes::simplify;
use crate::unit::Unit;

/// Packs take consecutive work-items from a *row*, and the last pack of a row may not be full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// A row is the work-items of a group that differ only in x.
    OfGroup,
    /// The kernel can't tell what group it is in, so a row runs on through neighbouring groups.
    AcrossGroups,
    /// A row is a whole group in linear order, because packs are its sub-groups.
    WholeGroup,
}

pub struct Plan {
    /// A power of two.
    pub lanes: u32,
    pub rows: Rows,
    pub has_barriers: bool,
    /// As in [`Descriptor`].
    pub cost: u32,
}

impl Plan {
    pub fn of(unit: &Unit) -> Result<Self> {
        let uses = |names: &[&str]| names.iter().any(|name| !unit.module().calls_of(name).is_empty());
        let rows = match () {
            () if uses(&SUB_GROUP_PRIMITIVES) => Rows::WholeGroup,
            () if uses(&[BARRIER, LOCAL_MEMORY, LOCAL_ID, GRID_GROUP]) => Rows::OfGroup,
            () => Rows::AcrossGroups,
        };
        Ok(Self { lanes: 1, rows, has_barriers: uses(&[BARRIER]), cost: cost(unit).unwrap_or(Descriptor::UNBOUNDED) })
    }
}

fn cost(unit: &Unit) -> Option<u32> {
    if unit.module().definitions().len() > 1 || simplify::has_loops(unit) {
        return None;
    }
    unit.kernel.instructions().into_iter().try_fold(0u32, |sum, instruction| {
        let copies = instruction.callee().is_some_and(|callee| callee.name().starts_with("llvm.mem"));
        let cost = match () {
            () if copies => instruction.operand(2).as_u64()?.try_into().ok()?,
            () if instruction.is_atomic() => 200,
            () => 1,
        };
        sum.checked_add(cost)
    })
}

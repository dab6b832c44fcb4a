//! Decides how many work-items share a pack, and which.

use std::collections::HashSet;

use ferrule_format::cpu::Descriptor;
use ferrule_format::{CpuLevel, Target};

use super::atomics::is_unshared;
use super::entry::array_bytes;
use super::work_items::{SUB_GROUP_PRIMITIVES, fixed_size};
use crate::analysis::Graph;
use crate::error::{Result, rejected};
use crate::front::UNOPTIMISED;
use crate::ir::{Opcode, Value};
use crate::passes::primitives::{BARRIER, GRID_GROUP, LOCAL_ID, LOCAL_MEMORY};
use crate::passes::simplify;
use crate::unit::Unit;

/// With more private memory than this for each work-item, a pack's would not stay in the cache.
const MOST_PRIVATE: u64 = 16 << 10;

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
    pub level: CpuLevel,
    /// A power of two.
    pub lanes: u32,
    pub rows: Rows,
    /// Whether every row is a whole number of packs.
    pub always_full: bool,
    pub has_barriers: bool,
    pub sub_group_size: u32,
    /// As in [`Descriptor`].
    pub cost: u32,
}

impl Plan {
    /// The kernel must be in canonical form.
    pub fn of(unit: &Unit) -> Result<Self> {
        let Target::Cpu { level } = unit.target else { unreachable!("this is the CPU's back end") };
        let uses = |names: &[&str]| names.iter().any(|name| !unit.module().calls_of(name).is_empty());
        let rows = match () {
            () if uses(&SUB_GROUP_PRIMITIVES) => Rows::WholeGroup,
            () if uses(&[BARRIER, LOCAL_MEMORY, LOCAL_ID, GRID_GROUP]) => Rows::OfGroup,
            () => Rows::AcrossGroups,
        };
        let sub_group_size = unit.info.required_sub_group_size.unwrap_or((level.vector_bytes() / 4).max(8));
        if !ferrule_format::cpu::SUB_GROUP_SIZES.contains(&sub_group_size) {
            return Err(rejected!(
                "kernel '{}' requires sub-groups of {sub_group_size}, not 8, 16 or 32",
                unit.info.name
            ));
        }
        let width = fixed_size(unit).map(|[x, y, z]| if rows == Rows::WholeGroup { x * y * z } else { x });
        let graph = Graph::of(unit.kernel);
        let lanes = match rows {
            Rows::WholeGroup => sub_group_size,
            _ if level == CpuLevel::V2 || stays_scalar(unit, &graph) => 1,
            Rows::OfGroup => Some(best_lanes(level).min(width.unwrap_or(u32::MAX / 2).next_power_of_two()))
                .filter(|&lanes| lanes >= 4)
                .unwrap_or(1),
            Rows::AcrossGroups => best_lanes(level),
        };
        Ok(Self {
            level,
            lanes,
            rows,
            always_full: width.is_some_and(|width| width % lanes == 0),
            has_barriers: uses(&[BARRIER]),
            sub_group_size,
            cost: cost(unit).unwrap_or(Descriptor::UNBOUNDED),
        })
    }
}

fn best_lanes(level: CpuLevel) -> u32 {
    level.vector_bytes() / 4
}

fn stays_scalar<'c>(unit: &Unit<'c>, graph: &Graph<'c>) -> bool {
    // What a work-item prints stays together, and in the order of the work-items.
    unit.code.printf.is_some()
        || unit.kernel.property(UNOPTIMISED).is_some()
        || array_bytes(unit.kernel) > MOST_PRIVATE
        || may_wait(graph)
}

/// Whether a loop may be waiting for another work-item, as for a lock. Its holder could be a lane of the same pack,
/// which would never get to let go.
fn may_wait<'c>(graph: &Graph<'c>) -> bool {
    let in_loop = |instruction: &Value<'c>| graph.loops(graph.number(instruction.block())).next().is_some();
    let watches = |access: &Value| {
        access.is_atomic() || access.is(Opcode::LLVMLoad) && access.is_volatile() && !is_unshared(*access)
    };
    let mut pending: Vec<_> = graph.instructions().filter(watches).filter(in_loop).collect();
    let mut seen = HashSet::new();
    while let Some(instruction) = pending.pop() {
        if instruction.is_terminator() {
            return true;
        }
        pending.extend(instruction.users().into_iter().filter(in_loop).filter(|&user| seen.insert(user)));
    }
    false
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

//! Decides how many work-items share a pack, and which.

use std::collections::HashSet;

use ferrule_format::cpu::{Descriptor, MAX_TILE, SUB_GROUP_SIZES};
use ferrule_format::{CpuLevel, Target};

use super::atomics::is_unshared;
use super::entry::array_bytes;
use super::vectorize::Advice;
use super::work_items::{ORIGIN, SUB_GROUP_PRIMITIVES, fixed_size, range_end};
use crate::analysis::Graph;
use crate::error::{Result, rejected};
use crate::front::UNOPTIMISED;
use crate::ir::{Opcode, Value};
use crate::passes::primitives::{BARRIER, GRID_GROUP, LOCAL_ID, LOCAL_MEMORY, dimension};
use crate::passes::simplify;
use crate::unit::Unit;

/// With more private memory than this for each work-item, a pack's would not stay in the cache.
const MOST_PRIVATE: u64 = 16 << 10;

/// A longer kernel would take many seconds to compile in lanes.
const MOST_INSTRUCTIONS: usize = 20_000;

const NARROW_TILE: u32 = 16;
const MIDDLE_TILE: u32 = 64;

/// Packs take consecutive work-items from a *row*, and the last pack of a row may not be full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Rows {
    /// A row is the work-items of a group that differ only in x.
    OfGroup,
    /// The kernel can't tell what group it is in, so it runs in tiles, and a row is one of a tile.
    OfTile,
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
    /// These are as in [`Descriptor`].
    pub cost: u32,
    pub tile_width: u32,
}

impl Rows {
    pub fn of(unit: &Unit) -> Self {
        match () {
            () if uses(unit, &SUB_GROUP_PRIMITIVES) => Self::WholeGroup,
            () if uses(unit, &[BARRIER, LOCAL_MEMORY, LOCAL_ID, GRID_GROUP]) => Self::OfGroup,
            () => Self::OfTile,
        }
    }
}

fn uses(unit: &Unit, primitives: &[&str]) -> bool {
    primitives.iter().any(|name| !unit.module().calls_of(name).is_empty())
}

fn level(unit: &Unit) -> CpuLevel {
    let Target::Cpu { level } = unit.target else { unreachable!("this is the CPU's back end") };
    level
}

pub fn sub_group_size(unit: &Unit) -> Result<u32> {
    match unit.info.required_sub_group_size.unwrap_or((level(unit).vector_bytes() / 4).max(SUB_GROUP_SIZES[0])) {
        size if SUB_GROUP_SIZES.contains(&size) => Ok(size),
        size => Err(rejected!("kernel '{}' requires sub-groups of {size}, not of {SUB_GROUP_SIZES:?}", unit.info.name)),
    }
}

impl Plan {
    /// Also returns the accesses that lanes would scatter. The kernel must be in canonical form, with its ids lowered.
    pub fn of<'c>(unit: &Unit<'c>, graph: &Graph<'c>, rows: Rows) -> (Self, Vec<Value<'c>>) {
        let level = level(unit);
        let width = match rows {
            Rows::OfGroup => fixed_size(unit).map(|[x, _, _]| x),
            Rows::WholeGroup => fixed_size(unit).map(|size| size.iter().product()),
            Rows::OfTile => None,
        };
        let extent = known_extent(unit).unwrap_or(0);
        let natural = level.vector_bytes() / 4;
        let advice = Advice::of(graph, level, natural);
        let lanes = match width {
            _ if rows == Rows::WholeGroup => unit.code.sub_group_size,
            _ if stays_scalar(unit, graph) => 1,
            _ if unit.info.required_sub_group_size.is_some() => unit.code.sub_group_size,
            // SSE has neither masked accesses nor gathers.
            _ if level == CpuLevel::V2 || !advice.gains => 1,
            Some(..=2) => 1,
            Some(width) if width % natural == 0 => (natural * advice.vectors).min(1 << width.trailing_zeros()),
            Some(width) => natural.min(width.next_power_of_two()),
            // The range may be narrow, and its rows are then too short for four vectors.
            None if rows == Rows::OfTile => natural * advice.vectors.min(if extent >= 256 { 4 } else { 2 }),
            None => natural,
        };
        let cost = cost(unit).unwrap_or(Descriptor::UNBOUNDED);
        let tile_width = match () {
            () if rows != Rows::OfTile => 0,
            // Accesses that are far apart along a row are often neighbours down a column.
            () if advice.scattered.iter().any(|access| access.is(Opcode::LLVMStore)) => lanes.max(NARROW_TILE),
            // What a loop reads, the next row's often reads again.
            () if (0..graph.exit()).any(|block| graph.is_header(block)) => lanes.max(MIDDLE_TILE),
            () => MAX_TILE,
        };
        let always_full = width.is_some_and(|width| width % lanes == 0);
        let has_barriers = uses(unit, &[BARRIER]);
        (Self { level, lanes, rows, always_full, has_barriers, cost, tile_width }, advice.scattered)
    }
}

/// The width of the range, if the kernel is specialised for it.
fn known_extent(unit: &Unit) -> Option<u64> {
    let origin = unit.module().calls_of(ORIGIN).into_iter().find(|&origin| dimension(origin) == 0)?;
    range_end(origin).filter(|&end| end < 1 << 31)
}

fn stays_scalar<'c>(unit: &Unit<'c>, graph: &Graph<'c>) -> bool {
    // What a work-item prints stays together, and in the order of the work-items.
    unit.code.printf.is_some()
        || unit.kernel.property(UNOPTIMISED).is_some()
        || array_bytes(unit.kernel) > MOST_PRIVATE
        || graph.instructions().count() > MOST_INSTRUCTIONS
        || may_wait(graph)
        || unit.module().instructions().into_iter().any(|access| watches(access) && access.function() != unit.kernel)
}

/// Whether an instruction can see what another work-item is doing.
fn watches(access: Value) -> bool {
    access.is_atomic() || access.is(Opcode::LLVMLoad) && access.is_volatile() && !is_unshared(access)
}

/// Whether a loop may be waiting for another work-item, as for a lock. Its holder could be a lane of the same pack,
/// which would never get to let go.
fn may_wait<'c>(graph: &Graph<'c>) -> bool {
    let in_loop = |instruction: &Value<'c>| graph.loops(graph.number(instruction.block())).next().is_some();
    let mut pending: Vec<_> = graph.instructions().filter(|&access| watches(access)).filter(in_loop).collect();
    let mut seen = HashSet::new();
    while let Some(instruction) = pending.pop() {
        if instruction.is_terminator() {
            return true;
        }
        let mut onward = instruction.users();
        // Once it is in memory, any load may bring it back.
        if onward.iter().any(|user| user.is(Opcode::LLVMStore) && user.operand(0) == instruction) {
            onward.extend(graph.instructions().filter(|load| load.is(Opcode::LLVMLoad)));
        }
        pending.extend(onward.into_iter().filter(in_loop).filter(|&user| seen.insert(user)));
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

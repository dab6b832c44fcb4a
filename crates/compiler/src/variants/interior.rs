//! Compiles a filter for the inside of its image, where clamping a coordinate to the edges changes nothing.
//!
//! There its loops have a fixed length, and neighbouring work-items read neighbouring elements. The few work-items near
//! an edge run the kernel as it was.

use std::ops::RangeInclusive;

use ferrule_format::variant::Facts;

use super::LANE;
use super::specialize::bounded;
use crate::analysis::back_edges;
use crate::error::{Result, internal};
use crate::ir::{Builder, Linkage, Opcode, Predicate, Value};
use crate::passes::primitives::dimension;
use crate::unit::Unit;

/// The most of a dimension that the margin at either end may take is one part in this many.
const MARGIN: i64 = 16;
const MAX_DEPTH: u32 = 8;

pub struct Interior<'c> {
    /// A copy of the kernel that still has its clamps.
    edges: Value<'c>,
    ids: [RangeInclusive<i64>; 3],
}

/// An operation that gives `id + offset`, so long as the id is on the right side of a limit.
struct Clamp<'c> {
    call: Value<'c>,
    axis: usize,
    limit: i64,
    is_lower: bool,
}

/// Takes the clamps out of the kernel, if it has some. It is then wrong at the edges, until [`Interior::add_edges`].
pub fn assume<'c>(unit: &Unit<'c>, facts: &Facts) -> Option<Interior<'c>> {
    let extents = [0, 1, 2].map(|axis| i64::from(facts.extent(axis).bound()));
    let is_near_edge = |clamp: &Clamp| {
        let extent = extents[clamp.axis];
        let margin = if clamp.is_lower { clamp.limit } else { extent - 1 - clamp.limit };
        facts.extent(clamp.axis).exact().is_some() && margin <= extent / MARGIN
    };
    let clamps = unit.kernel.instructions().into_iter().filter_map(|call| Clamp::of(call, MAX_DEPTH));
    let clamps: Vec<_> = clamps.map(|(clamp, _)| clamp).collect();
    // Where the size is not known, only the lower clamps are seen, and the others would stay.
    (clamps.iter().all(is_near_edge) && clamps.iter().any(|clamp| !clamp.is_lower)).then_some(())?;

    let edges = unit.kernel.clone_function();
    edges.set_linkage(Linkage::LLVMExternalLinkage);
    back_edges(edges).into_iter().for_each(|(latch, _)| latch.terminator().forbid_unrolling());
    let mut ids = extents.map(|extent| 0..=extent - 1);
    for Clamp { call, axis, limit, is_lower } in clamps {
        let (first, last) = ids[axis].clone().into_inner();
        ids[axis] = if is_lower { first.max(limit)..=last } else { first..=last.min(limit) };
        let value = call.operand(0);
        call.replace(match operation(call).as_deref() {
            Some("llvm.usub.sat") => {
                let difference = Builder::before(call).sub(value, call.operand(1));
                difference.set_no_signed_wrap(true);
                difference
            }
            _ => value,
        });
    }
    set_ranges(unit.kernel, &ids);
    Some(Interior { edges, ids })
}

fn set_ranges(kernel: Value, ids: &[RangeInclusive<i64>; 3]) {
    for call in kernel.instructions().into_iter().filter(|call| call.is_call_of(LANE)) {
        let range = &ids[dimension(call)];
        call.set_range(*range.start() as u64, *range.end() as u64 + 1);
    }
}

fn operation(call: Value) -> Option<String> {
    Some(call.callee()?.name().rsplit_once('.')?.0.to_owned())
}

impl<'c> Clamp<'c> {
    /// With the offset.
    fn of(call: Value<'c>, depth: u32) -> Option<(Self, i64)> {
        let name = operation(call)?;
        let is_lower = match &*name {
            "llvm.smax" | "llvm.umax" | "llvm.usub.sat" => true,
            "llvm.smin" | "llvm.umin" => false,
            _ => return None,
        };
        let (bound, (axis, offset, least)) = (small(call.operand(1))?, shifted_id(call.operand(0), depth)?);
        // To an unsigned operation a negative number is a large one.
        (name.starts_with("llvm.s") || bound >= 0 && least >= 0).then_some(())?;
        let clamp = Self { call, axis, limit: bound - offset, is_lower };
        Some((clamp, if name == "llvm.usub.sat" { offset - bound } else { offset }))
    }
}

/// A constant to which neither an id nor a few more like it can be added to overflow.
fn small(value: Value) -> Option<i64> {
    value.as_i64().filter(|number| number.unsigned_abs() < 1 << 24 && value.ty().bits() >= 32)
}

/// Of a value that is an id plus a constant, where its clamps change nothing: the dimension, the constant, and the
/// least that it can be there.
fn shifted_id(value: Value, depth: u32) -> Option<(usize, i64, i64)> {
    let inner = || shifted_id(value.operand(0), depth.checked_sub(1)?);
    match value.opcode()? {
        _ if value.is_call_of(LANE) => Some((dimension(value), 0, 0)),
        Opcode::LLVMAdd => {
            let step = small(value.operand(1))?;
            inner().map(|(axis, offset, least)| (axis, offset + step, least + step))
        }
        Opcode::LLVMSExt => inner(),
        Opcode::LLVMZExt => inner().filter(|&(.., least)| least >= 0),
        Opcode::LLVMCall => {
            let (clamp, offset) = Clamp::of(value, depth.checked_sub(1)?)?;
            Some((clamp.axis, offset, offset + if clamp.is_lower { clamp.limit.max(0) } else { 0 }))
        }
        _ => None,
    }
}

impl<'c> Interior<'c> {
    /// Has the work-items outside the interior run the copy.
    pub fn add_edges(self, unit: &Unit<'c>, facts: &Facts) -> Result<()> {
        let (kernel, context) = (unit.kernel, unit.context());
        let extents = [0, 1, 2].map(|axis| facts.extent(axis).bound());
        set_ranges(kernel, &extents.map(|extent| 0..=i64::from(extent) - 1));
        let (inside, outside) = (kernel.entry().start().split_block(), kernel.append_block());
        let jump = kernel.entry().terminator();
        let builder = Builder::before(jump);
        let is_inside = self.ids.iter().enumerate().fold(context.bool(true), |all, (axis, ids)| {
            let [first, last] = [ids.start(), ids.end()].map(|&id| id as u32);
            let place = builder.sub(bounded(&builder, LANE, axis, extents[axis]), context.i32(first));
            builder.and(builder.compare(Predicate::LLVMIntULE, place, context.i32(last - first)), all)
        });
        let weights = context.node(&[context.string("branch_weights"), context.i32(1 << 20), context.i32(1)]);
        builder.branch(is_inside, inside, outside).set_metadata("prof", Some(weights));
        jump.erase();

        builder.move_to_end(outside);
        let call = builder.call(self.edges, &kernel.parameters());
        builder.ret_void();
        if !call.inline() {
            return Err(internal!("the kernel cannot be inlined into itself"));
        }
        self.edges.delete_function();
        Ok(())
    }
}

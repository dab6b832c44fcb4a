//! Writes the kernel's ids in terms of the block, the thread and the lane that a [`Plan`] gives each work-item.

use std::mem::offset_of;

use ferrule_format::abi::Launch;
use ferrule_format::variant::Facts;

use super::LANE;
use super::freedom::Freedom;
use super::plan::{Plan, WARP, fits_warp};
use super::specialize::bounded;
use crate::ir::{Builder, Linkage, Opcode, Place, Predicate, Value, space};
use crate::passes::lower_local_variables;
use crate::passes::primitives::{self, BARRIER, GRID_GROUP, LOCAL_ID, SUB_GROUP_BARRIER, dimension};
use crate::unit::Unit;

/// The bytes of local memory after which its banks repeat.
const BANKS: u64 = 128;

pub fn run(unit: &mut Unit, facts: &Facts, plan: &Plan, freedom: Freedom) {
    let (module, context, tile) = (unit.module(), unit.context(), plan.tile());
    let (lanes, groups) = (module.calls_of(LANE), module.calls_of(GRID_GROUP));
    let entry = unit.kernel.entry();
    let body = entry.start().split_block();
    let jump = entry.terminator();
    unit.kernel
        .instructions()
        .into_iter()
        .filter(|i| i.is(Opcode::LLVMAlloca))
        .for_each(|alloca| alloca.move_before(jump));

    let builder = Builder::before(jump);
    let scale = |value, by: u32| no_wrap(builder.mul_nuw(value, context.i32(by)));
    let sum = |left, right| no_wrap(builder.add_nuw(left, right));
    let mut thread = bounded(&builder, LOCAL_ID, 0, plan.block());
    let mut positions = [context.i32(0); 3];
    for axis in plan.axes() {
        let (threads, items) = (plan.threads[axis], plan.items[axis]);
        let place = builder.binary(Opcode::LLVMURem, thread, context.i32(threads));
        thread = builder.binary(Opcode::LLVMUDiv, thread, context.i32(threads));
        let lane = bounded(&builder, LANE, axis, items);
        positions[axis] = match plan.spread[axis] {
            true => sum(place, scale(lane, threads)),
            false => sum(scale(place, items), lane),
        };
    }
    // What is left of the thread's number is its group's, within the block.
    let slot = thread;

    // Blocks at the edges of an image take longest, and the launch would wait for those that came last.
    let edges_first = (1..3).rfind(|&axis| plan.items[axis] > 1 && freedom == Freedom::Full);
    let mut inside = context.bool(true);
    for axis in 0..3 {
        let (extent, local) = (facts.extent(axis), facts.local_size[axis]);
        let end = extent.exact().map_or_else(|| whole_groups(&builder, axis, local), |extent| context.i32(extent));
        let block =
            block(&builder, axis, end, tile[axis], extent.bound().div_ceil(tile[axis]), edges_first == Some(axis));
        let checked = if freedom == Freedom::Full {
            positions[axis] = sum(scale(block, tile[axis]), positions[axis]);
            positions[axis]
        } else {
            let group = if axis == 0 && plan.groups > 1 { sum(scale(block, plan.groups), slot) } else { block };
            groups.iter().filter(|&&call| dimension(call) == axis).for_each(|call| call.replace_uses(group));
            scale(group, local)
        };
        if local % tile[axis] != 0 && extent.exact().is_none_or(|extent| extent % tile[axis] != 0) {
            inside = builder.and(builder.compare(Predicate::LLVMIntULT, checked, end), inside);
        }
    }
    groups.into_iter().for_each(Value::erase);
    lanes.into_iter().for_each(|call| call.replace(positions[dimension(call)]));
    if plan.groups > 1 {
        repeat_local_variables(unit, &builder, plan, slot);
    }
    if !inside.is_constant() {
        let outside = unit.kernel.append_block();
        Builder::at_end(outside).ret_void();
        builder.branch(inside, body, outside);
        jump.erase();
    }
    if freedom != Freedom::Full && fits_warp(plan.threads) {
        narrow_barriers(unit, plan.threads.iter().product());
    }
}

/// Ids are far below 2^31.
fn no_wrap(operation: Value) -> Value {
    if operation.is_instruction() {
        operation.set_no_signed_wrap(true);
    }
    operation
}

/// The block's place in one dimension, of at most `most` blocks, which cover `extent` work-items.
fn block<'c>(
    builder: &Builder<'c>,
    axis: usize,
    extent: Value<'c>,
    tile: u32,
    most: u32,
    edges_first: bool,
) -> Value<'c> {
    let (context, mut forwards) = (builder.context(), bounded(builder, GRID_GROUP, axis, most));
    let last = builder.binary(Opcode::LLVMUDiv, builder.sub(extent, context.i32(1)), context.i32(tile));
    if edges_first {
        // Zero wraps round, to become the last.
        forwards = builder.intrinsic("llvm.umin", &[last.ty()], &[builder.sub(forwards, context.i32(1)), last]);
    }
    let is_backwards =
        builder.compare(Predicate::LLVMIntNE, field(builder, offset_of!(Launch, backwards)), context.i32(0));
    let place = builder.select(is_backwards, builder.sub(last, forwards), forwards);
    // This changes nothing, but shows the range.
    builder.intrinsic("llvm.umin", &[place.ty()], &[place, context.i32(most - 1)])
}

/// The low half of a hidden field of the argument block.
fn field<'c>(builder: &Builder<'c>, offset: usize) -> Value<'c> {
    let value = builder.load(builder.context().int(32), builder.offset(primitives::launch(builder), offset as u64));
    value.mark_invariant();
    value
}

/// The work-items of the range's whole groups in one dimension.
fn whole_groups<'c>(builder: &Builder<'c>, axis: usize, local: u32) -> Value<'c> {
    let (context, size) = (builder.context(), field(builder, offset_of!(Launch, global_size) + 8 * axis));
    builder.sub(size, builder.binary(Opcode::LLVMURem, size, context.i32(local)))
}

/// Gives each group of a block its own copy.
fn repeat_local_variables<'c>(unit: &Unit<'c>, builder: &Builder<'c>, plan: &Plan, slot: Value<'c>) {
    let (module, context) = (unit.module(), unit.context());
    for variable in lower_local_variables::all(module) {
        let align = lower_local_variables::alignment(variable);
        // Groups that are this small make their accesses together, so their copies start in different banks.
        let skew = if plan.threads.iter().product::<u32>() <= WARP / 4 { BANKS / 4 } else { 0 };
        let size = module.size_of(variable.value_type());
        let each =
            context.bytes((size + if size.is_multiple_of(BANKS) { skew } else { 0 }).next_multiple_of(align.into()));
        let all = module.add_variable("groups", each.array(plan.groups.into()), space::LOCAL);
        all.set_initializer(Some(all.value_type().undefined()));
        all.set_linkage(Linkage::LLVMInternalLinkage);
        all.set_alignment(align);
        let own = builder.index(each, all, builder.resize(slot, context.int(64), false));
        primitives::replace_variable(variable, |_| own);
    }
}

/// A group within one warp is a sub-group and waits only for itself, which also keeps the groups of a block independent.
fn narrow_barriers(unit: &mut Unit, threads: u32) {
    for call in unit.module().calls_of(BARRIER) {
        let narrow = Builder::before(call).call_named(SUB_GROUP_BARRIER, call.ty(), &[]);
        narrow.called().add_attribute(Place::Function, "convergent", 0);
        call.erase();
    }
    unit.info.required_sub_group_size = Some(threads);
}

//! Runs again, one at a time, the lanes of threads whose lanes did not agree at a bounds check.
//!
//! Usually that is one thread of a warp, at the edge of an image. On its own it would keep its block for as long as
//! many blocks take, so the whole warp shares its lanes out.

use ferrule_format::Family;

use super::plan::{Plan, WARP};
use crate::cpu::work_items::BALLOT;
use crate::ir::{Block, Builder, Opcode, Place, Predicate, Value};
use crate::passes::primitives::{LOCAL_ID, coordinate};
use crate::unit::Unit;

/// The work-item that a turn of the loop runs.
#[derive(Clone, Copy)]
pub struct Turn<'c> {
    pub thread: Value<'c>,
    pub lane: [Value<'c>; 3],
    /// Where the work-item's code goes when it ends.
    pub latch: Block<'c>,
}

/// Ends a thread with the loop. The builder is left where a turn starts.
pub fn share<'c>(unit: &mut Unit<'c>, builder: &Builder<'c>, plan: &Plan, failed: Value<'c>) -> Turn<'c> {
    let (context, [x, y, z]) = (unit.context(), plan.items);
    let number = |value| context.i32(value);
    // A block's last warp may lack threads, and then each thread is a team of its own.
    let team = if plan.block().is_multiple_of(WARP) { WARP } else { 1 };
    let failures =
        if team == 1 { builder.resize(failed, context.int(32), false) } else { ballot(unit, builder, failed) };
    let own = coordinate(builder, LOCAL_ID, 0);
    let count = builder.mul(population(builder, failures), number(plan.lanes()));
    let (before, first) = (builder.block(), builder.and(own, number(team - 1)));
    let [head, latch, exit] = [(); 3].map(|()| unit.kernel.append_block());
    builder.branch(builder.compare(Predicate::LLVMIntULT, first, count), head, exit);
    Builder::at_end(exit).ret_void();

    builder.move_to_end(head);
    let index = builder.phi(context.int(32));
    let part = |stride| builder.binary(Opcode::LLVMUDiv, index, number(stride));
    let lane =
        [(1, x), (x, y), (x * y, z)].map(|(stride, end)| builder.binary(Opcode::LLVMURem, part(stride), number(end)));
    let member = place_of_bit(builder, failures, part(plan.lanes()), team);
    let thread = builder.or(builder.and(own, number(!(team - 1))), member);

    let ending = Builder::at_end(latch);
    let next = ending.add_nuw(index, number(team));
    ending.branch(ending.compare(Predicate::LLVMIntULT, next, count), head, exit).forbid_unrolling();
    index.add_incoming(first, before);
    index.add_incoming(next, latch);
    Turn { thread, lane, latch }
}

fn ballot<'c>(unit: &mut Unit<'c>, builder: &Builder<'c>, vote: Value<'c>) -> Value<'c> {
    let context = unit.context();
    if unit.target.family() == Family::Cuda {
        return builder.intrinsic("llvm.nvvm.vote.ballot.sync", &[], &[context.i32(u32::MAX), vote]);
    }
    unit.info.required_sub_group_size = Some(WARP);
    let call = builder.call_named(BALLOT, context.int(32), &[builder.resize(vote, context.int(32), false)]);
    call.called().add_attribute(Place::Function, "convergent", 0);
    call
}

fn population<'c>(builder: &Builder<'c>, bits: Value<'c>) -> Value<'c> {
    builder.intrinsic("llvm.ctpop", &[bits.ty()], &[bits])
}

/// The place of the set bit that has `rank` others below it, among the lowest `width`.
fn place_of_bit<'c>(builder: &Builder<'c>, bits: Value<'c>, rank: Value<'c>, width: u32) -> Value<'c> {
    let (context, one) = (builder.context(), builder.context().i32(1));
    (0..width.ilog2()).rev().fold(context.i32(0), |place, power| {
        let higher = builder.or(place, context.i32(1 << power));
        let below = builder.and(bits, builder.sub(builder.binary(Opcode::LLVMShl, one, higher), one));
        builder.select(builder.compare(Predicate::LLVMIntULE, population(builder, below), rank), higher, place)
    })
}

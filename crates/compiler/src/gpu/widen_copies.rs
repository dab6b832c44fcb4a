//! Turns long copies and fills into loops over the widest word that their alignment allows. LLVM's move bytes.

use crate::error::Result;
use crate::ir::{Builder, Place, Predicate, Value};
use crate::unit::Unit;

/// LLVM writes out shorter ones in full.
const LONG: u64 = 128;

pub fn run(unit: &mut Unit) -> Result<()> {
    for call in unit.module().instructions() {
        let name = call.callee().map(Value::name).unwrap_or_default();
        let copies = name.starts_with("llvm.memcpy.p");
        if copies || name.starts_with("llvm.memset.p") {
            let size = call.operand(2).as_u64().filter(|&size| size >= LONG && call.operand(3).is_zero());
            size.into_iter().for_each(|size| widen(call, size, copies));
        }
    }
    Ok(())
}

fn widen(call: Value, size: u64, copies: bool) {
    let context = call.context();
    let align = |index| call.attribute(Place::Parameter(index), "align").map_or(1, |align| align.number());
    let width = align(0).min(if copies { align(1) } else { 16 }).min(16).min(1 << size.trailing_zeros());
    let lane = context.int(8 * width.min(4) as u32);
    let word = if width > 4 { lane.vector(width as u32 / 4) } else { lane };

    let before = call.block();
    let body = call.split_block();
    let after = call.next().expect("a call does not end a block").split_block();
    let builder = Builder::before(body.terminator());
    let index = builder.phi(context.int(64));
    let value = if copies {
        let load = builder.load(word, builder.index(word, call.operand(1), index));
        load.set_alignment(width as u32);
        load
    } else {
        let bytes = builder.mul(builder.resize(call.operand(1), lane, false), lane.constant(0x0101_0101));
        let lanes = 0..word.lanes().unwrap_or(0);
        lanes.fold(word.lanes().map_or(bytes, |_| word.poison()), |all, i| {
            builder.insert_lane(all, bytes, context.i32(i))
        })
    };
    builder.store(value, builder.index(word, call.operand(0), index)).set_alignment(width as u32);
    let next = builder.add_nuw(index, context.i64(1));
    index.add_incoming(context.i64(0), before);
    index.add_incoming(next, body);
    let old = body.terminator();
    builder.branch(builder.compare(Predicate::LLVMIntULT, next, context.i64(size / width)), body, after);
    old.erase();
    call.erase();
}

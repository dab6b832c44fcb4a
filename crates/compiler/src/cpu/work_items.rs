//! Writes what a work-item asks of its place in terms of its place in a row.

use std::collections::BTreeMap;
use std::mem::offset_of;

use ferrule_format::abi::MAX_GROUP_SIZE;
use ferrule_format::cpu::{MAX_TILE, Work};

use super::plan::Rows;
use crate::error::{Result, rejected};
use crate::ir::{Builder, Opcode, Place, Predicate, Type, Value, space};
use crate::passes::describe_work_items::expand_grid_ids;
use crate::passes::primitives::{self, BARRIER, GRID_ID, LOCAL_ID, LOCAL_SIZE, PREFIX, coordinate, dimension};
use crate::unit::Unit;

/// `uint ()`: the size of a full sub-group.
const WIDTH: &str = "__ferrule_sub_group_size";
/// `uint ()`: the work-item's place in its sub-group.
pub const LANE: &str = "__ferrule_lane";
/// `uint (uint value, uint lane)`.
pub const SHUFFLE: &str = "__ferrule_shuffle";
/// `uint (uint predicate)`.
pub const BALLOT: &str = "__ferrule_ballot";
/// `void ()`.
pub use crate::passes::primitives::SUB_GROUP_BARRIER;
pub const SUB_GROUP_PRIMITIVES: [&str; 5] = [WIDTH, LANE, SHUFFLE, BALLOT, SUB_GROUP_BARRIER];
/// `uint (const void *)`: the address space that a generic pointer points into.
const SPACE: &str = "__ferrule_space";

/// `uint ()`: the work-item's place in its row. In a pack's code, that of its first.
pub const COLUMN: &str = "__ferrule_column";
/// `uint ()`: the number of work-items from the pack's first to the end of the row.
pub const ROOM: &str = "__ferrule_room";
/// `uint (uint dimension)`: the place in the grid of a tile's first work-item.
pub const ORIGIN: &str = "__ferrule_origin";
/// `const Work *()`.
pub const WORK: &str = "__ferrule_work";

/// Calls a primitive that has no arguments and one value.
pub fn ask<'c>(builder: &Builder<'c>, name: &str, ty: Type<'c>) -> Value<'c> {
    let call = builder.call_named(name, ty, &[]);
    call.called().mark_pure();
    call.called().add_attribute(Place::Function, "speculatable", 0);
    call
}

/// The primitive that an instruction calls.
pub fn primitive(instruction: Value) -> Option<String> {
    instruction
        .callee()
        .filter(|callee| callee.is_declaration())
        .map(Value::name)
        .filter(|name| name.starts_with(PREFIX))
}

/// Leaves the kernel as the only function that calls primitives. Recursive ones get the answers as arguments.
pub fn gather(unit: &mut Unit) -> Result<()> {
    let module = unit.module();
    module.strip_debug_info();
    for call in module.calls_of(SPACE) {
        call.replace(space_of(&Builder::before(call), call.operand(0), unit.target.local_memory()));
    }
    let mut questions = BTreeMap::<_, Vec<_>>::new();
    for call in
        module.definitions().into_iter().filter(|&function| function != unit.kernel).flat_map(Value::instructions)
    {
        match primitive(call) {
            Some(name) if [BARRIER, SHUFFLE, BALLOT, SUB_GROUP_BARRIER].contains(&name.as_str()) => {
                let kernel = &unit.info.name;
                return Err(rejected!(
                    "kernel '{kernel}' has a barrier or a sub-group operation in a recursive function"
                ));
            }
            Some(name) => {
                questions.entry((name, call.arguments().pop().and_then(Value::as_u64))).or_default().push(call)
            }
            None => {}
        }
    }
    for calls in questions.into_values() {
        let answer = calls[0].duplicate();
        unit.kernel = primitives::bind_to_parameter(unit.kernel, answer.ty(), &calls);
        Builder::before(unit.kernel.entry().start()).insert(answer);
        unit.kernel.parameter(unit.kernel.parameter_count() - 1).replace_uses(answer);
    }
    Ok(())
}

fn space_of<'c>(builder: &Builder<'c>, pointer: Value<'c>, local_size: u32) -> Value<'c> {
    let context = builder.context();
    let word = context.int(64);
    let address = builder.cast_pointer(pointer, word);
    let within = |start, size| builder.compare(Predicate::LLVMIntULT, builder.sub(address, start), size);
    let work = ask(builder, WORK, context.pointer(space::GENERIC));
    let [start, size] = [0, 8].map(|offset| field(builder, work, offset_of!(Work, scratch) + offset, word));
    let local = within(builder.cast_pointer(primitives::local_memory(builder), word), context.i64(local_size.into()));
    let other = builder.select(within(start, size), context.i32(space::GENERIC), context.i32(space::GLOBAL));
    builder.select(local, context.i32(space::LOCAL), other)
}

/// Reads a field of a [`Work`].
pub fn field<'c>(builder: &Builder<'c>, work: Value<'c>, offset: usize, ty: Type<'c>) -> Value<'c> {
    let value = builder.load(ty, builder.offset(work, offset as u64));
    value.mark_invariant();
    value
}

/// Leaves [`COLUMN`] and [`LANE`] as all that tells the work-items of a row apart.
pub fn lower(unit: &Unit, rows: Rows, sub_group_size: u32) {
    let module = unit.module();
    let int = unit.context().int(32);
    for call in module.calls_of(GRID_ID).into_iter().filter(|_| rows == Rows::OfTile) {
        let builder = Builder::before(call);
        let [origin, id] = [ORIGIN, LOCAL_ID].map(|name| coordinate(&builder, name, dimension(call) as u32));
        origin.set_range(0, range_end(call).unwrap_or(u64::MAX).min(1 << 31));
        call.replace(builder.resize(builder.add_nuw(origin, id), call.ty(), false));
    }
    expand_grid_ids(module);
    for call in module.calls_of(LOCAL_ID) {
        let (builder, dimension) = (Builder::before(call), dimension(call) as u32);
        if dimension > 0 && rows != Rows::WholeGroup {
            continue;
        }
        let mut id = ask(&builder, COLUMN, int);
        id.set_range(0, if rows == Rows::OfTile { MAX_TILE } else { MAX_GROUP_SIZE }.into());
        if rows == Rows::WholeGroup {
            let size = |dimension| local_size(unit, &builder, dimension);
            id = (0..dimension).fold(id, |id, below| builder.binary(Opcode::LLVMUDiv, id, size(below)));
            if (dimension + 1..3).any(|above| size(above).as_u64() != Some(1)) {
                id = builder.binary(Opcode::LLVMURem, id, size(dimension));
            }
        }
        call.replace(id);
    }
    module.calls_of(WIDTH).into_iter().for_each(|call| call.replace(int.constant(sub_group_size.into())));
}

/// What a call's result is known to be below.
pub fn range_end(call: Value) -> Option<u64> {
    call.metadata("range")?.node_operands()[1].as_u64()
}

/// The size of every group that the kernel will be run with, if there is just one.
pub fn fixed_size(unit: &Unit) -> Option<[u32; 3]> {
    unit.info.required_group_size.filter(|_| unit.info.uniform_groups)
}

fn local_size<'c>(unit: &Unit, builder: &Builder<'c>, dimension: u32) -> Value<'c> {
    match fixed_size(unit) {
        Some(size) => builder.context().i32(size[dimension as usize]),
        None => coordinate(builder, LOCAL_SIZE, dimension),
    }
}

//! Builds the [`Entry`](ferrule_format::cpu::Entry): a loop over groups, and in it a loop over packs for each region.

use std::collections::HashMap;
use std::mem::offset_of;

use ferrule_format::abi::{Layout, MAX_ALIGN, MAX_GROUP_SIZE};
use ferrule_format::cpu::{DESCRIPTOR, Descriptor, Work};

use super::carried::{Carried, Frame, Home};
use super::plan::{Plan, Rows};
use super::regions::{self, Surroundings};
use super::variable::{Variable, at_entry, repeat};
use super::work_items::{COLUMN, ORIGIN, ROOM, WORK, field, fixed_size};
use crate::error::{Result, rejected};
use crate::ir::{Block, Builder, Opcode, Place, Predicate, Value, space};
use crate::passes::primitives::{GRID_GROUP, LAUNCH, LOCAL_ID, LOCAL_MEMORY, LOCAL_SIZE, dimension};
use crate::unit::Unit;

/// The most bytes of one function's arrays that are on the stack. The kernel's own go to private memory past that.
const ON_STACK: u64 = 1 << 20;

/// What a pack that has returned has for its next region.
const RETURNED: u32 = 0;

struct Entry<'a, 'c> {
    builder: &'a Builder<'c>,
    plan: &'a Plan,
    function: Value<'c>,
    carried: Carried<'c>,
    arrays: HashMap<Value<'c>, Array<'c>>,
    /// The bytes from one pack's private memory to the next's.
    stride: u64,
    /// Where in its private memory a pack has its next region, if packs are not in step.
    state: u64,
    local_size: [Value<'c>; 3],
}

#[derive(Clone, Copy)]
enum Array<'c> {
    Stack(Value<'c>),
    Own(u64),
}

/// A group or a tile.
#[derive(Clone, Copy)]
struct Group<'c> {
    place: [Value<'c>; 3],
    /// Where a tile begins in the grid.
    origin: [Value<'c>; 3],
    /// The width of a row, and the rows in y and z.
    size: [Value<'c>; 3],
}

#[derive(Clone, Copy)]
struct Pack<'c> {
    group: Group<'c>,
    /// Its first work-item's column, and its row's y and z.
    place: [Value<'c>; 3],
    own: Value<'c>,
}

/// Replaces the kernel, which is a pack's code.
pub fn build(unit: &mut Unit, plan: &Plan) -> Result<()> {
    let (module, kernel) = (unit.module(), unit.kernel);
    let function = declare(unit);
    let builder = &Builder::at_end(function.append_block());
    if module.definitions().into_iter().any(|helper| helper != kernel && array_bytes(helper) > ON_STACK) {
        return Err(rejected!(
            "kernel '{}' has over 1 MiB of arrays in a function that is not inlined",
            unit.info.name
        ));
    }

    let mut frame = Frame::default();
    let on_stack = !plan.has_barriers && array_bytes(kernel) <= ON_STACK;
    let arrays = allocas(kernel).map(|array| match on_stack {
        true => (array, Array::Stack(array.duplicate())),
        false => (array, Array::Own(frame.take(size_of_array(array), array.alignment()))),
    });
    let arrays: Vec<_> = arrays.collect();
    for (_, array) in &arrays {
        if let Array::Stack(copy) = *array {
            at_entry(builder).insert(copy);
        }
    }
    let carried = Carried::of(kernel, builder, &mut frame);
    let state = if carried.in_step { 0 } else { frame.take(4, 4) };
    let (stride, once) = if plan.has_barriers { (frame.size(), 0) } else { (0, frame.size()) };
    let local_size = match fixed_size(unit) {
        Some(size) => size.map(|size| unit.context().i32(size)),
        None => fields(builder, offset_of!(Work, local_size)),
    };
    local_size
        .iter()
        .filter(|size| size.is_instruction())
        .for_each(|size| size.set_range(1, u64::from(MAX_GROUP_SIZE) + 1));
    let entry =
        Entry { builder, plan, function, carried, arrays: arrays.into_iter().collect(), stride, state, local_size };
    entry.each_group(|group| entry.run_group(group));
    builder.ret_void();

    let private = frame.size().max(array_bytes(kernel)).div_ceil(plan.lanes.into());
    unit.code.private_size = private.try_into().unwrap_or(u32::MAX);
    kernel.delete_function();
    unit.kernel = function;
    define_descriptor(
        unit,
        Descriptor {
            private_each: stride,
            private_once: once,
            lanes: plan.lanes,
            cost: plan.cost,
            tile_width: plan.tile_width.into(),
        },
    );
    Ok(())
}

fn declare<'c>(unit: &Unit<'c>) -> Value<'c> {
    let context = unit.context();
    let spaces = [space::GENERIC, space::GENERIC, space::LOCAL, space::GENERIC];
    let function =
        unit.module().add_function("entry", context.void().function(&spaces.map(|space| context.pointer(space))));
    for (index, align) in (0..).zip([MAX_ALIGN, align_of::<Work>(), MAX_ALIGN, MAX_ALIGN]) {
        function.add_attribute(Place::Parameter(index), "noalias", 0);
        function.add_attribute(Place::Parameter(index), "align", align as u64);
    }
    for (index, size) in (0..).zip([Layout::of(&unit.info.arguments).size, size_of::<Work>()]) {
        function.add_attribute(Place::Parameter(index), "dereferenceable", size as u64);
        function.add_attribute(Place::Parameter(index), "readonly", 0);
    }
    function
}

fn define_descriptor(unit: &Unit, descriptor: Descriptor) {
    let Descriptor { private_each, private_once, lanes, cost, tile_width } = descriptor;
    let words = [private_each, private_once, u64::from(lanes) | u64::from(cost) << 32, tile_width];
    let value = unit.context().int(64).constant_array(&words.map(|word| unit.context().i64(word)));
    let variable = unit.module().add_variable(DESCRIPTOR, value.ty(), space::GENERIC);
    variable.set_initializer(Some(value));
    variable.set_read_only(true);
}

pub fn allocas(function: Value) -> impl Iterator<Item = Value> {
    function.instructions().into_iter().filter(|instruction| instruction.is(Opcode::LLVMAlloca))
}

pub fn size_of_array(array: Value) -> u64 {
    let count = array.operand(0).as_u64().expect("OpenCL has no arrays of variable length");
    array.function().module().size_of(array.allocated_type()).saturating_mul(count)
}

pub fn array_bytes(function: Value) -> u64 {
    allocas(function).map(size_of_array).fold(0, u64::saturating_add)
}

/// Reads three numbers of the [`Work`].
fn fields<'c>(builder: &Builder<'c>, offset: usize) -> [Value<'c>; 3] {
    let work = builder.block().function().parameter(1);
    [0, 4, 8].map(|within| field(builder, work, offset + within, builder.context().int(32)))
}

impl<'c> Entry<'_, 'c> {
    fn number(&self, value: u32) -> Value<'c> {
        self.builder.context().i32(value)
    }

    /// Adds to a counter that goes back to zero at `limit`, and returns one if it did, or else zero.
    fn count(&self, counter: Variable<'c>, step: Value<'c>, limit: Value<'c>) -> Value<'c> {
        let builder = self.builder;
        let next = builder.add_nuw(counter.get(builder), step);
        let wraps = builder.compare(Predicate::LLVMIntEQ, next, limit);
        counter.set(builder, builder.select(wraps, self.number(0), next));
        builder.resize(wraps, step.ty(), false)
    }

    fn each_group(&self, body: impl FnOnce(Group<'c>)) {
        let builder = self.builder;
        let [size_x, size_y, size_z] = self.local_size;
        let groups = fields(builder, offset_of!(Work, groups));
        let counters = fields(builder, offset_of!(Work, first)).map(|first| Variable::holding(builder, first));
        let count = field(builder, self.function.parameter(1), offset_of!(Work, count), size_x.ty());
        let left = Variable::holding(builder, count);
        let [tile, extent] = [offset_of!(Work, tile), offset_of!(Work, extent)].map(|offset| fields(builder, offset));
        let one = self.number(1);
        repeat(builder, || {
            let place = counters.map(|counter| counter.get(builder));
            let origin = [0, 1, 2].map(|axis| builder.mul_nuw(place[axis], tile[axis]));
            let size = match self.plan.rows {
                Rows::OfGroup => self.local_size,
                Rows::WholeGroup => [builder.mul_nuw(size_x, builder.mul_nuw(size_y, size_z)), one, one],
                Rows::OfTile => [0, 1, 2].map(|axis| {
                    builder.intrinsic("llvm.umin", &[one.ty()], &[tile[axis], builder.sub(extent[axis], origin[axis])])
                }),
            };
            body(Group { place, origin, size });
            (0..3).fold(one, |step, axis| self.count(counters[axis], step, groups[axis]));
            left.set(builder, builder.sub(left.get(builder), one));
            builder.compare(Predicate::LLVMIntNE, left.get(builder), self.number(0))
        });
    }

    /// `body` ends with a jump to the block that it is given.
    fn each_pack(&self, group: Group<'c>, body: impl FnOnce(Pack<'c>, Block<'c>)) {
        let builder = self.builder;
        let own = Variable::holding(builder, self.function.parameter(3));
        let [y, z] = [(); 2].map(|()| Variable::holding(builder, self.number(0)));
        repeat(builder, || {
            let column = Variable::holding(builder, self.number(0));
            repeat(builder, || {
                let pack =
                    Pack { group, place: [column, y, z].map(|counter| counter.get(builder)), own: own.get(builder) };
                let done = self.function.append_block();
                body(pack, done);
                builder.move_to_end(done);
                own.set(builder, builder.offset(pack.own, self.stride));
                column.set(builder, builder.add_nuw(pack.place[0], self.number(self.plan.lanes)));
                builder.compare(Predicate::LLVMIntULT, column.get(builder), group.size[0])
            });
            z.set(builder, builder.add_nuw(z.get(builder), self.count(y, self.number(1), group.size[1])));
            builder.compare(Predicate::LLVMIntNE, z.get(builder), group.size[2])
        });
    }

    /// Runs a region for one pack, which says with `record` what its next is.
    fn run_region(&self, region: usize, pack: Pack<'c>, done: Block<'c>, record: &dyn Fn(Value<'c>)) -> Vec<Home<'c>> {
        let builder = self.builder;
        let answer = |name: &str, call: Value<'c>| match name {
            LAUNCH => self.function.parameter(0),
            WORK => self.function.parameter(1),
            LOCAL_MEMORY => self.function.parameter(2),
            LOCAL_SIZE => self.local_size[dimension(call)],
            GRID_GROUP => pack.group.place[dimension(call)],
            ORIGIN => pack.group.origin[dimension(call)],
            LOCAL_ID => pack.place[dimension(call)],
            COLUMN => pack.place[0],
            ROOM => builder.sub(pack.group.size[0], pack.place[0]),
            _ => unreachable!("the CPU has no primitive {name}"),
        };
        let array = |array| match self.arrays[&array] {
            Array::Stack(copy) => copy,
            Array::Own(offset) => builder.offset(pack.own, offset),
        };
        let leave = |next: Option<usize>| {
            record(self.number(next.map_or(RETURNED, |next| next as u32)));
            builder.jump(done);
        };
        let surroundings = Surroundings { answer: &answer, array: &array, own: pack.own, leave: &leave };
        regions::copy(builder, &self.carried, region, &surroundings)
    }

    fn run_group(&self, group: Group<'c>) {
        if self.carried.in_step { self.run_in_step(group) } else { self.run_in_rounds(group) }
    }

    /// All packs run a region, and then all go where the last one went.
    fn run_in_step(&self, group: Group<'c>) {
        let builder = self.builder;
        let starts: Vec<_> = self.carried.starts.iter().map(|_| self.function.append_block()).collect();
        let end = self.function.append_block();
        builder.jump(starts[0]);
        for (region, &start) in starts.iter().enumerate() {
            builder.move_to_end(start);
            let next = Variable::new(builder, group.size[0].ty());
            let (mut changed, targets) = (Vec::new(), std::cell::RefCell::new(Vec::new()));
            self.each_pack(group, |pack, done| {
                changed = self.run_region(region, pack, done, &|region| {
                    targets.borrow_mut().push(region);
                    next.set(builder, region);
                });
            });
            for home in changed {
                if let Home::Shared { before, after } = home {
                    before.set(builder, after.get(builder));
                }
            }
            let dispatch = builder.switch(next.get(builder), end);
            for (index, &start) in (0..).zip(&starts).skip(1) {
                if targets.borrow().contains(&self.number(index)) {
                    dispatch.add_case(self.number(index), start);
                }
            }
        }
        builder.move_to_end(end);
    }

    /// In each round every pack that has not returned runs to its next barrier, whichever that is.
    fn run_in_rounds(&self, group: Group<'c>) {
        let builder = self.builder;
        let waiting = Variable::holding(builder, self.number(RETURNED));
        let run = |region, pack: Pack<'c>, done| {
            self.run_region(region, pack, done, &|next| {
                builder.store(next, builder.offset(pack.own, self.state));
                waiting.set(builder, builder.or(waiting.get(builder), next));
            });
        };
        self.each_pack(group, |pack, done| run(0, pack, done));
        repeat(builder, || {
            waiting.set(builder, self.number(RETURNED));
            self.each_pack(group, |pack, done| {
                let dispatch =
                    builder.switch(builder.load(group.size[0].ty(), builder.offset(pack.own, self.state)), done);
                for region in 1..self.carried.starts.len() {
                    let start = self.function.append_block();
                    dispatch.add_case(self.number(region as u32), start);
                    builder.move_to_end(start);
                    run(region, pack, done);
                }
            });
            builder.compare(Predicate::LLVMIntNE, waiting.get(builder), self.number(RETURNED))
        });
    }
}

//! The functions that builtins and shared passes call, and that each device lowers in its own way.

use std::collections::{HashMap, HashSet};

use crate::ir::{Builder, Module, Place, Type, Value, space};

/// What every primitive's name starts with.
pub const PREFIX: &str = "__ferrule_";
/// `const Launch *()`: the start of the argument block.
pub const LAUNCH: &str = "__ferrule_launch";
/// `local char *()`: the start of the launch's local memory.
pub const LOCAL_MEMORY: &str = "__ferrule_local_memory";
/// `uint (uint dimension)`, as are the next two.
pub const LOCAL_ID: &str = "__ferrule_local_id";
pub const LOCAL_SIZE: &str = "__ferrule_local_size";
pub const GRID_GROUP: &str = "__ferrule_grid_group";
/// `ulong (uint dimension)`: the work-item's place in its grid, `grid_group * local_size + local_id`.
pub const GRID_ID: &str = "__ferrule_grid_id";
/// `void ()`.
pub const BARRIER: &str = "__ferrule_barrier";
pub const SUB_GROUP_BARRIER: &str = "__ferrule_sub_group_barrier";
/// `T (T)`, followed by the name of `T`: its operand, which LLVM cannot see through.
pub const OPAQUE: &str = "__ferrule_opaque";

pub fn launch<'c>(builder: &Builder<'c>) -> Value<'c> {
    call_pure(builder, LAUNCH, builder.context().pointer(space::GENERIC), &[])
}

pub fn local_memory<'c>(builder: &Builder<'c>) -> Value<'c> {
    call_pure(builder, LOCAL_MEMORY, builder.context().pointer(space::LOCAL), &[])
}

/// Calls [`LOCAL_ID`], [`LOCAL_SIZE`] or [`GRID_GROUP`].
pub fn coordinate<'c>(builder: &Builder<'c>, name: &str, dimension: u32) -> Value<'c> {
    let context = builder.context();
    call_pure(builder, name, context.int(32), &[context.i32(dimension)])
}

pub fn opaque<'c>(builder: &Builder<'c>, value: Value<'c>) -> Value<'c> {
    call_pure(builder, &format!("{OPAQUE}.{:?}", value.ty()), value.ty(), &[value])
}

fn call_pure<'c>(builder: &Builder<'c>, name: &str, result: Type<'c>, arguments: &[Value<'c>]) -> Value<'c> {
    let call = builder.call_named(name, result, arguments);
    if call.called().has_one_use() {
        mark_constant(call.called());
    }
    call
}

/// Says that a primitive has one value throughout a work-item, and can be asked for anywhere.
pub fn mark_constant(primitive: Value) {
    primitive.mark_pure();
    primitive.add_attribute(Place::Function, "speculatable", 0);
    primitive.calls().into_iter().for_each(|call| call.remove_attribute(Place::Function, "convergent"));
}

/// Deletes a variable, and has each function that used it compute its address on entry.
pub fn replace_variable<'c>(variable: Value<'c>, address: impl Fn(&Builder<'c>) -> Value<'c>) {
    variable.expand_constant_users();
    let mut addresses = HashMap::new();
    for user in variable.users().into_iter().filter(|user| user.is_instruction()) {
        let function = user.function();
        let address = addresses.entry(function).or_insert_with(|| address(&Builder::before(function.entry().start())));
        user.replace_operand(variable, *address);
    }
    variable.replace_uses(variable.ty().poison());
    variable.delete_variable();
}

/// The dimension that a call of [`LOCAL_ID`], [`LOCAL_SIZE`] or [`GRID_GROUP`] asks for.
pub fn dimension(call: Value) -> usize {
    call.operand(0).as_u64().expect("builtins name dimensions by literals") as usize
}

/// The functions that contain one of these instructions or call one that does, in the module's order.
pub fn callers<'c>(module: Module<'c>, instructions: &[Value<'c>]) -> Vec<Value<'c>> {
    let mut found = HashSet::new();
    let mut pending = instructions.to_vec();
    while let Some(instruction) = pending.pop() {
        if found.insert(instruction.function()) {
            pending.extend(instruction.function().calls());
        }
    }
    module.functions().into_iter().filter(|function| found.contains(function)).collect()
}

/// Gives the kernel a last parameter that stands for these calls of a primitive, and hands it down to the functions
/// that were not inlined and need it. Returns the new kernel.
pub fn bind_to_parameter<'c>(kernel: Value<'c>, ty: Type<'c>, calls: &[Value<'c>]) -> Value<'c> {
    let last = |function: Value<'c>| function.parameter(function.parameter_count() - 1);
    let helpers = callers(kernel.module(), calls).into_iter().filter(|&function| function != kernel);
    let helpers: Vec<_> = helpers.map(|function| function.add_parameters(&[ty])).collect();
    let kernel = kernel.add_parameters(&[ty]);
    for helper in helpers {
        helper
            .calls()
            .into_iter()
            .for_each(|call| call.set_operand(helper.parameter_count() - 1, last(call.function())));
    }
    calls.iter().for_each(|call| call.replace(last(call.function())));
    kernel
}

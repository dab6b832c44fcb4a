//! Built-in variables, which become calls of the work-item functions.

use std::collections::hash_map::Entry;

use ferrule_ir::{Opcode, Type, Value, space};
use rustc_hash::FxHashMap;
use spirv::BuiltIn;

use crate::builtin::Arg;
use crate::error::Result;
use crate::reader::Reader;
use crate::types::Class;
use crate::variables::temporary;

/// What a work-item function returns.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A `size_t` for the dimension that it is given.
    Dimensions,
    Size,
    Uint,
    Uint4,
}

fn function_of(built_in: BuiltIn) -> Result<(&'static str, Shape)> {
    Ok(match built_in {
        BuiltIn::GlobalInvocationId => ("get_global_id", Shape::Dimensions),
        BuiltIn::LocalInvocationId => ("get_local_id", Shape::Dimensions),
        BuiltIn::WorkgroupId => ("get_group_id", Shape::Dimensions),
        BuiltIn::GlobalSize => ("get_global_size", Shape::Dimensions),
        BuiltIn::WorkgroupSize => ("get_local_size", Shape::Dimensions),
        BuiltIn::EnqueuedWorkgroupSize => ("get_enqueued_local_size", Shape::Dimensions),
        BuiltIn::NumWorkgroups => ("get_num_groups", Shape::Dimensions),
        BuiltIn::GlobalOffset => ("get_global_offset", Shape::Dimensions),
        BuiltIn::GlobalLinearId => ("get_global_linear_id", Shape::Size),
        BuiltIn::LocalInvocationIndex => ("get_local_linear_id", Shape::Size),
        BuiltIn::WorkDim => ("get_work_dim", Shape::Uint),
        BuiltIn::SubgroupSize => ("get_sub_group_size", Shape::Uint),
        BuiltIn::SubgroupMaxSize => ("get_max_sub_group_size", Shape::Uint),
        BuiltIn::NumSubgroups => ("get_num_sub_groups", Shape::Uint),
        BuiltIn::NumEnqueuedSubgroups => ("get_enqueued_num_sub_groups", Shape::Uint),
        BuiltIn::SubgroupId => ("get_sub_group_id", Shape::Uint),
        BuiltIn::SubgroupLocalInvocationId => ("get_sub_group_local_id", Shape::Uint),
        BuiltIn::SubgroupEqMask => ("get_sub_group_eq_mask", Shape::Uint4),
        BuiltIn::SubgroupGeMask => ("get_sub_group_ge_mask", Shape::Uint4),
        BuiltIn::SubgroupGtMask => ("get_sub_group_gt_mask", Shape::Uint4),
        BuiltIn::SubgroupLeMask => ("get_sub_group_le_mask", Shape::Uint4),
        BuiltIn::SubgroupLtMask => ("get_sub_group_lt_mask", Shape::Uint4),
        _ => fail!("it is not supported"),
    })
}

impl<'c> Reader<'_, 'c> {
    /// Whether this is the value of a built-in variable with a lane for each dimension. Producers take any lane of
    /// one, as OpenCL C may ask for any dimension.
    pub fn is_by_dimension(&self, value: Value<'c>) -> bool {
        value.is(Opcode::LLVMLoad)
            && value.ty().lanes() == Some(3)
            && self.work_item_variables.contains_key(&value.operand(0))
            && value.operand(0).value_type() == value.ty()
    }

    pub fn replace_work_item_variables(&self) -> Result<()> {
        for variable in self.module.variables() {
            let Some(&built_in) = self.work_item_variables.get(&variable) else { continue };
            let replaced = self.replace_uses(variable, built_in);
            replaced.map_err(|error| error.within(format_args!("the built-in variable {built_in:?}")))?;
        }
        Ok(())
    }

    fn replace_uses(&self, variable: Value<'c>, built_in: BuiltIn) -> Result<()> {
        let (name, shape) = function_of(built_in)?;
        let ty = variable.value_type();
        let lanes = match shape {
            Shape::Dimensions => Some(3),
            Shape::Uint4 => Some(4),
            Shape::Size | Shape::Uint => None,
        };
        ensure!(Class::Ints.contains(ty) && ty.lanes() == lanes, "it cannot be {ty:?}");

        variable.expand_constant_users();
        let mut copies = FxHashMap::default();
        for user in variable.users().into_iter().filter(|user| user.is_instruction()) {
            if user.is(Opcode::LLVMLoad) && user.ty() == ty {
                self.replace_load(user, name, shape)?;
                continue;
            }
            // Its address is taken, so the function gets a copy in private memory.
            ensure!(variable.ty().space() == Some(space::GENERIC), "it is not in the storage class Input");
            let function = user.function();
            if let Entry::Vacant(entry) = copies.entry(function) {
                let copy = *entry.insert(temporary(function, ty));
                self.builder.move_before(copy.next().unwrap_or(user));
                self.builder.store(self.whole_value(name, shape, ty)?, copy);
            }
            user.replace_operand(variable, copies[&function]);
        }
        variable.replace_uses(variable.ty().poison());
        variable.delete_variable();
        Ok(())
    }

    /// Asks only for the dimensions that are used, as OpenCL C would.
    fn replace_load(&self, load: Value<'c>, name: &str, shape: Shape) -> Result<()> {
        for lane in load.users() {
            if shape == Shape::Dimensions && lane.is(Opcode::LLVMExtractElement) {
                self.builder.move_before(lane);
                lane.replace(self.dimension(name, lane.operand(1), lane.ty())?);
            }
        }
        if load.is_used() {
            self.builder.move_before(load);
            load.replace_uses(self.whole_value(name, shape, load.ty())?);
        }
        load.erase();
        Ok(())
    }

    fn dimension(&self, name: &str, dimension: Value<'c>, ty: Type<'c>) -> Result<Value<'c>> {
        let dimension = Arg::unsigned(self.builder.resize(dimension, self.context.int(32), false));
        Ok(self.builder.resize(self.pure_builtin(name, self.context.int(64), &[dimension])?, ty, false))
    }

    fn whole_value(&self, name: &str, shape: Shape, ty: Type<'c>) -> Result<Value<'c>> {
        let returned = match shape {
            Shape::Dimensions => {
                let lanes = (0..3).map(|lane| self.dimension(name, self.context.i32(lane), ty.element()));
                return Ok(self.vector_of(ty, &lanes.collect::<Result<Vec<_>>>()?));
            }
            Shape::Size => self.context.int(64),
            Shape::Uint => self.context.int(32),
            Shape::Uint4 => self.context.int(32).vector(4),
        };
        Ok(self.builder.resize(self.pure_builtin(name, returned, &[])?, ty, false))
    }
}

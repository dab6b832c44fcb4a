//! Mutable variables in generated code, from which LLVM makes the phis.

use crate::ir::{Builder, Type, Value};

#[derive(Clone, Copy)]
pub struct Variable<'c>(Value<'c>);

impl<'c> Variable<'c> {
    pub fn new(builder: &Builder<'c>, ty: Type<'c>) -> Self {
        Self(at_entry(builder).alloca(ty))
    }

    pub fn holding(builder: &Builder<'c>, value: Value<'c>) -> Self {
        let variable = Self::new(builder, value.ty());
        variable.set(builder, value);
        variable
    }

    pub fn ty(self) -> Type<'c> {
        self.0.allocated_type()
    }

    pub fn get(self, builder: &Builder<'c>) -> Value<'c> {
        builder.load(self.ty(), self.0)
    }

    pub fn set(self, builder: &Builder<'c>, value: Value<'c>) {
        builder.store(value, self.0);
    }
}

/// A builder at the very start of the function that another is building.
pub fn at_entry<'c>(builder: &Builder<'c>) -> Builder<'c> {
    let entry = builder.block().function().entry();
    entry.first().map_or_else(|| Builder::at_end(entry), Builder::before)
}

/// Builds `do { body } while (its result)`.
pub fn repeat<'c>(builder: &Builder<'c>, body: impl FnOnce() -> Value<'c>) {
    let function = builder.block().function();
    let top = function.append_block();
    builder.jump(top);
    builder.move_to_end(top);
    let again = body();
    let after = function.append_block();
    builder.branch(again, top, after);
    builder.move_to_end(after);
}

//! Barriers and fences, and scopes and memory semantics as OpenCL C numbers them.
//!
//! A scope or semantics operand need not be a constant, so it is translated by code, which folds when it is one.

use ferrule_ir::{Opcode, Predicate, Value};
use spirv::{MemorySemantics, Op, Scope};

use super::Outcome;
use crate::builtin::Arg;
use crate::error::Result;
use crate::reader::{Inst, Reader};

/// How far left of `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE` their bits in memory semantics are.
pub(super) const FENCE_SHIFT: u32 = 8;

pub(super) const RELAXED: u32 = 0;

/// The values of `memory_order`, weakest first.
const ORDERS: [(MemorySemantics, u32); 4] = [
    (MemorySemantics::ACQUIRE, 2),
    (MemorySemantics::RELEASE, 3),
    (MemorySemantics::ACQUIRE_RELEASE, 4),
    (MemorySemantics::SEQUENTIALLY_CONSISTENT, 5),
];

pub(super) const WORK_GROUP: u32 = 1;
pub(super) const DEVICE: u32 = 2;
const ALL_DEVICES: u32 = 3;

/// The values of `memory_scope`.
const SCOPES: [(Scope, u32); 4] =
    [(Scope::Invocation, 0), (Scope::Workgroup, WORK_GROUP), (Scope::Device, DEVICE), (Scope::Subgroup, 4)];

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let void = reader.context.void();
    let scope = |index| reader.scope(inst, index).map(|scope| Arg::named(scope, "memory_scope"));
    match inst.op {
        Op::ControlBarrier => {
            let name = format!("{}_barrier", reader.group(inst, 0)?);
            reader.builtin(&name, void, &[reader.fence_flags(inst, 2)?, scope(1)?])?
        }
        Op::MemoryBarrier => {
            let order = Arg::named(reader.order(inst, 1)?, "memory_order");
            reader.builtin("atomic_work_item_fence", void, &[reader.fence_flags(inst, 1)?, order, scope(0)?])?
        }
        _ => return Ok(Outcome::Foreign),
    };
    Ok(Outcome::Done)
}

impl<'c> Reader<'_, 'c> {
    pub(super) fn constant_scope(&self, inst: &Inst, index: usize) -> Result<Scope> {
        enumerant!(Scope, u32::try_from(self.constant(inst.word(index)?)?).unwrap_or(u32::MAX))
    }

    /// What the names of the builtins for this execution scope start with.
    pub(super) fn group(&self, inst: &Inst, index: usize) -> Result<&'static str> {
        match self.constant_scope(inst, index)? {
            Scope::Workgroup => Ok("work_group"),
            Scope::Subgroup => Ok("sub_group"),
            scope => fail!("the execution scope {scope:?} is not supported"),
        }
    }

    pub(super) fn equals(&self, value: Value<'c>, constant: u32) -> Value<'c> {
        self.builder.compare(Predicate::LLVMIntEQ, value, self.context.i32(constant))
    }

    pub(super) fn scope(&self, inst: &Inst, index: usize) -> Result<Value<'c>> {
        let given = self.count(inst, index, 32)?;
        Ok(SCOPES.into_iter().fold(self.context.i32(ALL_DEVICES), |otherwise, (scope, value)| {
            self.builder.select(self.equals(given, scope as u32), self.context.i32(value), otherwise)
        }))
    }

    pub(super) fn order(&self, inst: &Inst, index: usize) -> Result<Value<'c>> {
        let semantics = self.count(inst, index, 32)?;
        Ok(ORDERS.into_iter().fold(self.context.i32(RELAXED), |weaker, (bit, order)| {
            let present = self.is_true(self.builder.and(semantics, self.context.i32(bit.bits())));
            self.builder.select(present, self.context.i32(order), weaker)
        }))
    }

    fn fence_flags(&self, inst: &Inst, index: usize) -> Result<Arg<'c>> {
        let semantics = self.count(inst, index, 32)?;
        let moved = |bits: MemorySemantics, shift| {
            let masked = self.builder.and(semantics, self.context.i32(bits.bits()));
            self.builder.binary(Opcode::LLVMLShr, masked, self.context.i32(shift))
        };
        let buffers = moved(MemorySemantics::WORKGROUP_MEMORY | MemorySemantics::CROSS_WORKGROUP_MEMORY, FENCE_SHIFT);
        Ok(Arg::unsigned(self.builder.or(buffers, moved(MemorySemantics::IMAGE_MEMORY, FENCE_SHIFT + 1))))
    }
}

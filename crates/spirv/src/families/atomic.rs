//! Atomic operations, as the `_explicit` functions of OpenCL C 2.0.

use ferrule_ir::{Type, Value};
use spirv::Op;

use super::Outcome;
use super::synchronization::{DEVICE, RELAXED, WORK_GROUP};
use crate::builtin::Sign::{self, *};
use crate::builtin::{Arg, CType};
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::Class;
use crate::variables::temporary;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let (ty, context) = (|| reader.result(inst, Class::Numbers), reader.context);
    let update = |name, sign| reader.atomic(inst, name, sign, ty()?, Some(reader.operand_as(inst, 5, ty()?)?));
    let step = |name| {
        let ty = reader.result(inst, Class::Int)?;
        reader.atomic(inst, name, Unsigned, ty, Some(ty.constant(1)))
    };
    Ok(Outcome::Result(match inst.op {
        Op::AtomicLoad => reader.atomic(inst, "load", Unsigned, ty()?, None)?,
        Op::AtomicStore => reader.atomic_store(inst, reader.operand(inst, 3, Class::Numbers)?)?,
        Op::AtomicExchange => update("exchange", Unsigned)?,
        Op::AtomicCompareExchange | Op::AtomicCompareExchangeWeak => reader.compare_exchange(inst, ty()?)?,
        Op::AtomicIIncrement => step("fetch_add")?,
        Op::AtomicIDecrement => step("fetch_sub")?,
        Op::AtomicIAdd | Op::AtomicFAddEXT => update("fetch_add", Unsigned)?,
        Op::AtomicISub => update("fetch_sub", Unsigned)?,
        Op::AtomicSMin | Op::AtomicFMinEXT => update("fetch_min", Signed)?,
        Op::AtomicSMax | Op::AtomicFMaxEXT => update("fetch_max", Signed)?,
        Op::AtomicUMin => update("fetch_min", Unsigned)?,
        Op::AtomicUMax => update("fetch_max", Unsigned)?,
        Op::AtomicAnd => update("fetch_and", Unsigned)?,
        Op::AtomicOr => update("fetch_or", Unsigned)?,
        Op::AtomicXor => update("fetch_xor", Unsigned)?,
        Op::AtomicFlagTestAndSet => {
            reader.is_true(reader.atomic(inst, "exchange", Unsigned, context.int(32), Some(context.i32(1)))?)
        }
        Op::AtomicFlagClear => reader.atomic_store(inst, context.i32(0))?,
        _ => return Ok(Outcome::Foreign),
    }))
}

impl<'c> Reader<'_, 'c> {
    fn atomic(&self, inst: &Inst, name: &str, sign: Sign, ty: Type<'c>, value: Option<Value<'c>>) -> Result<Value<'c>> {
        let values = value.map(|value| Arg::number(value, sign));
        let arguments = self.atomic_arguments(inst, 2, CType::number(ty, sign), values.as_slice(), 1)?;
        self.builtin(&format!("atomic_{name}_explicit"), ty, &arguments)
    }

    fn atomic_store(&self, inst: &Inst, value: Value<'c>) -> Result<Value<'c>> {
        let arguments =
            self.atomic_arguments(inst, 0, CType::number(value.ty(), Unsigned), &[Arg::unsigned(value)], 1)?;
        self.builtin("atomic_store_explicit", self.context.void(), &arguments)
    }

    /// The builtin leaves the value that it found in `expected`, whether or not that was expected.
    fn compare_exchange(&self, inst: &Inst, ty: Type<'c>) -> Result<Value<'c>> {
        let (expected, object) = (temporary(self.builder.block().function(), ty), CType::number(ty, Unsigned));
        self.builder.store(self.operand_as(inst, 7, ty)?, expected);
        let values = [Arg::pointer(expected, object.clone()), Arg::unsigned(self.operand_as(inst, 6, ty)?)];
        let arguments = self.atomic_arguments(inst, 2, object, &values, 2)?;
        self.builtin("atomic_compare_exchange_strong_explicit", self.context.int(1), &arguments)?;
        Ok(self.builder.load(ty, expected))
    }

    /// The operands from `first` on are the pointer, the scope, and `orders` memory semantics.
    fn atomic_arguments(
        &self,
        inst: &Inst,
        first: usize,
        object: CType<'c>,
        values: &[Arg<'c>],
        orders: usize,
    ) -> Result<Vec<Arg<'c>>> {
        let mut arguments = vec![Arg::atomic(self.generic(self.operand(inst, first, Class::Pointer)?), object)];
        arguments.extend_from_slice(values);
        let orders = (0..orders).map(|index| self.order(inst, first + 2 + index)).collect::<Result<Vec<_>>>()?;
        arguments.extend(orders.iter().map(|&order| Arg::named(order, "memory_order")));

        // Producers give OpenCL 1.2's atomics the scope of a work-group, though programs use them across the device.
        let scope = self.scope(inst, first + 1)?;
        let legacy = self.builder.and(self.equals(orders[0], RELAXED), self.equals(scope, WORK_GROUP));
        arguments.push(Arg::named(self.builder.select(legacy, self.context.i32(DEVICE), scope), "memory_scope"));
        Ok(arguments)
    }
}

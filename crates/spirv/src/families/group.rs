//! Collectives that all of a work-group or sub-group reaches, asynchronous copies, and Intel's sub-group instructions.

use ferrule_ir::{Type, Value};
use spirv::{GroupOperation, Op};

use super::Outcome;
use crate::builtin::Sign::{self, *};
use crate::builtin::{Arg, CType, lanes_suffix};
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::{Class, scalar_bits};

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let data = |index| reader.operand(inst, index, Class::Data);
    let arithmetic = |name, sign| reader.collective(inst, reader.group(inst, 2)?, name, sign);
    // For sub-groups, OpenCL C has these operations only in the form that also allows divergence.
    let extended = |name| {
        let group = reader.group(inst, 2)?.replace("sub_group", "sub_group_non_uniform");
        reader.collective(inst, &group, name, Unsigned)
    };
    let vote = |name| reader.per_lane(&format!("{}_{name}", reader.group(inst, 2)?), data(3)?, Signed, &[]);
    let shuffle = |name| reader.per_lane(name, data(2)?, Unsigned, &[Arg::unsigned(reader.count(inst, 3, 32)?)]);
    Ok(Outcome::Result(match inst.op {
        Op::GroupAll => vote("all")?,
        Op::GroupAny => vote("any")?,
        Op::GroupBroadcast => reader.broadcast(inst)?,
        Op::GroupIAdd | Op::GroupFAdd => arithmetic("add", Unsigned)?,
        Op::GroupSMin | Op::GroupFMin => arithmetic("min", Signed)?,
        Op::GroupSMax | Op::GroupFMax => arithmetic("max", Signed)?,
        Op::GroupUMin => arithmetic("min", Unsigned)?,
        Op::GroupUMax => arithmetic("max", Unsigned)?,
        Op::GroupIMulKHR | Op::GroupFMulKHR => extended("mul")?,
        Op::GroupBitwiseAndKHR => extended("and")?,
        Op::GroupBitwiseOrKHR => extended("or")?,
        Op::GroupBitwiseXorKHR => extended("xor")?,
        Op::GroupLogicalAndKHR => extended("logical_and")?,
        Op::GroupLogicalOrKHR => extended("logical_or")?,
        Op::GroupLogicalXorKHR => extended("logical_xor")?,
        Op::GroupAsyncCopy => reader.async_copy(inst)?,
        Op::GroupWaitEvents => {
            let events =
                Arg::pointer(reader.generic(reader.operand(inst, 2, Class::Pointer)?), CType::Named("ocl_event"));
            reader.builtin(
                "wait_group_events",
                reader.context.void(),
                &[Arg::signed(reader.count(inst, 1, 32)?), events],
            )?
        }
        Op::SubgroupShuffleINTEL => shuffle("sub_group_shuffle")?,
        Op::SubgroupShuffleXorINTEL => shuffle("sub_group_shuffle_xor")?,
        Op::SubgroupShuffleDownINTEL => reader.shuffle_two(inst, "intel_sub_group_shuffle_down")?,
        Op::SubgroupShuffleUpINTEL => reader.shuffle_two(inst, "intel_sub_group_shuffle_up")?,
        Op::SubgroupBlockReadINTEL => {
            let ty = reader.result(inst, Class::Ints)?;
            let block =
                Arg::const_pointer(reader.operand(inst, 2, Class::Pointer)?, CType::number(ty.scalar(), Unsigned));
            reader.builtin(&block_function("read", ty), ty, &[block])?
        }
        Op::SubgroupBlockWriteINTEL => {
            let value = reader.operand(inst, 1, Class::Ints)?;
            let block =
                Arg::pointer(reader.operand(inst, 0, Class::Pointer)?, CType::number(value.ty().scalar(), Unsigned));
            reader.builtin(
                &block_function("write", value.ty()),
                reader.context.void(),
                &[block, Arg::unsigned(value)],
            )?
        }
        _ => return Ok(Outcome::Foreign),
    }))
}

pub(super) fn block_function(access: &str, ty: Type) -> String {
    let element = match ty.scalar().bits() {
        8 => "_uc",
        16 => "_us",
        64 => "_ul",
        _ => "",
    };
    format!("intel_sub_group_block_{access}{element}{}", lanes_suffix(ty))
}

impl<'c> Reader<'_, 'c> {
    /// Calls a builtin on each lane of `value`. A boolean is passed and returned as an `int`.
    pub(super) fn per_lane(&self, name: &str, value: Value<'c>, sign: Sign, rest: &[Arg<'c>]) -> Result<Value<'c>> {
        let is_bool = Class::Bools.contains(value.ty());
        ensure!(is_bool || Class::Numbers.contains(value.ty()), "its value cannot be {:?}", value.ty());
        let call = |lane: Value<'c>, sign| self.builtin(name, lane.ty(), &[&[Arg::number(lane, sign)], rest].concat());
        let lanes = self.lanes_of(value).into_iter().map(|lane| match is_bool {
            true => Ok(self.is_true(call(self.builder.resize(lane, self.context.int(32), false), Signed)?)),
            false => call(lane, sign),
        });
        Ok(self.vector_of(value.ty(), &lanes.collect::<Result<Vec<_>>>()?))
    }

    /// A reduction or scan. `group` starts the builtin's name, and `operation` ends it.
    pub(super) fn collective(&self, inst: &Inst, group: &str, operation: &str, sign: Sign) -> Result<Value<'c>> {
        let value = self.operand(inst, 4, Class::Data)?;
        let kind = match enumerant!(GroupOperation, inst.word(3)?)? {
            GroupOperation::Reduce => "reduce",
            GroupOperation::InclusiveScan => "scan_inclusive",
            GroupOperation::ExclusiveScan => "scan_exclusive",
            GroupOperation::ClusteredReduce if group.starts_with("sub_group") => {
                let size = Arg::unsigned(self.count(inst, 5, 32)?);
                return self.per_lane(&format!("sub_group_clustered_reduce_{operation}"), value, sign, &[size]);
            }
            other => fail!("the group operation {other:?} is not supported"),
        };
        self.per_lane(&format!("{group}_{kind}_{operation}"), value, sign, &[])
    }

    fn broadcast(&self, inst: &Inst) -> Result<Value<'c>> {
        let group = self.group(inst, 2)?;
        let index = self.context.int(if group == "sub_group" { 32 } else { 64 });
        let ids = self.lanes_of(self.operand(inst, 4, Class::Ints)?).into_iter();
        let ids: Vec<_> = ids.map(|id| Arg::unsigned(self.builder.resize(id, index, false))).collect();
        self.per_lane(&format!("{group}_broadcast"), self.operand(inst, 3, Class::Data)?, Unsigned, &ids)
    }

    /// A shuffle across two values. OpenCL C has it for every type only at 32 and 64 bits.
    fn shuffle_two(&self, inst: &Inst, name: &str) -> Result<Value<'c>> {
        let (builder, (first, second)) = (&self.builder, self.pair(inst, Class::Numbers)?);
        let (scalar, delta) = (first.ty().scalar(), self.count(inst, 4, 32)?);
        let (bits, wide) = (self.integers_like(scalar), self.context.int(scalar_bits(scalar).max(32)));
        let widen = |lane| Arg::unsigned(builder.resize(builder.bitcast(lane, bits), wide, false));
        let lanes = self.lanes_of(first).into_iter().zip(self.lanes_of(second)).map(|(first, second)| {
            let moved = self.builtin(name, wide, &[widen(first), widen(second), Arg::unsigned(delta)])?;
            Ok(builder.bitcast(builder.resize(moved, bits, false), scalar))
        });
        Ok(self.vector_of(first.ty(), &lanes.collect::<Result<Vec<_>>>()?))
    }

    fn async_copy(&self, inst: &Inst) -> Result<Value<'c>> {
        ensure!(self.group(inst, 2)? == "work_group", "only a work-group can copy asynchronously");
        let ((to, pointer), from) = (self.pointer(inst, 3)?, self.operand(inst, 4, Class::Pointer)?);
        let (element, event) = (CType::number(pointer.pointee, Unsigned), self.result(inst, Class::Pointer)?);
        let (count, stride) = (self.count(inst, 5, 64)?, self.count(inst, 6, 64)?);
        let mut arguments =
            vec![Arg::pointer(to, element.clone()), Arg::const_pointer(from, element), Arg::unsigned(count)];
        let strided = stride.as_u64() != Some(1);
        arguments.extend(strided.then(|| Arg::unsigned(stride)));
        arguments.push(Arg::named(self.operand_as(inst, 7, event)?, "ocl_event"));
        self.builtin(if strided { "async_work_group_strided_copy" } else { "async_work_group_copy" }, event, &arguments)
    }
}

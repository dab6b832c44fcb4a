//! Sub-group operations among the work-items that reach them.

use ferrule_ir::Value;
use spirv::{GroupOperation, Op};

use super::Outcome;
use crate::builtin::Arg;
use crate::builtin::Sign::*;
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::Class;

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let (builder, int) = (&reader.builder, reader.context.int(32));
    let value = || reader.operand(inst, 3, Class::Data);
    let index = |operand| reader.count(inst, operand, 32).map(Arg::unsigned);
    let from_lane = |name| reader.per_lane(name, value()?, Unsigned, &[index(4)?]);
    let arithmetic = |name, sign| reader.collective(inst, "sub_group_non_uniform", name, sign);
    let ballot = |operand| reader.operand_as(inst, operand, int.vector(4)).map(Arg::unsigned);
    let test = |name, arguments: &[Arg<'c>]| reader.builtin(name, int, arguments).map(|truth| reader.is_true(truth));
    let count = |name, operand| {
        reader.resize(reader.builtin(name, int, &[ballot(operand)?])?, reader.result(inst, Class::Int)?, false)
    };
    let result = match inst.op {
        Op::GroupNonUniformElect => test("sub_group_elect", &[])?,
        Op::GroupNonUniformAll => reader.per_lane("sub_group_non_uniform_all", value()?, Signed, &[])?,
        Op::GroupNonUniformAny => reader.per_lane("sub_group_non_uniform_any", value()?, Signed, &[])?,
        Op::GroupNonUniformAllEqual => {
            let widen =
                |lane: Value<'c>| if Class::Bool.contains(lane.ty()) { builder.resize(lane, int, false) } else { lane };
            reader.lanes_of(value()?).into_iter().try_fold(reader.context.bool(true), |all, lane| {
                Result::Ok(builder.and(test("sub_group_non_uniform_all_equal", &[Arg::unsigned(widen(lane))])?, all))
            })?
        }
        Op::GroupNonUniformBroadcast => from_lane("sub_group_non_uniform_broadcast")?,
        Op::GroupNonUniformBroadcastFirst => reader.per_lane("sub_group_broadcast_first", value()?, Unsigned, &[])?,
        Op::GroupNonUniformBallot => {
            let predicate = builder.resize(reader.operand(inst, 3, Class::Bool)?, int, false);
            reader.builtin("sub_group_ballot", int.vector(4), &[Arg::signed(predicate)])?
        }
        Op::GroupNonUniformInverseBallot => test("sub_group_inverse_ballot", &[ballot(3)?])?,
        Op::GroupNonUniformBallotBitExtract => test("sub_group_ballot_bit_extract", &[ballot(3)?, index(4)?])?,
        Op::GroupNonUniformBallotBitCount => match enumerant!(GroupOperation, inst.word(3)?)? {
            GroupOperation::Reduce => count("sub_group_ballot_bit_count", 4)?,
            GroupOperation::InclusiveScan => count("sub_group_ballot_inclusive_scan", 4)?,
            GroupOperation::ExclusiveScan => count("sub_group_ballot_exclusive_scan", 4)?,
            other => fail!("the group operation {other:?} is not supported"),
        },
        Op::GroupNonUniformBallotFindLSB => count("sub_group_ballot_find_lsb", 3)?,
        Op::GroupNonUniformBallotFindMSB => count("sub_group_ballot_find_msb", 3)?,
        Op::GroupNonUniformShuffle => from_lane("sub_group_shuffle")?,
        Op::GroupNonUniformShuffleXor => from_lane("sub_group_shuffle_xor")?,
        Op::GroupNonUniformShuffleUp => from_lane("sub_group_shuffle_up")?,
        Op::GroupNonUniformShuffleDown => from_lane("sub_group_shuffle_down")?,
        Op::GroupNonUniformRotateKHR => {
            let delta = Arg::signed(reader.count(inst, 4, 32)?);
            match inst.rest(5) {
                [] => reader.per_lane("sub_group_rotate", value()?, Unsigned, &[delta])?,
                _ => reader.per_lane("sub_group_clustered_rotate", value()?, Unsigned, &[delta, index(5)?])?,
            }
        }
        Op::GroupNonUniformIAdd | Op::GroupNonUniformFAdd => arithmetic("add", Unsigned)?,
        Op::GroupNonUniformIMul | Op::GroupNonUniformFMul => arithmetic("mul", Unsigned)?,
        Op::GroupNonUniformSMin | Op::GroupNonUniformFMin => arithmetic("min", Signed)?,
        Op::GroupNonUniformSMax | Op::GroupNonUniformFMax => arithmetic("max", Signed)?,
        Op::GroupNonUniformUMin => arithmetic("min", Unsigned)?,
        Op::GroupNonUniformUMax => arithmetic("max", Unsigned)?,
        Op::GroupNonUniformBitwiseAnd => arithmetic("and", Unsigned)?,
        Op::GroupNonUniformBitwiseOr => arithmetic("or", Unsigned)?,
        Op::GroupNonUniformBitwiseXor => arithmetic("xor", Unsigned)?,
        Op::GroupNonUniformLogicalAnd => arithmetic("logical_and", Signed)?,
        Op::GroupNonUniformLogicalOr => arithmetic("logical_or", Signed)?,
        Op::GroupNonUniformLogicalXor => arithmetic("logical_xor", Signed)?,
        _ => return Ok(Outcome::Foreign),
    };
    ensure!(reader.group(inst, 2)? == "sub_group", "its execution scope must be Subgroup");
    Ok(Outcome::Result(result))
}

//! Making vectors, arrays and structures, and taking them apart.

use ferrule_ir::{Type, TypeKind, Value};
use spirv::Op;

use super::Outcome;
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::{Class, part_count, part_type};

/// The index with which `OpVectorShuffle` leaves a lane undefined.
const NO_LANE: u32 = u32::MAX;

/// The most parts of a value that is changed part by part. LLVM spells out every one, even of a null array.
const MAX_PARTS: u64 = 1 << 16;

/// The numbers, pointers and empty structures that make up a type.
fn leaves(ty: Type) -> u64 {
    match ty.kind() {
        TypeKind::LLVMStructTypeKind => {
            (0..ty.field_count()).map(|index| leaves(ty.field(index))).fold(0, u64::saturating_add).max(1)
        }
        TypeKind::LLVMArrayTypeKind => leaves(ty.element()).saturating_mul(ty.array_length().max(1)),
        _ => 1,
    }
}

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    let (builder, vector) = (&reader.builder, |index| reader.operand(inst, index, Class::Vector));
    Ok(Outcome::Result(match inst.op {
        Op::CompositeExtract => {
            let whole = reader.operand(inst, 2, Class::Data)?;
            inst.rest(3).iter().try_fold(whole, |composite, &index| reader.extract(composite, index))?
        }
        Op::CompositeInsert => reader.insert(inst, reader.operand(inst, 3, Class::Data)?, inst.rest(4))?,
        Op::CompositeConstruct => reader.construct(inst)?,
        Op::VectorExtractDynamic => builder.extract_lane(vector(2)?, reader.operand(inst, 3, Class::Int)?),
        Op::VectorInsertDynamic => {
            let lane = reader.operand_as(inst, 3, vector(2)?.ty().element())?;
            builder.insert_lane(vector(2)?, lane, reader.operand(inst, 4, Class::Int)?)
        }
        Op::VectorShuffle => reader.vector_shuffle(vector(2)?, vector(3)?, inst.rest(4))?,
        Op::CopyObject => reader.operand_as(inst, 2, reader.result(inst, Class::Data)?)?,
        Op::CopyLogical => {
            reader.copy_logical(reader.operand(inst, 2, Class::Data)?, reader.result(inst, Class::Data)?)?
        }
        _ => return Ok(Outcome::Foreign),
    }))
}

impl<'c> Reader<'_, 'c> {
    fn extract(&self, composite: Value<'c>, index: u32) -> Result<Value<'c>> {
        if !self.is_by_dimension(composite) {
            part_type(composite.ty(), index.into())?;
        }
        Ok(match composite.ty().lanes() {
            Some(_) => self.builder.extract_lane(composite, self.context.i32(index)),
            None => self.builder.extract_field(composite, index),
        })
    }

    /// Replaces the part at `path` with the instruction's first operand.
    fn insert(&self, inst: &Inst, composite: Value<'c>, path: &[u32]) -> Result<Value<'c>> {
        let Some((&index, rest)) = path.split_first() else { return self.operand_as(inst, 2, composite.ty()) };
        ensure!(part_count(composite.ty()) <= MAX_PARTS, "its composite has more than {MAX_PARTS} parts");
        let part = match rest {
            [] => self.operand_as(inst, 2, part_type(composite.ty(), index.into())?)?,
            _ => self.insert(inst, self.extract(composite, index)?, rest)?,
        };
        Ok(match composite.ty().lanes() {
            Some(_) => self.builder.insert_lane(composite, part, self.context.i32(index)),
            None => self.builder.insert_field(composite, part, index),
        })
    }

    fn construct(&self, inst: &Inst) -> Result<Value<'c>> {
        let ty = self.result(inst, Class::Data)?;
        let Some(count) = ty.lanes() else { return Ok(self.aggregate_of(ty, self.constituents(ty, inst.rest(2))?)) };
        let mut lanes = Vec::new();
        for &id in inst.rest(2) {
            lanes.extend(self.lanes_of(self.value(id)?));
            ensure!(lanes.len() <= count as usize, "it has too many components");
        }
        let fits = lanes.len() == count as usize && lanes.iter().all(|lane| lane.ty() == ty.element());
        ensure!(fits, "its constituents do not make {ty:?}");
        Ok(self.vector_of(ty, &lanes))
    }

    fn aggregate_of(&self, ty: Type<'c>, parts: Vec<Value<'c>>) -> Value<'c> {
        (0..).zip(parts).fold(ty.poison(), |whole, (index, part)| self.builder.insert_field(whole, part, index))
    }

    /// Types that match logically are one type in LLVM, unless only one of them is packed.
    fn copy_logical(&self, value: Value<'c>, ty: Type<'c>) -> Result<Value<'c>> {
        if value.ty() == ty {
            return Ok(value);
        }
        let count = part_count(ty);
        let matches = ty.is_aggregate() && value.ty().kind() == ty.kind() && part_count(value.ty()) == count;
        ensure!(matches, "{:?} cannot be copied to {ty:?}", value.ty());
        ensure!(leaves(ty) <= MAX_PARTS, "its composite has more than {MAX_PARTS} parts");
        let parts =
            (0..count).map(|index| self.copy_logical(self.extract(value, index as u32)?, part_type(ty, index)?));
        Ok(self.aggregate_of(ty, parts.collect::<Result<_>>()?))
    }

    /// LLVM's operands must be equally long, so the shorter is padded.
    fn vector_shuffle(&self, left: Value<'c>, right: Value<'c>, indices: &[u32]) -> Result<Value<'c>> {
        let [first, second] = [left, right].map(|vector| part_count(vector.ty()) as u32);
        ensure!(left.ty().element() == right.ty().element(), "its vectors have different components");
        ensure!(!indices.is_empty(), "it selects no component");
        ensure!(indices.iter().all(|&index| index < first + second || index == NO_LANE), "an index is too large");
        let width = first.max(second);
        let pad = |vector, lanes| match lanes == width {
            true => vector,
            false => self.swizzle(vector, vector, (0..width).map(|lane| if lane < lanes { lane } else { NO_LANE })),
        };
        let moved = |&index: &u32| if index < first || index == NO_LANE { index } else { index - first + width };
        Ok(self.swizzle(pad(left, first), pad(right, second), indices.iter().map(moved)))
    }

    pub(super) fn swizzle(&self, left: Value<'c>, right: Value<'c>, lanes: impl Iterator<Item = u32>) -> Value<'c> {
        let index = |lane| if lane == NO_LANE { self.context.int(32).poison() } else { self.context.i32(lane) };
        self.builder.shuffle(left, right, self.context.constant_vector(&lanes.map(index).collect::<Vec<_>>()))
    }

    /// A vector's lanes, or else the value itself.
    pub(super) fn lanes_of(&self, value: Value<'c>) -> Vec<Value<'c>> {
        match value.ty().lanes() {
            Some(lanes) => (0..lanes).map(|lane| self.builder.extract_lane(value, self.context.i32(lane))).collect(),
            None => vec![value],
        }
    }

    /// The reverse of [`Self::lanes_of`].
    pub fn vector_of(&self, ty: Type<'c>, lanes: &[Value<'c>]) -> Value<'c> {
        if ty.lanes().is_none() {
            return lanes[0];
        }
        let insert = |vector, (index, &lane)| self.builder.insert_lane(vector, lane, self.context.i32(index));
        (0..).zip(lanes).fold(ty.poison(), insert)
    }

    pub(super) fn splat(&self, scalar: Value<'c>, ty: Type<'c>) -> Value<'c> {
        self.vector_of(ty, &vec![scalar; ty.lanes().unwrap_or(1) as usize])
    }
}

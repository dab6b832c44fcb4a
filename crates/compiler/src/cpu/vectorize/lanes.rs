//! Builds vectors and masks, and takes values apart into scalars.

use crate::ir::{Builder, Opcode, Predicate, Type, TypeKind, Value};

#[derive(Clone, Copy)]
pub struct Lanes<'a, 'c> {
    pub builder: &'a Builder<'c>,
    pub count: u32,
}

impl<'c> Lanes<'_, 'c> {
    pub fn of(self, ty: Type<'c>) -> Type<'c> {
        ty.vector(self.count)
    }

    pub fn mask_type(self) -> Type<'c> {
        self.of(self.builder.context().int(1))
    }

    pub fn splat(self, scalar: Value<'c>) -> Value<'c> {
        let first = self.builder.insert_lane(self.of(scalar.ty()).poison(), scalar, scalar.context().i32(0));
        self.permute(first, first.ty().poison(), |_| Some(0))
    }

    /// Takes each lane from the given lane of `low` followed by `high`.
    pub fn permute(self, low: Value<'c>, high: Value<'c>, source: impl Fn(u32) -> Option<u32>) -> Value<'c> {
        let context = low.context();
        let lane = |lane| source(lane).map_or(context.int(32).poison(), |source| context.i32(source));
        self.builder.shuffle(low, high, context.constant_vector(&(0..self.count).map(lane).collect::<Vec<_>>()))
    }

    /// Takes each lane from the given lane of the given vector.
    pub fn pick(self, vectors: &[Value<'c>], source: impl Fn(u32) -> Option<(usize, u32)>) -> Value<'c> {
        let mut picked = vectors[0].ty().poison();
        for (index, &vector) in vectors.iter().enumerate() {
            if (0..self.count).any(|lane| source(lane).is_some_and(|(from, _)| from == index)) {
                picked = self.permute(picked, vector, |lane| match source(lane)? {
                    (from, _) if from < index => Some(lane),
                    (from, place) => (from == index).then_some(self.count + place),
                });
            }
        }
        picked
    }

    /// The constant 0, `stride`, 2 `stride` and so on.
    pub fn steps(self, ty: Type<'c>, stride: i64) -> Value<'c> {
        let step = |lane: u32| ty.constant(stride.wrapping_mul(lane.into()) as u64);
        ty.context().constant_vector(&(0..self.count).map(step).collect::<Vec<_>>())
    }

    /// The integers or pointers that start at `first`, with that stride.
    pub fn progression(self, first: Value<'c>, stride: i64) -> Value<'c> {
        match first.ty().space() {
            Some(_) => displace(self.builder, first, self.steps(first.context().int(64), stride)),
            None => self.builder.add(self.splat(first), self.steps(first.ty(), stride)),
        }
    }

    /// The lanes of `mask` in which `condition` holds. In the others it may be poison.
    pub fn narrow(self, mask: Value<'c>, condition: Value<'c>) -> Value<'c> {
        self.builder.select(mask, condition, mask.ty().zero())
    }

    /// An integer with a bit for each lane.
    pub fn bits(self, mask: Value<'c>) -> Value<'c> {
        self.builder.bitcast(mask, mask.context().int(self.count))
    }

    pub fn any(self, mask: Value<'c>) -> Value<'c> {
        let bits = self.bits(mask);
        self.builder.compare(Predicate::LLVMIntNE, bits, bits.ty().zero())
    }

    pub fn all(self, mask: Value<'c>) -> Value<'c> {
        let bits = self.bits(mask);
        self.builder.compare(Predicate::LLVMIntEQ, bits, bits.ty().ones())
    }

    /// The number of the last lane of a mask that is not empty.
    pub fn last(self, mask: Value<'c>) -> Value<'c> {
        let bits = self.builder.resize(self.bits(mask), mask.context().int(64), false);
        let above = self.builder.intrinsic("llvm.ctlz", &[bits.ty()], &[bits, mask.context().bool(true)]);
        self.builder.binary(Opcode::LLVMXor, above, mask.context().i64(63))
    }
}

/// The address so many bytes on, which need not be in any object: an inactive lane's isn't.
pub fn displace<'c>(builder: &Builder<'c>, pointer: Value<'c>, bytes: Value<'c>) -> Value<'c> {
    builder.element_address(pointer.context().int(8), pointer, &[bytes], false)
}

/// The types of the fields, elements or components of a type that is not a scalar.
pub fn members(ty: Type) -> Option<Vec<Type>> {
    match ty.kind() {
        TypeKind::LLVMVoidTypeKind => Some(Vec::new()),
        TypeKind::LLVMStructTypeKind => Some((0..ty.field_count()).map(|index| ty.field(index)).collect()),
        TypeKind::LLVMArrayTypeKind => Some(vec![ty.element(); ty.array_length() as usize]),
        _ => ty.lanes().map(|count| vec![ty.element(); count as usize]),
    }
}

/// The types of all the scalars in a type.
pub fn scalar_types(ty: Type) -> Vec<Type> {
    members(ty).map_or(vec![ty], |members| members.into_iter().flat_map(scalar_types).collect())
}

pub fn take_apart<'c>(builder: &Builder<'c>, value: Value<'c>) -> Vec<Value<'c>> {
    let Some(members) = members(value.ty()) else { return vec![value] };
    let member = |index| match value.ty().is_aggregate() {
        true => builder.extract_field(value, index),
        false => builder.extract_lane(value, value.context().i32(index)),
    };
    (0..members.len() as u32).flat_map(|index| take_apart(builder, member(index))).collect()
}

pub fn put_together<'c>(
    builder: &Builder<'c>,
    ty: Type<'c>,
    scalars: &mut dyn Iterator<Item = Value<'c>>,
) -> Value<'c> {
    let Some(members) = members(ty) else { return scalars.next().expect("there is a value for each scalar") };
    (0..).zip(members).fold(ty.poison(), |whole, (index, member)| {
        let member = put_together(builder, member, scalars);
        match ty.is_aggregate() {
            true => builder.insert_field(whole, member, index),
            false => builder.insert_lane(whole, member, ty.context().i32(index)),
        }
    })
}

//! Type declarations.

use std::fmt;

use ferrule_ir::{Type, TypeKind, space};
use spirv::{Decoration, Op, StorageClass};

use crate::error::{Error, Result};
use crate::families::ImageType;
use crate::reader::{Id, Inst, Reader};

/// How deep arrays and structures may nest. LLVM recurses over types; the specification asks for 255.
const MAX_DEPTH: u32 = 1024;

/// How many members a structure may have, with those of the structures in it. Each level of nesting can double that.
const MAX_MEMBERS: u64 = 1 << 20;

/// The bytes of the largest type: more than any device's memory, and too few for a layout to overflow.
const MAX_SIZE: u64 = 1 << 40;

#[derive(Clone, Copy)]
pub struct TypeInfo<'a, 'c> {
    pub llvm: Type<'c>,
    pub declaration: Inst<'a>,
    depth: u32,
    members: u64,
}

#[derive(Clone, Copy)]
pub struct Pointer<'c> {
    pub class: StorageClass,
    pub pointee: Type<'c>,
    pub pointee_id: Id,
}

/// A set of types that an operand or a result may have. The plurals are scalars and vectors.
#[derive(Clone, Copy)]
pub enum Class {
    Bool,
    Bools,
    Int,
    Ints,
    Floats,
    Numbers,
    Vector,
    Pointer,
    /// Whatever a variable can hold.
    Data,
}

impl Class {
    pub fn contains(self, ty: Type) -> bool {
        let scalar = ty.scalar();
        match self {
            Self::Bool => ty.is_int() && ty.bits() == 1,
            Self::Bools => Self::Bool.contains(scalar),
            Self::Int => ty.is_int() && ty.bits() > 1,
            Self::Ints => Self::Int.contains(scalar),
            Self::Floats => scalar.is_float(),
            Self::Numbers => Self::Ints.contains(ty) || Self::Floats.contains(ty),
            Self::Vector => ty.lanes().is_some(),
            Self::Pointer => ty.space().is_some(),
            Self::Data => ty.is_sized(),
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(match self {
            Self::Bool => "a boolean",
            Self::Bools => "a boolean or a vector of them",
            Self::Int => "an integer",
            Self::Ints => "an integer or a vector of them",
            Self::Floats => "a float or a vector of them",
            Self::Numbers => "a number or a vector of them",
            Self::Vector => "a vector",
            Self::Pointer => "a pointer",
            Self::Data => "a type with a size",
        })
    }
}

/// `scalar`, in as many lanes as `like` has.
pub fn shaped_like<'c>(like: Type<'c>, scalar: Type<'c>) -> Type<'c> {
    like.lanes().map_or(scalar, |lanes| scalar.vector(lanes))
}

/// The bits of a number or a boolean.
pub fn scalar_bits(scalar: Type) -> u32 {
    match scalar.kind() {
        TypeKind::LLVMHalfTypeKind => 16,
        TypeKind::LLVMFloatTypeKind => 32,
        TypeKind::LLVMIntegerTypeKind => scalar.bits(),
        _ => 64,
    }
}

/// The number of a vector's lanes, an array's elements or a structure's members. Any other type has none.
pub fn part_count(ty: Type) -> u64 {
    match ty.kind() {
        TypeKind::LLVMStructTypeKind => ty.field_count().into(),
        TypeKind::LLVMArrayTypeKind => ty.array_length(),
        _ => ty.lanes().unwrap_or(0).into(),
    }
}

/// The type of a composite's part.
pub fn part_type(ty: Type, index: u64) -> Result<Type> {
    ensure!(index < part_count(ty), "{ty:?} has no part {index}");
    Ok(if ty.kind() == TypeKind::LLVMStructTypeKind { ty.field(index as u32) } else { ty.element() })
}

fn address_space(class: u32) -> Result<u32> {
    use StorageClass::*;
    match enumerant!(StorageClass, class)? {
        Function | Private | Generic | Input => Ok(space::GENERIC),
        CrossWorkgroup => Ok(space::GLOBAL),
        Workgroup => Ok(space::LOCAL),
        UniformConstant => Ok(space::CONSTANT),
        other => fail!("the storage class {other:?} is not supported"),
    }
}

impl<'a, 'c> Reader<'a, 'c> {
    pub fn type_info(&self, id: Id) -> Result<&TypeInfo<'a, 'c>> {
        self.types.get(&id).ok_or_else(|| Error::undefined(id, "a type"))
    }

    pub fn ty(&self, id: Id) -> Result<Type<'c>> {
        Ok(self.type_info(id)?.llvm)
    }

    pub fn data_type(&self, id: Id) -> Result<Type<'c>> {
        let ty = self.ty(id)?;
        ensure!(Class::Data.contains(ty), "the type %{id} has no size");
        Ok(ty)
    }

    pub fn pointer_type(&self, id: Id) -> Result<Pointer<'c>> {
        let declaration = self.type_info(id)?.declaration;
        match declaration.op {
            Op::TypePointer => {
                let (class, pointee_id) = (enumerant!(StorageClass, declaration.word(1)?)?, declaration.word(2)?);
                Ok(Pointer { class, pointee: self.ty(pointee_id)?, pointee_id })
            }
            Op::TypeForwardPointer => Err(Error::undefined(id, "a pointer type")),
            _ => fail!("the type %{id} is not a pointer"),
        }
    }

    pub fn declare_type(&mut self, inst: &Inst<'a>) -> Result<()> {
        let id = inst.word(0)?;
        let parts = match inst.op {
            Op::TypeStruct => inst.rest(1),
            Op::TypeArray => inst.operands.get(1..2).unwrap_or_default(),
            _ => &[],
        };
        let (mut depth, mut members) = (0, 1);
        for &part in parts {
            let part = self.type_info(part)?;
            (depth, members) = (depth.max(part.depth + 1), members + part.members);
        }
        ensure!(depth <= MAX_DEPTH, "types nest more than {MAX_DEPTH} deep");
        ensure!(members <= MAX_MEMBERS, "the type has more than {MAX_MEMBERS} members in all");

        let llvm = self.llvm_type(inst)?;
        ensure!(!llvm.is_sized() || self.module.size_of(llvm) <= MAX_SIZE, "the type is too large");
        if let Some(earlier) = self.types.insert(id, TypeInfo { llvm, declaration: *inst, depth, members }) {
            let completed = earlier.declaration.op == Op::TypeForwardPointer && earlier.llvm == llvm;
            ensure!(completed, "%{id} is defined twice");
        }
        Ok(())
    }

    fn llvm_type(&self, inst: &Inst) -> Result<Type<'c>> {
        let context = self.context;
        Ok(match inst.op {
            // Nothing is known of an opaque type, as of void: there are only pointers to it.
            Op::TypeVoid | Op::TypeOpaque => context.void(),
            Op::TypeBool => context.int(1),
            Op::TypeInt => match inst.word(1)? {
                bits @ 2..=64 => context.int(bits),
                bits => fail!("integers of {bits} bits are not supported"),
            },
            Op::TypeFloat => match inst.rest(1) {
                [16] => context.half(),
                [32] => context.float(),
                [64] => context.double(),
                _ => fail!("only half, single and double precision are supported"),
            },
            Op::TypeVector => {
                let (element, lanes) = (self.ty(inst.word(1)?)?, inst.word(2)?);
                ensure!(element.is_int() || element.is_float(), "there are no vectors of {element:?}");
                ensure!((1..=1024).contains(&lanes), "vectors of {lanes} components are not supported");
                element.vector(lanes)
            }
            Op::TypeArray => {
                let (element, length) = (self.data_type(inst.word(1)?)?, self.constant(inst.word(2)?)?);
                let size = self.module.size_of(element).max(1).saturating_mul(length);
                ensure!(size <= MAX_SIZE, "an array of {length} elements is too large");
                element.array(length)
            }
            Op::TypeStruct => {
                let fields = inst.rest(1).iter().map(|&field| self.data_type(field)).collect::<Result<Vec<_>>>()?;
                if self.annotations.has(inst.word(0)?, Decoration::CPacked) {
                    context.packed_structure(&fields)
                } else {
                    context.structure(&fields)
                }
            }
            Op::TypePointer | Op::TypeForwardPointer => context.pointer(address_space(inst.word(1)?)?),
            Op::TypeImage => ImageType::of(inst).map(|_| context.pointer(space::GLOBAL))?,
            Op::TypeSampler => self.sampler_type(),
            Op::TypeSampledImage => self.sampled_image_type(),
            Op::TypeEvent => context.pointer(space::GENERIC),
            Op::TypeFunction => {
                let parameters = inst.rest(2).iter().map(|&id| self.data_type(id)).collect::<Result<Vec<_>>>()?;
                let result = self.ty(inst.word(1)?)?;
                ensure!(result.is_void() || result.is_sized(), "a function cannot return a function");
                result.function(&parameters)
            }
            _ => fail!("the type is not supported"),
        })
    }
}

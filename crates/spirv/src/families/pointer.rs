//! Addresses: access chains, casts between storage classes, and arithmetic on pointers.

use ferrule_ir::Opcode::*;
use ferrule_ir::{Type, TypeKind, Value, space};
use spirv::{Op, StorageClass};

use super::Outcome;
use crate::builtin::{Arg, CType};
use crate::error::Result;
use crate::reader::{Inst, Reader};
use crate::types::{Class, part_type};

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    if let Op::AccessChain | Op::InBoundsAccessChain | Op::PtrAccessChain | Op::InBoundsPtrAccessChain = inst.op {
        return reader.access_chain(inst).map(Outcome::Result);
    }
    let (builder, pointer) = (&reader.builder, || reader.operand(inst, 2, Class::Pointer));
    let (int, address) = (|| reader.result(inst, Class::Int), || reader.result(inst, Class::Pointer));
    Ok(Outcome::Result(match inst.op {
        Op::ConvertPtrToU => builder.cast(LLVMPtrToInt, pointer()?, int()?),
        Op::ConvertUToPtr => builder.cast(LLVMIntToPtr, reader.operand(inst, 2, Class::Int)?, address()?),
        Op::PtrCastToGeneric | Op::GenericCastToPtr => reader.cast_space(pointer()?, address()?),
        Op::GenericCastToPtrExplicit => {
            let symbol = match enumerant!(StorageClass, inst.word(3)?)? {
                StorageClass::CrossWorkgroup => "__to_global",
                StorageClass::Workgroup => "__to_local",
                StorageClass::Function => "__to_private",
                class => fail!("a generic pointer cannot point to {class:?}"),
            };
            ensure!(reader.pointer_type(inst.word(0)?)?.class as u32 == inst.word(3)?, "its result is another pointer");
            reader.call_symbol(symbol, address()?, &[reader.generic(pointer()?)])?
        }
        Op::GenericPtrMemSemantics => {
            let argument = Arg::pointer(reader.generic(pointer()?), CType::Void);
            let flags = reader.builtin("get_fence", reader.context.int(32), &[argument])?;
            builder.binary(LLVMShl, flags, reader.context.i32(super::synchronization::FENCE_SHIFT))
        }
        Op::PtrDiff => {
            let ((left, right), bytes) = (reader.pair(inst, Class::Pointer)?, reader.context.int(64));
            let distance =
                builder.sub(builder.cast(LLVMPtrToInt, left, bytes), builder.cast(LLVMPtrToInt, right, bytes));
            let size = reader.context.i64(reader.pointee_size(inst)?.max(1));
            builder.resize(builder.binary(LLVMSDiv, distance, size), int()?, true)
        }
        Op::SizeOf => int()?.constant(reader.pointee_size(inst)?),
        _ => return Ok(Outcome::Foreign),
    }))
}

impl<'c> Reader<'_, 'c> {
    fn pointee_size(&self, inst: &Inst) -> Result<u64> {
        Ok(self.module.size_of(self.data_type(self.pointer(inst, 2)?.1.pointee_id)?))
    }

    /// The same object's address in another address space. Null stays null, though local address zero is in use.
    pub fn cast_space(&self, pointer: Value<'c>, ty: Type<'c>) -> Value<'c> {
        if pointer.ty() == ty {
            return pointer;
        }
        if pointer.is_constant() && pointer.is_zero() {
            return ty.zero();
        }
        let generic = self.builder.cast_pointer(pointer, self.context.pointer(space::GENERIC));
        self.builder.cast_pointer(generic, ty)
    }

    pub(super) fn generic(&self, pointer: Value<'c>) -> Value<'c> {
        self.cast_space(pointer, self.context.pointer(space::GENERIC))
    }

    fn access_chain(&mut self, inst: &Inst) -> Result<Value<'c>> {
        let (base, pointer) = self.pointer(inst, 2)?;
        let mut source = self.data_type(pointer.pointee_id)?;
        let (element, first) = match inst.op {
            Op::PtrAccessChain | Op::InBoundsPtrAccessChain => (self.operand(inst, 3, Class::Int)?, 4),
            _ => (self.context.i32(0), 3),
        };
        let indices = (first..inst.operands.len()).map(|index| self.operand(inst, index, Class::Int));
        let indices = indices.collect::<Result<Vec<_>>>()?;
        let mut path = vec![element];
        let mut packed = self.body.unaligned.contains(&base);
        if self.is_byte_offset(inst, source, element, &indices)? {
            (source, path) = (self.context.int(8), indices);
        } else {
            let mut ty = source;
            for index in indices {
                packed |= ty.is_packed();
                let index = self.step(&mut ty, index)?;
                path.push(index);
            }
        }
        let address = match path.iter().all(|index| index.as_u64() == Some(0)) && !packed {
            true => base,
            false => {
                let in_bounds = matches!(inst.op, Op::InBoundsAccessChain | Op::InBoundsPtrAccessChain);
                self.builder.element_address(source, base, &path, in_bounds)
            }
        };
        if packed {
            self.body.unaligned.insert(address);
        }
        Ok(self.cast_space(address, self.result(inst, Class::Pointer)?))
    }

    /// Moves `ty` to the part that `index` selects, and returns the index as LLVM takes it.
    fn step(&self, ty: &mut Type<'c>, index: Value<'c>) -> Result<Value<'c>> {
        if ty.kind() == TypeKind::LLVMStructTypeKind {
            let Some(member) = index.as_u64() else { fail!("a structure's member must be selected by a constant") };
            *ty = part_type(*ty, member)?;
            return Ok(self.context.i32(member as u32));
        }
        ensure!(
            ty.is_aggregate() || Class::Vector.contains(*ty) && Class::Numbers.contains(*ty),
            "{ty:?} has no parts with addresses"
        );
        *ty = ty.element();
        Ok(index)
    }

    /// LLVM's SPIR-V back end writes a constant offset of n bytes into a variable as the indices 0 and n, whatever the
    /// variable's type. A result that points to bytes, where the variable's parts are not bytes, gives that away.
    fn is_byte_offset(&self, inst: &Inst, source: Type<'c>, element: Value<'c>, indices: &[Value<'c>]) -> Result<bool> {
        let (byte, result) = (self.context.int(8), self.pointer_type(inst.word(0)?)?.pointee);
        let &[index] = indices else { return Ok(false) };
        let selects_a_byte = || {
            let mut part = source;
            self.step(&mut part, index).is_ok() && part == byte
        };
        Ok(self.body.function.is_none() && result == byte && element.as_u64() == Some(0) && !selects_a_byte())
    }
}

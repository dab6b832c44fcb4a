//! Loads, stores, copies and lifetimes.

use ferrule_ir::{Linkage, Opcode, Type, Value, space};
use spirv::{Decoration, MemoryAccess, Op};

use super::Outcome;
use crate::error::Result;
use crate::reader::{Id, Inst, Reader};
use crate::types::Class;
use crate::variables::checked_alignment;

/// An instruction's memory operands.
#[derive(Clone, Copy)]
struct Access {
    flags: MemoryAccess,
    alignment: Option<u32>,
}

impl Access {
    /// Takes one set from the start of `words`, if there is one.
    fn take(words: &mut &[u32]) -> Result<Option<Self>> {
        let Some(&mask) = words.split_off_first() else { return Ok(None) };
        let flags = MemoryAccess::from_bits_retain(mask);
        let aliasing = flags & (MemoryAccess::ALIAS_SCOPE_INTEL_MASK | MemoryAccess::NO_ALIAS_INTEL_MASK);
        let unknown = flags - aliasing - (MemoryAccess::VOLATILE | MemoryAccess::ALIGNED | MemoryAccess::NONTEMPORAL);
        ensure!(unknown.is_empty(), "the memory operand {unknown:?} is not supported");
        let alignment = match flags.contains(MemoryAccess::ALIGNED).then(|| words.split_off_first()) {
            Some(None) => fail!("the memory operand Aligned has no value"),
            Some(Some(0)) | None => None,
            Some(Some(&bytes)) => Some(checked_alignment(bytes.into())?),
        };
        // Hints, each with the id of a list of scopes.
        *words = words.get(aliasing.iter().count()..).unwrap_or_default();
        Ok(Some(Self { flags, alignment }))
    }
}

pub fn translate<'c>(reader: &mut Reader<'_, 'c>, inst: &Inst) -> Result<Outcome<'c>> {
    match inst.op {
        Op::Load => {
            let ty = reader.result(inst, Class::Data)?;
            let place = reader.place(inst, 2, Some(ty), Access::take(&mut inst.rest(3))?)?;
            return Ok(Outcome::Result(place.qualify(reader.builder.load(ty, place.address))));
        }
        Op::Store => {
            let value = reader.operand(inst, 1, Class::Data)?;
            let place = reader.place(inst, 0, Some(value.ty()), Access::take(&mut inst.rest(2))?)?;
            if place.volatile || !value.ty().is_aggregate() {
                place.qualify(reader.builder.store(value, place.address));
            } else {
                reader.store(value, place.address, place.alignment);
            }
        }
        Op::CopyMemory => {
            let ty = reader.data_type(reader.pointer(inst, 0)?.1.pointee_id)?;
            reader.copy(inst, Some(ty), reader.context.i64(reader.module.size_of(ty)), inst.rest(2))?;
        }
        Op::CopyMemorySized => reader.copy(inst, None, reader.count(inst, 2, 64)?, inst.rest(3))?,
        Op::LifetimeStart => reader.lifetime(inst, "llvm.lifetime.start")?,
        Op::LifetimeStop => reader.lifetime(inst, "llvm.lifetime.end")?,
        _ => return Ok(Outcome::Foreign),
    }
    Ok(Outcome::Done)
}

/// An address, and how it is accessed.
struct Place<'c> {
    address: Value<'c>,
    alignment: u32,
    volatile: bool,
    nontemporal: bool,
}

impl<'c> Place<'c> {
    fn qualify(&self, access: Value<'c>) -> Value<'c> {
        access.set_alignment(self.alignment);
        access.set_volatile(self.volatile);
        if self.nontemporal {
            access.set_metadata("nontemporal", Some(access.context().node(&[access.context().i32(1)])));
        }
        access
    }
}

impl<'c> Reader<'_, 'c> {
    /// The pointer at operand `index`, through which a `ty` is accessed, or else bytes.
    fn place(&self, inst: &Inst, index: usize, ty: Option<Type<'c>>, access: Option<Access>) -> Result<Place<'c>> {
        let (id, address) = (inst.word(index)?, self.operand(inst, index, Class::Pointer)?);
        let flags = access.map_or(MemoryAccess::NONE, |access| access.flags);
        let alignment = match access.and_then(|access| access.alignment).or(self.declared_alignment(id)?) {
            Some(bytes) => bytes,
            None => ty.filter(|_| !self.body.unaligned.contains(&address)).map_or(1, |ty| self.module.align_of(ty)),
        };
        // Producers fill arrays by copying from a constant of bytes, whose alignment they forget to declare.
        if address.is_variable() && !address.is_declaration() {
            address.set_alignment(address.alignment().max(alignment));
        }
        let volatile = flags.contains(MemoryAccess::VOLATILE) || self.is_volatile(id);
        Ok(Place { address, alignment, volatile, nontemporal: flags.contains(MemoryAccess::NONTEMPORAL) })
    }

    fn is_volatile(&self, pointer: Id) -> bool {
        self.annotations.has(pointer, Decoration::Volatile) || self.volatile.contains(&pointer)
    }

    /// The decoration is of an object, and so holds for each pointer to a part of it.
    pub fn hand_on_volatile(&mut self, inst: &Inst) -> Result<()> {
        use Op::*;
        let sources = match inst.op {
            AccessChain | InBoundsAccessChain | PtrAccessChain | InBoundsPtrAccessChain => &[inst.word(2)?],
            Bitcast | CopyObject | PtrCastToGeneric | GenericCastToPtr | GenericCastToPtrExplicit => &[inst.word(2)?],
            Select | Phi => inst.rest(2),
            _ => &[],
        };
        if sources.iter().any(|&source| self.is_volatile(source)) {
            self.volatile.insert(inst.word(1)?);
        }
        Ok(())
    }

    /// LLVM makes an instruction of each element of an aggregate that is stored, so a large constant is copied.
    pub fn store(&self, value: Value<'c>, address: Value<'c>, alignment: u32) {
        const LARGE: u64 = 128;
        let size = self.module.size_of(value.ty());
        if !value.is_constant() || size <= LARGE {
            return self.builder.store(value, address).set_alignment(alignment);
        }
        let constant = self.module.add_variable("", value.ty(), space::CONSTANT);
        constant.set_initializer(Some(value));
        constant.set_read_only(true);
        constant.set_linkage(Linkage::LLVMPrivateLinkage);
        constant.set_alignment(alignment);
        self.builder.copy(address, alignment, constant, alignment, self.context.i64(size));
    }

    /// One set of memory operands serves both pointers, unless there are two.
    fn copy(&self, inst: &Inst, ty: Option<Type<'c>>, size: Value<'c>, mut operands: &[u32]) -> Result<()> {
        let (first, second) = (Access::take(&mut operands)?, Access::take(&mut operands)?);
        let (to, mut from) = (self.place(inst, 0, ty, first)?, self.place(inst, 1, ty, second.or(first))?);
        // LLVM's back end gives the destination's alignment for both. The optimiser finds what it can of the source's.
        if self.from_llvm && second.is_none() {
            from.alignment = 1;
        }
        let copy = self.builder.copy(to.address, to.alignment, from.address, from.alignment, size);
        copy.set_operand(3, self.context.bool(to.volatile || from.volatile));
        Ok(())
    }

    /// LLVM marks only whole variables. Leaving out one marker can make the others wrong, so then they all go.
    fn lifetime(&mut self, inst: &Inst, intrinsic: &str) -> Result<()> {
        let (address, size) = (self.operand(inst, 0, Class::Pointer)?, inst.word(1)?.into());
        if address.is(Opcode::LLVMAlloca) && [0, self.module.size_of(address.allocated_type())].contains(&size) {
            self.body.lifetimes.push(self.builder.intrinsic(intrinsic, &[address.ty()], &[address]));
        } else {
            self.body.partial_lifetime = true;
        }
        Ok(())
    }
}

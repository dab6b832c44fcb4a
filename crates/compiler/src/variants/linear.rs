//! An address as a base, plus multiples of terms that can't be taken apart, plus a constant.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use crate::ir::{Block, Module, Opcode, TypeKind, Value};

/// The most operations that one address is followed through.
const MAX_STEPS: u32 = 200;

/// A sum of 64-bit integers.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Sum<'c> {
    /// Each with its factor, in an order that is the same for equal sets.
    pub terms: Vec<(Term<'c>, i64)>,
    pub constant: i64,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Term<'c> {
    Value {
        value: Value<'c>,
        signed: bool,
    },
    /// What a step has added up to, over the times that a loop has gone round by this block.
    Turns {
        latch: Block<'c>,
        step: Value<'c>,
        signed: bool,
    },
    /// A sum if it is positive, and else zero. Minima and maxima are written so, whichever form LLVM gave them.
    Positive(Sum<'c>),
}

pub struct Linear<'c> {
    pub base: Value<'c>,
    pub offset: Sum<'c>,
}

/// How a value gets to 64 bits. An extension distributes over the operations that are known not to overflow.
#[derive(Clone, Copy, PartialEq)]
enum Extension {
    Signed,
    Unsigned,
    /// The value is not negative.
    Either,
}

struct Reader<'c> {
    module: Module<'c>,
    steps: u32,
}

impl<'c> Term<'c> {
    /// Whether `test` holds of any value that the term depends on.
    pub fn any(&self, test: &dyn Fn(Value<'c>) -> bool) -> bool {
        match self {
            Self::Value { value, .. } | Self::Turns { step: value, .. } => test(*value),
            Self::Positive(sum) => sum.terms.iter().any(|(term, _)| term.any(test)),
        }
    }
}

impl<'c> Sum<'c> {
    fn add(&mut self, term: Term<'c>, factor: i64) {
        match self.terms.iter_mut().find(|(other, _)| *other == term) {
            Some((_, sum)) => *sum = sum.wrapping_add(factor),
            None => self.terms.push((term, factor)),
        }
    }

    fn finish(mut self) -> Self {
        self.terms.retain(|&(_, factor)| factor != 0);
        self.terms.sort_by_cached_key(|(term, _)| BuildHasherDefault::<DefaultHasher>::new().hash_one(term));
        self
    }
}

impl<'c> Linear<'c> {
    pub fn of(module: Module<'c>, address: Value<'c>) -> Self {
        let (mut reader, mut base, mut offset) = (Reader { module, steps: 0 }, address, Sum::default());
        loop {
            if base.is(Opcode::LLVMGetElementPtr) {
                reader.add_indices(&mut offset, base);
                base = base.operand(0);
            } else if let Some((start, next, latch)) = recurrence(base, Opcode::LLVMGetElementPtr) {
                let turns = Term::Turns { latch, step: next.operand(1), signed: true };
                offset.add(turns, module.size_of(next.indexed_type()) as i64);
                base = start;
            } else {
                return Self { base, offset: offset.finish() };
            }
        }
    }

    /// The alignment of the base and of the terms that `counts` picks, up to 16.
    pub fn alignment(&self, module: Module<'c>, counts: impl Fn(&Term<'c>) -> bool) -> u64 {
        let zeros = |value: Value<'c>| value.known_zeros(module).trailing_ones();
        let terms = self.offset.terms.iter().filter(|(term, _)| counts(term)).map(|(term, factor)| match term {
            Term::Value { value, .. } | Term::Turns { step: value, .. } => zeros(*value) + factor.trailing_zeros(),
            Term::Positive(_) => factor.trailing_zeros(),
        });
        1 << terms.fold(zeros(self.base).min(4), u32::min)
    }
}

/// Of a phi that an operation of two operands advances: its first value, that operation, and the block that it comes by.
fn recurrence(phi: Value, opcode: Opcode) -> Option<(Value, Value, Block)> {
    let [first, second] = phi.is(Opcode::LLVMPHI).then(|| phi.incoming())?[..] else { return None };
    let advances = |next: Value| next.is(opcode) && next.operand_count() == 2 && next.operand(0) == phi;
    let ((start, _), (next, latch)) = if advances(first.0) { (second, first) } else { (first, second) };
    (advances(next) && !advances(start)).then_some((start, next, latch))
}

fn extend(value: Value, extension: Extension) -> Option<i64> {
    if extension == Extension::Signed { value.as_i64() } else { value.as_u64().map(|bits| bits as i64) }
}

impl<'c> Reader<'c> {
    fn add_indices(&mut self, sum: &mut Sum<'c>, pointer: Value<'c>) {
        let mut ty = pointer.indexed_type();
        for (position, index) in pointer.operands().into_iter().enumerate().skip(1) {
            if position > 1 && ty.kind() == TypeKind::LLVMStructTypeKind {
                let field = index.as_u64().expect("fields are named by constants") as u32;
                sum.constant = sum.constant.wrapping_add(self.module.offset_of(ty, field) as i64);
                ty = ty.field(field);
            } else {
                ty = if position > 1 { ty.element() } else { ty };
                self.add(sum, index, self.module.size_of(ty) as i64, Extension::Signed);
            }
        }
    }

    fn add(&mut self, sum: &mut Sum<'c>, value: Value<'c>, factor: i64, extension: Extension) {
        self.steps += 1;
        if let Some(constant) = extend(value, extension) {
            sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(factor));
        } else if !value.is_instruction()
            || self.steps > MAX_STEPS
            || self.take_apart(sum, value, factor, extension).is_none()
        {
            sum.add(Term::Value { value, signed: self.needs_sign(value, extension) }, factor);
        }
    }

    /// Adds nothing if it returns `None`.
    fn take_apart(&mut self, sum: &mut Sum<'c>, value: Value<'c>, factor: i64, extension: Extension) -> Option<()> {
        use Opcode::*;
        let operand = |index| value.operand(index);
        match value.opcode()? {
            LLVMOr if value.is_disjoint() => (0..2).for_each(|index| self.add(sum, operand(index), factor, extension)),
            LLVMZExt => self.add(
                sum,
                operand(0),
                factor,
                if value.is_non_negative() { Extension::Either } else { Extension::Unsigned },
            ),
            LLVMSExt if self.allows(value, extension, Extension::Signed) => {
                self.add(sum, operand(0), factor, Extension::Signed)
            }
            LLVMTrunc if operand(0).ty().bits() <= 64 && value.ty().bits() < 64 => {
                self.add(sum, operand(0), factor, self.inner(value, extension)?)
            }
            opcode @ (LLVMAdd | LLVMSub) => {
                let inner = self.inner(value, extension)?;
                self.add(sum, operand(0), factor, inner);
                self.add(sum, operand(1), if opcode == LLVMSub { factor.wrapping_neg() } else { factor }, inner);
            }
            LLVMMul => {
                let inner = self.inner(value, extension)?;
                self.add(sum, operand(0), factor.wrapping_mul(extend(operand(1), inner)?), inner);
            }
            LLVMShl => self.add(
                sum,
                operand(0),
                factor << operand(1).as_u64().filter(|&shift| shift < 64)?,
                self.inner(value, extension)?,
            ),
            LLVMPHI => {
                let (start, next, latch) = recurrence(value, LLVMAdd)?;
                let (inner, step) = (self.inner_of(value, next, extension)?, next.operand(1));
                self.add(sum, start, factor, inner);
                sum.add(Term::Turns { latch, step, signed: self.needs_sign(step, inner) }, factor);
            }
            LLVMCall if value.ty().bits() < 64 => {
                let name = value.callee()?.name();
                let (inner, kept, sign) = match name.rsplit_once('.')?.0 {
                    "llvm.smax" => (Extension::Signed, Some(1), 1),
                    "llvm.umax" => (Extension::Unsigned, Some(1), 1),
                    "llvm.smin" => (Extension::Signed, Some(0), -1),
                    "llvm.umin" => (Extension::Unsigned, Some(0), -1),
                    "llvm.usub.sat" => (Extension::Unsigned, None, 1),
                    _ => return None,
                };
                self.allows(value, extension, inner).then_some(())?;
                let mut difference = Sum::default();
                self.add(&mut difference, operand(0), 1, inner);
                self.add(&mut difference, operand(1), -1, inner);
                sum.add(Term::Positive(difference.finish()), factor.wrapping_mul(sign));
                kept.into_iter().for_each(|index| self.add(sum, operand(index), factor, inner));
            }
            _ => return None,
        }
        Some(())
    }

    /// Whether extending a value in another way gives the same.
    fn allows(&self, value: Value<'c>, extension: Extension, other: Extension) -> bool {
        extension == other || extension == Extension::Either || value.ty().bits() == 64 || self.is_non_negative(value)
    }

    /// How to extend the operands of an operation, if it is known not to have wrapped in a way that matters.
    fn inner(&self, operation: Value<'c>, extension: Extension) -> Option<Extension> {
        self.inner_of(operation, operation, extension)
    }

    /// As [`Self::inner`], for a value that is some result of the operation.
    fn inner_of(&self, value: Value<'c>, operation: Value<'c>, extension: Extension) -> Option<Extension> {
        if operation.ty().bits() == 64 {
            return Some(Extension::Signed);
        }
        let ways =
            [(operation.no_signed_wrap(), Extension::Signed), (operation.no_unsigned_wrap(), Extension::Unsigned)];
        ways.into_iter().find(|&(exact, way)| exact && self.allows(value, extension, way)).map(|(_, way)| way)
    }

    fn needs_sign(&self, value: Value<'c>, extension: Extension) -> bool {
        extension == Extension::Signed && value.ty().bits() < 64 && !self.is_non_negative(value)
    }

    fn is_non_negative(&self, value: Value<'c>) -> bool {
        value.ty().bits() <= 64 && value.known_zeros(self.module) >> (value.ty().bits() - 1) & 1 == 1
    }
}

//! An address as a base, plus multiples of values that can't be taken apart, plus a constant.

use crate::ir::{Module, Opcode, TypeKind, Value};

const MAX_STEPS: u32 = 200;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Symbolic<'c> {
    pub base: Value<'c>,
    /// In an order that is the same for equal sets.
    pub terms: Vec<(Term<'c>, i64)>,
}

/// An integer, extended to 64 bits.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Term<'c> {
    pub value: Value<'c>,
    signed: bool,
}

pub struct Linear<'c> {
    pub symbolic: Symbolic<'c>,
    pub constant: i64,
    module: Module<'c>,
    steps: u32,
}

/// How a value gets to 64 bits. An extension distributes over the operations that are known not to overflow.
#[derive(Clone, Copy, PartialEq)]
enum Extension {
    Signed,
    Unsigned,
    /// The value is not negative.
    Either,
}

impl<'c> Linear<'c> {
    pub fn of(module: Module<'c>, address: Value<'c>) -> Self {
        let mut linear =
            Self { symbolic: Symbolic { base: address, terms: Vec::new() }, constant: 0, module, steps: 0 };
        while linear.symbolic.base.is(Opcode::LLVMGetElementPtr) {
            let pointer = linear.symbolic.base;
            let mut ty = pointer.indexed_type();
            for (position, index) in pointer.operands().into_iter().enumerate().skip(1) {
                if position > 1 && ty.kind() == TypeKind::LLVMStructTypeKind {
                    let field = index.as_u64().expect("fields are named by constants") as u32;
                    linear.constant = linear.constant.wrapping_add(module.offset_of(ty, field) as i64);
                    ty = ty.field(field);
                } else {
                    ty = if position > 1 { ty.element() } else { ty };
                    linear.add(index, module.size_of(ty) as i64, Extension::Signed);
                }
            }
            linear.symbolic.base = pointer.operand(0);
        }
        linear.symbolic.terms.retain(|&(_, scale)| scale != 0);
        linear.symbolic.terms.sort_by_key(|(term, _)| (term.value.raw(), term.signed));
        linear
    }

    fn add(&mut self, value: Value<'c>, scale: i64, extension: Extension) {
        use Opcode::*;
        if let Some(constant) = extend(value, extension) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(scale));
            return;
        }
        self.steps += 1;
        let opcode = value.opcode().filter(|_| value.is_instruction() && self.steps < MAX_STEPS);
        let wide = value.ty().bits() == 64;
        // How to extend the operands of an operation that may have wrapped.
        let inner = || match extension {
            _ if wide => Some(Extension::Signed),
            Extension::Unsigned | Extension::Either if value.no_unsigned_wrap() => Some(Extension::Unsigned),
            Extension::Signed | Extension::Either if value.no_signed_wrap() => Some(Extension::Signed),
            Extension::Signed if value.no_unsigned_wrap() && self.is_non_negative(value) => Some(Extension::Unsigned),
            _ => None,
        };
        match opcode {
            Some(LLVMOr) if value.is_disjoint() => {
                return value.operands().into_iter().for_each(|part| self.add(part, scale, extension));
            }
            Some(LLVMZExt) => {
                return self.add(
                    value.operand(0),
                    scale,
                    if value.is_non_negative() { Extension::Either } else { Extension::Unsigned },
                );
            }
            Some(LLVMSExt) if wide || extension != Extension::Unsigned => {
                return self.add(value.operand(0), scale, Extension::Signed);
            }
            Some(LLVMTrunc)
                if value.operand(0).ty().bits() <= 64
                    && let Some(inner) = inner() =>
            {
                return self.add(value.operand(0), scale, inner);
            }
            Some(opcode @ (LLVMAdd | LLVMSub)) if let Some(inner) = inner() => {
                self.add(value.operand(0), scale, inner);
                return self.add(value.operand(1), if opcode == LLVMSub { scale.wrapping_neg() } else { scale }, inner);
            }
            Some(LLVMMul)
                if let Some(inner) = inner()
                    && let Some(factor) = extend(value.operand(1), inner) =>
            {
                return self.add(value.operand(0), scale.wrapping_mul(factor), inner);
            }
            Some(LLVMShl)
                if let Some(inner) = inner()
                    && let Some(shift @ ..64) = value.operand(1).as_u64() =>
            {
                return self.add(value.operand(0), scale << shift, inner);
            }
            _ => {}
        }
        let term = Term { value, signed: !wide && extension == Extension::Signed && !self.is_non_negative(value) };
        match self.symbolic.terms.iter_mut().find(|(other, _)| *other == term) {
            Some((_, sum)) => *sum = sum.wrapping_add(scale),
            None => self.symbolic.terms.push((term, scale)),
        }
    }

    fn is_non_negative(&self, value: Value<'c>) -> bool {
        value.known_zeros(self.module) >> (value.ty().bits().min(64) - 1) & 1 == 1
    }

    /// The alignment of the base and of the terms that `counts` picks, up to 16.
    pub fn alignment(&self, counts: impl Fn(Value<'c>) -> bool) -> u64 {
        let zeros = |value: Value<'c>| value.known_zeros(self.module).trailing_ones();
        let terms = self.symbolic.terms.iter().filter(|(term, _)| counts(term.value));
        1 << terms
            .map(|(term, scale)| zeros(term.value) + scale.trailing_zeros())
            .fold(zeros(self.symbolic.base).min(4), u32::min)
    }
}

fn extend(value: Value, extension: Extension) -> Option<i64> {
    if extension == Extension::Signed { value.as_i64() } else { value.as_u64().map(|bits| bits as i64) }
}

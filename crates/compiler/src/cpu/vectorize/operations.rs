//! Widens the instructions that only compute.

use super::lanes::{members, scalar_types};
use super::{Parts, Widener};
use crate::cpu::division::{constant, is_signed_division};
use crate::ir::{Opcode, Place, Predicate, Type, Value};

impl<'c> Widener<'_, 'c> {
    /// `None` if the instruction has no vector form.
    pub(super) fn operate(&mut self, instruction: Value<'c>) -> Option<Parts<'c>> {
        use Opcode::*;
        let operand = |index| instruction.operand(index);
        match instruction.opcode()? {
            LLVMBitCast if instruction.ty().lanes() != operand(0).ty().lanes() => {
                let parts = self.parts(operand(0));
                self.regroup(parts, instruction.ty().scalar())
            }
            LLVMExtractElement => {
                let parts = self.parts(operand(0));
                Some(vec![
                    (0..).zip(&parts).fold(parts[0], |found, (at, &part)| self.choose(operand(1), at, part, found)),
                ])
            }
            LLVMInsertElement => {
                let (parts, new) = (self.parts(operand(0)), self.vector(operand(1)));
                Some((0..).zip(parts).map(|(at, part)| self.choose(operand(2), at, new, part)).collect())
            }
            LLVMShuffleVector => {
                let parts = [self.parts(operand(0)), self.parts(operand(1))].concat();
                let part = |source: Option<u32>| source.map_or(parts[0].ty().poison(), |source| parts[source as usize]);
                Some(instruction.shuffle_sources().into_iter().map(part).collect())
            }
            LLVMExtractValue => {
                let start = first_part(operand(0).ty(), &instruction.field_path());
                Some(self.parts(operand(0))[start..][..scalar_types(instruction.ty()).len()].to_vec())
            }
            LLVMInsertValue => {
                let (mut parts, new) = (self.parts(operand(0)), self.parts(operand(1)));
                parts[first_part(instruction.ty(), &instruction.field_path())..][..new.len()].copy_from_slice(&new);
                Some(parts)
            }
            LLVMCall => self.call(instruction),
            LLVMGetElementPtr if instruction.ty().lanes().is_some() => None,
            LLVMGetElementPtr | LLVMICmp | LLVMFCmp | LLVMSelect | LLVMFNeg | LLVMFreeze => {
                Some(self.each_part(instruction))
            }
            _ if divides_through_doubles(instruction) => Some(self.divide(instruction)),
            _ => (instruction.is_binary() || instruction.is_cast()).then(|| self.each_part(instruction)),
        }
    }

    /// `yes` in the lanes where `index` is `at`.
    fn choose(&mut self, index: Value<'c>, at: u64, yes: Value<'c>, no: Value<'c>) -> Value<'c> {
        if let Some(index) = index.as_u64() {
            return if index == at { yes } else { no };
        }
        if at.checked_shr(index.ty().bits()).is_some_and(|high| high != 0) {
            return no;
        }
        let index = self.vector(index);
        self.builder.select(self.builder.compare(Predicate::LLVMIntEQ, index, constant(index.ty(), at)), yes, no)
    }

    fn each_part(&mut self, instruction: Value<'c>) -> Parts<'c> {
        let operands = (0..).zip(instruction.operands()).map(|(index, operand): (u32, Value<'c>)| {
            let may_be_scalar = instruction.is(Opcode::LLVMGetElementPtr)
                || instruction.is(Opcode::LLVMSelect) && index == 0 && operand.ty().lanes().is_none();
            if may_be_scalar && !self.uniformity.varies(operand) {
                vec![self.scalar(operand)]
            } else {
                self.parts(operand)
            }
        });
        let operands: Vec<_> = operands.collect();
        let widen = |(part, ty): (usize, Type<'c>)| {
            let copy = instruction.duplicate();
            (0..).zip(&operands).for_each(|(index, parts)| copy.set_operand(index, parts[part % parts.len()]));
            copy.set_type(self.lanes.of(ty));
            self.builder.insert(copy);
            copy
        };
        scalar_types(instruction.ty()).into_iter().enumerate().map(widen).collect()
    }

    fn call(&mut self, call: Value<'c>) -> Option<Parts<'c>> {
        let callee =
            call.callee().filter(|callee| callee.is_elementwise() && !callee.name().starts_with("llvm.powi."))?;
        let argument = |(index, argument)| match callee.has_attribute(Place::Parameter(index), "immarg") {
            true => vec![argument],
            false => self.parts(argument),
        };
        let arguments: Vec<_> = (0..).zip(call.arguments()).map(argument).collect();
        let fields = members(call.ty()).filter(|_| call.ty().is_aggregate());
        let widen = |ty: Type<'c>| self.lanes.of(ty.scalar());
        let result = match &fields {
            Some(fields) => call.context().structure(&fields.iter().copied().map(widen).collect::<Vec<_>>()),
            None => widen(call.ty()),
        };
        let calls = (0..arguments[0].len()).map(|part| {
            let arguments: Vec<_> = arguments.iter().map(|parts| parts[part % parts.len()]).collect();
            let types: Vec<_> = arguments.iter().map(|argument| argument.ty()).collect();
            self.builder.call(callee.overload(result.function(&types)), &arguments)
        });
        let calls: Parts = calls.collect();
        let Some(fields) = fields else { return Some(calls) };
        let field = |index| calls.iter().map(move |&call| (call, index));
        Some(
            (0..fields.len() as u32)
                .flat_map(field)
                .map(|(call, index)| self.builder.extract_field(call, index))
                .collect(),
        )
    }

    /// Reads the bits of some scalars as scalars of another type.
    pub(super) fn regroup(&self, parts: Parts<'c>, to: Type<'c>) -> Option<Parts<'c>> {
        let (builder, module) = (self.builder, self.builder.module());
        let bits = |ty: Type<'c>| if ty.is_int() { ty.bits() } else { 8 * module.size_of(ty) as u32 };
        let (old, new) = (bits(parts[0].ty().scalar()), bits(to));
        if old.max(new) % old.min(new) != 0 {
            return None;
        }
        let [from, into] = [old, new].map(|bits| self.lanes.of(to.context().int(bits)));
        let parts: Parts = parts.into_iter().map(|part| builder.bitcast(part, from)).collect();
        let shift =
            |opcode, value: Value<'c>, count: u32| builder.binary(opcode, value, constant(value.ty(), count.into()));
        let regrouped: Parts = if old >= new {
            let piece = |part, index| builder.resize(shift(Opcode::LLVMLShr, part, index * new), into, false);
            parts.iter().flat_map(|&part| (0..old / new).map(move |index| piece(part, index))).collect()
        } else {
            let add = |whole, (index, &part)| {
                builder.or(whole, shift(Opcode::LLVMShl, builder.resize(part, into, false), old * index))
            };
            parts.chunks((new / old) as usize).map(|pieces| (0u32..).zip(pieces).fold(into.zero(), add)).collect()
        };
        Some(regrouped.into_iter().map(|part| builder.bitcast(part, self.lanes.of(to))).collect())
    }

    /// x86 has no vector division of integers, but a double holds them exactly. Their quotient is rounded by far less
    /// than its distance from the next integer. A reciprocal, which need be taken only once, can round an exact
    /// quotient down, so the dividend is first moved away from zero by a half.
    fn divide(&mut self, division: Value<'c>) -> Parts<'c> {
        use Opcode::*;
        let builder = self.builder;
        let signed = is_signed_division(division) == Some(true);
        let (widen, narrow) = if signed { (LLVMSIToFP, LLVMFPToSI) } else { (LLVMUIToFP, LLVMFPToUI) };
        let doubles = self.lanes.of(division.context().double());
        let divisor = division.operand(1);
        let by_reciprocal = !self.uniformity.varies(divisor) && divisor.ty().lanes().is_none();
        let pairs: Vec<_> = self.parts(division.operand(0)).into_iter().zip(self.parts(divisor)).collect();
        let divide = |(dividend, by): (Value<'c>, Value<'c>)| {
            let numerator = builder.cast(widen, dividend, doubles);
            let quotient = if by_reciprocal {
                let double = doubles.element();
                let reciprocal =
                    builder.binary(LLVMFDiv, double.real(1.0), builder.cast(widen, self.scalar(divisor), double));
                let half = builder.intrinsic("llvm.copysign", &[doubles], &[doubles.real(0.5), numerator]);
                builder.binary(LLVMFMul, builder.binary(LLVMFAdd, numerator, half), self.lanes.splat(reciprocal))
            } else {
                builder.binary(LLVMFDiv, numerator, builder.cast(widen, by, doubles))
            };
            let quotient = builder.freeze(builder.cast(narrow, quotient, dividend.ty()));
            if division.is(LLVMSDiv) || division.is(LLVMUDiv) {
                quotient
            } else {
                builder.sub(dividend, builder.mul(quotient, by))
            }
        };
        pairs.into_iter().map(divide).collect()
    }
}

/// LLVM divides by a constant with a multiplication.
fn divides_through_doubles(instruction: Value) -> bool {
    is_signed_division(instruction).is_some()
        && instruction.ty().scalar().bits() <= 32
        && !instruction.operand(1).is_constant()
}

/// The number of scalars that come before a field.
fn first_part(ty: Type, path: &[u32]) -> usize {
    let Some((&index, rest)) = path.split_first() else { return 0 };
    let members = members(ty).expect("it has fields");
    let before: usize = members[..index as usize].iter().map(|&member| scalar_types(member).len()).sum();
    before + first_part(members[index as usize], rest)
}

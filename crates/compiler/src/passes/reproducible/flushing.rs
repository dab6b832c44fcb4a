//! Flushes the subnormal operands and results of single precision to zeros of the same sign.
//!
//! A result counts as subnormal if it is so when rounded with no bound on its exponent, as on the GPU and under x86's
//! mode. So 2^-126 × (1 - 2^-24) is zero, though IEEE arithmetic rounds it up to 2^-126.

use std::collections::HashSet;

use inkwell::llvm_sys::LLVMRealPredicate::LLVMRealOLT;

use super::unfolded::{self, Operation};
use crate::ir::{Builder, Opcode, Place, Type, Value};

const LEAST_NORMAL: f64 = f32::MIN_POSITIVE as f64;

/// Builtins and intrinsics whose names have these only move bits, or are the device's own.
const MOVES: &[&str] = &[
    "atom",
    "group",
    "image",
    "vload",
    "shuffle",
    "select",
    "fabs",
    "copysign",
    "signbit",
    "llvm.nvvm.",
    "llvm.masked.",
];

pub struct Flusher<'c> {
    on_gpu: bool,
    /// The values that cannot be subnormal.
    flushed: HashSet<Value<'c>>,
}

fn is_single(ty: Type) -> bool {
    ty.scalar() == ty.context().float()
}

impl<'c> Flusher<'c> {
    pub fn new(on_gpu: bool) -> Self {
        Self { on_gpu, flushed: HashSet::new() }
    }

    pub fn rewrite(&mut self, instruction: Value<'c>) {
        let Some((operation, operands)) = unfolded::operation(instruction) else {
            return self.around_call(instruction);
        };
        let (builder, ty) = (&Builder::before(instruction), instruction.ty());
        let result = match operation {
            Operation::Binary(opcode) => self.binary(builder, opcode, operands[0], operands[1]),
            Operation::MultiplyAdd => {
                let product = self.binary(builder, Opcode::LLVMFMul, operands[0], operands[1]);
                self.binary(builder, Opcode::LLVMFAdd, product, operands[2])
            }
            Operation::Compare(predicate) => {
                builder.compare_floats(predicate, self.flush(builder, operands[0]), self.flush(builder, operands[1]))
            }
            Operation::Cast(opcode @ Opcode::LLVMFPTrunc) if is_single(ty) => {
                self.rounded(builder, operands[0], |value| builder.cast(opcode, value, ty))
            }
            Operation::Cast(opcode) => builder.cast(opcode, self.flush(builder, operands[0]), ty),
            Operation::Intrinsic(name) => {
                let operands: Vec<_> = operands.into_iter().map(|operand| self.flush(builder, operand)).collect();
                self.flush(builder, builder.intrinsic(&name, &[ty], &operands))
            }
        };
        instruction.replace(result);
    }

    fn binary(&mut self, builder: &Builder<'c>, opcode: Opcode, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        if !is_single(left.ty()) {
            return builder.binary(opcode, left, right);
        }
        let instruction = match opcode {
            Opcode::LLVMFAdd => Some("add"),
            Opcode::LLVMFSub => Some("sub"),
            Opcode::LLVMFMul => Some("mul"),
            _ => None,
        };
        if let Some(name) = instruction.filter(|_| self.on_gpu) {
            return self.in_hardware(builder, name, left, right);
        }
        let (left, right) = (self.flush(builder, left), self.flush(builder, right));
        match opcode {
            Opcode::LLVMFMul | Opcode::LLVMFDiv => {
                self.rounded(builder, left, |left| builder.binary(opcode, left, right))
            }
            // A tiny sum or remainder is exact.
            _ => self.flush(builder, builder.binary(opcode, left, right)),
        }
    }

    /// As assembly, which LLVM cannot fold.
    fn in_hardware(&mut self, builder: &Builder<'c>, name: &str, left: Value<'c>, right: Value<'c>) -> Value<'c> {
        let (context, code) = (builder.context(), format!("{name}.rn.ftz.f32 $0, $1, $2;"));
        let compute = |operands: [Value<'c>; 2]| builder.assembly(&code, "=f,f,f", false, context.float(), &operands);
        let result = match left.ty().lanes() {
            None => compute([left, right]),
            Some(lanes) => (0..lanes).map(|lane| context.i32(lane)).fold(left.ty().poison(), |vector, lane| {
                builder.insert_lane(
                    vector,
                    compute([left, right].map(|operand| builder.extract_lane(operand, lane))),
                    lane,
                )
            }),
        };
        self.flushed.insert(result);
        result
    }

    /// The flushed result of an operation that is in proportion to `operand`. Twice the result is rounded as if there
    /// were no bound on the exponent, wherever that matters.
    fn rounded(
        &mut self,
        builder: &Builder<'c>,
        operand: Value<'c>,
        operation: impl Fn(Value<'c>) -> Value<'c>,
    ) -> Value<'c> {
        let twice = operation(builder.binary(Opcode::LLVMFAdd, operand, operand));
        self.zero_where_small(builder, operation(operand), twice, 2.0 * LEAST_NORMAL)
    }

    fn flush(&mut self, builder: &Builder<'c>, value: Value<'c>) -> Value<'c> {
        match is_single(value.ty()) && !self.flushed.contains(&value) {
            true => self.zero_where_small(builder, value, value, LEAST_NORMAL),
            false => value,
        }
    }

    fn zero_where_small(
        &mut self,
        builder: &Builder<'c>,
        value: Value<'c>,
        measure: Value<'c>,
        limit: f64,
    ) -> Value<'c> {
        let ty = value.ty();
        let small =
            builder.compare_floats(LLVMRealOLT, builder.intrinsic("llvm.fabs", &[ty], &[measure]), ty.real(limit));
        let result = builder.select(small, builder.intrinsic("llvm.copysign", &[ty], &[ty.zero(), value]), value);
        self.flushed.insert(result);
        result
    }

    /// Flushes the arguments and the result of a builtin that computes.
    fn around_call(&mut self, call: Value<'c>) {
        let Some(callee) = call.callee() else { return };
        [call, callee].into_iter().for_each(|marked| marked.remove_attribute(Place::Function, "strictfp"));
        let name = callee.name();
        let stores = name.contains("vstore") && !name.contains("half");
        if !callee.is_declaration() || stores || MOVES.iter().any(|part| name.contains(part)) {
            return;
        }
        for (index, argument) in (0..).zip(call.arguments()) {
            call.set_operand(index, self.flush(&Builder::before(call), argument));
        }
        if let Some(next) = call.next().filter(|_| is_single(call.ty())) {
            let users = call.users();
            let result = self.flush(&Builder::before(next), call);
            users.into_iter().for_each(|user| user.replace_operand(call, result));
        }
    }
}

//! What the lanes do together: sub-group operations, and one atomic operation in place of many on one address.

use ferrule_format::CpuLevel;
use inkwell::llvm_sys::LLVMAtomicRMWBinOp::*;

use super::{Parts, Widener};
use crate::cpu::division::constant;
use crate::cpu::work_items::{BALLOT, SHUFFLE, SUB_GROUP_BARRIER, primitive};
use crate::ir::{Opcode, Predicate, Value};

impl<'c> Widener<'_, 'c> {
    /// Says whether the instruction was a sub-group operation.
    pub(super) fn widen_collective(&mut self, call: Value<'c>) -> bool {
        let (builder, lanes) = (self.builder, self.lanes);
        match primitive(call).as_deref() {
            // The lanes are in step already, and from here on LLVM sees all their accesses.
            Some(SUB_GROUP_BARRIER) => {}
            Some(BALLOT) => {
                let predicate = self.vector(call.operand(0));
                let holds = builder.freeze(builder.compare(Predicate::LLVMIntNE, predicate, predicate.ty().zero()));
                self.scalars.insert(call, builder.resize(lanes.bits(lanes.narrow(self.mask, holds)), call.ty(), false));
            }
            Some(SHUFFLE) => {
                let values = builder.freeze(self.vector(call.operand(0)));
                let wrap =
                    |lane: Value<'c>| builder.and(builder.freeze(lane), constant(lane.ty(), (lanes.count - 1).into()));
                if self.uniformity.varies(call) {
                    let sources = wrap(self.vector(call.operand(1)));
                    self.vectors.insert(call, vec![self.shuffle(values, sources)]);
                } else {
                    self.scalars.insert(call, builder.extract_lane(values, wrap(self.scalar(call.operand(1)))));
                }
            }
            _ => return false,
        }
        true
    }

    fn shuffle(&self, values: Value<'c>, sources: Value<'c>) -> Value<'c> {
        let (builder, context, count) = (self.builder, values.context(), self.lanes.count);
        let (name, width) = match self.level {
            CpuLevel::V4 if count >= 16 => ("llvm.x86.avx512.permvar.si.512", 16),
            CpuLevel::V3 | CpuLevel::V4 => ("llvm.x86.avx2.permd", 8),
            CpuLevel::V2 => {
                return (0..count).map(|lane| context.i32(lane)).fold(values, |result, lane| {
                    builder.insert_lane(result, builder.extract_lane(values, builder.extract_lane(sources, lane)), lane)
                });
            }
        };
        let register = super::Lanes { builder, count: width };
        let piece = |vector, index: u32| register.permute(vector, vector, |lane| Some(index * width + lane));
        let shuffled = (0..count / width).map(|index| {
            let sources = piece(sources, index);
            let from = |index| builder.intrinsic(name, &[], &[piece(values, index), sources]);
            (1..count / width).fold(from(0), |lower, index| {
                let above =
                    builder.compare(Predicate::LLVMIntUGE, sources, constant(sources.ty(), (index * width).into()));
                builder.select(above, from(index), lower)
            })
        });
        let pieces: Parts = shuffled.map(|piece| self.lanes.permute(piece, piece, |lane| Some(lane % width))).collect();
        self.lanes.pick(&pieces, |lane| Some(((lane / width) as usize, lane)))
    }

    /// `None` if the lanes must take turns.
    pub(super) fn combine_atomics(&mut self, atomic: Value<'c>) -> Option<Parts<'c>> {
        let (builder, lanes, ty) = (self.builder, self.lanes, atomic.ty());
        if self.uniformity.varies(atomic.operand(0)) || !ty.is_int() {
            return None;
        }
        let least = 1 << (ty.bits() - 1);
        let (reduction, identity, step) = match atomic.atomic_operation() {
            LLVMAtomicRMWBinOpAdd => ("add", 0, Some(Opcode::LLVMAdd)),
            LLVMAtomicRMWBinOpSub => ("add", 0, Some(Opcode::LLVMSub)),
            _ if atomic.is_used() => return None,
            LLVMAtomicRMWBinOpAnd => ("and", u64::MAX, None),
            LLVMAtomicRMWBinOpOr => ("or", 0, None),
            LLVMAtomicRMWBinOpXor => ("xor", 0, None),
            LLVMAtomicRMWBinOpMax => ("smax", least, None),
            LLVMAtomicRMWBinOpMin => ("smin", least - 1, None),
            LLVMAtomicRMWBinOpUMax => ("umax", 0, None),
            LLVMAtomicRMWBinOpUMin => ("umin", u64::MAX, None),
            _ => return None,
        };
        let values = builder.select(self.mask, self.vector(atomic.operand(1)), constant(lanes.of(ty), identity));
        let total = builder.intrinsic(&format!("llvm.vector.reduce.{reduction}"), &[values.ty()], &[values]);
        let old = self.copy(atomic, |this, operand| if operand.ty() == ty { total } else { this.scalar(operand) });
        let Some(step) = step.filter(|_| atomic.is_used()) else { return Some(Vec::new()) };

        // Each lane sees the work of those before it.
        let shifted = |vector, by: u32| {
            lanes.permute(vector, values.ty().zero(), |lane| lane.checked_sub(by).or(Some(lanes.count)))
        };
        let before = (0..lanes.count.ilog2())
            .fold(shifted(values, 1), |sums, round| builder.add(sums, shifted(sums, 1 << round)));
        Some(vec![builder.binary(step, lanes.splat(old), before)])
    }
}

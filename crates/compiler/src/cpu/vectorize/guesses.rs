//! Computes the first lane of each value that has a stride, and the proof of each stride that is only a guess.

use super::Widener;
use super::strides::{Check, extends_sign, stepping_choice};
use crate::cpu::work_items::LANE;
use crate::ir::{Opcode, Predicate, Value};

impl<'c> Widener<'_, 'c> {
    /// Whether a value's stride holds. It is never poison.
    pub(super) fn proof(&self, value: Value<'c>) -> Value<'c> {
        self.proofs.get(&value).copied().unwrap_or(value.context().bool(true))
    }

    pub(super) fn guess(&mut self, value: Value<'c>) {
        let Some(rule) = self.strides.rule(value) else { return };
        let builder = self.builder;
        let first = match rule.check {
            Check::FactorIsOne { stepping } => self.scalar(value.operand(stepping)),
            Check::EveryLane if value.is(Opcode::LLVMSelect) => self.scalar(stepping_choice(self.strides, value)),
            _ => self.compute_lane(value, Self::scalar),
        };
        self.scalars.insert(value, first);
        if rule.exact {
            return;
        }
        let equal = |a, b| builder.compare(Predicate::LLVMIntEQ, a, b);
        let mut conditions = Vec::new();
        if rule.check != Check::EveryLane {
            conditions.extend(value.operands().iter().filter_map(|operand| self.proofs.get(operand)));
        }
        if let Check::NoWrap { signed } | Check::Ends { signed } = rule.check {
            conditions.extend(value.operands().into_iter().filter_map(|operand| self.stays_in_range(operand, signed)));
        }
        match rule.check {
            Check::Ends { .. } => {
                let last = self.compute_lane(value, Self::last_lane);
                conditions.push(builder.freeze(equal(last, self.last_lane(value))));
            }
            Check::FactorIsOne { stepping } => {
                conditions
                    .push(builder.freeze(equal(self.scalar(value.operand(1 - stepping)), value.ty().constant(1))));
            }
            Check::EveryLane => {
                let differs = builder.compare(
                    Predicate::LLVMIntNE,
                    self.vector(value),
                    self.lanes.progression(first, rule.stride),
                );
                conditions.push(builder.not(self.lanes.any(self.lanes.narrow(self.mask, builder.freeze(differs)))));
            }
            Check::Nothing | Check::NoWrap { .. } => {}
        }
        self.proofs.extend(conditions.into_iter().reduce(|a, b| builder.and(a, b)).map(|proof| (value, proof)));
    }

    /// Computes one lane from the same lane of each operand. It may be inactive, so nothing is promised of it.
    fn compute_lane(&mut self, value: Value<'c>, lane: fn(&Self, Value<'c>) -> Value<'c>) -> Value<'c> {
        match value.opcode() {
            _ if value.is_call_of(LANE) => value.ty().zero(),
            Some(Opcode::LLVMOr) if value.is_disjoint() => {
                self.builder.add(lane(self, value.operand(0)), lane(self, value.operand(1)))
            }
            Some(Opcode::LLVMZExt) if self.strides.stride(value) != Some(0) => {
                self.builder.resize(lane(self, value.operand(0)), value.ty(), extends_sign(value))
            }
            _ => {
                let copy = self.copy(value, |this, operand| lane(this, operand));
                copy.drop_poison_flags();
                copy
            }
        }
    }

    fn span(&self, value: Value<'c>) -> i64 {
        self.strides.span(self.strides.stride(value).expect("it is an operand of a value with a stride"))
    }

    fn last_lane(&self, value: Value<'c>) -> Value<'c> {
        match self.span(value) {
            0 => self.scalar(value),
            span => self.builder.add(self.scalar(value), value.ty().constant(span as u64)),
        }
    }

    fn stays_in_range(&self, value: Value<'c>, signed: bool) -> Option<Value<'c>> {
        use Predicate::*;
        let span = Some(self.span(value)).filter(|&span| span != 0)?;
        let least: u64 = if signed { 1 << (value.ty().bits() - 1) } else { 0 };
        let (predicate, end) = match (span > 0, signed) {
            (true, true) => (LLVMIntSLE, least.wrapping_sub(1)),
            (true, false) => (LLVMIntULE, least.wrapping_sub(1)),
            (false, true) => (LLVMIntSGE, least),
            (false, false) => (LLVMIntUGE, least),
        };
        let limit = value.ty().constant(end.wrapping_sub(span as u64));
        Some(self.builder.freeze(self.builder.compare(predicate, self.scalar(value), limit)))
    }
}

//! Finds the values of vector type that are best left as they lie in memory, one lane's components after another's.
//!
//! Arithmetic on each component alike doesn't care for the order. A `float4` that is only loaded, computed with and
//! stored then needs no shuffles, where one whose components are picked out is best sorted by component once.

use std::collections::HashSet;

use super::advice::{moved_type, turns};
use super::strides::Strides;
use super::{Parts, Widener};
use crate::analysis::{Graph, Uniformity};
use crate::ir::{Opcode, Value};

/// Returns the instructions that take and give their vectors interleaved.
pub fn find<'c>(graph: &Graph<'c>, uniformity: &Uniformity<'c>, strides: &Strides<'c>) -> HashSet<Value<'c>> {
    let able: Vec<_> =
        graph.instructions().filter(|&value| uniformity.varies(value) && is_able(value, uniformity, strides)).collect();
    let is_member: HashSet<_> = able.iter().copied().collect();
    let weight = |value: Value<'c>| turns(graph, graph.number(value.block()));
    let (mut chosen, mut seen) = (HashSet::new(), HashSet::new());
    for start in able {
        // Values that flow into each other go the same way: that with the fewest reorderings.
        let (mut web, mut saved) = (Vec::from_iter(seen.insert(start).then_some(start)), 0.0);
        let mut next = 0;
        while let Some(&value) = web.get(next) {
            next += 1;
            let operands = value
                .operands()
                .into_iter()
                .filter(|&operand| operand.ty().lanes().is_some() && uniformity.varies(operand));
            let (inner, outer): (Vec<_>, Vec<_>) = operands.partition(|operand| is_member.contains(operand));
            let (users, strangers): (Vec<_>, Vec<_>) =
                value.users().into_iter().partition(|user| is_member.contains(user));
            saved += weight(value) * (f64::from(value.address().is_some()) - outer.len() as f64);
            saved -= strangers.into_iter().map(weight).fold(0.0, f64::max);
            web.extend(inner.into_iter().chain(users).filter(|&other| seen.insert(other)));
        }
        if saved > 0.0 {
            chosen.extend(web);
        }
    }
    chosen
}

fn is_able<'c>(value: Value<'c>, uniformity: &Uniformity<'c>, strides: &Strides<'c>) -> bool {
    use Opcode::*;
    let ty = moved_type(value);
    let Some(components) = ty.lanes().filter(|&count| count > 1 && count.is_power_of_two()) else { return false };
    let alike = |operand: Value<'c>| {
        operand.ty().lanes() == Some(components) || operand.ty().lanes().is_none() && !uniformity.varies(operand)
    };
    match value.opcode() {
        Some(LLVMLoad | LLVMStore) => {
            let size = value.function().module().size_of(ty.element()) * u64::from(components);
            value.address().and_then(|address| strides.stride(address)) == Some(size as i64)
        }
        Some(LLVMCall) => value.callee().is_some_and(Value::is_elementwise) && value.arguments().into_iter().all(alike),
        Some(LLVMPHI | LLVMSelect | LLVMICmp | LLVMFCmp | LLVMFNeg | LLVMFreeze) => {
            value.operands().into_iter().all(alike)
        }
        _ => (value.is_binary() || value.is_cast()) && value.operand(0).ty().lanes() == Some(components),
    }
}

impl<'c> Widener<'_, 'c> {
    /// Runs `body` with vectors interleaved, or sorted by component.
    pub(super) fn in_order<T>(&mut self, interleaves: bool, body: impl FnOnce(&mut Self) -> T) -> T {
        let before = std::mem::replace(&mut self.interleaves, interleaves);
        let result = body(self);
        self.interleaves = before;
        result
    }

    /// Runs `body`, which knows only vectors that are sorted by component.
    pub(super) fn sorted(&mut self, body: impl FnOnce(&mut Self) -> Parts<'c>) -> Parts<'c> {
        let parts = self.in_order(false, body);
        if self.interleaves { self.interleave(parts) } else { parts }
    }

    /// Gives each of a power of two of vectors what the next run of memory would hold.
    pub(super) fn interleave(&self, parts: Parts<'c>) -> Parts<'c> {
        let count = self.lanes.count;
        let zip = |vectors: Parts<'c>, _| {
            let (even, odd) = vectors.split_at(vectors.len() / 2);
            let pair = |(&even, &odd)| {
                [0, count / 2]
                    .map(|start| self.lanes.permute(even, odd, |lane| Some(start + lane / 2 + lane % 2 * count)))
            };
            even.iter().zip(odd).flat_map(pair).collect()
        };
        (0..parts.len().max(1).ilog2()).fold(parts, zip)
    }

    pub(super) fn sort(&self, vectors: Parts<'c>) -> Parts<'c> {
        let unzip = |vectors: Parts<'c>, _| {
            let half = |odd| {
                vectors.chunks(2).map(move |pair| self.lanes.permute(pair[0], pair[1], |lane| Some(2 * lane + odd)))
            };
            half(0).chain(half(1)).collect()
        };
        (0..vectors.len().ilog2()).fold(vectors, unzip)
    }

    /// A uniform vector in every lane, interleaved.
    pub(super) fn tile(&self, vector: Value<'c>, components: u32) -> Parts<'c> {
        let part =
            |part| self.lanes.permute(vector, vector, |place| Some((part * self.lanes.count + place) % components));
        (0..components).map(part).collect()
    }

    /// The mask for one of the interleaved vectors of a value.
    pub(super) fn spread_mask(&self, mask: Value<'c>, part: u32, components: u32) -> Value<'c> {
        self.lanes.permute(mask, mask, |place| Some((part * self.lanes.count + place) / components))
    }
}

//! What a kernel's accesses look like from one work-item to the next, which suggests how to lay them on threads.

use std::collections::{HashMap, HashSet};

use super::LANE;
use super::dependence::Dependence;
use super::linear::{Linear, Term};
use super::merge_accesses::is_plain_access;
use crate::analysis::Graph;
use crate::ir::{Opcode, Value, space};
use crate::passes::lower_local_variables;
use crate::passes::pointers::origins;
use crate::passes::primitives::BARRIER;

/// With more private memory than this, lanes would only push each other's out of the cache.
const MAX_PRIVATE: u64 = 64;

pub struct Survey {
    /// Of global memory.
    pub accesses: Vec<Access>,
    pub instructions: u32,
    pub local_bytes: u64,
    /// Whether it uses local or group ids, and not only global ones.
    pub names_groups: bool,
    /// Why a thread can have only one lane.
    pub obstacle: Option<&'static str>,
}

pub struct Access {
    pub writes: bool,
    pub size: u64,
    pub in_loop: bool,
    /// The bytes from one work-item's address to the next one's, in each dimension where that is constant.
    pub strides: [Option<u64>; 3],
    /// Whether it would be aligned for a wide access, if its steps in that dimension and a constant were left out.
    pub aligned: [bool; 3],
    /// How many accesses of its kind the same buffer has.
    pub siblings: usize,
}

impl Survey {
    pub fn of(kernel: Value, names_groups: bool) -> Self {
        let (module, graph) = (kernel.module(), Graph::of(kernel));
        let dependence = Dependence::of(&graph);
        let is_global =
            |access: &Value| access.address().is_some_and(|address| address.ty().space() == Some(space::GLOBAL));
        let all: Vec<_> = graph.instructions().filter(|&i| is_plain_access(i)).filter(is_global).collect();
        let kind = |access: Value| {
            (access.address().map(|address| address.underlying_object().raw()), access.is(Opcode::LLVMStore))
        };
        let mut counts = HashMap::new();
        all.iter().for_each(|&access| *counts.entry(kind(access)).or_insert(0) += 1);

        let accesses = all.iter().map(|&access| {
            let linear = Linear::of(module, access.address().expect("an access has one"));
            let varies = |value, axis: usize| dependence.axes(value) >> axis & 1 == 1;
            let stride = |axis: usize| {
                let mut terms = linear.offset.terms.iter().filter(|(term, _)| term.any(&|value| varies(value, axis)));
                let stride = terms.try_fold(0i64, |sum, (term, factor)| {
                    matches!(term, Term::Value { value, .. } if value.is_call_of(LANE))
                        .then(|| sum.wrapping_add(*factor))
                });
                stride.filter(|_| !varies(linear.base, axis)).map(i64::unsigned_abs)
            };
            let writes = access.is(Opcode::LLVMStore);
            Access {
                writes,
                size: module.stored_size_of(if writes { access.operand(0).ty() } else { access.ty() }),
                in_loop: graph.loops(graph.number(access.block())).next().is_some(),
                strides: [0, 1, 2].map(stride),
                aligned: [0, 1, 2]
                    .map(|axis| linear.alignment(module, |term| !term.any(&|value| varies(value, axis))) == 16),
                siblings: counts[&kind(access)],
            }
        });

        let private = graph
            .instructions()
            .filter(|i| i.is(Opcode::LLVMAlloca))
            .map(|alloca| module.size_of(alloca.allocated_type()));
        let obstacle = match private.sum::<u64>() {
            _ if dependence.parts_at_barrier => Some("a barrier depends on the work-item"),
            _ if exchanges_without_barrier(kernel) => Some("it reads local memory after writing it, with no barrier"),
            bytes => (bytes > MAX_PRIVATE).then_some("it has arrays in private memory"),
        };
        Self {
            accesses: accesses.collect(),
            instructions: graph.instructions().count() as u32,
            local_bytes: lower_local_variables::place(lower_local_variables::all(module)).1,
            names_groups,
            obstacle,
        }
    }
}

/// Whether work-items may pass values through local memory and count on a warp's being in step. That is a race to
/// OpenCL, but it works on NVIDIA's driver.
fn exchanges_without_barrier(kernel: Value) -> bool {
    // The local arrays that may have been written since the last barrier, at the start of each block.
    let mut written = HashMap::from([(kernel.entry(), HashSet::new())]);
    let mut pending = vec![kernel.entry()];
    while let Some(block) = pending.pop() {
        let mut arrays = written[&block].clone();
        for instruction in block.instructions() {
            let address = instruction.address().filter(|address| address.ty().space() == Some(space::LOCAL));
            let mut origins = address.into_iter().flat_map(origins);
            match instruction.opcode() {
                Some(Opcode::LLVMStore) => arrays.extend(origins),
                Some(Opcode::LLVMLoad) if origins.any(|array| arrays.contains(&array)) => return true,
                _ if instruction.is_call_of(BARRIER) => arrays.clear(),
                _ => {}
            }
        }
        for next in block.successors() {
            if written.get(&next).is_none_or(|known| !known.is_superset(&arrays)) {
                written.entry(next).or_default().extend(&arrays);
                pending.push(next);
            }
        }
    }
    false
}

//! Chains of launches as CUDA graphs, which cost the host and the GPU a third as much for each launch.
//!
//! A node's arguments are cheap to change. Its kernel and grid cost twice as much, on both sides. So a sequence of those
//! that keeps coming back gets a graph of its own, and all other sequences of one length share a spare.

use std::sync::Arc;

use super::call::{Call, Kept};
use super::driver::{CuGraph, CuGraphExec, CuGraphNode, Edge, Failed, Status, table};
use super::session::Current;
use crate::device::Function;

/// A graph takes about as long to make as this many launches, so it is made once they could have used it.
const REPAID: usize = 72;
/// A spare gains less, and is not wanted by a sequence that is about to have its own.
const SPARE_REPAID: usize = 480;
/// The most sequences that a stream keeps track of.
const REMEMBERED: usize = 64;
const MIXER: u64 = 0x9e37_79b9_7f4a_7c15;

/// It must be dropped with its context current.
#[derive(Default)]
pub struct Graphs {
    /// The latest used comes last.
    entries: Vec<Entry>,
}

#[derive(PartialEq, Eq, Clone, Copy)]
enum Key {
    /// With a hash of the kernels and grids.
    Own(usize, u64),
    Spare(usize),
}

struct Entry {
    key: Key,
    /// The launches that have gone without the graph.
    wanted: usize,
    graph: Option<Graph>,
}

impl Graphs {
    /// A graph that makes these calls, if one is worth having. It holds until this is called again.
    pub fn of(&mut self, calls: &[Kept], current: &Current) -> Option<CuGraphExec> {
        let parts = calls.iter().map(Kept::call).flat_map(|Call { function, grid, local_size, .. }| {
            let pair = |axis: usize| u64::from(grid.groups[axis]) << 32 | u64::from(grid.local_size[axis]);
            [Arc::as_ptr(function).addr() as u64, pair(0), pair(1), pair(2), local_size.into()]
        });
        self.entry(Key::Own(calls.len(), parts.fold(0, |hash, part| (hash ^ part).wrapping_mul(MIXER).rotate_left(29))))
            .graph_of(calls, REPAID, current)
            .or_else(|| self.entry(Key::Spare(calls.len())).graph_of(calls, SPARE_REPAID, current))
    }

    fn entry(&mut self, key: Key) -> &mut Entry {
        let entry = match self.entries.iter().rposition(|entry| entry.key == key) {
            Some(index) => self.entries.remove(index),
            None => Entry { key, wanted: 0, graph: None },
        };
        if self.entries.len() == REMEMBERED {
            self.entries.remove(0);
        }
        self.entries.push_mut(entry)
    }
}

impl Entry {
    fn graph_of(&mut self, calls: &[Kept], repaid: usize, current: &Current) -> Option<CuGraphExec> {
        self.wanted += calls.len();
        let overlapping = matches!(self.key, Key::Own(..));
        self.graph = match self.graph.take() {
            Some(graph) => graph.update(calls, current).map(Some),
            None => (self.wanted >= repaid).then(|| Graph::new(calls, overlapping, current)).transpose(),
        }
        .unwrap_or_else(|failed| {
            log::debug!("a batch goes without its graph: {failed}");
            self.wanted = 0;
            None
        });
        self.graph.as_ref().map(|graph| graph.executable)
    }
}

/// A chain of kernel nodes.
#[derive(Default)]
struct Graph {
    template: CuGraph,
    executable: CuGraphExec,
    nodes: Vec<Node>,
    /// What the template names.
    functions: Vec<Arc<dyn Function>>,
}

struct Node {
    handle: CuGraphNode,
    /// What it launches now.
    kept: Kept,
    /// Whether it starts before the node ahead of it has ended.
    early: bool,
}

impl Graph {
    fn new(calls: &[Kept], overlapping: bool, _: &Current) -> Result<Self, Failed> {
        let mut graph = Self::default();
        // SAFETY: the context is current, and each node follows the one before it, if there is one.
        unsafe {
            graph.template = cu!(cuGraphCreate(out, 0))?;
            for call in calls.iter().map(Kept::call) {
                let before = graph.nodes.last().map(|node| node.handle);
                let overlap = table().cuGraphAddDependencies_v2.filter(|_| overlapping && call.loaded().overlaps);
                let after = before.filter(|_| overlap.is_none());
                let (list, count) = after.as_ref().map_or((std::ptr::null(), 0), |node| (node as *const _, 1));
                let handle =
                    call.as_node(|node| cu!(cuGraphAddKernelNode_v2(out, graph.template, list, count, node)))?;
                if let Some((add, before)) = overlap.zip(before) {
                    add(graph.template, &before, &handle, &Edge::PROGRAMMATIC, 1).of("cuGraphAddDependencies_v2")?;
                }
                graph.nodes.push(Node { handle, kept: Kept::new(call), early: overlap.is_some() });
                graph.functions.push(call.function.clone());
            }
            graph.executable = cu!(cuGraphInstantiateWithFlags(out, graph.template, 0))?;
        }
        Ok(graph)
    }

    fn update(mut self, calls: &[Kept], _: &Current) -> Result<Self, Failed> {
        for (Node { handle, kept, early }, call) in self.nodes.iter_mut().zip(calls.iter().map(Kept::call)) {
            if !kept.is(call) {
                // Two sequences can have one hash.
                if *early && !call.loaded().overlaps {
                    return Err(Failed { call: "cuGraphExecKernelNodeSetParams_v2", status: Status::NOT_SUPPORTED });
                }
                // SAFETY: the node is the graph's. An update does not affect launches that are in flight.
                call.as_node(|new| unsafe { cu!(cuGraphExecKernelNodeSetParams_v2(self.executable, *handle, new)) })?;
                kept.set(call);
            }
        }
        Ok(self)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver refuses null handles, and keeps a graph that is in flight until it completes.
        let _ = unsafe { (cu!(cuGraphExecDestroy(self.executable)), cu!(cuGraphDestroy(self.template))) };
    }
}

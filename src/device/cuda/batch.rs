//! Launches, one at a time or in batches.
//!
//! A batch goes to the driver as a CUDA graph, which costs the host and the GPU a third as much for each launch. Graphs
//! are reused, and only the nodes that differ from last time are updated.

use std::any::Any;
use std::sync::Arc;

use super::channel::Channel;
use super::driver::{CuFunction, CuGraph, CuGraphExec, CuGraphNode, Failed, KernelNode};
use super::function::Loaded;
use super::session::Current;
use crate::device::{Function, Grid};

/// Loops of 1, 2, 3, 4, 6, 8 or 12 launches fill every batch alike, and so need no updates.
pub const BATCH: usize = 24;
/// The lengths of the graphs that a batch is made up of. The shortest is a profiled launch between its timestamps.
const LENGTHS: [usize; 4] = [BATCH, 12, 6, 3];
/// A graph takes as long to make as this many launches, so it is made once they could have used it.
const REPAID: usize = 48;

#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub function: &'a Arc<dyn Function>,
    pub grid: Grid,
    pub local_size: u32,
    pub block: &'a [u8],
}

impl Call<'_> {
    fn handle(&self) -> CuFunction {
        (&**self.function as &dyn Any).downcast_ref::<Loaded>().expect("a device runs only its own functions").handle
    }

    /// # Safety
    ///
    /// As for [`Stream::submit`](crate::device::Stream::submit).
    pub unsafe fn launch(&self, channel: &Channel, _: &Current) -> Result<(), Failed> {
        let Grid { groups: [x, y, z], local_size: [width, height, depth] } = self.grid;
        let (function, shared, block) = (self.handle(), self.local_size, &self.block.as_ptr());
        // SAFETY: the kernel's one parameter is the block, which the driver copies. The caller vouches for the rest.
        channel.session.with_room(|| unsafe {
            cu!(cuLaunchKernel(
                function,
                x,
                y,
                z,
                width,
                height,
                depth,
                shared,
                channel.stream,
                block,
                std::ptr::null()
            ))
        })
    }

    fn as_node<R>(&self, with: impl FnOnce(&KernelNode) -> R) -> R {
        with(&KernelNode {
            function: self.handle(),
            groups: self.grid.groups,
            local_size: self.grid.local_size,
            shared_bytes: self.local_size,
            parameters: &self.block.as_ptr(),
            extra_kernel_and_context: [0; 3],
        })
    }
}

/// A [`Call`] that owns its parts, and so keeps its function loaded.
struct Kept {
    function: Arc<dyn Function>,
    grid: Grid,
    local_size: u32,
    block: Vec<u8>,
}

impl Kept {
    fn new(Call { function, grid, local_size, block }: Call<'_>) -> Self {
        Self { function: function.clone(), grid, local_size, block: block.to_vec() }
    }

    fn call(&self) -> Call<'_> {
        Call { function: &self.function, grid: self.grid, local_size: self.local_size, block: &self.block }
    }

    fn is(&self, call: Call<'_>) -> bool {
        Arc::ptr_eq(&self.function, call.function)
            && (self.grid, self.local_size, &*self.block) == (call.grid, call.local_size, call.block)
    }

    fn set(&mut self, call: Call<'_>) {
        if !Arc::ptr_eq(&self.function, call.function) {
            self.function = call.function.clone();
        }
        (self.grid, self.local_size) = (call.grid, call.local_size);
        call.block.clone_into(&mut self.block);
    }
}

/// It must be dropped with its context current.
#[derive(Default)]
pub struct Batch {
    /// Those past `filled` are kept for their memory.
    calls: Vec<Kept>,
    /// The launches not yet issued.
    pub filled: usize,
    /// For each of [`LENGTHS`], the graph, and the launches that have gone singly for want of it.
    graphs: [(Option<Graph>, usize); LENGTHS.len()],
}

impl Batch {
    pub fn push(&mut self, call: Call<'_>) {
        match self.calls.get_mut(self.filled) {
            Some(kept) => kept.set(call),
            None => self.calls.push(Kept::new(call)),
        }
        self.filled += 1;
    }

    /// Gives the driver the launches so far. They are counted even if that fails, because their tickets have been given
    /// out.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`](crate::device::Stream::submit), for each launch.
    pub unsafe fn issue(&mut self, channel: &Channel, current: &Current) -> Result<(), Failed> {
        let filled = std::mem::take(&mut self.filled);
        // SAFETY: as the caller promises.
        let singly = |calls: &[Kept]| calls.iter().try_for_each(|kept| unsafe { kept.call().launch(channel, current) });
        let mut rest = &self.calls[..filled];
        let issued = LENGTHS.iter().zip(&mut self.graphs).try_for_each(|(&length, (graph, wanted))| {
            let Some(calls) = rest.split_off(..length) else { return Ok(()) };
            *wanted += length;
            *graph = match graph.take() {
                Some(graph) => graph.update(calls, current).map(Some),
                None => (*wanted >= REPAID).then(|| Graph::new(calls, current)).transpose(),
            }
            .unwrap_or_else(|failed| {
                log::debug!("a batch goes as single launches: {failed}");
                *wanted = 0;
                None
            });
            match graph {
                Some(graph) => {
                    // SAFETY: as the caller promises.
                    channel.session.with_room(|| unsafe { cu!(cuGraphLaunch(graph.executable, channel.stream)) })
                }
                None => singly(calls),
            }
        });
        let issued = issued.and_then(|()| singly(rest));
        channel.count(filled);
        issued
    }
}

/// A chain of kernel nodes.
#[derive(Default)]
struct Graph {
    template: CuGraph,
    executable: CuGraphExec,
    /// With what each launches now.
    nodes: Vec<(CuGraphNode, Kept)>,
    /// What the template names.
    functions: Vec<Arc<dyn Function>>,
}

impl Graph {
    fn new(calls: &[Kept], _: &Current) -> Result<Self, Failed> {
        let mut graph = Self::default();
        // SAFETY: the context is current, and each node follows the one before it, if there is one.
        unsafe {
            graph.template = cu!(cuGraphCreate(out, 0))?;
            for call in calls.iter().map(Kept::call) {
                let (before, count) =
                    graph.nodes.last().map_or((std::ptr::null(), 0), |(node, _)| (&raw const *node, 1));
                let node =
                    call.as_node(|node| cu!(cuGraphAddKernelNode_v2(out, graph.template, before, count, node)))?;
                graph.nodes.push((node, Kept::new(call)));
                graph.functions.push(call.function.clone());
            }
            graph.executable = cu!(cuGraphInstantiateWithFlags(out, graph.template, 0))?;
        }
        Ok(graph)
    }

    fn update(mut self, calls: &[Kept], _: &Current) -> Result<Self, Failed> {
        for ((node, kept), call) in self.nodes.iter_mut().zip(calls.iter().map(Kept::call)) {
            if !kept.is(call) {
                // SAFETY: the node is the graph's. An update does not affect launches that are in flight.
                call.as_node(|new| unsafe { cu!(cuGraphExecKernelNodeSetParams_v2(self.executable, *node, new)) })?;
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

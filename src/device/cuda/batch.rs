//! Launches, one at a time or in batches.
//!
//! When short kernels are enqueued faster than the driver takes them, they fill a CUDA graph that is launched as one. The
//! graph is reused, and only the nodes that differ from last time are updated.

use std::any::Any;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ferrule_settings::Batching;

use super::channel::Channel;
use super::driver::{CuFunction, CuGraph, CuGraphExec, CuGraphNode, Failed, KernelNode};
use super::function::Loaded;
use super::session::Current;
use crate::device::{Function, Grid, Ticket};
use crate::error::Result;

/// Loops of 1, 2, 3, 4, 6, 8 or 12 launches fill every batch alike, and so need no updates.
const BATCH: usize = 24;
/// A launch that comes this soon after the last one continues a burst.
const RAPID: Duration = Duration::from_micros(10);
/// The launches of a burst that go at once, so that a short sequence is never delayed.
const HEAD: u32 = 6;
/// A GPU that takes longer than this for each launch gains nothing from batches.
const SHORT: Duration = Duration::from_micros(12);

/// A launch, with a block that is borrowed or owned.
#[derive(Clone, Copy, PartialEq)]
pub struct Call<Block> {
    pub function: CuFunction,
    pub grid: Grid,
    pub local_size: u32,
    pub block: Block,
}

pub fn handle(function: &Arc<dyn Function>) -> CuFunction {
    (&**function as &dyn Any).downcast_ref::<Loaded>().expect("a device runs only its own functions").handle
}

impl<Block: AsRef<[u8]>> Call<Block> {
    /// # Safety
    ///
    /// As for [`Stream::submit`](crate::device::Stream::submit).
    pub unsafe fn launch(&self, channel: &Channel, _: &Current) -> Result<(), Failed> {
        let Grid { groups: [x, y, z], local_size: [width, height, depth] } = self.grid;
        let parameters = [self.block.as_ref().as_ptr()];
        // SAFETY: the kernel's one parameter is the block, which the driver copies. The caller vouches for the rest.
        unsafe {
            cu!(cuLaunchKernel(
                self.function,
                x,
                y,
                z,
                width,
                height,
                depth,
                self.local_size,
                channel.stream,
                parameters.as_ptr(),
                std::ptr::null()
            ))
        }
    }

    fn as_node<R>(&self, with: impl FnOnce(&KernelNode) -> R) -> R {
        let parameters = [self.block.as_ref().as_ptr()];
        with(&KernelNode {
            function: self.function,
            groups: self.grid.groups,
            local_size: self.grid.local_size,
            shared_bytes: self.local_size,
            parameters: parameters.as_ptr(),
            extra_kernel_and_context: [0; 3],
        })
    }
}

/// A place in the batch, with the launch that it last held.
struct Slot {
    call: Call<Vec<u8>>,
    /// Keeps the function loaded for as long as the graph may name it.
    function: Arc<dyn Function>,
    /// The function that the graph's node has, if the node differs from `call`.
    stale: Option<Arc<dyn Function>>,
}

#[derive(Default)]
pub struct Batch {
    slots: Vec<Slot>,
    /// The slots that hold launches not yet issued.
    pub filled: usize,
    graph: Option<Graph>,
}

impl Batch {
    /// Returns whether the batch is now full.
    pub fn push(&mut self, function: &Arc<dyn Function>, call: Call<&[u8]>) -> bool {
        let Call { function: handle, grid, local_size, block } = call;
        match self.slots.get_mut(self.filled) {
            None => {
                let call = Call { function: handle, grid, local_size, block: block.to_vec() };
                self.slots.push(Slot { call, function: function.clone(), stale: None });
            }
            Some(Slot { call: old, .. })
                if (old.function, old.grid, old.local_size, &*old.block) == (handle, grid, local_size, block) => {}
            Some(slot) => {
                (slot.call.function, slot.call.grid, slot.call.local_size) = (handle, grid, local_size);
                block.clone_into(&mut slot.call.block);
                let replaced = std::mem::replace(&mut slot.function, function.clone());
                slot.stale.get_or_insert(replaced);
            }
        }
        self.filled += 1;
        self.filled == BATCH
    }

    /// Gives the driver the launches so far: as the graph if they fill it, and else one by one. They are counted even if
    /// that fails, because their tickets have been given out.
    ///
    /// # Safety
    ///
    /// As for [`Stream::submit`](crate::device::Stream::submit), for each launch.
    pub unsafe fn issue(&mut self, channel: &Channel, current: &Current) -> Result<(), Failed> {
        let filled = std::mem::take(&mut self.filled);
        let graph = (filled == BATCH).then(|| self.update_graph(current)).and_then(|graph| {
            graph.inspect_err(|failed| log::debug!("a batch goes as single launches: {failed}")).ok()
        });
        // SAFETY: as the caller promises.
        let issued = unsafe {
            match graph {
                Some(executable) => cu!(cuGraphLaunch(executable, channel.stream)),
                None => self.slots[..filled].iter().try_for_each(|slot| slot.call.launch(channel, current)),
            }
        };
        channel.count(filled);
        issued
    }

    fn update_graph(&mut self, current: &Current) -> Result<CuGraphExec, Failed> {
        let graph = match self.graph.take() {
            None => Graph::new(&self.slots, current)?,
            Some(graph) => {
                for (slot, &node) in self.slots.iter().zip(&graph.nodes).filter(|(slot, _)| slot.stale.is_some()) {
                    // SAFETY: the node is the graph's. An update does not affect launches that are in flight.
                    slot.call.as_node(|call| unsafe {
                        cu!(cuGraphExecKernelNodeSetParams_v2(graph.executable, node, call))
                    })?;
                }
                graph
            }
        };
        self.slots.iter_mut().for_each(|slot| slot.stale = None);
        Ok(self.graph.insert(graph).executable)
    }
}

/// A chain of kernel nodes. It must be dropped with its context current.
#[derive(Default)]
struct Graph {
    template: CuGraph,
    executable: CuGraphExec,
    nodes: Vec<CuGraphNode>,
    /// What the template names.
    functions: Vec<Arc<dyn Function>>,
}

impl Graph {
    fn new(slots: &[Slot], _: &Current) -> Result<Self, Failed> {
        let mut graph = Self::default();
        // SAFETY: the context is current, and each node follows the one before it, if there is one.
        unsafe {
            graph.template = cu!(cuGraphCreate(out, 0))?;
            for slot in slots {
                let (before, count) =
                    graph.nodes.last().map_or((std::ptr::null(), 0), |node| (std::ptr::from_ref(node), 1));
                let node =
                    slot.call.as_node(|call| cu!(cuGraphAddKernelNode_v2(out, graph.template, before, count, call)))?;
                graph.nodes.push(node);
                graph.functions.push(slot.function.clone());
            }
            graph.executable = cu!(cuGraphInstantiateWithFlags(out, graph.template, 0))?;
        }
        Ok(graph)
    }
}

impl Drop for Graph {
    fn drop(&mut self) {
        // SAFETY: the driver refuses null handles, and keeps a graph that is in flight until it completes.
        let _ = unsafe { (cu!(cuGraphExecDestroy(self.executable)), cu!(cuGraphDestroy(self.template))) };
    }
}

/// Decides which launches are batched.
///
/// Progress is reported only at the end of a batch. So that an event is not seen late behind long kernels, batching starts
/// only once the GPU has been seen to run launches quickly, and stops when it does not.
pub struct Pace {
    policy: Batching,
    last_launch: Instant,
    burst: u32,
    /// The latest progress seen, and when.
    progress: (Ticket, Instant),
    quick: bool,
}

impl Pace {
    pub fn new() -> Self {
        let now = Instant::now();
        let policy = ferrule_settings::get().batching;
        Self { policy, last_launch: now, burst: 0, progress: (Ticket::default(), now), quick: false }
    }

    /// Whether a launch that comes now joins a batch.
    pub fn batches(&mut self, channel: &Channel, grid: Grid) -> bool {
        let (now, completed) = (Instant::now(), channel.completed());
        let (seen, since) = (self.progress.0, now - self.progress.1);
        self.burst = if now - self.last_launch < RAPID { self.burst.saturating_add(1) } else { 0 };
        self.last_launch = now;
        if completed == channel.issued() && self.burst == 0 {
            self.progress = (completed, now);
        } else if completed.0 - seen.0 >= BATCH as u64 {
            self.quick = since < SHORT * (completed.0 - seen.0).min(u32::MAX.into()) as u32;
            self.progress = (completed, now);
        } else if since > SHORT * 8 * BATCH as u32 {
            self.quick = false;
        }
        // A grid that takes the GPU more than one pass is not short.
        let groups: u64 = grid.groups.iter().map(|&groups| u64::from(groups)).product();
        let small = groups <= 16 * u64::from(channel.session.properties.compute_units);
        match self.policy {
            Batching::Auto => self.quick && self.burst >= HEAD && small,
            Batching::Always => true,
            Batching::Never => false,
        }
    }

    /// Notes that the driver has returned, since time spent in it is no pause of the application's.
    pub fn resume(&mut self) {
        self.last_launch = Instant::now();
    }
}

//! Commands: what a queue is asked to do, and the operations that do it.

use std::ops::Range;
use std::sync::Arc;

use ferrule_format::observed::{self, Origin, Route, Run};
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::driver_kernels;
use super::launch::Launch;
use super::queue::Queue;
use super::region::Region;
use super::storage::Access;
use super::timeline::Held;
use crate::device::{Edge, Hints, Op, Place, Side, Stream, Ticket, Timestamp};
use crate::error::Result;
use crate::observer::{self, Job, Sent};

/// The longest pattern that a device fills with itself.
const DEVICE_PATTERN: usize = 4;

type Start<'a> = dyn FnOnce(&mut Submission<'_>) -> Result<()> + 'a;

#[derive(Clone)]
pub enum Command {
    Marker,
    /// A marker that keeps memory alive, for the earlier commands that may reach it by address.
    Keep(Held),
    Copy {
        from: Region,
        to: Region,
        extent: [usize; 3],
    },
    Fill {
        to: Region,
        size: usize,
        pattern: SmallVec<[u8; 16]>,
    },
    Launch(Launch),
    /// Moves buffers to the queue's device, with their contents or without.
    Migrate {
        buffers: Vec<Arc<Buffer>>,
        contents: bool,
    },
    /// Moves shared memory.
    Prefetch {
        ranges: Vec<Range<usize>>,
        to: Side,
    },
    /// Runs on the host when everything before it is complete.
    Host(Arc<dyn Fn() + Send + Sync>),
    /// The commands of a command buffer, in order.
    Sequence(Arc<Vec<Command>>),
}

impl Command {
    /// A copy between the application's memory and a buffer, which may be the buffer's own host memory.
    pub fn transfer(mut from: Region, mut to: Region, mut extent: [usize; 3]) -> Self {
        if extent[0] == 0 {
            return Self::Marker;
        }
        // Rows with no gaps on either side are one longer row.
        for _ in 0..2 {
            if extent[1] == 1 || [&from, &to].iter().all(|region| region.shape.pitches[0] == extent[0]) {
                extent = [extent[0] * extent[1], extent[2], 1];
                for region in [&mut from, &mut to] {
                    let slice = region.shape.pitches[1];
                    region.shape.pitches = [slice, slice.saturating_mul(extent[1])];
                }
            }
        }
        Self::Copy { from, to, extent }
    }

    pub fn copy(from: Region, to: Region, extent: [usize; 3]) -> Result<Self> {
        ensure!(!from.overlaps(&to, extent)?, CL_MEM_COPY_OVERLAP, "the source and the destination overlap");
        Ok(Self::transfer(from, to, extent))
    }

    pub fn fill(to: Region, size: usize, mut pattern: &[u8]) -> Result<Self> {
        let (start, length) = (to.shape.offset, pattern.len());
        ensure!(length.is_power_of_two() && length <= 128, CL_INVALID_VALUE, "no type has {length} bytes");
        let whole = start % length == 0 && size.is_multiple_of(length);
        ensure!(whole, CL_INVALID_VALUE, "{size} bytes at {start:#x} are not whole patterns of {length} bytes");
        while pattern.len() > DEVICE_PATTERN
            && let (first, second) = pattern.split_at(pattern.len() / 2)
            && first == second
        {
            pattern = first;
        }
        let pattern = SmallVec::from_slice(pattern);
        Ok(match to.side() {
            _ if size == 0 => Self::Marker,
            Side::Device => Self::Fill { to, size, pattern },
            Side::Host => Self::Host(Arc::new(move || {
                // The closure keeps the whole region, and with it the memory.
                let to = &to;
                // SAFETY: a region is valid until its command has ended.
                let bytes = unsafe { std::slice::from_raw_parts_mut(to.shape.offset as *mut u8, size) };
                bytes.chunks_exact_mut(pattern.len()).for_each(|chunk| chunk.copy_from_slice(&pattern));
            })),
        })
    }

    /// Whether submitting the command now would hold the thread for a compile, a transfer or the device.
    pub(super) fn would_block(&self, queue: &Queue, has_event: bool) -> Result<bool> {
        Ok(match self {
            Self::Marker | Self::Keep(_) | Self::Prefetch { .. } => false,
            Self::Copy { from, to, extent } => match (from.resident(queue, *extent)?, to.resident(queue, *extent)?) {
                (Some(from), Some(to)) if copies_by_kernel(queue, from, to, *extent) => {
                    !driver_kernels::can_copy(queue, from, to, *extent)
                }
                (Some(from), Some(to)) => queue.timeline.stream()?.would_block(&Op::Copy { from, to, extent: *extent }),
                _ => true,
            },
            Self::Fill { to, size, pattern } => {
                to.resident(queue, [*size, 1, 1])?.is_none()
                    || (pattern.len() > DEVICE_PATTERN && !driver_kernels::can_fill(queue))
            }
            Self::Launch(launch) => launch.would_block(queue, has_event),
            Self::Migrate { .. } | Self::Host(_) => true,
            Self::Sequence(commands) => commands
                .iter()
                .try_fold(false, |slow, command| command.would_block(queue, has_event).map(|blocks| slow || blocks))?,
        })
    }

    /// Whether the command is a write that the stream [captures](Stream::captures), to memory that only commands reach.
    pub(super) fn is_captured(&self, queue: &Queue) -> Result<bool> {
        let Self::Copy { from, to, extent } = self else { return Ok(false) };
        Ok(match (from.resident(queue, *extent)?, to.resident(queue, *extent)?) {
            (Some(source), Some(destination)) if !to.is_shared_with_host() => {
                queue.timeline.stream()?.captures(&Op::Copy { from: source, to: destination, extent: *extent })
            }
            _ => false,
        })
    }

    /// Whether the command may change ordinary memory of the host's, on a GPU.
    pub(super) fn writes_host(&self) -> bool {
        match self {
            Self::Copy { to, .. } => to.side() == Side::Host,
            Self::Host(_) => true,
            Self::Sequence(commands) => commands.iter().any(Self::writes_host),
            _ => false,
        }
    }

    /// Has a small write take its bytes now, as it would if it were submitted. Programs reuse them, although they may not.
    pub(super) fn take_bytes(&mut self, queue: &Queue) {
        if let Self::Copy { from, to, extent } = self
            && to.side() == Side::Device
        {
            from.detach(queue, *extent);
        }
    }

    /// Puts the command on the stream and returns its last ticket. `start` is called once its memory and code are in
    /// place, so that profiles count neither.
    pub(super) fn submit(
        self,
        submission: &mut Submission<'_>,
        start: impl FnOnce(&mut Submission<'_>) -> Result<()>,
    ) -> Result<Ticket> {
        match submission.enqueued.and_then(|enqueued| Some((enqueued, self.job()?))) {
            Some((enqueued, job)) => self.perform_observed(submission, enqueued, job, Box::new(start)),
            None => self.perform(submission, start),
        }
    }

    /// What `ferrule run` is told of the command, if it takes the device any time.
    fn job(&self) -> Option<Job> {
        match self {
            Self::Copy { from, to, extent } => {
                Some(Job::Transfer(observer::route(from.side(), to.side()), extent.iter().product::<usize>() as u64))
            }
            Self::Fill { size, .. } => Some(Job::Transfer(Route::Fill, *size as u64)),
            Self::Launch(launch) => Some(Job::Kernel(observed::shorten(launch.name()).into(), Run::default())),
            _ => None,
        }
    }

    #[cold]
    fn perform_observed(
        self,
        submission: &mut Submission<'_>,
        enqueued: Origin,
        mut job: Job,
        start: Box<Start<'_>>,
    ) -> Result<Ticket> {
        let (queue, mut first) = (submission.queue, None);
        submission.hints.watched = false;
        let outcome = self.perform(submission, |submission| {
            start(submission)?;
            first = Some(submission.stamp(Edge::Start)?.1);
            Ok(())
        });
        // A launch that fails its checks has still run.
        let Some(first) = first else { return outcome };
        let (ticket, last) = submission.stamp(Edge::End)?;
        if let Job::Kernel(_, run) = &mut job {
            *run = submission.run;
        }
        let sent = Sent { job, enqueued, stamps: [first, last], ticket };
        observer::follow(queue.number, &queue.device().properties().name, queue.timeline.stream()?, sent);
        outcome.map(|_| ticket)
    }

    fn perform(
        self,
        submission: &mut Submission<'_>,
        start: impl FnOnce(&mut Submission<'_>) -> Result<()>,
    ) -> Result<Ticket> {
        let queue = submission.queue;
        match self {
            Self::Marker => start(submission)?,
            Self::Keep(held) => {
                start(submission)?;
                // SAFETY: a mark uses nothing.
                return unsafe { submission.add(Op::Mark, [held]) };
            }
            Self::Copy { from: source, to: destination, extent } => {
                let from = source.acquire(queue, extent, Access::Read)?;
                let to = destination.acquire(queue, extent, Access::Overwrite)?;
                let held = [source, destination].into_iter().filter_map(Region::into_held);
                if copies_by_kernel(queue, from, to, extent) {
                    return driver_kernels::copy(queue, from, to, extent, held)?.submit(submission, start);
                }
                start(submission)?;
                if (from.address, from.pitches) != (to.address, to.pitches) {
                    // SAFETY: regions were checked against their buffers, which are held, or are vouched for.
                    return unsafe { submission.add(Op::Copy { from, to, extent }, held) };
                }
            }
            Self::Fill { to, size, pattern } => {
                let address = to.acquire(queue, [size, 1, 1], Access::Overwrite)?.address;
                if pattern.len() > DEVICE_PATTERN {
                    return driver_kernels::fill(queue, address, size, &pattern, to.into_held())?
                        .submit(submission, start);
                }
                start(submission)?;
                // SAFETY: as for a copy.
                return unsafe { submission.add(Op::Fill { address, size, pattern: &pattern }, to.into_held()) };
            }
            Self::Launch(launch) => return launch.submit(submission, start),
            Self::Migrate { buffers, contents } => {
                start(submission)?;
                let access = if contents { Access::Read } else { Access::Overwrite };
                buffers.iter().try_for_each(|buffer| buffer.acquire(queue.slot, 0..buffer.size, access).map(drop))?;
            }
            Self::Prefetch { ranges, to } => {
                start(submission)?;
                for range in ranges {
                    // SAFETY: a prefetch touches no memory.
                    unsafe { submission.add(Op::Prefetch { address: range.start, size: range.len(), to }, None) }?;
                }
            }
            Self::Host(run) => {
                start(submission)?;
                submission.complete()?;
                run();
            }
            Self::Sequence(commands) => {
                start(submission)?;
                let hints = submission.hints;
                let nothing: fn(&mut Submission<'_>) -> Result<()> = |_| Ok(());
                for command in commands.iter().filter(|command| !matches!(command, Self::Marker)) {
                    submission.hints = Hints { more: true, ..Hints::default() };
                    command.clone().submit(submission, nothing)?;
                }
                submission.hints = hints;
            }
        }
        submission.mark()
    }
}

/// A GPU's copy engine is slow on short rows.
fn copies_by_kernel(queue: &Queue, from: Place, to: Place, extent: [usize; 3]) -> bool {
    extent[1] > 1 && [from.side, to.side] == [Side::Device; 2] && !queue.device().properties().unified_memory
}

/// The right to add operations to a queue's stream.
pub(super) struct Submission<'a> {
    pub queue: &'a Queue,
    pub hints: Hints,
    /// Whether the application has the command's event.
    pub has_event: bool,
    /// Present if `ferrule run` times the command.
    pub enqueued: Option<Origin>,
    /// If it does, how the latest kernel was run.
    pub run: Run,
    stream: &'a dyn Stream,
}

impl<'a> Submission<'a> {
    pub fn new(queue: &'a Queue, hints: Hints) -> Result<Self> {
        let stream = queue.timeline.stream()?;
        queue.context.landing.settle_for(stream)?;
        Ok(Self { queue, hints, has_event: false, enqueued: None, run: Run::default(), stream: &**stream })
    }

    /// # Safety
    ///
    /// The memory and code that the operation uses must be valid for as long as `held` lives, or until the command has
    /// ended.
    pub unsafe fn add(&mut self, op: Op<'_>, held: impl IntoIterator<Item = Held>) -> Result<Ticket> {
        // SAFETY: the timeline keeps `held` until the ticket completes.
        let outcome = unsafe { self.add_unheld(op) };
        // After a failure, the command's earlier operations may still need them.
        self.queue.timeline.hold(*outcome.as_ref().unwrap_or(&Ticket::default()), held);
        outcome
    }

    /// # Safety
    ///
    /// Before it gives up the right to submit, the caller must have the timeline hold what the operation uses.
    pub unsafe fn add_unheld(&mut self, op: Op<'_>) -> Result<Ticket> {
        // SAFETY: as the caller promises.
        unsafe { self.stream.submit(op, self.hints) }
    }

    pub fn mark(&mut self) -> Result<Ticket> {
        // SAFETY: a mark uses nothing.
        unsafe { self.add(Op::Mark, None) }
    }

    /// Waits for everything on the stream.
    pub fn complete(&mut self) -> Result<()> {
        self.stream.wait(self.mark()?)
    }

    pub fn stamp(&mut self, edge: Edge) -> Result<(Ticket, Arc<dyn Timestamp>)> {
        let (ticket, timestamp) = self.stream.timestamp(edge)?;
        self.queue.timeline.hold(ticket, [timestamp.clone() as Held]);
        Ok((ticket, timestamp))
    }
}

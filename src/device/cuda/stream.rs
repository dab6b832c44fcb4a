//! The stream of one command queue.

use std::any::Any;
use std::sync::Arc;
use std::time::Duration;

use ferrule_format::abi::Layout;
use parking_lot::Mutex;

use super::batch::{BATCH, Batch, LONG_BATCH};
use super::call::Call;
use super::channel::{Channel, Lease};
use super::memory::{self, Block, is_pinned};
use super::pace::{Habit, Pace};
use super::session::{Current, Session};
use super::timer::{self, Stamp};
use super::{lifetime, staging};
use crate::background::{self, Task};
use crate::device::recycler::Recycler;
use crate::device::{Allocation, Edge, Hints, MemoryKind, Op, Place, Side, Stream, Ticket, Timestamp};
use crate::error::{Error, Result};

/// The driver puts a write of up to this many bytes in the command stream itself, wherever they come from.
const INLINE_WRITE: usize = 64 << 10;
/// Up to this many bytes, the driver stages a write as fast as one thread of ours could.
const DRIVER_WRITE: usize = 1 << 20;
/// The most operations between marks, which bounds how long released memory stays held in a long run of them.
const MARK_EVERY: u64 = BATCH as u64;
/// How long a batch that has stopped growing waits for more launches.
const LINGER: Duration = Duration::from_micros(30);
const CPU: std::ffi::c_int = -1;

pub struct CudaStream(Arc<Shared>);

struct Shared {
    channel: Lease,
    state: Mutex<State>,
    habit: Habit,
}

struct State {
    batch: Batch,
    pace: Pace,
    /// Whether someone may wait for a launch in the batch, which is then marked as it goes.
    watched: bool,
    /// Whether a background thread is watching for a batch that stops growing.
    minded: bool,
    /// Launches that had their tickets were refused by the driver, so no later result can be trusted.
    broken: Option<Error>,
    /// Where blocks too large for the parameter space go. The stream orders its uses.
    spill: Option<Block>,
    /// The host's clock less the GPU's. It changes only while the stream is idle, so that its times keep their order.
    clock_offset: Option<u64>,
    /// The timestamp that the batch ends with, if it does.
    last_stamp: Option<Arc<Stamp>>,
    stamps: Recycler<Stamp>,
}

/// How a copy gets done.
enum Route {
    Direct,
    /// The driver takes the bytes from ordinary memory before it returns, at once if they are few.
    Taken {
        at_once: bool,
    },
    Staged,
    OnHost,
}

fn route(from: Place, to: Place, extent: [usize; 3]) -> Route {
    let pinned =
        |place: Place| is_pinned(place.address, place.row(extent[1] - 1, extent[2] - 1) + extent[0] - place.address);
    let size: usize = extent.iter().product();
    match (from.side, to.side) {
        (Side::Host, Side::Host) => Route::OnHost,
        (Side::Host, _) if pinned(from) => Route::Direct,
        (Side::Host, _) if size <= INLINE_WRITE => Route::Taken { at_once: true },
        (Side::Host, _) if size <= DRIVER_WRITE && size == extent[0] => Route::Taken { at_once: false },
        (Side::Host, _) => Route::Staged,
        (_, Side::Host) if !pinned(to) => Route::Staged,
        _ => Route::Direct,
    }
}

pub fn takes_at_once(from: Place, extent: [usize; 3], is_idle: bool) -> bool {
    matches!(route(from, Place::linear(Side::Device, 0), extent), Route::Taken { at_once } if at_once || is_idle)
}

impl CudaStream {
    pub fn new(session: &'static Session) -> Result<Self> {
        let state = State {
            batch: Batch::default(),
            pace: Pace::new(),
            watched: false,
            minded: false,
            broken: None,
            spill: None,
            clock_offset: None,
            last_stamp: None,
            stamps: Recycler::default(),
        };
        Ok(Self(Arc::new(Shared { channel: Channel::take(session)?, state: state.into(), habit: Habit::default() })))
    }

    /// # Safety
    ///
    /// As for [`Stream::submit`].
    unsafe fn launch(&self, call: Call<'_>, hints: Hints) -> Result<Ticket> {
        let (channel, state) = (*self.0.channel, &mut *self.0.state.lock());
        let spilled = Layout::spilled(call.block.len());
        if !hints.more {
            state.pace.launch(channel, call.grid);
        }
        if let Some(name) = &call.loaded().name {
            channel.running.note(name, Ticket(state.last(channel).0 + 1), channel.completed());
        }
        // A timed launch waits for its second timestamp, so that the three go as one.
        if (state.pace.batching || state.last_stamp.is_some() || hints.more) && !spilled {
            state.watched |= hints.watched;
            return self.defer(state, call, if hints.more { LONG_BATCH } else { BATCH });
        }
        let current = channel.session.enter()?;
        state.flush(channel, &current)?;
        // SAFETY: as the caller promises. The spilled block fits its room, and the driver has copied it on return.
        unsafe {
            if spilled {
                let room = state
                    .spill
                    .take()
                    .map_or_else(|| memory::allocate(channel.session, MemoryKind::Device, INLINE_WRITE), Ok)?;
                let address = state.spill.insert(room).address();
                ensure!(
                    call.block.len() <= INLINE_WRITE,
                    CL_OUT_OF_RESOURCES,
                    "the arguments take {} bytes",
                    call.block.len()
                );
                cu!(cuMemcpyAsync(address, call.block.as_ptr() as usize, call.block.len(), channel.stream))?;
                Call { block: address.to_ne_bytes().as_slice(), ..call }.launch(channel, &current)?;
            } else {
                call.launch(channel, &current)?;
            }
        }
        let watched = self.0.habit.expects_wait(channel.count(1)) || hints.watched;
        let ticket = self.conclude(Hints { watched, ..hints }, &current);
        state.pace.resume();
        ticket
    }

    /// Adds a launch to the batch, which is issued if it then has `full` of them.
    fn defer(&self, state: &mut State, call: Call<'_>, full: usize) -> Result<Ticket> {
        lifetime::DRIVER.check()?;
        let channel = *self.0.channel;
        state.batch.push(call);
        state.last_stamp = None;
        let ticket = state.last(channel);
        if state.batch.filled >= full {
            state.send(channel)?;
        } else if state.pace.batching && !std::mem::replace(&mut state.minded, true) {
            background::drive(self.0.clone());
            state.pace.resume();
        }
        Ok(ticket)
    }

    /// Makes the context current, with every earlier operation issued.
    fn begin(&self) -> Result<Current> {
        let (current, mut state) = (self.0.channel.session.enter()?, self.0.state.lock());
        state.pace.interrupt();
        state.flush(*self.0.channel, &current)?;
        Ok(current)
    }

    /// Marks the latest operation if it needs it, and returns its ticket.
    fn conclude(&self, hints: Hints, current: &Current) -> Result<Ticket> {
        let channel = &self.0.channel;
        let issued = channel.issued();
        if hints.watched || issued.0 >= channel.marked().0 + MARK_EVERY { channel.mark(current) } else { Ok(issued) }
    }

    /// Sees to it that the GPU will report `ticket`.
    fn reach(&self, ticket: Ticket) -> Result<()> {
        if ticket > self.0.channel.marked() {
            let mut state = self.0.state.lock();
            state.pace.interrupt();
            state.send(&self.0.channel)?;
        }
        Ok(())
    }
}

impl State {
    /// The ticket of the latest operation, issued or not.
    fn last(&self, channel: &Channel) -> Ticket {
        Ticket(channel.issued().0 + self.batch.filled as u64)
    }

    /// Issues the batch, and has the GPU report its end.
    fn send(&mut self, channel: &Channel) -> Result<Ticket> {
        let current = channel.session.enter()?;
        self.flush(channel, &current)?;
        let ticket = channel.mark(&current);
        self.pace.resume();
        ticket
    }

    fn flush(&mut self, channel: &Channel, current: &Current) -> Result<()> {
        self.last_stamp = None;
        if self.batch.filled != 0
            // SAFETY: each launch was vouched for when it was submitted.
            && let Err(failed) = unsafe { self.batch.issue(channel, current) }
        {
            self.broken.get_or_insert(failed.into());
            // The runtime takes an error to mean that nothing is running.
            channel.drain(current);
        }
        self.broken.clone().map_or(Ok(()), Err)?;
        if std::mem::take(&mut self.watched) {
            channel.mark(current)?;
        }
        Ok(())
    }
}

impl Task for Shared {
    /// Issues a batch that has stopped growing, so that work starts with no flush. Returns when launches have stopped.
    fn drive(self: Arc<Self>) {
        let mut seen = None;
        loop {
            std::thread::sleep(LINGER);
            let (channel, mut state) = (*self.channel, self.state.lock());
            if seen.replace(channel.issued()) == Some(channel.issued()) {
                state.minded = false;
                // A failure is kept for the application's next call.
                let _ = state.send(channel);
                return;
            }
        }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        let batch = std::mem::take(&mut self.state.get_mut().batch);
        match self.channel.session.enter() {
            Ok(_current) => drop(batch),
            Err(_) => std::mem::forget(batch),
        }
    }
}

impl Stream for CudaStream {
    unsafe fn submit(&self, op: Op<'_>, hints: Hints) -> Result<Ticket> {
        let channel = *self.0.channel;
        if let Op::Launch { function, grid, block, local_size } = op {
            // SAFETY: as the caller promises.
            return unsafe { self.launch(Call { function, grid, local_size, block }, hints) };
        }
        let (current, stream, history) = (self.begin()?, channel.stream, &channel.session.staging);
        // SAFETY: as the caller promises.
        unsafe {
            match op {
                Op::Copy { from, to, extent } => match route(from, to, extent) {
                    Route::Direct => _ = channel.copy(from, to, extent, &current)?,
                    Route::Taken { at_once: false } if hints.blocking && history.lanes(extent[0]) > 1 => {
                        staging::copy(channel, from, to, extent)?
                    }
                    Route::Taken { at_once } => {
                        if !at_once {
                            // The driver would wait by spinning.
                            channel.finish(&current)?;
                        }
                        channel.copy(from, to, extent, &current)?;
                        // It leaves the bytes where they are if someone else has pinned them. Asking now hides the call.
                        if hints.blocking && !memory::is_ordinary(from.address, &current) {
                            channel.finish(&current)?;
                        }
                        history.note(extent[0]);
                    }
                    Route::Staged => staging::copy(channel, from, to, extent)?,
                    Route::OnHost => {
                        channel.finish(&current)?;
                        from.copy_to(to, extent);
                    }
                },
                Op::Fill { address, size, pattern } => {
                    match *pattern {
                        [byte] => cu!(cuMemsetD8Async(address, byte, size, stream)),
                        [low, high] => {
                            cu!(cuMemsetD16Async(address, u16::from_le_bytes([low, high]), size / 2, stream))
                        }
                        _ => cu!(cuMemsetD32Async(address, bytemuck::pod_read_unaligned(pattern), size / 4, stream)),
                    }?;
                    channel.count(1);
                }
                Op::Prefetch { address, size, to } => {
                    let device = if to == Side::Host { CPU } else { channel.session.device };
                    // Not every system can prefetch, and pages move on demand anyway.
                    if cu!(cuMemPrefetchAsync(address, size, device, stream)).is_ok() {
                        channel.count(1);
                    }
                }
                Op::Tile(texture) => super::texture::tile(texture, channel, &current)?,
                Op::Mark | Op::Launch { .. } => {}
            }
        }
        self.conclude(hints, &current)
    }

    fn would_block(&self, op: &Op<'_>) -> bool {
        let Op::Copy { from, to, extent } = *op else { return false };
        match route(from, to, extent) {
            Route::Direct | Route::Taken { at_once: true } => false,
            // Handing it to another thread would take as long.
            Route::Taken { at_once: false } => self.completed() < self.0.state.lock().last(&self.0.channel),
            Route::Staged | Route::OnHost => true,
        }
    }

    fn captures(&self, op: &Op<'_>) -> bool {
        let Op::Copy { from, to, extent } = *op else { return false };
        matches!(route(from, to, extent), Route::Taken { .. })
    }

    fn timestamp(&self, edge: Edge) -> Result<(Ticket, Arc<dyn Timestamp>)> {
        let (channel, state) = (*self.0.channel, &mut *self.0.state.lock());
        // Within a batch, one command's end is the next one's start.
        if let Some(stamp) = &state.last_stamp
            && edge == Edge::Start
        {
            return Ok((state.last(channel), stamp.clone()));
        }
        let offset = match state.clock_offset {
            Some(offset) if edge == Edge::End || channel.completed() < state.last(channel) => offset,
            _ => *state.clock_offset.insert(timer::offset(channel.session)?),
        };
        let stamp = state.stamps.stamp(channel.session, offset)?;
        state.watched |= edge == Edge::End;
        let ticket = stamp.call(channel.session, |call| self.defer(state, call, BATCH))?;
        if edge == Edge::End && !state.pace.batching {
            state.send(channel)?;
        }
        state.last_stamp = (state.batch.filled != 0).then(|| stamp.clone());
        Ok((ticket, stamp))
    }

    fn follow(&self, other: &dyn Stream, ticket: Ticket) -> Result<bool> {
        let Some(other) = (other as &dyn Any).downcast_ref::<Self>() else { return Ok(false) };
        other.reach(ticket)?;
        self.0.channel.follow(&other.0.channel, ticket, &self.begin()?)?;
        Ok(true)
    }

    fn completed(&self) -> Ticket {
        self.0.channel.completed()
    }

    fn poll(&self, ticket: Ticket) -> Result<bool> {
        self.reach(ticket)?;
        if self.completed() < ticket {
            self.0.channel.check()?;
        }
        Ok(self.completed() >= ticket)
    }

    fn wait(&self, ticket: Ticket) -> Result<()> {
        self.reach(ticket)?;
        self.0.habit.note_wait(ticket);
        self.0.channel.wait(ticket)
    }
}

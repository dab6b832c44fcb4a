//! Copies between the GPU and ordinary host memory, which it can't reach.
//!
//! The bytes pass through a ring of pinned *slots*, one *load* at a time in each. One core moves a fraction of what the bus
//! can, so several threads, the *lanes*, fill or empty a slot together, in *pieces*. Threads wait for each other inside
//! the driver, so only the lane that finishes a load calls it.
//!
//! The bus is less than half as fast on lines that a core has in its own cache. So a write fills its slots past the cache,
//! and reads go round a ring that is large enough for the cores to have dropped a slot when its turn comes again.

use std::sync::OnceLock;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::Duration;

use parking_lot::Mutex;

use super::channel::Channel;
use super::cuts::Cuts;
use super::memory::{self, Block};
use super::session::Session;
use crate::clock;
use crate::device::pool::{self, Team, spin_until};
use crate::device::{Allocation, MemoryKind, Place, Side, Ticket};
use crate::error::{Error, Result};

/// Another lane repays waking its thread only with this many bytes to move, and only in a copy of more than twice that.
const BYTES_PER_LANE: usize = 512 << 10;
/// In a series of copies the threads stay awake, and so are worth having for less.
const BYTES_PER_WAKEFUL_LANE: usize = 256 << 10;
/// So many lanes keep the bus busy. Only a long copy repays waking more.
const LANES: usize = 8;
const LONG_COPY: usize = 64 << 20;
const LONG_COPY_LANES: usize = 12;
/// What a core's own cache holds.
const CORE_CACHE: usize = 2 << 20;
const PIECE: usize = 128 << 10;
/// The bus rests for microseconds between loads, but only one end works on the first and on the last.
const LOADS: usize = 8;
const LARGEST_LOAD: usize = 2 << 20;
/// A load for the cores and one for the bus, and as many again for a lane that is late.
const FEWEST_SLOTS: usize = 4;
const MOST_SLOTS: usize = 64;
const LARGEST_RING: usize = 32 << 20;
/// Pinning a byte takes as long as a large ring saves on reading this many.
const REPAID: usize = 32;

/// What a session's earlier copies mean for the next.
#[derive(Default)]
pub struct History {
    /// The bytes that have gone round the large ring. The one read that has that ring holds the lock.
    read: Mutex<usize>,
    /// When the latest copy ended that was large enough to share.
    ended: AtomicU64,
}

impl History {
    /// The lanes that a copy of this size would get now.
    pub fn lanes(&self, size: usize) -> usize {
        let wanted = match size / BYTES_PER_WAKEFUL_LANE {
            0 | 1 => return 1,
            wakeful if clock::now().saturating_sub(self.ended.load(Relaxed)) < pool::SPIN => wakeful,
            _ if size <= 2 * BYTES_PER_LANE => 1,
            _ => size / BYTES_PER_LANE,
        };
        wanted.min(if size < LONG_COPY { LANES } else { LONG_COPY_LANES }).min(Team::unowned().size())
    }

    /// Starts again from a small ring, for when the pool has given up the large one.
    pub fn forget(&self) {
        if let Some(mut read) = self.read.try_lock() {
            *read = 0;
        }
    }

    /// Notes the end of a copy, whoever staged it.
    pub fn note(&self, size: usize) {
        if size >= 2 * BYTES_PER_WAKEFUL_LANE {
            self.ended.store(clock::now(), Relaxed);
        }
    }
}

struct Job {
    channel: &'static Channel,
    /// Held by the lane that uses the channel.
    issuing: Mutex<()>,
    /// The end in ordinary memory.
    host: Place,
    device: Place,
    writing: bool,
    /// Whether the lanes store past their caches.
    streaming: bool,
    loads: Cuts,
    /// Those of a full load. A smaller one lacks some of them.
    pieces: Cuts,
    /// How many pieces lanes have taken, of all loads.
    taken: AtomicUsize,
    ring: Ring,
    slots: [Slot; MOST_SLOTS],
    failure: OnceLock<Error>,
}

struct Ring {
    pinned: Block,
    slot_size: usize,
    slots: usize,
    /// The slot of the first load.
    first: usize,
}

#[derive(Default)]
struct Slot {
    /// How many loads the GPU has been given to move from it or to it.
    issued: AtomicUsize,
    /// That of the latest of them.
    ticket: AtomicU64,
    /// How many pieces the lanes have finished in it.
    copied: AtomicUsize,
}

/// Leaves the slots of a small copy in the pool, since pinning them takes far longer than the copy.
pub fn warm_up(session: &'static Session) -> Result<()> {
    memory::allocate(session, MemoryKind::Host, FEWEST_SLOTS * PIECE).map(drop)
}

/// Copies after the channel's earlier work, and returns when the copy is complete.
///
/// # Safety
///
/// Both boxes must be valid.
pub unsafe fn copy(channel: &'static Channel, from: Place, to: Place, extent: [usize; 3]) -> Result<()> {
    let size: usize = extent.iter().product();
    let (session, writing) = (channel.session, from.side == Side::Host);
    // The earlier work may be writing the source. Nor are many threads, or much pinned memory, to wait for it.
    if writing || size >= 2 * BYTES_PER_WAKEFUL_LANE {
        channel.finish(&session.enter()?)?;
    }
    let lanes = session.staging.lanes(size);
    let slot_size = (size / LOADS).next_power_of_two().clamp(PIECE, LARGEST_LOAD);
    let loads = Cuts::new(extent, slot_size);
    let mut read = (!writing && lanes > 1).then(|| session.staging.read.try_lock()).flatten();
    let large = read.as_deref_mut().and_then(|read| Ring::large(session, slot_size, read, loads.count()));
    let ring = large.map_or_else(|| Ring::new(session, slot_size, FEWEST_SLOTS, 0), Ok)?;

    let (host, device) = if writing { (from, to) } else { (to, from) };
    let job = Job {
        channel,
        issuing: Mutex::new(()),
        host,
        device,
        writing,
        streaming: writing || size / lanes > CORE_CACHE,
        pieces: Cuts::new(loads.step, PIECE),
        loads,
        taken: 0.into(),
        ring,
        slots: std::array::from_fn(|_| Slot::default()),
        failure: OnceLock::new(),
    };
    // SAFETY: as the caller promises.
    let outcome = unsafe { job.complete(lanes) };
    // The GPU must have left the ring before anything else gets it.
    if outcome.is_err()
        && let Ok(current) = session.enter()
    {
        channel.drain(&current);
    }
    session.staging.note(size);
    outcome
}

impl Job {
    /// # Safety
    ///
    /// Both boxes must be valid.
    unsafe fn complete(&self, lanes: usize) -> Result<()> {
        if !self.writing {
            // SAFETY: as the caller promises, and no lane has started.
            (0..self.ring.slots).try_for_each(|load| unsafe { self.issue(load) })?;
        }
        // SAFETY: as the caller promises.
        let lane = |_| unsafe { self.run() }.unwrap_or_else(|error| _ = self.failure.set(error));
        Team::unowned().share(0..lanes as u64, &lane);
        self.failure.get().cloned().map_or_else(|| self.channel.wait(self.channel.marked()), Err)
    }

    /// Works as one lane until no piece is left, or another lane has failed.
    ///
    /// # Safety
    ///
    /// Both boxes must be valid.
    unsafe fn run(&self) -> Result<()> {
        let (each, slots) = (self.pieces.count(), self.ring.slots);
        loop {
            let index = self.taken.fetch_add(1, Relaxed);
            let load = index / each;
            let Some((corner, room)) = self.loads.piece(load, self.loads.extent) else { return Ok(()) };
            // A write waits for the GPU to take the slot's previous load, and a read for it to bring this one.
            let (slot, round) = (&self.slots[load % slots], load / slots);
            while !spin_until(|| slot.issued.load(Acquire) >= round + usize::from(!self.writing)) {
                if self.failure.get().is_some() {
                    return Ok(());
                }
                // The driver can hold the lane that issues for as long as a kernel runs.
                std::thread::sleep(Duration::from_nanos(pool::SPIN));
            }
            self.channel.wait(Ticket(slot.ticket.load(Relaxed)))?;
            if let Some((origin, extent)) = self.pieces.piece(index % each, room) {
                let (host, pinned) = (self.host.at(corner).at(origin), self.ring.place(load, room).at(origin));
                let (from, to) = if self.writing { (host, pinned) } else { (pinned, host) };
                // SAFETY: the piece is within the box and its slot, and this lane alone has it.
                unsafe { if self.streaming { from.stream_to(to, extent) } else { from.copy_to(to, extent) } };
            }
            if slot.copied.fetch_add(1, AcqRel) + 1 == (round + 1) * each {
                // SAFETY: as the caller promises, and every lane has finished with the slot.
                unsafe { self.issue(if self.writing { load } else { load + slots }) }?;
            }
        }
    }

    /// Has the GPU move a load, if there is such a one, from or to its slot.
    ///
    /// # Safety
    ///
    /// The GPU's box must be valid, and no lane may be using the slot.
    unsafe fn issue(&self, load: usize) -> Result<()> {
        let Some((corner, extent)) = self.loads.piece(load, self.loads.extent) else { return Ok(()) };
        let (pinned, device) = (self.ring.place(load, extent), self.device.at(corner));
        let (from, to) = if self.writing { (pinned, device) } else { (device, pinned) };
        let (current, _issuing) = (self.channel.session.enter()?, self.issuing.lock());
        // SAFETY: as the caller promises. No lane uses the slot again before the ticket completes.
        unsafe { self.channel.copy(from, to, extent, &current) }?;
        let slot = &self.slots[load % self.ring.slots];
        slot.ticket.store(self.channel.mark(&current)?.0, Relaxed);
        slot.issued.fetch_add(1, Release);
        Ok(())
    }
}

impl Ring {
    fn new(session: &'static Session, slot_size: usize, slots: usize, first: usize) -> Result<Self> {
        Ok(Self { pinned: memory::allocate(session, MemoryKind::Host, slots * slot_size)?, slot_size, slots, first })
    }

    /// The ring for a read of so many `loads`, which adds them to the bytes `read`. It starts where the last read ended,
    /// and grows as reads repay that.
    fn large(session: &'static Session, slot_size: usize, read: &mut usize, loads: usize) -> Option<Self> {
        let first = *read / slot_size;
        *read += loads * slot_size;
        let repaid = (*read / REPAID).next_power_of_two().min(LARGEST_RING);
        Self::new(session, slot_size, (repaid / slot_size).clamp(FEWEST_SLOTS, MOST_SLOTS), first).ok()
    }

    /// Where a load of this extent lies.
    fn place(&self, load: usize, [width, rows, _]: [usize; 3]) -> Place {
        let address = self.pinned.address() + (self.first + load) % self.slots * self.slot_size;
        Place { side: Side::Host, address, pitches: [width, width * rows] }
    }
}

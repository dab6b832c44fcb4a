//! Copies between the GPU and ordinary host memory, which it can't reach.
//!
//! The bytes pass through pinned memory in pieces. A *lane* is a thread with two pinned slots: it copies into or out of
//! one while the GPU works on the other. One core moves a fraction of what the bus can, so a large copy has several lanes.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use super::channel::Channel;
use super::memory;
use super::session::Session;
use crate::device::pool::Team;
use crate::device::{Allocation, MemoryKind, Place, Side, Ticket};
use crate::error::Result;

/// Another lane repays waking its thread only with this many bytes to move.
const BYTES_PER_LANE: usize = 512 << 10;
/// Past this many, lanes get in each other's way at the driver, which only a long copy makes up for.
const LANES: usize = 8;
const LONG_COPY: usize = 64 << 20;
const LONG_COPY_LANES: usize = 12;
/// A smaller piece spends more time in the driver than in copying, and a larger one falls out of the core's cache.
const PIECE: std::ops::RangeInclusive<usize> = 128 << 10..=1 << 20;

/// A copy, cut into pieces that lanes take in turn.
struct Job {
    from: Place,
    to: Place,
    cuts: Cuts,
    next: AtomicUsize,
}

/// The piece that a slot holds.
struct InFlight {
    ticket: Ticket,
    slot: Place,
    to: Place,
    extent: [usize; 3],
}

/// Leaves the slots of a small copy in the pool, since pinning them takes far longer than the copy.
pub fn warm_up(session: &'static Session) -> Result<()> {
    memory::allocate(session, MemoryKind::Host, 2 * PIECE.start()).map(drop)
}

/// Copies after the channel's earlier work, and returns when the copy is complete.
///
/// # Safety
///
/// Both boxes must be valid.
pub unsafe fn copy(channel: &'static Channel, from: Place, to: Place, extent: [usize; 3]) -> Result<()> {
    let size: usize = extent.iter().product();
    let team = Team::unowned();
    let most = if size < LONG_COPY { LANES } else { LONG_COPY_LANES };
    let lanes = (size / BYTES_PER_LANE).clamp(1, most.min(team.size()));
    let least = if lanes == 1 { *PIECE.start() } else { 2 * PIECE.start() };
    let cuts = Cuts::new(extent, (size / (4 * lanes)).next_power_of_two().clamp(least, *PIECE.end()));
    let job = Job { from, to, cuts, next: 0.into() };
    // A lone read is ordered by its stream. Anything else must not touch either end before the earlier work is done.
    if lanes > 1 || from.side == Side::Host {
        channel.wait(channel.mark(&channel.session.enter()?)?)?;
    }
    if lanes == 1 {
        // SAFETY: as the caller promises.
        return unsafe { job.run(channel) };
    }
    let outcome = Mutex::new(Ok(()));
    team.share(0..lanes as u64, &|_| {
        // SAFETY: as the caller promises.
        let run = || Channel::take(channel.session).and_then(|own| unsafe { job.run(&own) });
        if job.next.load(Relaxed) < job.cuts.count() {
            run().unwrap_or_else(|error| *outcome.lock() = Err(error));
        }
    });
    outcome.into_inner()
}

impl Job {
    /// Works as one lane until no piece is left.
    ///
    /// # Safety
    ///
    /// Both boxes must be valid.
    unsafe fn run(&self, channel: &Channel) -> Result<()> {
        let slot_size =
            if self.cuts.step.iter().product::<usize>() <= *PIECE.start() { *PIECE.start() } else { *PIECE.end() };
        let slots = memory::allocate(channel.session, MemoryKind::Host, 2 * slot_size)?;
        let current = channel.session.enter()?;
        let writing = self.from.side == Side::Host;
        let mut pending: [Option<InFlight>; 2] = [None, None];
        for turn in [0, 1].into_iter().cycle() {
            if let Some(InFlight { ticket, slot, to, extent }) = pending[turn].take() {
                channel.wait(ticket)?;
                if !writing {
                    // SAFETY: the piece is within the destination, and the GPU has filled its slot.
                    unsafe { slot.copy_to(to, extent) };
                }
            }
            let Some((origin, extent)) = self.cuts.piece(self.next.fetch_add(1, Relaxed)) else {
                if pending[1 - turn].is_none() {
                    break;
                }
                continue;
            };
            let (from, to) = (self.from.at(origin), self.to.at(origin));
            let pitches = [extent[0], extent[0] * extent[1]];
            let slot = Place { side: Side::Host, address: slots.address() + turn * slot_size, pitches };
            // SAFETY: the piece is within both boxes and fits its slot, which is not reused before the ticket completes.
            unsafe {
                if writing {
                    from.copy_to(slot, extent);
                    channel.copy(slot, to, extent, &current)?;
                } else {
                    channel.copy(from, slot, extent, &current)?;
                }
            }
            pending[turn] = Some(InFlight { ticket: channel.mark(&current)?, slot, to, extent });
        }
        Ok(())
    }
}

/// A box cut into smaller ones: parts of a row, rows of a slice, or whole slices.
struct Cuts {
    extent: [usize; 3],
    step: [usize; 3],
}

impl Cuts {
    fn new(extent: [usize; 3], bytes: usize) -> Self {
        let mut room = bytes;
        let step = extent.map(|size| {
            let step = size.min(room).max(1);
            room /= size;
            step
        });
        Self { extent, step }
    }

    fn counts(&self) -> [usize; 3] {
        std::array::from_fn(|axis| self.extent[axis].div_ceil(self.step[axis]))
    }

    fn count(&self) -> usize {
        self.counts().iter().product()
    }

    /// The origin and extent of a piece.
    fn piece(&self, index: usize) -> Option<([usize; 3], [usize; 3])> {
        let [across, down, _] = self.counts();
        let position = [index % across, index / across % down, index / across / down];
        let origin: [usize; 3] = std::array::from_fn(|axis| position[axis] * self.step[axis]);
        let extent = |axis: usize| self.step[axis].min(self.extent[axis] - origin[axis]);
        (index < self.count()).then(|| (origin, std::array::from_fn(extent)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_fit_their_slot_and_cover_each_byte_once() {
        for bytes in [1, 5, 7, 20, 35, 80, 500] {
            let cuts = Cuts::new([7, 5, 3], bytes);
            let mut seen = [0; 7 * 5 * 3];
            for (origin, extent) in (0..).map_while(|index| cuts.piece(index)) {
                let size = extent.iter().product();
                assert!(size <= bytes);
                for byte in 0..size {
                    let [x, y, z] = [byte % extent[0], byte / extent[0] % extent[1], byte / extent[0] / extent[1]];
                    seen[origin[0] + x + 7 * (origin[1] + y) + 35 * (origin[2] + z)] += 1;
                }
            }
            assert_eq!(seen, [1; 7 * 5 * 3], "pieces of {bytes}");
        }
    }
}

//! Which launches wait for a batch to fill.
//!
//! Progress is reported only at the end of a batch. So that an event is not seen late behind long kernels, batching starts
//! only once the GPU has been seen to run launches quickly, and stops when it does not.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use ferrule_settings::Batching;

use super::batch::BATCH;
use super::channel::Channel;
use crate::device::{Grid, Ticket};

/// A launch that comes this soon after the last one continues a burst.
const RAPID: Duration = Duration::from_micros(10);
/// The launches of a burst that go at once, so that a short sequence is never delayed.
const HEAD: u32 = 4;
/// A GPU that takes longer than this for each launch gains nothing from batches.
const SHORT: Duration = Duration::from_micros(12);

pub struct Pace {
    policy: Batching,
    last_launch: Instant,
    burst: u32,
    /// The latest progress seen, and when.
    progress: (Ticket, Instant),
    quick: bool,
    /// What [`Pace::launch`] last decided.
    pub batching: bool,
}

impl Pace {
    pub fn new() -> Self {
        let (now, policy) = (Instant::now(), ferrule_settings::get().batching);
        Self { policy, last_launch: now, burst: 0, progress: (Ticket::default(), now), quick: false, batching: false }
    }

    /// Decides for a launch that comes now.
    pub fn launch(&mut self, channel: &Channel, grid: Grid) {
        let (now, completed) = (Instant::now(), channel.completed());
        let (advance, since) = (completed.0 - self.progress.0.0, now - self.progress.1);
        self.burst = if now - self.last_launch < RAPID { self.burst.saturating_add(1) } else { 0 };
        self.last_launch = now;
        if completed == channel.issued() && self.burst == 0 {
            self.progress = (completed, now);
        } else if advance >= 2 * BATCH as u64 {
            self.quick = since < SHORT * advance.min(u32::MAX.into()) as u32;
            self.progress = (completed, now);
        } else if since > SHORT * 8 * BATCH as u32 {
            self.quick = false;
        }
        // A grid that takes the GPU more than one pass is not short.
        let groups: u64 = grid.groups.iter().map(|&groups| u64::from(groups)).product();
        let small = groups <= 16 * u64::from(channel.session.properties.compute_units);
        self.batching = match self.policy {
            Batching::Auto => self.quick && self.burst >= HEAD && small,
            Batching::Always => true,
            Batching::Never => false,
        };
    }

    /// Notes that the driver has returned, since time spent in it is no pause of the application's.
    pub fn resume(&mut self) {
        self.last_launch = Instant::now();
    }

    /// Notes that the application waits, so that a loop of launches and waits is no burst.
    pub fn interrupt(&mut self) {
        (self.burst, self.batching) = (0, false);
    }
}

/// Whether the application waits after each operation, so that a launch can be marked without being asked.
#[derive(Default)]
pub struct Habit {
    last_wait: AtomicU64,
    waits_for_each: AtomicBool,
}

impl Habit {
    pub fn note_wait(&self, ticket: Ticket) {
        let last = self.last_wait.load(Relaxed);
        if ticket.0 > last {
            self.last_wait.store(ticket.0, Relaxed);
            self.waits_for_each.store(ticket.0 == last + 1, Relaxed);
        }
    }

    pub fn expects_wait(&self, ticket: Ticket) -> bool {
        self.waits_for_each.load(Relaxed) && ticket.0 == self.last_wait.load(Relaxed) + 1
    }
}

//! A queue's stream, with what its operations keep alive and who waits for them.

use std::collections::VecDeque;
use std::sync::{Arc, OnceLock};

use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::event::Event;
use super::object::Spares;
use super::platform::Device;
use crate::background;
use crate::device::{Stream, Ticket};
use crate::error::Result;

/// Something that must outlive an operation.
pub type Held = Arc<dyn Send + Sync>;

type Watcher = Box<dyn FnOnce(Result<()>) + Send>;

pub struct Timeline {
    pub device: Arc<Device>,
    /// Made on first use, so that a queue can be created while its device is still starting.
    stream: OnceLock<Arc<dyn Stream>>,
    flight: Mutex<Flight>,
    /// They are here, and not in the queue, because dropping an event may drop that.
    pub(super) spare_events: Spares<Event>,
}

#[derive(Default)]
struct Flight {
    last: Ticket,
    /// Both in the order of their tickets.
    held: VecDeque<(Ticket, Held)>,
    watchers: VecDeque<(Ticket, Watcher)>,
    /// The tickets that background threads are waiting for, to serve the watchers. Each is earlier than the one before.
    awaited: Vec<Ticket>,
}

impl Timeline {
    pub fn new(device: Arc<Device>) -> Arc<Self> {
        Arc::new(Self { device, stream: OnceLock::new(), flight: Mutex::default(), spare_events: Spares::new() })
    }

    pub fn stream(&self) -> Result<&Arc<dyn Stream>> {
        if let Some(stream) = self.stream.get() {
            return Ok(stream);
        }
        let stream = self.device.backend.stream()?;
        Ok(self.stream.get_or_init(|| stream.into()))
    }

    /// Notes the latest ticket, and keeps `resources` until it completes.
    pub fn hold(&self, ticket: Ticket, resources: impl IntoIterator<Item = Held>) {
        let mut flight = self.flight.lock();
        flight.last = flight.last.max(ticket);
        let last = flight.last;
        flight.held.extend(resources.into_iter().map(|resource| (last, resource)));
    }

    pub fn last(&self) -> Ticket {
        self.flight.lock().last
    }

    pub fn poll(&self, ticket: Ticket) -> Result<bool> {
        let complete = self.stream()?.poll(ticket)?;
        self.retire();
        Ok(complete)
    }

    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        let outcome = self.stream()?.wait(ticket);
        // A failed device runs nothing more, so what it was using can go too.
        self.release(if outcome.is_ok() { ticket } else { Ticket(u64::MAX) });
        outcome
    }

    /// Waits for everything submitted so far.
    pub fn settle(&self) -> Result<()> {
        if self.stream.get().is_some() { self.wait(self.last()) } else { Ok(()) }
    }

    /// Lets go of what complete operations held. That can run destructor callbacks, so the caller must hold no lock.
    pub fn retire(&self) {
        if let Some(stream) = self.stream.get() {
            self.release(stream.completed());
        }
    }

    fn release(&self, through: Ticket) {
        const BATCH: usize = 32;
        loop {
            let mut flight = self.flight.lock();
            let count = flight.held.iter().take(BATCH).take_while(|(ticket, _)| *ticket <= through).count();
            let released: SmallVec<[_; BATCH]> = flight.held.drain(..count).collect();
            drop(flight);
            if released.len() < BATCH {
                return;
            }
        }
    }

    /// Has a background thread call `watcher` when `ticket` has completed or failed.
    pub fn watch(self: &Arc<Self>, ticket: Ticket, watcher: impl FnOnce(Result<()>) + Send + 'static) {
        let mut flight = self.flight.lock();
        let place = flight.watchers.partition_point(|(other, _)| *other <= ticket);
        flight.watchers.insert(place, (ticket, Box::new(watcher)));
        // A thread that waits for a later ticket would serve this one late.
        if flight.awaited.last().is_none_or(|&earliest| ticket < earliest) {
            flight.awaited.push(ticket);
            let timeline = self.clone();
            background::spawn(move || timeline.serve_watchers(ticket));
        }
    }

    fn serve_watchers(&self, mut ticket: Ticket) {
        loop {
            let outcome = self.wait(ticket);
            let mut flight = self.flight.lock();
            while let Some((own, watcher)) = flight.watchers.pop_front_if(|(other, _)| *other <= ticket) {
                // An earlier command may have completed before the device failed.
                let outcome = || if outcome.is_err() && own < ticket { self.wait(own) } else { outcome.clone() };
                MutexGuard::unlocked(&mut flight, || watcher(outcome()));
            }
            flight.awaited.retain(|&other| other != ticket);
            match flight.watchers.front() {
                Some(&(next, _)) if flight.awaited.last().is_none_or(|&earliest| next < earliest) => ticket = next,
                _ => return,
            }
            flight.awaited.push(ticket);
        }
    }
}

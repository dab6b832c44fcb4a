//! Blocking writes that return before their bytes have landed.
//!
//! A small write to an idle GPU has left the application's memory once it is submitted, and lands some microseconds later.
//! Only another queue could tell that from a finished write. So the write returns at once, and the next command of any
//! other queue waits for it instead.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use parking_lot::Mutex;

use crate::device::{Stream, Ticket};
use crate::error::Result;

/// A context's write that may still be on its way.
#[derive(Default)]
pub struct Landing {
    /// The address of the write's stream, or zero, so that most commands need not take the lock.
    owner: AtomicUsize,
    write: Mutex<Option<(Arc<dyn Stream>, Ticket)>>,
}

impl Landing {
    /// Takes on a write that was submitted just after `before`, unless it could be long in landing.
    pub fn admit(&self, stream: &Arc<dyn Stream>, before: Ticket, ticket: Ticket) -> bool {
        let mut write = self.write.lock();
        let admitted = match &*write {
            Some((owner, _)) if !Arc::ptr_eq(owner, stream) => false,
            Some((_, previous)) if *previous == before => true,
            _ => stream.completed() >= before,
        };
        if admitted {
            *write = Some((stream.clone(), ticket));
            self.owner.store(Arc::as_ptr(stream).addr(), Release);
        }
        admitted
    }

    /// Waits for the write, unless it is this stream's.
    pub fn settle_for(&self, stream: &Arc<dyn Stream>) -> Result<()> {
        if [0, Arc::as_ptr(stream).addr()].contains(&self.owner.load(Acquire)) {
            return Ok(());
        }
        let mut write = self.write.lock();
        let landed = write.take().map_or(Ok(()), |(owner, ticket)| owner.wait(ticket));
        self.owner.store(0, Release);
        landed
    }
}

//! A CUDA stream, and a word of pinned memory in which the GPU says how far it has come.
//!
//! The host learns of progress by reading the word, which is quicker than any call into the driver. The GPU writes it only
//! at *marks*, because each costs about as much as half a launch.

use std::ffi::c_uint;
use std::ops::Deref;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use super::driver::{Copy3d, CopyEnd, CuStream, Failed, Status};
use super::fault::Running;
use super::lifetime;
use super::memory::Word;
use super::session::{Current, Session};
use crate::device::{Place, Ticket};
use crate::error::Result;

const STREAM_NON_BLOCKING: c_uint = 1;
const WAIT_GREATER_OR_EQUAL: c_uint = 0;
pub const MEMORY_TYPE_UNIFIED: c_uint = 4;

/// A wait spins for this long. After that it sleeps for a hundredth of the time waited so far, so it ends about 1% late.
const SPIN: Duration = Duration::from_millis(3);
/// How often a wait asks the driver for errors, since a GPU that has faulted writes nothing.
const CHECK: Duration = Duration::from_millis(2);

/// Every channel of the process, in use or not.
pub fn all() -> MutexGuard<'static, Vec<&'static Channel>> {
    static ALL: Mutex<Vec<&'static Channel>> = Mutex::new(Vec::new());
    ALL.lock()
}

/// The unused ones. Channels are never destroyed, and their words never go back, because another stream may yet read one.
#[derive(Default)]
pub struct Channels(Mutex<Vec<&'static Channel>>);

pub struct Channel {
    pub session: &'static Session,
    pub stream: CuStream,
    pub running: Running,
    word: Word,
    /// The operations that the driver has been given.
    issued: AtomicU64,
    /// The value of the last mark. It changes only under `marking`, so that marks are issued in order.
    marked: AtomicU64,
    marking: Mutex<()>,
}

/// The use of a channel, whose next user will wait for whatever is left on it.
pub struct Lease(&'static Channel);

impl Deref for Lease {
    type Target = &'static Channel;

    fn deref(&self) -> &&'static Channel {
        &self.0
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.0.session.channels.0.lock().push(self.0);
    }
}

impl Channel {
    pub fn take(session: &'static Session) -> Result<Lease> {
        if let Some(channel) = session.channels.0.lock().pop() {
            return Ok(Lease(channel));
        }
        let (_current, word) = (session.enter()?, Word::take(session)?);
        word.store(0, Release);
        // SAFETY: the context is current.
        let stream = unsafe { cu!(cuStreamCreate(out, STREAM_NON_BLOCKING)) }?;
        let channel = Box::leak(Box::new(Self {
            session,
            stream,
            running: Running::default(),
            word,
            issued: 0.into(),
            marked: 0.into(),
            marking: ().into(),
        }));
        all().push(channel);
        Ok(Lease(channel))
    }

    pub fn issued(&self) -> Ticket {
        Ticket(self.issued.load(Acquire))
    }

    /// Counts operations that the driver has been given. Only one thread at a time issues them.
    pub fn count(&self, operations: usize) -> Ticket {
        let issued = self.issued.load(Relaxed) + operations as u64;
        self.issued.store(issued, Release);
        Ticket(issued)
    }

    pub fn marked(&self) -> Ticket {
        Ticket(self.marked.load(Acquire))
    }

    pub fn completed(&self) -> Ticket {
        if lifetime::is_in_doubt() && self.check().is_err() { Ticket::default() } else { self.reported() }
    }

    /// As [`Channel::completed`], for a caller that knows the driver to be there.
    pub fn reported(&self) -> Ticket {
        Ticket(self.word.load(Acquire))
    }

    /// Has the GPU report when everything issued so far is complete, and returns that ticket.
    pub fn mark(&self, _: &Current) -> Result<Ticket> {
        let _marking = self.marking.lock();
        let issued = self.issued();
        if issued > self.marked() {
            // SAFETY: the word is mapped for good. The write follows a fence for the whole system.
            unsafe { cu!(cuStreamWriteValue64_v2(self.stream, self.word.as_ptr() as usize, issued.0, 0)) }?;
            self.marked.store(issued.0, Release);
        }
        Ok(issued)
    }

    /// Makes later operations wait for a ticket of `other`, which must be marked. That mark is then already on its way
    /// to the GPU, so the two streams can't wait for each other.
    pub fn follow(&self, other: &Self, ticket: Ticket, _: &Current) -> Result<()> {
        // SAFETY: the word is mapped for good.
        unsafe {
            cu!(cuStreamWaitValue64_v2(self.stream, other.word.as_ptr() as usize, ticket.0, WAIT_GREATER_OR_EQUAL))
        }?;
        self.count(1);
        Ok(())
    }

    /// Waits, with no mark, until the stream is idle or has failed.
    pub fn drain(&self, _: &Current) {
        // SAFETY: the context is current.
        while let Err(Failed { status: Status::NOT_READY, .. }) = unsafe { cu!(cuStreamQuery(self.stream)) } {
            std::thread::sleep(CHECK);
        }
    }

    /// Fails if the GPU has faulted.
    pub fn check(&self) -> Result<()> {
        let _current = self.session.enter()?;
        // SAFETY: the context is current.
        match unsafe { cu!(cuStreamQuery(self.stream)) } {
            Ok(()) | Err(Failed { status: Status::NOT_READY, .. }) => Ok(()),
            Err(failed) => Err(failed.into()),
        }
    }

    /// Waits for a ticket that is marked.
    pub fn wait(&self, ticket: Ticket) -> Result<()> {
        self.wait_for(ticket, Duration::MAX).map(drop)
    }

    /// Waits for everything issued so far.
    pub fn finish(&self, current: &Current) -> Result<()> {
        self.wait(self.mark(current)?)
    }

    /// Returns false if the time runs out first.
    pub fn wait_for(&self, ticket: Ticket, limit: Duration) -> Result<bool> {
        let done = || self.completed() >= ticket;
        if done() {
            return Ok(true);
        }
        let (start, mut checked) = (Instant::now(), Duration::ZERO);
        while !done() {
            let waited = start.elapsed();
            if waited > limit {
                return Ok(false);
            }
            if waited > checked + CHECK.max(checked / 4).min(25 * CHECK) {
                self.check()?;
                checked = waited;
            }
            if waited > SPIN {
                std::thread::sleep((waited / 100).min(CHECK));
            } else if waited > SPIN / 20 {
                std::thread::yield_now();
            } else {
                std::hint::spin_loop();
            }
            lifetime::DRIVER.check()?;
        }
        Ok(true)
    }

    /// Issues a copy between places that the driver can copy between without waiting.
    ///
    /// # Safety
    ///
    /// Both boxes must be valid until the copy completes.
    pub unsafe fn copy(&self, from: Place, to: Place, extent: [usize; 3], _: &Current) -> Result<Ticket> {
        let [width, rows, slices] = extent;
        let end = |Place { address, pitches: [pitch, slice], .. }: Place| {
            let height = if slices == 1 { rows } else { slice / pitch };
            CopyEnd { memory_type: MEMORY_TYPE_UNIFIED, address, pitch, height, ..CopyEnd::default() }
        };
        let fits = |place: Place| {
            let [pitch, slice] = place.pitches;
            pitch <= i32::MAX as usize && (slices == 1 || slice % pitch == 0 && slice / pitch <= i32::MAX as usize)
        };
        // SAFETY: as the caller promises.
        unsafe {
            if rows * slices > 1 && fits(from) && fits(to) {
                cu!(cuMemcpy3DAsync_v2(&Copy3d { from: end(from), to: end(to), extent }, self.stream))?;
            } else {
                for (row, slice) in (0..rows * slices).map(|line| (line % rows, line / rows)) {
                    cu!(cuMemcpyAsync(to.row(row, slice), from.row(row, slice), width, self.stream))?;
                }
            }
        }
        Ok(self.count(1))
    }
}

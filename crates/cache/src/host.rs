//! Living in an application's process, which may fork at any moment and has its own plans for signals.
//!
//! This crate's locks are the standard library's. `parking_lot`'s share one global table of waiters, which a child
//! can inherit locked.

use std::io;
use std::marker::PhantomData;
use std::mem::MaybeUninit;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// A value that a forked child makes afresh. The child leaves its copy of the parent's alone, because the locks in it
/// may be held by threads that the child does not have, and the workers in it are the parent's.
pub(crate) struct PerProcess<T> {
    /// Null, or a box of a process's id and its value, which only `drop` frees.
    current: AtomicPtr<(u32, T)>,
    shared: PhantomData<std::sync::Arc<T>>,
}

impl<T> PerProcess<T> {
    pub fn new() -> Self {
        Self { current: AtomicPtr::default(), shared: PhantomData }
    }

    pub fn get(&self, make: impl Fn() -> T) -> &T {
        let process = std::process::id();
        loop {
            let seen = self.current.load(Ordering::Acquire);
            // SAFETY: a published box is neither changed nor freed while `self` is borrowed.
            if let Some((_, value)) = unsafe { seen.as_ref() }.filter(|(owner, _)| *owner == process) {
                return value;
            }
            let fresh = Box::into_raw(Box::new((process, make())));
            if self.current.compare_exchange(seen, fresh, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: another thread won, so this box was never published.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}

impl<T> Drop for PerProcess<T> {
    fn drop(&mut self) {
        let current = *self.current.get_mut();
        // SAFETY: the pointer is null or a box that `self` owns, and no borrow of it remains.
        unsafe {
            if current.as_ref().is_some_and(|(owner, _)| *owner == std::process::id()) {
                drop(Box::from_raw(current));
            }
        }
    }
}

/// Ignores poisoning: one call's panic must not fail every later build.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn wait_while<'a, T>(
    changed: &Condvar,
    mutex: &'a Mutex<T>,
    condition: impl FnMut(&mut T) -> bool,
) -> MutexGuard<'a, T> {
    changed.wait_while(lock(mutex), condition).unwrap_or_else(PoisonError::into_inner)
}

/// The size past which a write raises `SIGXFSZ`, which would end the application.
pub(crate) fn largest_file() -> u64 {
    let mut limit = libc::rlimit { rlim_cur: u64::MAX, rlim_max: u64::MAX };
    // SAFETY: the call only writes to `limit`.
    unsafe { libc::getrlimit(libc::RLIMIT_FSIZE, &mut limit) };
    limit.rlim_cur
}

/// A set of signals, made by `sigfillset` or `sigemptyset`.
pub(crate) fn signals(initialise: unsafe extern "C" fn(*mut libc::sigset_t) -> libc::c_int) -> libc::sigset_t {
    let mut set = MaybeUninit::zeroed();
    // SAFETY: both functions only write to the set, for which any bits are valid.
    unsafe {
        initialise(set.as_mut_ptr());
        set.assume_init()
    }
}

/// Starts a thread that receives none of the application's signals.
pub(crate) fn background(name: &str, work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    let builder = std::thread::Builder::new().name(name.into());
    let mut mask = signals(libc::sigemptyset);
    // SAFETY: both sets are valid. The new thread inherits the full mask, and the caller gets its own back.
    unsafe {
        libc::pthread_sigmask(libc::SIG_SETMASK, &signals(libc::sigfillset), &mut mask);
        let spawned = builder.spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &mask, std::ptr::null_mut());
        spawned.map(drop)
    }
}

//! The driver works only in the process that started it, and only until that process exits.
//!
//! As it exits, the driver frees its state with no regard for calls in progress. The application answers for its own
//! threads, and ours are stopped here.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::time::{Duration, Instant};

use crate::background;
use crate::error::Result;

static FORKED: AtomicBool = AtomicBool::new(false);
static EXITING: AtomicBool = AtomicBool::new(false);
/// Those of background threads.
static PERMITS: AtomicUsize = AtomicUsize::new(0);

/// Call after the driver has started, so that our exit handler runs before its own.
pub fn watch_process() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    // SAFETY: the handler stays loaded, because the library is never unloaded.
    unsafe { libc::pthread_atfork(None, None, Some(in_child)) };
    watch_exit();
    watch_main_thread();
}

extern "C" fn at_exit() {
    EXITING.store(true, SeqCst);
    let start = Instant::now();
    while !FORKED.load(Relaxed) && PERMITS.load(SeqCst) != 0 && start.elapsed() < Duration::from_secs(10) {
        std::thread::sleep(Duration::from_micros(100));
    }
}

/// Exit handlers run last registered first. So call this again once the driver has loaded its assembler, which has
/// handlers of its own.
pub fn watch_exit() {
    // SAFETY: the handler stays loaded, because the library is never unloaded.
    unsafe { libc::atexit(at_exit) };
}

/// If this is the main thread, has its exit noticed before any handler runs, even one that is being registered then.
/// Returns whether that has been done, now or earlier.
pub fn watch_main_thread() -> bool {
    struct Watch;

    impl Drop for Watch {
        fn drop(&mut self) {
            at_exit();
        }
    }

    static WATCHED: AtomicBool = AtomicBool::new(false);
    thread_local!(static WATCH: Watch = const { Watch });
    // SAFETY: neither call has a precondition.
    if unsafe { libc::gettid() == libc::getpid() } && WATCH.try_with(|_| ()).is_ok() {
        WATCHED.store(true, Relaxed);
    }
    WATCHED.load(Relaxed)
}

/// Fails if this thread may no longer use the driver or its memory.
pub fn check() -> Result<()> {
    ensure!(!FORKED.load(Relaxed), CL_OUT_OF_RESOURCES, "a forked child can't use the GPU that its parent started");
    ensure!(!(EXITING.load(SeqCst) && background::is_current()), CL_OUT_OF_RESOURCES, "the process is exiting");
    Ok(())
}

/// Whether the driver's memory may be gone: a forked child does not inherit it, and exit frees it.
pub fn is_in_doubt() -> bool {
    FORKED.load(Relaxed) || EXITING.load(Relaxed)
}

/// Keeps the driver from being torn down under a background thread.
pub struct Permit {
    counted: bool,
}

pub fn permit() -> Result<Permit> {
    let permit = Permit { counted: background::is_current() };
    if permit.counted {
        PERMITS.fetch_add(1, SeqCst);
    }
    check().map(|()| permit)
}

impl Drop for Permit {
    fn drop(&mut self) {
        if self.counted {
            PERMITS.fetch_sub(1, SeqCst);
        }
    }
}

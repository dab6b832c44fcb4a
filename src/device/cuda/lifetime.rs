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
pub static DRIVER: Gate = Gate::new();
/// The driver loads it on first use, and it has exit handlers of its own, which run before the driver's. Loading
/// machine code enters it too, and after those handlers would hang with the context locked.
pub static ASSEMBLER: Gate = Gate::new();

/// Keeps something from being torn down under a background thread.
pub struct Gate {
    closed: AtomicBool,
    /// The permits of background threads.
    inside: AtomicUsize,
}

pub struct Permit(Option<&'static Gate>);

impl Gate {
    const fn new() -> Self {
        Self { closed: AtomicBool::new(false), inside: AtomicUsize::new(0) }
    }

    pub fn enter(&'static self) -> Result<Permit> {
        let permit = Permit(background::is_current().then_some(self));
        permit.0.inspect(|gate| _ = gate.inside.fetch_add(1, SeqCst));
        self.check().map(|()| permit)
    }

    /// Fails if this thread may no longer use it.
    pub fn check(&self) -> Result<()> {
        ensure!(!FORKED.load(Relaxed), CL_OUT_OF_RESOURCES, "a forked child can't use the GPU that its parent started");
        ensure!(!(self.closed.load(SeqCst) && background::is_current()), CL_OUT_OF_RESOURCES, "the process is exiting");
        Ok(())
    }

    fn close(&self) {
        self.closed.store(true, SeqCst);
        let start = Instant::now();
        while !FORKED.load(Relaxed) && self.inside.load(SeqCst) != 0 && start.elapsed() < Duration::from_secs(10) {
            std::thread::sleep(Duration::from_micros(100));
        }
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.inspect(|gate| _ = gate.inside.fetch_sub(1, SeqCst));
    }
}

/// Call after the driver has started, so that our exit handler runs before its own.
pub fn watch_process() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    extern "C" fn at_exit() {
        DRIVER.close();
    }
    // SAFETY: the handlers stay loaded, because the library is never unloaded.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        libc::atexit(at_exit);
    }
    watch_main_thread();
}

/// The same, for after the driver has loaded its assembler.
pub fn watch_assembler() {
    extern "C" fn at_exit() {
        ASSEMBLER.close();
    }
    // SAFETY: the handler stays loaded, because the library is never unloaded.
    unsafe { libc::atexit(at_exit) };
}

/// If this is the main thread, has its exit stop the assembler before any handler runs, even one being registered then.
/// Returns whether that has been done, now or earlier.
pub fn watch_main_thread() -> bool {
    struct Watch;

    impl Drop for Watch {
        fn drop(&mut self) {
            ASSEMBLER.close();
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

/// Whether the driver's memory may be gone: a forked child does not inherit it, and exit frees it.
pub fn is_in_doubt() -> bool {
    FORKED.load(Relaxed) || DRIVER.closed.load(Relaxed)
}

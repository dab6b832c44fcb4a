//! The driver works only in the process that started it, and only until that process begins to exit.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{RwLock, RwLockReadGuard};

use crate::error::Result;

static FORKED: AtomicBool = AtomicBool::new(false);
static EXIT: RwLock<()> = RwLock::new(());

/// Call after the driver has started, so that our exit handler runs before its own.
pub fn watch_process() {
    extern "C" fn in_child() {
        FORKED.store(true, Relaxed);
    }
    extern "C" fn at_exit() {
        if !FORKED.load(Relaxed) {
            std::mem::forget(EXIT.try_write_for(Duration::from_secs(10)));
        }
    }
    // SAFETY: the handlers stay loaded, because the library is never unloaded.
    unsafe {
        libc::pthread_atfork(None, None, Some(in_child));
        libc::atexit(at_exit);
    }
}

pub fn check_process() -> Result<()> {
    ensure!(
        !FORKED.load(Relaxed),
        CL_OUT_OF_RESOURCES,
        "a forked child can't use the GPU, which its parent had started"
    );
    Ok(())
}

/// Holds up the driver's teardown during a long call from a background thread, which would otherwise crash in it.
pub fn delay_exit() -> Result<RwLockReadGuard<'static, ()>> {
    EXIT.try_read().ok_or_else(|| error!(CL_OUT_OF_RESOURCES, "the process is exiting"))
}

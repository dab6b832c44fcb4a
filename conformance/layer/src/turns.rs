//! Has the processes that share the file `FERRULE_LAYER_TURNS` use the GPU in turns.
//!
//! A GPU takes far longer to change processes than to answer one. Tests that each wait for it thousands of times make it
//! change at every wait, unless the others stand back. A turn ends by the clock, so no process can hold the rest up.

use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, UNIX_EPOCH};

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::shared;
use crate::wrap::{Around, wrap};

/// In microseconds, the longest that others wait for a whole turn, for a call, and between two calls.
const TURN: u64 = 30_000;
const CALL: u64 = 2_000;
const PAUSE: u64 = 400;

/// Whose turn it is, when it began, and when it ends unless it is renewed. A race only costs a change of processes.
static TURNS: LazyLock<Option<&shared::Words>> = LazyLock::new(|| shared::words("FERRULE_LAYER_TURNS"));

fn now() -> u64 {
    UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64)
}

struct InTurn;

impl Around for InTurn {
    fn around<R>(call: impl FnOnce() -> R) -> R {
        let ([owner, start, end], process) = (TURNS.expect("it is installed only then"), std::process::id().into());
        while owner.load(Relaxed) != process {
            let (now, then) = (now(), end.load(Relaxed));
            if now > then && end.compare_exchange(then, now + CALL, Relaxed, Relaxed).is_ok() {
                start.store(now, Relaxed);
                owner.store(process, Relaxed);
            } else {
                std::thread::sleep(Duration::from_micros(PAUSE / 2));
            }
        }
        let renew = |length: u64| {
            if owner.load(Relaxed) == process {
                end.store((now() + length).min(start.load(Relaxed) + TURN), Relaxed);
            }
        };
        renew(CALL);
        let result = call();
        renew(PAUSE);
        result
    }
}

pub fn install(table: &mut cl_icd_dispatch) {
    if TURNS.is_some() {
        wrap!(table, InTurn: clCreateBuffer clCreateImage ..commands);
    }
}

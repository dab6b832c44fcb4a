//! The state of the application's threads: their floating-point mode, and their current CUDA context.

use std::arch::asm;
use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use ferrule_client::sys::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_GPU, cl_event, cl_int};

use super::cuda::Cuda;
use super::life::{ignore, live};
use crate::support::{Rig, child, platform};

fn floating_point_mode() -> u32 {
    let mut mode = 0;
    // SAFETY: the instruction only writes to `mode`.
    unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode) };
    mode
}

#[test]
fn a_mode_that_traps_every_exception_reaches_none_of_the_drivers_code_or_threads() {
    /// Rounding up, subnormals flushed, and no exception masked: even an inexact result ends the process.
    const STRICT: u32 = 0xc040;
    const DEFAULT: u32 = 0x1f80;
    static IN_CALLBACKS: AtomicU32 = AtomicU32::new(0);
    extern "C" fn note_mode(_: cl_event, _: cl_int, _: *mut c_void) {
        IN_CALLBACKS.fetch_or(floating_point_mode() & !0x3f, SeqCst);
    }
    child(|| {
        // SAFETY: the test itself has no floating-point arithmetic, and its process ends with it.
        unsafe { asm!("ldmxcsr [{}]", in(reg) &STRICT) };
        platform().devices(CL_DEVICE_TYPE_ALL).unwrap().into_iter().for_each(|device| drop(live(device, note_mode)));
        assert_eq!([floating_point_mode(), IN_CALLBACKS.load(SeqCst)], [STRICT, DEFAULT]);
    })
    .run();
}

#[test]
fn the_callers_current_cuda_context_stays_current() {
    child(|| {
        for device in platform().devices(CL_DEVICE_TYPE_GPU).unwrap_or_default() {
            let cuda = Cuda::open();
            let had = cuda.current();
            live(device, ignore);
            assert_eq!(cuda.current(), had);
            let own = cuda.new_context();
            live(device, ignore);
            assert_eq!(cuda.current(), own);
        }
    })
    .run();
}

/// CUDA reads such memory only when the copy's turn comes.
#[test]
fn a_blocking_write_has_read_memory_that_another_context_pinned() {
    child(|| {
        for d in platform().devices(CL_DEVICE_TYPE_GPU).unwrap_or_default().into_iter().map(Rig::new) {
            let cuda = Cuda::open();
            cuda.new_context();
            for words in [1 << 10, 1 << 18].map(|count| cuda.pinned(count)) {
                let buffer = d.zeroed::<u32>(words.len());
                for round in 1..50 {
                    words.fill(round);
                    d.queue.write(&buffer, 0, words).unwrap();
                    words.iter_mut().rev().for_each(|word| *word = 0);
                    assert!(d.read::<u32>(&buffer).iter().all(|&word| word == round));
                }
            }
        }
    })
    .run();
}

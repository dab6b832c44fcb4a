//! One GPU, and contexts that share all of it.

use std::cell::Cell;
use std::ffi::{c_char, c_int};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use crate::{ILLEGAL_ADDRESS, INVALID_CONTEXT, SUCCESS, Status, memory};

pub static FAULTED: AtomicBool = AtomicBool::new(false);
static HELD: AtomicBool = AtomicBool::new(false);
static CONTEXTS: AtomicUsize = AtomicUsize::new(0);

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
    /// The context under the current one. The stack is no deeper.
    static BELOW: Cell<usize> = const { Cell::new(0) };
}

pub fn status() -> Status {
    match CURRENT.get() {
        0 => INVALID_CONTEXT,
        _ if FAULTED.load(Ordering::Acquire) => ILLEGAL_ADDRESS,
        _ => SUCCESS,
    }
}

/// Defines functions that always succeed, and whose answer goes to their first parameter.
macro_rules! answers {
    ($($name:ident($($parameter:ident: $type:ty),*) -> $answer:ty = $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(out: *mut $answer, $($parameter: $type),*) -> Status {
            let value = $value;
            // SAFETY: the caller passes somewhere for the answer.
            unsafe { out.write(value) };
            SUCCESS
        }
    )*};
}

answers! {
    cuDriverGetVersion() -> c_int = 12080;
    cuDeviceGetCount() -> c_int = 1;
    cuDeviceGet() -> c_int = 0;
    cuDeviceGetName() -> [u8; 14] = *b"Simulated GPU\0";
    cuDeviceGetUuid_v2() -> [u8; 16] = [1; 16];
    cuDeviceTotalMem_v2() -> usize = memory::CAPACITY;
    cuDeviceGetAttribute(attribute: c_int) -> c_int = match attribute {
        75 => 9,
        76 => 0,
        97 => 227 << 10,
        _ => 4,
    };
    cuCtxCreate_v2() -> usize = {
        await_release();
        BELOW.set(CURRENT.replace(CONTEXTS.fetch_add(1, Ordering::Relaxed) + 1));
        CURRENT.get()
    };
    cuCtxPopCurrent_v2() -> usize = CURRENT.replace(BELOW.take());
    cuCtxGetCurrent() -> usize = CURRENT.get();
    cuThreadExchangeStreamCaptureMode() -> c_int = 0;
}

/// Not CUDA's. While it is set, no context is made.
#[unsafe(no_mangle)]
pub extern "C" fn simulator_hold_start(held: bool) {
    HELD.store(held, Ordering::Release);
}

fn await_release() {
    let start = Instant::now();
    while HELD.load(Ordering::Acquire) {
        assert!(start.elapsed() < Duration::from_secs(60), "the application is waiting for the GPU to start");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuInit() -> Status {
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: usize) -> Status {
    CURRENT.set(context);
    SUCCESS
}

#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(_: Status, text: &mut *const c_char) -> Status {
    *text = c"a simulated error".as_ptr();
    SUCCESS
}

//! Enqueueing allocates nothing in the steady state. This program's `malloc` is every library's, and counts.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::null_mut;

use ferrule_client::{Queue, sys};

use crate::support::{each_device, enqueue, raw};

thread_local! {
    /// `None` while this thread does not count.
    static ALLOCATIONS: Cell<Option<usize>> = const { Cell::new(None) };
}

/// One of C's allocating functions, none of which has more than three parameters.
type Allocate = unsafe extern "C" fn(usize, usize, usize) -> usize;

/// Only Ferrule's own calls count, and not those of a CUDA driver.
unsafe extern "C" fn count(a: usize, b: usize, c: usize, caller: *const c_void, allocate: Allocate) -> usize {
    // SAFETY: `dladdr` gives a name when it succeeds, and the arguments are those that `allocate` was called with.
    unsafe {
        let mut place = std::mem::zeroed();
        if let Some(count) = ALLOCATIONS.get()
            && libc::dladdr(caller, &mut place) != 0
            && CStr::from_ptr(place.dli_fname).to_bytes().ends_with(b"libferrule.so")
        {
            ALLOCATIONS.set(Some(count + 1));
        }
        allocate(a, b, c)
    }
}

unsafe extern "C" {
    fn __libc_malloc();
    fn __libc_calloc();
    fn __libc_realloc();
    fn __libc_memalign(align: usize, size: usize) -> *mut c_void;
}

/// `posix_memalign`, for which the C library has no second name.
unsafe extern "C" fn aligned(result: *mut *mut c_void, align: usize, size: usize) -> c_int {
    // SAFETY: the caller passes a place for the result.
    unsafe {
        *result = __libc_memalign(align, size);
        if (*result).is_null() { libc::ENOMEM } else { 0 }
    }
}

macro_rules! counted {
    ($($name:ident = $real:ident),*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!("mov rcx, [rsp]", "mov r8, [rip + {}@GOTPCREL]", "jmp {}", sym $real, sym count)
        }
    )*};
}

counted!(malloc = __libc_malloc, calloc = __libc_calloc, realloc = __libc_realloc, posix_memalign = aligned);

/// The allocations of this thread in the round that has fewest. Pools and lists may grow in the others.
fn steady_allocations(mut round: impl FnMut()) -> usize {
    let counts = (0..20).filter_map(|_| {
        ALLOCATIONS.set(Some(0));
        round();
        ALLOCATIONS.take()
    });
    counts.min().unwrap()
}

fn check_launches(properties: sys::cl_command_queue_properties) {
    each_device(|d| {
        let new_queue = || Queue::new(&d.context, d.device, properties).unwrap();
        assert!(steady_allocations(|| drop(new_queue())) > 0, "the library is not counted");
        let kernel = d.build("kernel void count(global uint *total) { *total += 1; }", "").kernel("count").unwrap();
        let (queue, total, mut events) = (new_queue(), d.zeroed::<u32>(1), Vec::with_capacity(96));
        kernel.set_arg(0, &total).unwrap();
        let allocations = steady_allocations(|| {
            events.extend((0..96).map(|_| queue.launch_event(&kernel, 1, &[]).unwrap()));
            queue.finish().unwrap();
            events.clear();
        });
        assert_eq!((allocations, d.read::<u32>(&total)[0]), (0, 20 * 96));
    });
}

#[test]
fn launches_with_events_allocate_nothing_in_the_steady_state() {
    check_launches(0);
}

#[test]
fn profiled_launches_allocate_nothing_in_the_steady_state() {
    check_launches(sys::CL_QUEUE_PROFILING_ENABLE);
}

/// A GPU stages these, so another thread may submit those that do not block.
#[test]
fn transfers_allocate_nothing_in_the_steady_state() {
    const WORDS: usize = 1 << 19;
    each_device(|d| {
        let (buffer, written, mut read) = (d.zeroed::<u32>(WORDS), vec![7_u32; WORDS], vec![0_u32; WORDS]);
        let (queue, memory, size) = (d.queue.raw(), buffer.raw(), 4 * WORDS);
        let (from, to) = (written.as_ptr().cast(), read.as_mut_ptr().cast());
        let allocations = steady_allocations(|| {
            for _ in 0..4 {
                let event = enqueue!(clEnqueueWriteBuffer(queue, memory, 0, 0, size, from), &[]).unwrap();
                assert_eq!(raw!(clEnqueueReadBuffer(queue, memory, 0, 0, size, to, 1, &event.raw(), null_mut())), 0);
            }
            d.queue.write(&buffer, 0, &written).unwrap();
        });
        assert_eq!((allocations, read == written), (0, true));
    });
}

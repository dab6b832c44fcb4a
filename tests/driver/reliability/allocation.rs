//! Enqueueing allocates nothing in the steady state. This program's `malloc` is every library's, and counts.

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::CStr;

use ferrule_client::Queue;

use crate::support::each_device;

thread_local! {
    /// `None` while this thread does not count.
    static ALLOCATIONS: Cell<Option<usize>> = const { Cell::new(None) };
}

/// `malloc`, `calloc` or `realloc`, none of which has more than two parameters.
type Allocate = unsafe extern "C" fn(usize, usize) -> usize;

/// Only Ferrule's own calls count, and not those of a CUDA driver.
unsafe extern "C" fn count(first: usize, second: usize, caller: *const libc::c_void, allocate: Allocate) -> usize {
    // SAFETY: `dladdr` gives a name when it succeeds, and the arguments are those that `allocate` was called with.
    unsafe {
        let mut place = std::mem::zeroed();
        if let Some(count) = ALLOCATIONS.get()
            && libc::dladdr(caller, &mut place) != 0
            && CStr::from_ptr(place.dli_fname).to_bytes().ends_with(b"libferrule.so")
        {
            ALLOCATIONS.set(Some(count + 1));
        }
        allocate(first, second)
    }
}

macro_rules! counted {
    ($($name:ident = $real:literal),*) => {$(
        #[unsafe(naked)]
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name() {
            naked_asm!("mov rdx, [rsp]", concat!("mov rcx, [rip + ", $real, "@GOTPCREL]"), "jmp {}", sym count)
        }
    )*};
}

counted!(malloc = "__libc_malloc", calloc = "__libc_calloc", realloc = "__libc_realloc");

/// The allocations of this thread in the round that has fewest. Pools and lists may grow in the others.
fn steady_allocations(mut round: impl FnMut()) -> usize {
    let counts = (0..20).filter_map(|_| {
        ALLOCATIONS.set(Some(0));
        round();
        ALLOCATIONS.take()
    });
    counts.min().unwrap()
}

#[test]
fn launches_with_events_allocate_nothing_in_the_steady_state() {
    each_device(|d| {
        assert!(steady_allocations(|| drop(Queue::new(&d.context, d.device, 0))) > 0, "the library is not counted");
        let kernel = d.build("kernel void count(global uint *total) { *total += 1; }", "").kernel("count").unwrap();
        let (total, mut events) = (d.zeroed::<u32>(1), Vec::with_capacity(96));
        kernel.set_arg(0, &total).unwrap();
        let allocations = steady_allocations(|| {
            events.extend((0..96).map(|_| d.queue.launch_event(&kernel, 1, &[]).unwrap()));
            d.queue.finish().unwrap();
            events.clear();
        });
        assert_eq!((allocations, d.read::<u32>(&total)[0]), (0, 20 * 96));
    });
}

//! Enqueueing allocates nothing in the steady state. This program's `malloc` is every library's, and counts.

use std::cell::Cell;
use std::ffi::c_void;

use ferrule_client::Queue;

use crate::support::each_device;

thread_local!(static ALLOCATIONS: Cell<usize> = const { Cell::new(0) });

macro_rules! counted {
    ($($name:ident($($parameter:ident: $type:ty),*) = $real:ident;)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> *mut c_void {
            unsafe extern "C" {
                fn $real($($parameter: $type),*) -> *mut c_void;
            }
            ALLOCATIONS.set(ALLOCATIONS.get() + 1);
            // SAFETY: it is the C library's function of the same meaning.
            unsafe { $real($($parameter),*) }
        }
    )*};
}

counted! {
    malloc(size: usize) = __libc_malloc;
    calloc(count: usize, size: usize) = __libc_calloc;
    realloc(memory: *mut c_void, size: usize) = __libc_realloc;
}

/// The allocations of this thread in the round that has fewest. Pools and lists may grow in the others.
fn steady_allocations(mut round: impl FnMut()) -> usize {
    let counts = (0..20).map(|_| {
        let before = ALLOCATIONS.get();
        round();
        ALLOCATIONS.get() - before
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

//! Many commands and many contexts leave nothing behind.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::time::Duration;
use std::{fs, thread};

use ferrule_client::sys::*;
use ferrule_client::{Device, Queue};

use crate::support::{Rig, child, each_device, raw};

const THREADS: usize = 16;
const COMMANDS_IN_A_CONTEXT: u32 = 1000;
const SOURCE: &str = "kernel void add(global uint *sum, uint term) { sum[get_global_id(0)] += term; }";

extern "C" fn ignore(_: cl_event, _: cl_int, _: *mut c_void) {}

/// One context's life, with every kind of object, and a result that depends on every launch.
fn live(device: Device) {
    let d = Rig::new(device);
    let (kernel, sum) = (d.build(SOURCE, "").kernel("add").unwrap(), d.zeroed::<u32>(64));
    let other = Queue::new(&d.context, device, CL_QUEUE_PROFILING_ENABLE).unwrap();
    kernel.set_args(&[&sum, &1_u32]).unwrap();
    for round in 1..=COMMANDS_IN_A_CONTEXT / 100 {
        (0..94).for_each(|_| d.queue.launch(&kernel, 64).unwrap());
        let event = d.queue.launch_event(&kernel, 64, &[]).unwrap();
        assert_eq!(raw!(clSetEventCallback(event.raw(), CL_COMPLETE, Some(ignore), null_mut())), CL_SUCCESS);
        let copy = d.zeroed::<u32>(1000 * round as usize);
        other.marker(&[event]).unwrap();
        other.fill(&copy, 1_u32, 256, 4).unwrap();
        other.copy((&sum, 0), (&copy, 0), 256).unwrap();
        // SAFETY: nothing else uses the copy.
        let mapped = unsafe { other.map(&copy, CL_MAP_READ, 252, 8) }.unwrap();
        assert_eq!(bytemuck::pod_read_unaligned::<[u32; 2]>(&mapped), [95 * round, 1]);
    }
}

/// Bytes that are allocated and not freed, threads, descriptors, and mappings of memory.
fn footprint() -> [usize; 4] {
    thread::sleep(Duration::from_millis(200));
    // SAFETY: it has no preconditions.
    let heap = unsafe { libc::mallinfo2() };
    let [threads, descriptors] = ["task", "fd"].map(|list| fs::read_dir(format!("/proc/self/{list}")).unwrap().count());
    [heap.uordblks + heap.hblkhd, threads, descriptors, fs::read_to_string("/proc/self/maps").unwrap().lines().count()]
}

/// What is left after `contexts` lives is within a bound that does not grow with them.
fn soak(contexts: usize) {
    each_device(|d| {
        let run = |contexts: usize| {
            let lives = || (0..contexts.div_ceil(THREADS)).for_each(|_| live(d.device));
            thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(lives))));
            footprint()
        };
        let (before, after) = (run(4 * THREADS), run(contexts));
        println!("{}: {before:?} before {contexts} contexts, {after:?} after", d.device.name().unwrap());
        // Idle threads are kept up to a limit, each with its stack and its arena.
        let slack = [256 << 10, 16, 16, 128];
        assert!((0..4).all(|index| after[index] <= before[index] + slack[index]), "{before:?} became {after:?}");
    });
}

#[test]
fn contexts_on_sixteen_threads_leave_nothing_behind() {
    child(|| soak(256)).run();
}

#[test]
#[ignore = "it takes minutes"]
fn ten_thousand_contexts_and_ten_million_commands_leave_nothing_behind() {
    print!("{}", child(|| soak(10_000)).run().stdout);
}

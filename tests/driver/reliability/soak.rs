//! Many commands and many contexts leave nothing behind.

use std::time::Duration;
use std::{fs, thread};

use ferrule_client::sys::CL_DEVICE_TYPE_ALL;
use ferrule_client::{Context, Device};

use super::cuda::Cuda;
use super::life::{ignore, live};
use crate::support::{Rig, child, platform};

const THREADS: usize = 16;

/// Bytes that are allocated and not freed, threads, descriptors, mappings of memory, and bytes of the GPU's.
type Footprint = [usize; 5];

fn footprint(cuda: Option<&Cuda>) -> Footprint {
    thread::sleep(Duration::from_millis(200));
    // SAFETY: it has no preconditions.
    let heap = unsafe { libc::mallinfo2() };
    let [threads, descriptors] = ["task", "fd"].map(|list| fs::read_dir(format!("/proc/self/{list}")).unwrap().count());
    let mappings = fs::read_to_string("/proc/self/maps").unwrap().lines().count();
    [heap.uordblks + heap.hblkhd, threads, descriptors, mappings, cuda.map_or(0, Cuda::used_memory)]
}

/// What is left after `contexts` lives is within a bound that does not grow with them.
fn soak(device: Device, contexts: usize, cuda: Option<&Cuda>) {
    // A GPU keeps as many streams as it has ever needed at once, so that is settled first.
    let peak: Vec<_> = (0..3 * THREADS).map(|_| Rig::new(device)).collect();
    peak.iter().for_each(|d| d.queue.finish().unwrap());
    drop(peak);
    // While one context stays, a GPU keeps its pools and up to a batch of unused modules.
    let run = |contexts: usize| {
        let lasting = Context::new(&[device]).unwrap();
        let lives = || (0..contexts.div_ceil(THREADS)).for_each(|_| live(device, ignore));
        thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(lives))));
        let pooled = footprint(cuda);
        drop(lasting);
        (pooled, footprint(cuda))
    };
    let ((_, before), (pooled, after)) = (run(4 * THREADS), run(contexts));
    let name = device.name().unwrap();
    println!("{name}: {before:?} before {contexts} contexts, {pooled:?} with one left, {after:?} with none");
    let is_within = |now: Footprint, slack: Footprint| (0..5).all(|index| now[index] <= before[index] + slack[index]);
    // Idle threads are kept up to a limit, each with its stack and its arena.
    let slack = |heap, gpu| [heap, 16, 16, 128, gpu];
    if device.is_gpu().unwrap() {
        // NVIDIA's driver takes memory for itself 2 MiB at a time, beside the gigabyte that contexts start with.
        assert!(is_within(after, slack(1 << 20, before[4] / 256)) && is_within(pooled, slack(32 << 20, 32 << 20)));
    } else {
        assert!(is_within(after, slack(256 << 10, 0)) && is_within(pooled, slack(256 << 10, 0)));
    }
}

fn soak_each_device(contexts: usize, with_gpu_memory: bool) {
    for device in platform().devices(CL_DEVICE_TYPE_ALL).unwrap() {
        let cuda = (with_gpu_memory && device.is_gpu().unwrap()).then(Cuda::open);
        soak(device, contexts, cuda.as_ref().inspect(|cuda| _ = cuda.new_context()));
    }
}

#[test]
fn contexts_on_sixteen_threads_leave_nothing_behind() {
    print!("{}", child(|| soak_each_device(256, false)).run().stdout);
}

#[test]
#[ignore = "it needs the GPU to itself"]
fn contexts_on_sixteen_threads_give_back_the_gpus_memory() {
    print!("{}", child(|| soak_each_device(256, true)).run().stdout);
}

#[test]
#[ignore = "it takes minutes, and needs the GPU to itself"]
fn ten_thousand_contexts_and_ten_million_commands_leave_nothing_behind() {
    print!("{}", child(|| soak_each_device(10_000, true)).run().stdout);
}

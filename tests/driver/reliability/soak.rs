//! Many commands and many contexts leave nothing behind.

use std::time::Duration;
use std::{fs, thread};

use ferrule_client::sys::CL_DEVICE_TYPE_ALL;
use ferrule_client::{Context, Device};

use super::cuda::Cuda;
use super::life::{ignore, live};
use crate::support::{child, platform};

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
    // A GPU keeps room for as many streams and graphs as it has ever needed at once, so that is settled first.
    drop(Vec::from_iter((0..3 * THREADS).map(|_| live(device, ignore))));
    // One context lasts throughout, so that nothing passes by being freed only with the last.
    let _lasting = Context::new(&[device]).unwrap();
    let run = |contexts: usize| {
        let lives = || (0..contexts.div_ceil(THREADS)).for_each(|_| drop(live(device, ignore)));
        thread::scope(|scope| (0..THREADS).for_each(|_| drop(scope.spawn(lives))));
        footprint(cuda)
    };
    let mut latest = run(8 * THREADS);
    // Idle threads are kept up to a limit, each with its stack and its arena. NVIDIA's driver keeps the heap of as many
    // graphs as have lived at once, and takes 2 MiB of the GPU at a time beside the gigabyte that it starts with.
    let heap = if device.is_gpu().unwrap() { 2 << 20 } else { 256 << 10 };
    let slack = [heap, 16, 16, 128, latest[4] / 256];
    // A new peak soon stands. A leak grows in every round, even in a table that doubles, since the rounds double too.
    let stays = |contexts: usize| {
        let before = std::mem::replace(&mut latest, run(contexts));
        println!("{}: {before:?} before {contexts} contexts, {latest:?} after", device.name().unwrap());
        (0..5).all(|index| latest[index] <= before[index] + slack[index])
    };
    assert!([contexts, 2 * contexts, 4 * contexts].into_iter().any(stays));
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

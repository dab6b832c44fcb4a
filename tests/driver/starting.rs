//! What an application can do while its GPU starts.

use ferrule_client::{Buffer, Device, Event, sys};

use crate::support::{Rig, child, enqueue, platform};

const STARTS_ON_MAIN_THREAD: &str = "FERRULE_TEST_CHILD_STARTS_ON_MAIN_THREAD";

/// A GPU starts in the background only for the main thread, which runs no tests.
#[used]
#[unsafe(link_section = ".init_array")]
static START: extern "C" fn() = start;

extern "C" fn start() {
    if std::env::var_os(STARTS_ON_MAIN_THREAD).is_some() {
        let device = gpu().unwrap();
        hold_start(true);
        Rig::new(device);
    }
}

fn gpu() -> Option<Device> {
    platform().devices(sys::CL_DEVICE_TYPE_GPU).unwrap_or_default().pop()
}

/// Only the simulated driver can be kept from starting. The real one takes long enough.
fn hold_start(held: bool) {
    // SAFETY: the driver is loaded already, and the simulator's function has this type.
    unsafe {
        let driver = libloading::Library::new("libcuda.so.1").unwrap();
        driver.get::<extern "C" fn(bool)>(b"simulator_hold_start").iter().for_each(|hold| hold(held));
    }
}

#[test]
fn buffers_can_be_made_and_work_enqueued_before_the_gpu_has_started() {
    let Some(device) = gpu() else { return };
    let body = || {
        let d = Rig::new(device);
        let [total, copy] = [(); 2].map(|()| Buffer::new(&d.context, 0, 8).unwrap());
        let kernel = d.build("kernel void count(global uint *total) { *total += 1; }", "").kernel("count").unwrap();
        kernel.set_arg(0, &total).unwrap();
        d.queue.fill(&total, 7_u32, 0, 8).unwrap();
        (0..3).for_each(|_| d.queue.launch(&kernel, 1).unwrap());
        d.queue.copy((&total, 0), (&copy, 0), 8).unwrap();
        drop(total);
        hold_start(false);
        assert_eq!(d.read::<u32>(&copy), [10, 7]);
    };
    child(body).env(STARTS_ON_MAIN_THREAD, "1").run();
}

#[test]
fn a_small_write_that_must_wait_takes_its_bytes_at_once_unless_they_may_rightly_change() {
    let Some(device) = gpu() else { return };
    let body = || {
        let d = Rig::new(device);
        let (buffer, gate) = (Buffer::new(&d.context, 0, 16).unwrap(), Event::user(&d.context).unwrap());
        let mut words = [0_u32; 3];
        let [reused, passed_on, late] = words.each_mut().map(std::ptr::from_mut);
        let (queue, raw) = (d.queue.raw(), buffer.raw());
        let write = |index: usize, word: *mut u32| {
            enqueue!(clEnqueueWriteBuffer(queue, raw, 0, 4 * index, 4, word.cast()), &[]).unwrap();
        };
        for index in 0..2 {
            // SAFETY: the word is this function's.
            unsafe { reused.write(index as u32 + 1) };
            write(index, reused);
        }
        enqueue!(clEnqueueReadBuffer(queue, raw, 0, 0, 4, passed_on.cast()), &[]).unwrap();
        write(2, passed_on);
        hold_start(false);
        d.queue.finish().unwrap();
        d.queue.marker(std::slice::from_ref(&gate)).unwrap();
        write(3, late);
        // SAFETY: the word is this function's, and its write waits for the gate.
        unsafe { late.write(4) };
        gate.set_status(sys::CL_COMPLETE).unwrap();
        assert_eq!(d.read::<u32>(&buffer), [1, 2, 1, 4]);
    };
    child(body).env(STARTS_ON_MAIN_THREAD, "1").run();
}

#[test]
fn a_write_of_a_mebibyte_takes_its_bytes_while_the_gpu_starts() {
    let Some(device) = gpu() else { return };
    let body = || {
        let mut bytes = vec![1_u8; 1 << 20];
        let d = Rig::new(device);
        let buffer = Buffer::new(&d.context, 0, bytes.len()).unwrap();
        enqueue!(clEnqueueWriteBuffer(d.queue.raw(), buffer.raw(), 0, 0, bytes.len(), bytes.as_ptr().cast()), &[])
            .unwrap();
        std::hint::black_box(&mut bytes).fill(2);
        hold_start(false);
        assert!(d.read::<u8>(&buffer).iter().all(|&byte| byte == 1));
    };
    child(body).env(STARTS_ON_MAIN_THREAD, "1").run();
}

//! What only a GPU's batches, early returns and faults can get wrong. The tests that hold for any device run on all.

use std::ffi::{CStr, c_char, c_void};
use std::ptr::{null, null_mut};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ferrule_client::{Buffer, Event, Queue, sys};

use crate::support::{Rig, child, each_device, enqueue, enqueued, make, platform, raw, wakings};

const COUNT: &str = "kernel void count(global uint *total) { *total += 1; }";

#[test]
fn a_burst_of_launches_runs_to_its_end_with_no_further_call() {
    let body = || {
        each_device(|d| {
            // SAFETY: the allocation is an aligned word, and lives as long as the context.
            let total = unsafe { AtomicU32::from_ptr(sys::clSVMAlloc(d.context.raw(), 0, 4, 4).cast()) };
            total.store(0, Ordering::Release);
            let kernel = d.build(COUNT, "").kernel("count").unwrap();
            // SAFETY: the pointer is the context's.
            assert_eq!(unsafe { sys::clSetKernelArgSVMPointer(kernel.raw(), 0, total.as_ptr().cast()) }, 0);
            (0..101).for_each(|_| d.queue.launch(&kernel, 1).unwrap());
            let start = Instant::now();
            while total.load(Ordering::Acquire) != 101 {
                assert!(start.elapsed() < Duration::from_secs(60), "the launches are stuck");
                std::thread::sleep(Duration::from_millis(20));
            }
        });
    };
    child(body).env("FERRULE_BATCHING", "always").run();
}

#[test]
fn another_queue_sees_a_blocking_write_with_no_event() {
    each_device(|d| {
        let other = Queue::new(&d.context, d.device, 0).unwrap();
        let buffer = d.zeroed::<u32>(16_000);
        for round in 0..500_u32 {
            let (writer, reader) = if round % 7 < 4 { (&d.queue, &other) } else { (&other, &d.queue) };
            writer.write(&buffer, 0, &[round; 16_000]).unwrap();
            let mut last = [0_u32];
            reader.read(&buffer, 4 * 15_999, &mut last).unwrap();
            assert_eq!(last, [round]);
        }
    });
}

/// The boxes are cut within rows, between rows and between slices, and the larger go round the staging ring.
#[test]
fn boxes_of_any_shape_and_alignment_arrive_whole_and_touch_nothing_else() {
    let shapes = [[70_001, 1, 1], [(3 << 20) + 5, 3, 1], [1001, 20_011, 1], [37, 1013, 53], [(33 << 20) + 1, 1, 1]];
    each_device(|d| {
        for (skew, [width, rows, slices]) in shapes.into_iter().enumerate() {
            let (pitch, slice) = (width + 3, (width + 3) * (rows + 1));
            let (size, origin, region) = (skew + slice * slices, [skew, 0, 0], [width, rows, slices]);
            let source = Vec::from_iter((0..size as u32).map(|at| (at.wrapping_mul(2_654_435_761) >> 24) as u8 | 1));
            let mut expected = vec![0; size];
            for start in (0..rows * slices).map(|line| skew + line % rows * pitch + line / rows * slice) {
                expected[start..][..width].copy_from_slice(&source[start..][..width]);
            }
            let (written, full, mut read) = (d.zeroed::<u8>(size), d.buffer(&source), vec![0_u8; size]);
            let (queue, at, region) = (d.queue.raw(), origin.as_ptr(), region.as_ptr());
            let (from, to) = (source.as_ptr().cast(), read.as_mut_ptr().cast());
            let write = enqueue!(
                clEnqueueWriteBufferRect(queue, written.raw(), 1, at, at, region, pitch, slice, pitch, slice, from),
                &[]
            );
            assert!(write.is_ok() && d.read::<u8>(&written) == expected, "a write of {width}x{rows}x{slices}");
            let outcome = enqueue!(
                clEnqueueReadBufferRect(queue, full.raw(), 1, at, at, region, pitch, slice, pitch, slice, to),
                &[]
            );
            assert!(outcome.is_ok() && read == expected, "a read of {width}x{rows}x{slices}");
        }
    });
}

#[test]
fn the_times_of_a_profiled_chain_are_in_order_and_on_the_hosts_clock() {
    let body = || {
        each_device(|d| {
            let queue = Queue::new(&d.context, d.device, sys::CL_QUEUE_PROFILING_ENABLE).unwrap();
            let (kernel, total) = (d.build(COUNT, "").kernel("count").unwrap(), d.zeroed::<u32>(1));
            kernel.set_arg(0, &total).unwrap();
            queue.launch_event(&kernel, 1, &[]).unwrap().wait().unwrap();
            let events: Vec<_> = (0..500).map(|_| queue.launch_event(&kernel, 1, &[]).unwrap()).collect();
            queue.finish().unwrap();
            let later = queue.marker(&[]).unwrap();
            later.wait().unwrap();
            let edges = [sys::CL_PROFILING_COMMAND_START, sys::CL_PROFILING_COMMAND_END];
            let mut times = vec![events[0].time(sys::CL_PROFILING_COMMAND_QUEUED).unwrap()];
            times.extend(events.iter().flat_map(|event| edges.map(|edge| event.time(edge).unwrap())));
            // On a GPU that other processes share, the clocks may be matched only to within their time slices.
            times.push(later.time(sys::CL_PROFILING_COMMAND_QUEUED).unwrap() + 100_000_000);
            assert!(times.is_sorted() && times[1] < times[1000], "{times:?}");
            assert_eq!(d.read::<u32>(&total), [501]);
        });
    };
    for batching in ["auto", "always"] {
        child(body).env("FERRULE_BATCHING", batching).run();
    }
}

#[test]
fn a_bad_address_on_the_gpu_fails_its_event_and_what_follows() {
    unsafe extern "C" fn print(text: *const c_char, _: *const c_void, _: usize, _: *mut c_void) {
        // SAFETY: the driver passes a string.
        println!("{}", unsafe { CStr::from_ptr(text) }.to_string_lossy());
    }
    let Some(device) = platform().devices(sys::CL_DEVICE_TYPE_GPU).unwrap_or_default().pop() else { return };
    let body = || {
        let context = make!(Context: clCreateContext(null(), 1, &device.raw(), Some(print), null_mut())).unwrap();
        let d = Rig { device, queue: Queue::new(&context, device, 0).unwrap(), context };
        d.run(&d.build(COUNT, ""), "count", 1, &[&d.zeroed::<u32>(1)]);
        d.queue.finish().unwrap();
        let kernel = d.build("kernel void stray(ulong at) { *(global int *)at = 1; }", "").kernel("stray").unwrap();
        kernel.set_arg(0, &64_u64).unwrap();
        let event = d.queue.launch_event(&kernel, 1, &[]).unwrap();
        assert!(event.wait().is_err());
        assert!(event.status().unwrap() < 0);
        assert!(d.queue.launch(&kernel, 1).and_then(|()| d.queue.finish()).is_err());
    };
    let told = child(body).run().stdout;
    assert!(told.contains("The kernel stray was running") && told.contains("--check"), "{told}");
}

#[test]
fn running_out_of_the_gpus_memory_is_an_error_that_a_release_mends() {
    let body = || {
        each_device(|d| {
            if !d.is_gpu() {
                return;
            }
            let most = d.device.info::<u64>(sys::CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap() as usize;
            let first = Buffer::new(&d.context, 0, most / 100 * 55).unwrap();
            let refused = Buffer::new(&d.context, 0, most / 100 * 55).err().unwrap();
            assert_eq!(refused.code, sys::CL_MEM_OBJECT_ALLOCATION_FAILURE);
            d.queue.fill(&first, 1_u32, 0, most / 400 * 4).unwrap();
            drop(first);
            Buffer::new(&d.context, 0, most / 100 * 55).unwrap();
        });
    };
    child(body).run();
}

#[test]
fn a_mapping_lasts_until_the_commands_before_its_unmap_have_run() {
    each_device(|d| {
        let (source, other_source, copy) = (d.buffer(&[1_u32; 256]), d.buffer(&[3_u32; 256]), d.zeroed::<u32>(256));
        let (other_queue, gate) = (Queue::new(&d.context, d.device, 0).unwrap(), Event::user(&d.context).unwrap());
        let map = |queue: &Queue, buffer: &Buffer| {
            // SAFETY: the range is the whole buffer, and the rest is null.
            unsafe {
                sys::clEnqueueMapBuffer(
                    queue.raw(),
                    buffer.raw(),
                    1,
                    sys::CL_MAP_READ,
                    0,
                    1024,
                    0,
                    null(),
                    null_mut(),
                    null_mut(),
                )
            }
        };
        let (queue, mapped) = (d.queue.raw(), map(&d.queue, &source));
        // SAFETY: the mapping has the size, and its unmap follows the write in an in-order queue.
        unsafe {
            assert_eq!(sys::clEnqueueWriteBuffer(queue, copy.raw(), 0, 0, 1024, mapped, 1, &gate.raw(), null_mut()), 0);
            assert_eq!(sys::clEnqueueUnmapMemObject(queue, source.raw(), mapped, 0, null(), null_mut()), 0);
        }
        assert!(!map(&other_queue, &other_source).is_null());
        gate.set_status(sys::CL_COMPLETE).unwrap();
        assert_eq!(d.read::<u32>(&copy), [1; 256]);
    });
}

#[test]
fn freed_shared_memory_is_not_reused_before_a_waiting_launch_has_run() {
    each_device(|d| {
        let (kernel, gate) = (d.build(COUNT, "").kernel("count").unwrap(), Event::user(&d.context).unwrap());
        // SAFETY: the pointers are the context's, and the host follows neither.
        unsafe {
            let first = sys::clSVMAlloc(d.context.raw(), 0, 12345, 0);
            assert_eq!(sys::clSetKernelArgSVMPointer(kernel.raw(), 0, first), 0);
            d.queue.launch_event(&kernel, 1, std::slice::from_ref(&gate)).unwrap();
            sys::clSVMFree(d.context.raw(), first);
            assert_ne!(sys::clSVMAlloc(d.context.raw(), 0, 12345, 0), first);
        }
        gate.set_status(sys::CL_COMPLETE).unwrap();
        d.queue.finish().unwrap();
    });
}

#[test]
fn a_forked_child_can_release_what_it_inherited() {
    let body = || {
        each_device(|d| {
            let (queue, buffer) = (Queue::new(&d.context, d.device, 0).unwrap(), d.zeroed::<u32>(1));
            queue.fill(&buffer, 7_u32, 0, 4).unwrap();
            queue.finish().unwrap();
            let mut status = -1;
            // SAFETY: the child only releases objects, and leaves without running the parent's exit handlers.
            unsafe {
                match libc::fork() {
                    0 => {
                        drop((queue, buffer));
                        libc::_exit(0)
                    }
                    forked => libc::waitpid(forked, &mut status, 0),
                };
            }
            assert_eq!((status, d.read::<u32>(&buffer)), (0, vec![7]));
        });
    };
    child(body).run();
}

#[test]
fn a_process_can_exit_while_its_kernels_are_being_assembled() {
    extern "C" fn linger() {
        std::thread::sleep(Duration::from_millis(300));
    }
    let body = || {
        platform().default_device().unwrap();
        // SAFETY: the handler is this program's. It runs after the assembler's, and before the driver's.
        unsafe { libc::atexit(linger) };
        each_device(|d| {
            let kernels =
                (0..40).map(|step| format!("kernel void k{step}(global float *p) {{ *p = sin(*p + {step}); }}"));
            let program = d.build(&kernels.collect::<String>(), "");
            (0..40).for_each(|step| std::mem::forget(program.kernel(&format!("k{step}")).unwrap()));
            std::thread::sleep(Duration::from_millis(250));
        });
    };
    child(body).env("FERRULE_CACHE_SIZE", "0").run();
}

#[test]
fn an_idle_gpu_wakes_none_of_ferrules_threads() {
    let body = || {
        each_device(|d| {
            let (kernel, total) = (d.build(COUNT, "").kernel("count").unwrap(), d.buffer(&vec![0_u32; 1 << 21]));
            kernel.set_arg(0, &total).unwrap();
            (0..500).for_each(|_| d.queue.launch(&kernel, 1).unwrap());
            assert_eq!(d.read::<u32>(&total)[0], 500);
            let is_still = |_| {
                let before = wakings("ferrule");
                std::thread::sleep(Duration::from_millis(500));
                !before.is_empty() && before == wakings("ferrule")
            };
            assert!((0..60).any(is_still), "{:?}", wakings("ferrule"));
        });
    };
    child(body).env("FERRULE_BATCHING", "always").run();
}

#[test]
fn an_exit_handler_can_run_commands_that_need_a_background_thread() {
    static WORK: Mutex<Vec<(Rig, Buffer)>> = Mutex::new(Vec::new());
    extern "C" fn at_exit() {
        for (d, buffer) in WORK.lock().unwrap().iter() {
            let gate = Event::user(&d.context).unwrap();
            let marker = d.queue.marker(std::slice::from_ref(&gate)).unwrap();
            d.queue.fill(buffer, 9_u32, 0, 4).unwrap();
            gate.set_status(sys::CL_COMPLETE).unwrap();
            while marker.status().unwrap() > sys::CL_COMPLETE {
                std::thread::yield_now();
            }
            println!("at exit: {:?}", (marker.status().unwrap(), d.read::<u32>(buffer)));
        }
    }
    let body = || {
        let device = platform().default_device().unwrap();
        // SAFETY: the handler is this program's.
        unsafe { libc::atexit(at_exit) };
        let d = Rig::new(device);
        let buffer = d.zeroed::<u32>(1);
        d.run(&d.build(COUNT, ""), "count", 1, &[&buffer]);
        WORK.lock().unwrap().push((d, buffer));
    };
    let printed = child(body).env("FERRULE_CACHE_SIZE", "0").run().stdout;
    assert!(printed.contains("at exit: (0, [9])"), "{printed}");
}

#[test]
fn an_unmap_that_must_wait_keeps_what_earlier_commands_write_to_shared_memory() {
    each_device(|d| {
        let (context, queue, bytes) = (d.context.raw(), d.queue.raw(), vec![0_u8; 4 << 20]);
        let (large, shared) = (Buffer::new(&d.context, 0, 128 << 20).unwrap(), raw!(clSVMAlloc(context, 0, 4, 0)));
        let buffer = make!(Buffer: clCreateBuffer(context, sys::CL_MEM_USE_HOST_PTR, 4, shared)).unwrap();
        for value in 1..=4_u32 {
            (0..3).for_each(|_| d.queue.fill(&large, value, 0, 128 << 20).unwrap());
            d.queue.fill(&buffer, value, 0, 4).unwrap();
            let map = enqueued(&[], |count, list, event| {
                let (flags, mut code) = (sys::CL_MAP_WRITE, 0);
                raw!(clEnqueueMapBuffer(queue, buffer.raw(), 0, flags, 0, 4, count, list, event, &mut code));
                code
            });
            let map = map.unwrap();
            while map.status().unwrap() == sys::CL_QUEUED {
                std::thread::yield_now();
            }
            enqueue!(clEnqueueWriteBuffer(queue, large.raw(), 0, 0, bytes.len(), bytes.as_ptr().cast()), &[]).unwrap();
            enqueue!(clEnqueueUnmapMemObject(queue, buffer.raw(), shared), &[]).unwrap();
            assert_eq!(d.read::<u32>(&buffer), [value]);
        }
    });
}

#[test]
fn a_small_write_takes_its_bytes_at_once_after_a_read_has_ended() {
    each_device(|d| {
        let (queue, buffer, mut word) = (d.queue.raw(), d.zeroed::<u32>(1), 0_u32);
        for round in (1..1000).filter(|_| d.is_gpu()) {
            let read = enqueue!(clEnqueueReadBuffer(queue, buffer.raw(), 0, 0, 4, (&raw mut word).cast()), &[]);
            std::thread::sleep(Duration::from_micros(u64::from(round) % 60));
            read.unwrap().wait().unwrap();
            word = round;
            enqueue!(clEnqueueWriteBuffer(queue, buffer.raw(), 0, 0, 4, (&raw const word).cast()), &[]).unwrap();
            *std::hint::black_box(&mut word) = 0;
            assert_eq!(d.read::<u32>(&buffer), [round]);
        }
    });
}

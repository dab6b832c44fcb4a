//! The order of commands.

use std::thread;
use std::time::Duration;

use super::*;
use crate::support::{Producer, child, each_device};

const OUT_OF_ORDER: cl_command_queue_properties = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;

#[test]
fn an_in_order_queue_holds_everything_behind_a_waiting_command() {
    each_device(|d| {
        let (digits, gate) = (Digits::new(d), gate(d));
        digits.append(&d.queue, 1, &[&gate]);
        let second = digits.append(&d.queue, 2, &[]);
        d.queue.flush().unwrap();
        assert_eq!((digits.read(&queue(d, 0)), second.status().unwrap()), (0, CL_QUEUED));
        gate.set_status(CL_COMPLETE).unwrap();
        assert_eq!(digits.read(&d.queue), 12);
    });
}

#[test]
fn an_out_of_order_queue_lets_a_command_pass_one_that_waits() {
    each_device(|d| {
        let (digits, gate, queue) = (Digits::new(d), gate(d), queue(d, OUT_OF_ORDER));
        let first = digits.append(&queue, 1, &[&gate]);
        digits.append(&queue, 3, &[&first]);
        digits.append(&queue, 2, &[]).wait().unwrap();
        gate.set_status(CL_COMPLETE).unwrap();
        queue.finish().unwrap();
        assert_eq!(digits.read(&queue), 213);
    });
}

#[test]
fn a_barrier_holds_later_commands_and_a_marker_does_not() {
    each_device(|d| {
        let (digits, gate, queue) = (Digits::new(d), gate(d), queue(d, OUT_OF_ORDER));
        digits.append(&queue, 1, &[&gate]);
        let marker = queue.marker(&[]).unwrap();
        digits.append(&queue, 2, &[]).wait().unwrap();
        let barrier = enqueue!(clEnqueueBarrierWithWaitList(queue.raw()), &[]).unwrap();
        let last = digits.append(&queue, 3, &[]);
        assert_eq!([&marker, &barrier, &last].map(|event| event.status().unwrap()), [CL_QUEUED; 3]);
        gate.set_status(CL_COMPLETE).unwrap();
        last.wait().unwrap();
        assert_eq!((digits.read(&queue), marker.status().unwrap()), (213, CL_COMPLETE));
    });
}

#[test]
fn wait_lists_order_commands_across_queues() {
    each_device(|d| {
        let (digits, gate, queues) = (Digits::new(d), gate(d), [0, OUT_OF_ORDER, 0].map(|kind| queue(d, kind)));
        // Once held on the host, and once with everything free to go at once.
        for (start, expected) in [(gate.clone(), 1234), (d.queue.marker(&[]).unwrap(), 12_341_234)] {
            let append = |last, digit: u32| digits.append(&queues[digit as usize % 3], digit, &[&last]);
            let last = (1..5).fold(start, append);
            let _ = gate.set_status(CL_COMPLETE);
            last.wait().unwrap();
            assert_eq!(digits.read(&d.queue), expected);
        }
    });
}

#[test]
fn commands_run_without_a_flush_and_after_their_objects_are_released() {
    each_device(|d| {
        let (digits, gate, doomed) = (Digits::new(d), gate(d), queue(d, 0));
        let mut number = [0; 4];
        digits.append(&doomed, 7, &[&gate]);
        let read = start_read(&doomed, &digits.number, &mut number, &[]).unwrap();
        drop((doomed, digits));
        gate.set_status(CL_COMPLETE).unwrap();
        let done = (0..120_000).any(|_| {
            thread::sleep(Duration::from_millis(1));
            read.status().unwrap() == CL_COMPLETE
        });
        assert_eq!((done, u32::from_ne_bytes(number)), (true, 7));
    });
}

#[test]
fn host_memory_is_read_when_a_commands_turn_comes() {
    each_device(|d| {
        for size in [64, 100_000, 20 << 20] {
            let (bytes, mut passing) = (noise(size), vec![0; size]);
            let (from, to) = (d.buffer(&bytes), d.zeroed::<u8>(size));
            start_read(&d.queue, &from, &mut passing, &[]).unwrap();
            start_write(&d.queue, &to, &passing, &[]).unwrap();
            assert!(d.read::<u8>(&to) == bytes, "{size} bytes");
        }
    });
}

#[test]
fn threads_share_a_queue_and_use_their_own() {
    const COUNT: &str = "kernel void count(global uint *total) { atomic_inc(total); }";
    each_device(|d| {
        let (program, total) = (d.build(COUNT, ""), d.zeroed::<u32>(1));
        let work = || {
            let (kernel, own, own_total) = (program.kernel("count").unwrap(), queue(d, 0), d.zeroed::<u32>(1));
            for round in 1..=200 {
                kernel.set_arg(0, &total).unwrap();
                let shared = d.queue.launch_event(&kernel, 3, &[]).unwrap();
                kernel.set_arg(0, &own_total).unwrap();
                own.launch_event(&kernel, 1, &[shared]).unwrap();
                if round % 25 == 0 {
                    assert_eq!(own.read_vec::<u32>(&own_total).unwrap(), [round]);
                    d.queue.finish().unwrap();
                }
            }
        };
        thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(work))));
        assert_eq!(d.read::<u32>(&total), [8 * 200 * 3]);
    });
}

#[test]
fn each_launch_of_a_chain_sees_every_store_of_the_one_before() {
    // Each work-item reads what the far end of the grid wrote last, and the second kernel reads it as a constant.
    const MIRROR: &str = "
        #define BODY { size_t i = get_global_id(0); to[i] = from[get_global_size(0) - 1 - i] * 3 + (uint)i; }
        kernel void plain(global uint *to, global const uint *from) BODY
        kernel void restricted(global uint *restrict to, global const uint *restrict from) BODY";
    let body = || {
        each_device(|d| {
            d.forms(&[Producer::Translator15O2], MIRROR, "", |program| {
                let kernels = ["plain", "restricted"].map(|name| program.kernel(name).unwrap());
                for (items, steps) in [(64, 2000), (8192, 1000), (1 << 19, 120)] {
                    let (arrays, mut expected) = ([(); 2].map(|()| d.zeroed::<u32>(items)), vec![0_u32; items]);
                    for step in 0..steps {
                        let kernel = &kernels[usize::from(step % 5 == 4)];
                        kernel.set_args(&[&arrays[1 - step % 2], &arrays[step % 2]]).unwrap();
                        d.queue.launch(kernel, items).unwrap();
                        expected =
                            expected.iter().rev().zip(0..).map(|(x, i)| x.wrapping_mul(3).wrapping_add(i)).collect();
                    }
                    assert!(d.read::<u32>(&arrays[0]) == expected, "{items} work-items");
                }
            });
        });
    };
    for batching in ["never", "always"] {
        child(body).env("FERRULE_BATCHING", batching).run();
    }
}

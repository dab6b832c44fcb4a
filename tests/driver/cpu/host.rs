//! Kernels run in the application's process, often on its own threads, and must leave both as they found them.

use std::arch::asm;
use std::time::Duration;
use std::{fs, thread};

use ferrule_client::{Queue, Range};

use super::each_cpu;
use crate::support::{Producer, child, wakings};

const SQUARES: &str = "kernel void square(global uint *out, uint times) {
    for (uint i = 0; i < times; i++) out[get_global_id(0)] += get_global_id(0) * get_global_id(0);
}";
const MANY: u32 = 1 << 16;

fn swap_floating_point_mode(mode: u32) -> u32 {
    let mut old = 0;
    // SAFETY: both operands are valid. The test does no arithmetic of its own until it has put the mode back.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const mode) };
    old
}

#[test]
fn the_hosts_floating_point_mode_is_neither_used_nor_changed() {
    const SOURCE: &str = "kernel void odd(global float *x) { x[0] += x[1]; x[2] *= 0.5f; x[3] = 1 / x[3]; }";
    // Rounding up, subnormals flushed, and a trap on division by zero.
    const MODE: u32 = 0xddc0;
    each_cpu(|d| {
        d.forms(&[Producer::Clang22O2], SOURCE, "", |program| {
            let x = d.buffer(&[1.0, 1e-20, f32::MIN_POSITIVE, 0.0]);
            let kernel = program.kernel("odd").unwrap();
            kernel.set_args(&[&x]).unwrap();
            // The second launch finds the code ready, and so runs on this thread.
            d.queue.launch(&kernel, 1).unwrap();
            d.queue.finish().unwrap();
            d.queue.write(&x, 0, &[1.0, 1e-20, f32::MIN_POSITIVE, 0.0]).unwrap();
            let usual = swap_floating_point_mode(MODE);
            let ran = d.queue.launch(&kernel, 1).and_then(|()| d.queue.finish());
            let left = swap_floating_point_mode(usual);
            ran.unwrap();
            // The low bits are the flags that the driver's own arithmetic may raise, as any library's may.
            assert_eq!(left & !0x20, MODE);
            assert_eq!(d.read::<f32>(&x), [1.0, 1e-20, f32::MIN_POSITIVE / 2.0, f32::INFINITY]);
        });
    });
}

#[test]
fn private_arrays_may_be_larger_than_the_callers_stack() {
    const SOURCE: &str = "kernel void fill(global uint *out, uint step) {
        uint big[WORDS], i = get_global_id(0);
        for (uint k = 0; k < WORDS; k += step) big[k] = k + i;
        SYNC;
        out[i] = big[(i + 1) * step * 5 % WORDS];
    }";
    let body = || {
        each_cpu(|d| {
            for (words, sync) in [(1 << 17, ""), (1 << 23, ""), (1 << 20, "barrier(CLK_GLOBAL_MEM_FENCE)")] {
                d.forms(&[Producer::Translator15O0], SOURCE, &format!("-DWORDS={words} -DSYNC={sync}"), |program| {
                    let out = d.zeroed::<u32>(24);
                    d.run(program, "fill", Range::new([24]).local([8]), &[&out, &8192u32]);
                    assert!(d.read::<u32>(&out).into_iter().eq((0..24).map(|i| (i + 1) * 8192 * 5 % words + i)));
                });
            }
        });
    };
    thread::Builder::new().stack_size(256 << 10).spawn(body).unwrap().join().unwrap();
}

#[test]
fn no_memory_is_writable_and_executable() {
    each_cpu(|d| {
        let program = d.build(SQUARES, "");
        let kernel = program.kernel("square").unwrap();
        d.run(&program, "square", 1, &[&d.zeroed::<u32>(1), &1u32]);
        let maps = fs::read_to_string("/proc/self/maps").unwrap();
        assert_eq!(maps.lines().find(|line| line.contains(" rwx")), None);
        drop(kernel);
    });
}

#[test]
fn the_pool_sleeps_when_idle_and_through_tiny_launches() {
    let body = || {
        each_cpu(|d| {
            let out = d.zeroed::<u32>(MANY as usize);
            let tiny =
                d.build("kernel void add(global uint *out) { out[get_global_id(0)]++; }", "").kernel("add").unwrap();
            tiny.set_args(&[&out]).unwrap();
            d.queue.launch(&tiny, 64).unwrap();
            let program = d.build(SQUARES, "");
            let _kept = program.kernel("square").unwrap();
            // The first launch may wait for its code on another thread.
            (0..2).for_each(|_| d.run(&program, "square", MANY as usize, &[&out, &3u32]));
            let settled = |_| {
                let before = wakings("ferrule-pool");
                thread::sleep(Duration::from_millis(50));
                (before == wakings("ferrule-pool") && before.iter().all(|thread| thread.contains("sleeping")))
                    .then_some(before)
            };
            let asleep = (0..600).find_map(settled).expect("the pool goes to sleep");
            assert!(!asleep.is_empty());
            (0..100).for_each(|_| d.queue.launch(&tiny, 64).unwrap());
            d.queue.finish().unwrap();
            thread::sleep(Duration::from_millis(100));
            assert_eq!(wakings("ferrule-pool"), asleep);
            assert_eq!(d.read::<u32>(&out)[2], 101 + 6 * 4);
        });
    };
    child(body).env("FERRULE_DEVICES", "cpu").run();
}

#[test]
fn a_forked_child_gets_errors_from_old_queues_and_results_from_new_ones() {
    let body = || {
        each_cpu(|d| {
            let out = d.zeroed::<u32>(MANY as usize);
            let kernel = d.build(SQUARES, "").kernel("square").unwrap();
            kernel.set_args(&[&out, &2u32]).unwrap();
            let run = |queue: &Queue| queue.launch(&kernel, MANY as usize).and_then(|()| queue.read_vec::<u32>(&out));
            let is_after =
                |words: Vec<u32>, runs: u32| words.into_iter().eq((0..MANY).map(|i| (i * i).wrapping_mul(2 * runs)));
            assert!(is_after(run(&d.queue).unwrap(), 1));
            // SAFETY: the child uses only the driver, which is what is being tested, and ends without unwinding.
            let status = unsafe {
                let child = libc::fork();
                if child == 0 {
                    libc::alarm(60);
                    let fresh = Queue::new(&d.context, d.device, 0).and_then(|queue| run(&queue));
                    libc::_exit(if fresh.is_ok_and(|words| is_after(words, 2)) && run(&d.queue).is_err() {
                        0
                    } else {
                        1
                    });
                }
                let mut status = 0;
                libc::waitpid(child, &mut status, 0);
                status
            };
            assert_eq!(status, 0);
            assert!(is_after(run(&d.queue).unwrap(), 2));
        });
    };
    child(body).env("FERRULE_DEVICES", "cpu").run();
}

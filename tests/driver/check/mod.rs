//! `-cl-ferrule-check`.

mod proofs;

use std::ffi::c_void;

use ferrule_client::{Arg, Local, Program, Range, sys};

use crate::support::{Producer, Rig, child, each_device, spirv};

const CHECK: &str = "-cl-ferrule-check";

/// Whether the launch fails. Then its event does, and so does the queue's next blocking call but no later one.
fn faults(d: &Rig, program: &Program, name: &str, range: impl Into<Range>, arguments: &[&dyn Arg]) -> bool {
    let kernel = program.kernel(name).unwrap();
    kernel.set_args(arguments).unwrap();
    let event = d.queue.launch_event(&kernel, range, &[]).unwrap();
    let failed = d.queue.finish().is_err();
    assert_eq!(event.status().unwrap(), if failed { sys::CL_OUT_OF_RESOURCES } else { sys::CL_COMPLETE }, "{name}");
    d.queue.finish().unwrap();
    failed
}

/// Runs `test` on every device in another process, whose reports are shown only if it fails.
#[track_caller]
fn quietly(test: impl FnMut(&Rig)) {
    child(|| each_device(test)).run();
}

/// Runs `test` on the checked program, from source and from SPIR-V.
#[track_caller]
fn each_checked_form(producers: &[Producer], source: &str, test: impl Fn(&Rig, &Program)) {
    quietly(|d| d.forms(producers, source, CHECK, |program| test(d, program)));
}

#[test]
fn an_access_outside_a_sub_buffer_is_skipped_and_the_others_are_made() {
    const SOURCE: &str = "kernel void shift(global int *to, global const int *from, long by_to, long by_from) {
        size_t i = get_global_id(0);
        to[i + by_to] = from[i + by_from] + 1000;
    }";
    each_checked_form(&Producer::ALL, SOURCE, |d, program| {
        let from = d.buffer(&Vec::from_iter(1..=256));
        for (by_to, by_from) in [(0_i64, 0_i64), (3, 0), (-1, 0), (0, 5), (0, -2), (1 << 40, 0), (0, -1 << 32)] {
            let whole = d.zeroed::<i32>(768);
            let to = whole.sub_buffer(sys::CL_MEM_READ_WRITE, 1024, 1024).unwrap();
            assert_eq!(faults(d, program, "shift", 256, &[&to, &from, &by_to, &by_from]), (by_to, by_from) != (0, 0));
            let mut expected = vec![0; 768];
            for i in (0..256).filter(|i| (0..256).contains(&(i + by_to))) {
                let read = if (0..256).contains(&(i + by_from)) { i + by_from + 1 } else { 0 };
                expected[(256 + i + by_to) as usize] = read as i32 + 1000;
            }
            assert_eq!(d.read::<i32>(&whole), expected, "{by_to} {by_from}");
        }
    });
}

/// Each kernel keeps within bounds if `k` is 0, and goes one element too far if it is 1. Buffers have 64 integers.
const KINDS: &str = "
    #define KERNEL(name) kernel void name(global int *a, global int *b, local int *l, constant int *c, int k)
    #define I get_local_id(0)
    typedef struct { int x[8]; } Eight;
    constant int table[4] = {1, 2, 3, 4};
    __attribute__((noinline)) void put(global int *p, int at) { p[at] = 1; }

    KERNEL(local_argument) { l[I + k] = 1; barrier(CLK_LOCAL_MEM_FENCE); a[I] = l[63 - I]; }
    KERNEL(local_array) {
        local int t[64], u[64];
        t[I] = u[I] = I;
        barrier(CLK_LOCAL_MEM_FENCE);
        a[I] = t[I + k] + u[63 - I];
    }
    KERNEL(private_array) { int p[5] = {k, 2, 3, 4, 5}; p[I % 5 + k] = 9; a[I] = p[b[I] % 5]; }
    KERNEL(constant_argument) { a[I] = c[I + k]; }
    KERNEL(constant_array) { a[I] = table[I % 4 + k]; }
    KERNEL(atomic_sum) { atomic_add(a + I + k, 1); }
    KERNEL(atomic_local) { l[I] = 0; barrier(CLK_LOCAL_MEM_FENCE); a[I] = atomic_inc(l + I + k); }
    KERNEL(atomic_loop) { int old = 7; while (atomic_cmpxchg(a + I + k, old, 7) != old) old = b[I]; }
    KERNEL(vector_load) { a[I] = vload4(I % 16, b + k).w; }
    KERNEL(vector_store) { vstore3((int3)(1), I % 21, a + 1 + k); }
    KERNEL(half_store) { vstore_half(1.0f, 64 + I + k, (global half *)a); }
    KERNEL(copy_in) { event_t e = async_work_group_copy(l, b + k, 64, 0); wait_group_events(1, &e); a[I] = l[I]; }
    KERNEL(copy_out) {
        l[I] = 1;
        barrier(CLK_LOCAL_MEM_FENCE);
        event_t e = async_work_group_strided_copy(a + 1, l, 32 + k, 2, 0);
        wait_group_events(1, &e);
    }
    KERNEL(structure) { ((global Eight *)a)[I % 8] = ((global Eight *)(b + k))[I % 8]; }
    KERNEL(result_pointer) { b[I] = frexp(I + 1.0f, a + I + k); }
    KERNEL(helper) { put(a, I + k); }
    KERNEL(walk) { for (global int *p = a + I % 2; p < a + 64 + k; p += 2) *p = 1; }
    KERNEL(choice) { global int *p = I % 2 ? a : b; p[I + k] = 0; }
    KERNEL(swap) {
        for (int turn = 0; turn < 3 + b[0]; turn++) {
            global int *t = a; a = b; b = t;
            a[I + (turn == 2) * k] = 0;
        }
    }
    KERNEL(through_memory) { global int *rows[3] = {a + 1, b + 1, a + 1}; rows[I % 3][(int)I - 1 + k] = 0; }
    KERNEL(through_integer) { *(global int *)((((ulong)a + 3) & ~3ul) + 4 * (I + k)) = 1; }
    KERNEL(null) { global int *p = k && I == 5 ? 0 : a; p[I] = 1; }";

#[test]
fn every_kind_of_access_is_allowed_up_to_the_end_and_caught_beyond() {
    let names = KINDS.split("\n    KERNEL(").skip(1).map(|rest| rest.split_once(')').unwrap().0);
    let names: Vec<_> = names.collect();
    each_checked_form(&[Producer::Translator15O0], KINDS, |d, program| {
        for name in &names {
            for k in [0, 1] {
                let [a, b, c] = [(); 3].map(|()| d.zeroed::<i32>(64));
                let range = Range::new([64]).local([64]);
                assert_eq!(faults(d, program, name, range, &[&a, &b, &Local(256), &c, &k]), k == 1, "{name} {k}");
            }
        }
    });
}

#[test]
fn an_index_that_only_inlining_shows_to_be_outside_is_caught() {
    const SOURCE: &str = "
        typedef struct { int x, y; } Pair;
        constant int table[3] = {1, 2, 3};
        void set(int *p, int at) { p[at] = 7; }
        int get(int at) { return table[at]; }
        kernel void array(global int *out) { int p[4] = {0}; set(p, 3 + BEYOND); *out = p[3]; }
        kernel void structure(global int *out) { Pair s = {0}; set(&s.x, 1 + BEYOND); *out = s.y; }
        kernel void vector(global int *out) { int4 v = 0; set((int *)&v, 3 + BEYOND); *out = v.w; }
        kernel void scalar(global int *out) { int x; vstore4((uchar4)(7, 0, 0, 0), BEYOND, (uchar *)&x); *out = x; }
        kernel void lookup(global int *out) { *out = get(2 + BEYOND) + 4; }";
    quietly(|d| {
        for beyond in [0, 1] {
            // A producer that optimises would remove the accesses, which are undefined.
            d.forms(&[Producer::Translator15O0], SOURCE, &format!("{CHECK} -DBEYOND={beyond}"), |program| {
                let out = d.zeroed::<i32>(1);
                for name in ["array", "structure", "vector", "scalar", "lookup"] {
                    assert_eq!(faults(d, program, name, 1, &[&out]), beyond == 1, "{name}");
                    assert!(beyond == 1 || d.read::<i32>(&out) == [7], "{name}");
                }
            });
        }
    });
}

#[test]
fn a_pointer_into_shared_memory_has_the_bounds_of_its_allocation() {
    const SOURCE: &str = "kernel void k(global int *p, int at) { p[at] = 1; }";
    each_checked_form(&[Producer::Clang22O2], SOURCE, |d, program| {
        let kernel = program.kernel("k").unwrap();
        // SAFETY: the handles are live, the pointer is within the allocation, and that is freed after its last use.
        unsafe {
            let memory = sys::clSVMAlloc(d.context.raw(), sys::CL_MEM_READ_WRITE, 400, 0);
            assert_eq!(sys::clSetKernelArgSVMPointer(kernel.raw(), 0, memory.byte_add(40).cast::<c_void>()), 0);
            for (at, inside) in [(-11, false), (-10, true), (89, true), (90, false)] {
                kernel.set_arg(1, &at).unwrap();
                d.queue.launch(&kernel, 1).unwrap();
                assert_eq!(d.queue.finish().is_ok(), inside, "{at}");
            }
            sys::clSVMFree(d.context.raw(), memory);
        }
    });
}

#[test]
fn one_bad_launch_in_a_chain_without_events_fails_the_next_blocking_call_and_stops_no_other() {
    each_checked_form(&[Producer::Clang22O2], "kernel void k(global int *p, int at) { p[at]++; }", |d, program| {
        let kernel = program.kernel("k").unwrap();
        for (bad, length) in [(0, 1), (3, 10), (96, 97), (150, 400), (400, 400)] {
            let count = d.zeroed::<i32>(1);
            for turn in 0..length {
                kernel.set_args(&[&count, &i32::from(turn == bad)]).unwrap();
                d.queue.launch(&kernel, 1).unwrap();
            }
            assert_eq!(d.queue.finish().is_err(), bad < length, "{bad} of {length}");
            assert_eq!(d.read::<i32>(&count), [length - i32::from(bad < length)]);
        }
    });
}

const REPORTED: &str = "kernel void blur(global const float *in, global float *out) {
    local float tile[8];
    size_t x = get_global_id(0), y = get_global_id(1);
    tile[get_local_id(0) + (x == 23 && y == 1)] = 1;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[y * 32 + x + (x == 31 && y == 3)] = in[y * 32 + x] + tile[x % 8];
}";

fn run_reported(d: &Rig, program: &Program) -> bool {
    let range = Range::new([32, 4]).local([8, 1]);
    faults(d, program, "blur", range, &[&d.zeroed::<f32>(128), &d.zeroed::<f32>(128)])
}

#[test]
fn a_report_names_the_kernel_argument_offset_work_item_and_line_once() {
    let mut from_source = child(|| {
        each_device(|d| {
            let program = d.build(REPORTED, CHECK);
            assert!(run_reported(d, &program) && run_reported(d, &program));
        });
    });
    let module = spirv(Producer::Translator15O0, REPORTED, "-gline-tables-only -cl-kernel-arg-info");
    let mut from_spirv = child(|| each_device(|d| assert!(run_reported(d, &d.build_il(&module, CHECK)))));

    let mut devices = 0;
    each_device(|_| devices += 1);
    let printed = from_source.run().stderr;
    for report in [
        "kernel blur writes 4 bytes at offset 512 of argument 1 (out), which has 512 bytes\n    in work-item (31, 3), \
         at <kernel>:6:43: out[y * 32 + x + (x == 31 && y == 3)] = in",
        "kernel blur writes 4 bytes at offset 32 of the local variable tile, which has 32 bytes\n    in work-item \
         (23, 1), at <kernel>:4:49: tile[",
    ] {
        assert!((1..=devices).contains(&printed.matches(report).count()), "{printed}");
    }
    let printed = from_spirv.run().stderr;
    assert!(printed.contains("of argument 1 (out), which has 512 bytes\n    in work-item (31, 3), at "), "{printed}");
    assert!(printed.contains("input:6:43\n") && printed.contains("input:4:49\n"), "{printed}");
}

#[test]
fn the_setting_checks_binaries_too_and_leaves_no_checks_in_those_that_it_hands_out() {
    const SOURCE: &str = "kernel void k(global int *p) { p[40] = 1; }";
    // The sub-buffer is too small, and its parent makes that harmless.
    let run = |d: &Rig, binary: &[u8]| {
        let (program, whole) = (Program::from_binary(&d.context, d.device, binary).unwrap(), d.zeroed::<i32>(64));
        program.build("").unwrap();
        faults(d, &program, "k", 1, &[&whole.sub_buffer(sys::CL_MEM_READ_WRITE, 0, 128).unwrap()])
    };
    let file = |d: &Rig| format!("{}.bin", d.is_gpu());
    let mut checked = child(|| {
        each_device(|d| {
            assert!(run(d, &std::fs::read(file(d)).unwrap()));
            std::fs::write(file(d), &d.build(SOURCE, "").binaries().unwrap()[0]).unwrap();
        });
    });
    let directory = tempfile::tempdir().unwrap();
    let path = |d: &Rig| directory.path().join(file(d));
    each_device(|d| std::fs::write(path(d), &d.build(SOURCE, "").binaries().unwrap()[0]).unwrap());
    checked.env("FERRULE_CHECK", "on").command().current_dir(&directory);
    assert!(checked.run().stderr.contains("at an unknown line"));
    each_device(|d| assert!(!run(d, &std::fs::read(path(d)).unwrap())));
}

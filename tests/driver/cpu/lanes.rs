//! Work-items in the lanes of vectors, checked against the host's own arithmetic.

use ferrule_client::{Buffer, Program, Range, sys};

use super::random::Random;
use super::{each_cpu, each_level};
use crate::support::{Form, Producer, Rig, each_device};

const LANES: &str = "__attribute__((intel_reqd_sub_group_size(16)))";

/// The program from source, and from SPIR-V.
fn both(d: &Rig, source: &str, options: &str) -> [Program; 2] {
    Form::both(Producer::Translator15O0).map(|form| form.build(d, source, options))
}

#[test]
fn integer_division_is_exact_and_never_traps() {
    let source = format!(
        "{LANES} kernel void divide(global uint8 *out, global long2 *wide, global const uint *a, global const uint *b, uint u) {{
            size_t i = get_global_id(0);
            uint x = a[i], y = b[i];
            out[i] = (uint8)(x / y, x % y, x / u, x % u, (int)x / (int)y, (int)x % (int)y, (int)x / (int)u, (int)x % (int)u);
            wide[i] = (long2)(((long)x << 32) / (int)y, ((long)x << 32) % (int)u);
        }}"
    );
    let edges = [0, 1, 2, 3, 7, 49, 65537, 1 << 31, (1 << 31) - 1, (1 << 31) + 1, u32::MAX - 48, u32::MAX];
    let mut random = Random(1);
    // Multiples, and their neighbours, are where a rounded quotient would go wrong.
    let mut pairs: Vec<_> = edges.iter().flat_map(|&x| edges.map(|y| (x, y))).collect();
    for (y, step) in edges.into_iter().cycle().zip(0..3000u32) {
        pairs.push(((random.word() / y.max(1)).wrapping_mul(y).wrapping_add(step / 12 % 3).wrapping_sub(1), y));
    }
    let (a, b): (Vec<u32>, Vec<u32>) = pairs.iter().copied().unzip();
    let defined = |x: u32, y: u32| {
        let (signed, by) = (x as i32, y as i32);
        [
            x.checked_div(y),
            x.checked_rem(y),
            signed.checked_div(by).map(|q| q as u32),
            signed.checked_rem(by).map(|r| r as u32),
        ]
    };
    each_level(|d| {
        for program in both(d, &source, "").into_iter().chain([d.build(&source, "-cl-opt-disable")]) {
            for u in edges {
                let (out, wide) = (d.zeroed::<[u32; 8]>(a.len()), d.zeroed::<[i64; 2]>(a.len()));
                d.run(&program, "divide", a.len(), &[&out, &wide, &d.buffer(&a), &d.buffer(&b), &u]);
                for ((&(x, y), found), wide) in
                    pairs.iter().zip(d.read::<[u32; 8]>(&out)).zip(d.read::<[i64; 2]>(&wide))
                {
                    let ([q, r, sq, sr], [uq, ur, usq, usr]) = (defined(x, y), defined(x, u));
                    for (expected, found) in [q, r, uq, ur, sq, sr, usq, usr].into_iter().zip(found) {
                        assert_eq!(expected.unwrap_or(found), found, "{x} by {y} or {u}");
                    }
                    let high = i64::from(x) << 32;
                    let expected = [high.checked_div((y as i32).into()), high.checked_rem((u as i32).into())];
                    assert_eq!([expected[0].unwrap_or(wide[0]), expected[1].unwrap_or(wide[1])], wide);
                }
            }
        }
    });
}

#[test]
fn every_work_item_of_an_odd_range_runs_once() {
    const SOURCE: &str = "kernel void count(global uint *out) {
        out[get_global_linear_id()] += get_global_id(0) + 3 * get_global_id(1) + 7 * get_global_id(2) + get_local_size(0);
    }";
    each_cpu(|d| {
        for program in both(d, SOURCE, "-cl-std=CL3.0") {
            for [x, y, z] in [[1, 1, 1], [100_003, 1, 1], [1, 257, 3], [5000, 7, 1], [33, 31, 29], [3, 1, 5000]] {
                let out = d.zeroed::<u32>(x * y * z);
                d.run(&program, "count", Range::new([x, y, z]).local([1, 1, 1]).offset([1, 2, 3]), &[&out]);
                let expected =
                    (0..x * y * z).map(|i| (i % x + 1 + 3 * (i / x % y + 2) + 7 * (i / x / y + 3) + 1) as u32);
                assert!(d.read::<u32>(&out).into_iter().eq(expected), "{x} by {y} by {z}");
            }
        }
    });
}

#[test]
fn idle_lanes_touch_no_memory() {
    const PAGE: usize = 4096;
    let source = format!(
        "{LANES} kernel void edge(global uchar *bytes, int n, int part) {{
            global uint *words = (global uint *)bytes;
            int i = get_global_id(0) - 5;
            if (part == 0 && i >= 0 && i < n) bytes[i] += 1;
            if (part == 1 && i >= 0 && i < n / 12) words[3 * i + 2] += 0x02020202;
            if (part == 2 && i >= 0 && i < n / 4) words[n / 4 - 1 - i] += 0x04040404;
        }}"
    );
    each_level(|d| {
        let size = 3 * PAGE;
        // SAFETY: the pages are new, and the middle ones stay mapped for as long as the process lives.
        let buffer = unsafe {
            let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
            let inside = libc::mmap(std::ptr::null_mut(), size + 2 * PAGE, libc::PROT_NONE, flags, -1, 0).add(PAGE);
            assert_eq!(libc::mprotect(inside, size, libc::PROT_READ | libc::PROT_WRITE), 0);
            let create = |error| sys::clCreateBuffer(d.context.raw(), sys::CL_MEM_USE_HOST_PTR, size, inside, error);
            Buffer::from_raw(ferrule_client::create("clCreateBuffer", create).unwrap())
        };
        for program in both(d, &source, "") {
            (0..3i32).for_each(|part| d.run(&program, "edge", size + 40, &[&buffer, &(size as i32), &part]));
        }
        assert!(d.read::<u8>(&buffer).into_iter().eq((0..size).map(|i| if i / 4 % 3 == 2 { 14 } else { 10 })));
    });
}

#[test]
fn a_lock_that_work_items_of_one_group_contend_for_is_let_go() {
    const SOURCE: &str = "__attribute__((HOW)) void lock(volatile global int *state) {
        while (atomic_cmpxchg(state, 0, 1) != 0) {}
    }
    __attribute__((intel_reqd_sub_group_size(16))) kernel void add(volatile global int *state) {
        lock(state);
        state[1] += get_global_id(0);
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        atomic_xchg(state, 0);
    }";
    each_cpu(|d| {
        for options in ["-DHOW=always_inline", "-DHOW=noinline"] {
            for program in both(d, SOURCE, options) {
                let state = d.zeroed::<i32>(2);
                d.run(&program, "add", Range::new([256]).local([64]), &[&state]);
                assert_eq!(d.read::<i32>(&state), [0, 255 * 128]);
            }
        }
    });
}

#[test]
fn a_lock_is_let_go_when_its_state_passes_through_memory() {
    const SOURCE: &str = "kernel void add(volatile global int *state, global float *out, int turns) {
        float value = get_global_id(0);
        for (int turn = 0; turn < turns; turn++) value = sqrt(value * 0.5f + 1) / (value + 3) + sin(value);
        out[get_global_id(0)] = value;
        volatile int taken = 1;
        while (taken) taken = atomic_cmpxchg(state, 0, 1);
        state[1]++;
        atomic_xchg(state, 0);
    }";
    each_cpu(|d| {
        for program in both(d, SOURCE, "") {
            let (state, range) = (d.zeroed::<i32>(2), Range::new([120]).local([40]));
            d.run(&program, "add", range, &[&state, &d.zeroed::<f32>(120), &21]);
            assert_eq!(d.read::<i32>(&state), [0, 120]);
        }
    });
}

#[test]
fn a_divisor_that_unrolling_shows_to_be_zero_harms_nothing_else() {
    const SOURCE: &str = "kernel void divide(global int *out) {
        int i = get_global_id(0), value = out[i];
        for (int j = 0; j < 4; j++) if (value % j == 1) out[64 + i] = j;
        out[i] = 6;
    }";
    each_device(|d| {
        for program in both(d, SOURCE, "") {
            let out = d.buffer(&[7_i32; 128]);
            d.run(&program, "divide", 64, &[&out]);
            assert_eq!(d.read::<i32>(&out), [[6; 64], [3; 64]].concat());
        }
    });
}

#[test]
fn lanes_that_add_to_one_counter_get_disjoint_ranges() {
    let source = format!(
        "{LANES} kernel void claim(global uint *next, global uint *owners) {{
            uint i = get_global_id(0);
            if (i % 7 != 3)
                for (uint at = atomic_add(next, i % 4), k = 0; k < i % 4; k++) owners[at + k] += i;
        }}"
    );
    let expected: Vec<u32> = (0..1000).filter(|i| i % 7 != 3).flat_map(|i| vec![i; i as usize % 4]).collect();
    each_level(|d| {
        for program in both(d, &source, "") {
            let (next, owners) = (d.zeroed::<u32>(1), d.zeroed::<u32>(expected.len()));
            d.run(&program, "claim", 1000, &[&next, &owners]);
            let mut owners = d.read::<u32>(&owners);
            owners.sort();
            assert_eq!((d.read::<u32>(&next)[0] as usize, &owners), (expected.len(), &expected));
        }
    });
}

#[test]
fn sub_groups_have_the_required_size_and_know_their_active_lanes() {
    const SOURCE: &str = "__attribute__((intel_reqd_sub_group_size(SIZE))) kernel void lanes(global uint4 *out) {
        uint l = get_local_linear_id(), size = get_sub_group_size();
        uint4 found = (uint4)(size, sub_group_shuffle(l * l, (5 * get_sub_group_local_id() + 3) % size), 0, 0);
        if (l % 3 == 0) found.z = sub_group_ballot(l % 2 == 0).x;
        for (uint turn = 0; turn < l % 4; turn++) found.w += sub_group_non_uniform_reduce_add(l);
        out[l] = found;
    }";
    const ITEMS: u32 = 75;
    each_level(|d| {
        for size in [8, 16, 32] {
            for program in both(d, SOURCE, &format!("-cl-std=CL3.0 -DSIZE={size}")) {
                let out = d.zeroed::<[u32; 4]>(ITEMS as usize);

                d.run(&program, "lanes", Range::new([5, 5, 3]).local([5, 5, 3]), &[&out]);
                let expected = (0..ITEMS).map(|l| {
                    let first = l - l % size;
                    let peers = first..ITEMS.min(first + size);
                    let ballot =
                        peers.clone().filter(|peer| l % 3 == 0 && peer % 6 == 0).map(|peer| 1 << (peer - first)).sum();
                    let sums = (0..l % 4).flat_map(|turn| peers.clone().filter(move |peer| turn < peer % 4)).sum();
                    let count = peers.len() as u32;
                    [count, (first + (5 * (l - first) + 3) % count).pow(2), ballot, sums]
                });
                assert_eq!(d.read::<[u32; 4]>(&out), expected.collect::<Vec<_>>(), "in sub-groups of {size}");
            }
        }
    });
}

#[test]
fn a_recursive_function_knows_its_work_item() {
    let source = format!(
        "uint tree(uint depth) {{ return depth == 0 ? get_global_id(0) + get_local_id(0) : tree(depth - 1) * 2 + tree(depth / 2); }}
        {LANES} kernel void walk(global uint *out) {{ out[get_global_id(0)] = tree(get_global_id(0) % 5); }}"
    );
    fn tree(depth: u32, leaf: u32) -> u32 {
        if depth == 0 { leaf } else { tree(depth - 1, leaf) * 2 + tree(depth / 2, leaf) }
    }
    each_cpu(|d| {
        for program in both(d, &source, "") {
            let out = d.zeroed::<u32>(60);
            d.run(&program, "walk", Range::new([60]).local([20]), &[&out]);
            assert!(d.read::<u32>(&out).into_iter().eq((0..60).map(|i| tree(i % 5, i + i % 20))));
        }
    });
}

#[test]
fn a_kernel_that_inlining_would_make_a_billion_instructions_long_builds() {
    const LEVELS: u32 = 26;
    let mut source = "uint f0(uint x) { return x * 3 + 1; }\n".to_owned();
    for level in 1..=LEVELS {
        let below = level - 1;
        source +=
            &format!("uint f{level}(uint x) {{ return x & 1 ? f{below}(x / 2) + {level} : f{below}(x + 3) * 5; }}\n");
    }
    source += &format!("kernel void deep(global uint *out) {{ out[get_global_id(0)] = f{LEVELS}(get_global_id(0)); }}");
    fn expected(level: u32, x: u32) -> u32 {
        match level {
            0 => x * 3 + 1,
            _ if x % 2 == 1 => expected(level - 1, x / 2).wrapping_add(level),
            _ => expected(level - 1, x + 3).wrapping_mul(5),
        }
    }
    each_cpu(|d| {
        for program in both(d, &source, "") {
            let out = d.zeroed::<u32>(100);
            d.run(&program, "deep", 100, &[&out]);
            assert!(d.read::<u32>(&out).into_iter().eq((0..100).map(|x| expected(LEVELS, x))));
        }
    });
}

#[test]
fn one_index_into_two_views_of_a_buffer_reads_two_places() {
    let source = format!(
        "{LANES} kernel void views(global uint *out, global const uint *in) {{
            uint i = in[get_global_id(0)] % 32;
            uint2 pair = ((global const uint2 *)in)[i];
            out[get_global_id(0)] = pair.x * pair.y + in[i] + in[(i * i) % 64];
        }}"
    );
    let input: Vec<u32> = (0..64).map(|i| i * 7 + 3).collect();
    let expected = input
        .iter()
        .map(|&word| word as usize % 32)
        .map(|i| input[2 * i] * input[2 * i + 1] + input[i] + input[i * i % 64]);
    each_level(|d| {
        for program in both(d, &source, "") {
            let out = d.zeroed::<u32>(64);
            d.run(&program, "views", 64, &[&out, &d.buffer(&input)]);
            assert!(d.read::<u32>(&out).into_iter().eq(expected.clone()));
        }
    });
}

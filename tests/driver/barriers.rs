//! Barriers in every place that control flow can put them. Each kernel is checked against a loop on the host.

use ferrule_client::{Local, Range};

use crate::support::each_device;

const GROUPS: usize = 3;
const SHAPES: [[usize; 3]; 7] = [[1, 1, 1], [7, 1, 1], [64, 1, 1], [100, 1, 1], [5, 3, 1], [16, 4, 2], [1, 9, 3]];

/// `body` has the work-item's linear id `l`, the group's size `n` and number `g`, `n` words of local memory `t`, an
/// argument `three`, and `OUT` for its result, which starts as zero. `expected` gets `l`, `n` and `g`.
fn check(helpers: &str, body: &str, expected: impl Fn(u32, u32, u32) -> u32) {
    let source = format!(
        "#define SYNC barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
        #define OUT out[g * n + l]
        {helpers}
        kernel void test(global uint *out, local uint *t, uint three) {{
            uint l = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
            uint n = get_local_size(0) * get_local_size(1) * get_local_size(2), g = get_group_id(0);
            {body}
        }}"
    );
    each_device(|d| {
        d.each_form(&source, "", |program| {
            for [x, y, z] in SHAPES {
                let size = x * y * z;
                let out = d.zeroed::<u32>(GROUPS * size);
                d.run(
                    program,
                    "test",
                    Range::new([GROUPS * x, y, z]).local([x, y, z]),
                    &[&out, &Local(4 * size), &3u32],
                );
                let n = size as u32;
                let expected: Vec<_> = (0..GROUPS as u32 * n).map(|index| expected(index % n, n, index / n)).collect();
                assert_eq!(d.read::<u32>(&out), expected, "in groups of {x} by {y} by {z}");
            }
        });
    });
}

/// Passes `value` to the work-item before, through local memory.
const PASS: &str = "uint pass(local uint *t, uint l, uint n, uint value) {
    t[l] = value; SYNC;
    value = t[(l + 1) % n]; SYNC;
    return value;
}";

#[test]
fn writes_before_a_barrier_are_seen_after_it() {
    check("", "t[l] = 10 * l + g; SYNC; OUT = t[n - 1 - l];", |l, n, g| 10 * (n - 1 - l) + g);
}

#[test]
fn a_barrier_orders_global_memory() {
    check("", "OUT = l + g; SYNC; uint v = out[g * n + n - 1 - l]; SYNC; OUT = v;", |l, n, g| n - 1 - l + g);
}

#[test]
fn barriers_may_begin_and_end_a_kernel_and_follow_each_other() {
    check("", "SYNC; SYNC; t[l] = l; SYNC; SYNC; OUT = t[n - 1]; SYNC;", |_, n, _| n - 1);
}

#[test]
fn a_reduction_halves_its_stride_at_each_barrier() {
    let body = "t[l] = l * l + g; SYNC;
        for (uint stride = 64; stride > 0; stride /= 2) {
            if (l < stride && l + stride < n) t[l] += t[l + stride];
            SYNC;
        }
        OUT = t[0];";
    check("", body, |_, n, g| (0..n).map(|l| l * l + g).sum());
}

#[test]
fn a_loop_with_barriers_may_run_no_times() {
    check(PASS, "uint v = l; for (uint i = 0; i < g; i++) v = pass(t, l, n, v); OUT = v;", |l, n, g| (l + g) % n);
}

#[test]
fn nested_loops_keep_their_counters_across_barriers() {
    let body = "uint v = l, sum = 0;
        for (uint i = 0; i < three; i++) {
            for (uint j = 0; j <= i + g; j++) { v = pass(t, l, n, v); sum += 10 * i + j; }
            SYNC;
        }
        OUT = 1000 * sum + v;";
    check(PASS, body, |l, n, g| {
        let steps = (0..3).flat_map(|i| (0..=i + g).map(move |j| 10 * i + j));
        1000 * steps.clone().sum::<u32>() + (l + steps.count() as u32) % n
    });
}

#[test]
fn each_arm_of_a_uniform_branch_may_have_its_own_barriers() {
    let body = "uint v = l;
        if (g == 1) v = pass(t, l, n, v) + 100; else if (g == 2) v = pass(t, l, n, pass(t, l, n, v)) + 200;
        OUT = v;";
    check(PASS, body, |l, n, g| (l + g) % n + 100 * g);
}

#[test]
fn a_loop_may_break_and_continue_between_barriers() {
    let body = "uint v = l;
        for (uint i = 0;; i++) {
            t[l] = v; SYNC;
            if (i == three + g) break;
            v = t[(l + 1) % n]; SYNC;
            if (i & 1) continue;
            v += 1000;
        }
        OUT = v;";
    check("", body, |l, n, g| (l + 3 + g) % n + 1000 * (3 + g).div_ceil(2));
}

#[test]
fn a_loop_may_end_on_what_the_group_has_written() {
    let body = "local uint left;
        if (l == 0) left = three + g;
        SYNC;
        uint v = l;
        while (left > 0) { v = pass(t, l, n, v); if (l == n - 1) left--; SYNC; }
        OUT = v;";
    check(PASS, body, |l, n, g| (l + 3 + g) % n);
}

#[test]
fn values_that_swap_in_a_loop_stay_apart() {
    let body = "uint a = l, b = 7, c = 1, d = 2;
        for (uint i = 0; i < three + g; i++) { uint e = a; a = b; b = e; e = c; c = d; d = e; SYNC; }
        OUT = 1000 * a + 10 * b + c;";
    check("", body, |l, _, g| if g % 2 == 0 { 7002 + 10 * l } else { 1000 * l + 71 });
}

#[test]
fn a_whole_group_may_return_before_a_barrier() {
    check(PASS, "if (g == 1) return; OUT = pass(t, l, n, l) + 1;", |l, n, g| if g == 1 { 0 } else { (l + 1) % n + 1 });
}

/// The specification leaves this undefined, but GPUs allow it and programs do it.
#[test]
fn work_items_that_have_returned_are_not_waited_for() {
    let body = "uint m = (n + 1) / 2;
        if (l >= m) return;
        uint v = l;
        for (uint i = 0; i < three; i++) v = pass(t, l, m, v);
        OUT = v + 1;";
    check(PASS, body, |l, n, _| if l < n.div_ceil(2) { (l + 3) % n.div_ceil(2) + 1 } else { 0 });
}

#[test]
fn a_loop_of_its_own_length_may_come_between_barriers() {
    let body = "uint sum = 0, i = 0;
        t[l] = l; SYNC;
        for (; i * i < l; i++) sum += t[i];
        SYNC; t[l] = sum; SYNC;
        OUT = 100 * t[n - 1 - l] + i;";
    let root = |l: u32| (0..).find(|i| i * i >= l).unwrap();
    check("", body, |l, n, _| 100 * (0..root(n - 1 - l)).sum::<u32>() + root(l));
}

#[test]
fn private_arrays_and_pointers_to_them_survive_barriers() {
    let body = "uint a[5], b[5];
        for (uint i = 0; i < three + 2; i++) { a[i] = l + i; b[i] = 2 * l + i; }
        uint *p = l & 1 ? a + g : b + g;
        SYNC; *p += 100; SYNC;
        OUT = 1000 * a[g] + b[g] + p[1];";
    check("", body, |l, _, g| {
        if l % 2 == 1 { 1000 * (l + g + 100) + 3 * l + 2 * g + 1 } else { 1000 * (l + g) + 4 * l + 2 * g + 101 }
    });
}

#[test]
fn values_of_every_size_survive_barriers() {
    let body = "t[l] = l; SYNC;
        uint v = t[n - 1 - l];
        bool odd = v & 1; uchar c = v; ulong16 wide = (ulong16)(v) << 33; float3 f = (float3)(v, 1, 2) * 0.5f;
        SYNC; t[l] = 0; SYNC;
        OUT = (odd ? t[l] + 1000 : three) + c + (wide.sf >> 33) + (uint)(2 * f.x + f.z);";
    check("", body, |l, n, _| 3 * (n - 1 - l) + 1 + if (n - 1 - l) % 2 == 1 { 1000 } else { 3 });
}

#[test]
fn a_loop_with_two_entries_may_hold_a_barrier() {
    let body = "uint v = l, i = 0;
        if (g == 1) goto middle;
        top: v = pass(t, l, n, v);
        middle: SYNC;
        if (++i < three) goto top;
        OUT = v;";
    check(PASS, body, |l, n, g| (l + if g == 1 { 2 } else { 3 }) % n);
}

#[test]
fn a_switch_may_fall_through_barriers() {
    let body = "uint v = l;
        switch (g) { case 2: v = pass(t, l, n, v); case 1: v = pass(t, l, n, v); break; case 7: v = 0; }
        OUT = v;";
    check(PASS, body, |l, n, g| (l + g) % n);
}

#[test]
fn atomics_on_local_memory_count_every_work_item() {
    let body = "t[l] = 0; SYNC; atomic_add(&t[l / 4], l); atomic_inc(&t[0]); SYNC; OUT = t[l];";
    check("", body, |l, n, _| (0..n).filter(|other| other / 4 == l).sum::<u32>() + if l == 0 { n } else { 0 });
}

//! Atomic functions under contention.

use ferrule_client::Range;

use super::{apply, everywhere, everywhere_with};
use crate::support::Producer;

const ITEMS: usize = 4096;

fn groups() -> Range {
    Range::new([ITEMS]).local([64])
}

#[test]
fn no_update_is_lost_in_32_or_64_bits() {
    let source = "
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
    kernel void k(global long *out, global const int *in) {
        local int sum;
        int i = get_global_id(0);
        if (get_local_id(0) == 0) sum = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_add(&sum, i);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (get_local_id(0) == 0) atom_add(out, (long)sum << 20);
        atom_dec(out + 1), atom_min(out + 2, -((long)i << 32)), atom_max((global ulong *)out + 3, (ulong)-i);
        atomic_or((global uint *)(out + 4), 1u << i % 31);
        global int *counter = (global int *)(out + 5);
        for (int seen = 0, old; (old = atomic_cmpxchg(counter, seen, seen + in[0])) != seen;) seen = old;
    }";
    let n = ITEMS as i64;
    everywhere(source, "", |d, program| {
        let expected = [(n * (n - 1) / 2) << 20, -n, -((n - 1) << 32), -1, i32::MAX.into(), 3 * n];
        assert_eq!(apply::<_, i64>(d, program, "k", groups(), &[3], 6), expected);
    });
}

#[test]
fn the_last_group_to_acquire_sees_what_all_released() {
    let source = "kernel void k(global int *out, global const int *in) {
        if (get_local_id(0) != 0) return;
        int groups = get_num_groups(0), sum = 0;
        out[2 + get_group_id(0)] = in[0];
        if (atomic_fetch_add_explicit((global atomic_int *)out, 1, memory_order_acq_rel, memory_scope_device) != groups - 1)
            return;
        for (int i = 0; i < groups; i++) sum += out[2 + i];
        atomic_store((global atomic_int *)out + 1, sum);
    }";
    everywhere(source, "-cl-std=CL2.0", |d, program| {
        assert_eq!(apply::<_, i32>(d, program, "k", groups(), &[7], 66)[..2], [64, 7 * 64]);
    });
}

#[test]
fn a_failed_exchange_reports_the_value_that_it_met() {
    let source = "kernel void k(global int *out, global const int *in) {
        global atomic_int *cell = (global atomic_int *)out;
        atomic_init(cell, in[0]);
        int expected = 4;
        out[1] = atomic_compare_exchange_strong(cell, &expected, 9), out[2] = expected;
        out[3] = atomic_compare_exchange_strong(cell, &expected, 9), out[4] = atomic_exchange(cell, 2);
        out[5] = atomic_flag_test_and_set((global atomic_flag *)out + 7);
        out[6] = atomic_flag_test_and_set((global atomic_flag *)out + 7);
        atomic_flag_clear((global atomic_flag *)out + 7);
    }";
    everywhere(source, "-cl-std=CL2.0", |d, program| {
        assert_eq!(apply::<_, i32>(d, program, "k", 1, &[5], 8), [2, 0, 5, 1, 9, 0, 1, 0]);
    });
}

#[test]
fn floating_point_sums_and_extremes_are_atomic() {
    let source = "kernel void k(global double *out, global const int *in) {
        local T cells[3];
        local A *atoms = (local A *)cells;
        int i = get_local_id(0);
        if (i < 3) cells[i] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        atomic_fetch_sub(atoms, (T)0.5), atomic_fetch_min(atoms + 1, (T)(5 - i)), atomic_fetch_max(atoms + 2, (T)i);
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 3) atomic_fetch_add_explicit((global atomic_double *)out + i, cells[i], memory_order_relaxed);
    }";
    for name in ["half", "float", "double"] {
        let extensions =
            "+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float_min_max,+SPV_EXT_shader_atomic_float16_add";
        let options = format!("-cl-std=CL2.0 -DT={name} -DA=atomic_{name} --spirv-ext={extensions}");
        everywhere_with(Producer::Clang22O0, source, &options, |d, program| {
            let expected = [-32.0, -58.0, 63.0].map(|cell| 64.0 * cell);
            assert_eq!(apply::<_, f64>(d, program, "k", groups(), &[0], 3), expected, "{name}");
        });
    }
}

#[test]
fn sums_of_floats_keep_subnormal_numbers_and_signed_zeros() {
    let source = "kernel void k(global float *out, global const float *in) {
        size_t i = 2 * get_global_id(0);
        out[i] = in[i];
        out[i + 1] = atomic_fetch_add((global atomic_float *)out + i, in[i + 1]);
    }";
    let magnitudes = [0.0, 1e-45, 1e-40, f32::MIN_POSITIVE, 1.5 * f32::MIN_POSITIVE, 7e-31, 8e-31, 1.0];
    let values: Vec<_> = magnitudes.into_iter().flat_map(|x| [x, -x]).collect();
    let pairs: Vec<_> = values.iter().flat_map(|&a| values.iter().map(move |&b| [a, b])).collect();
    let expected: Vec<_> = pairs.iter().map(|&[a, b]| [(a + b).to_bits(), a.to_bits()]).collect();
    let options = "-cl-std=CL2.0 --spirv-ext=+SPV_EXT_shader_atomic_float_add";
    everywhere_with(Producer::Clang22O0, source, options, |d, program| {
        assert_eq!(apply::<_, [u32; 2]>(d, program, "k", pairs.len(), &pairs, pairs.len()), expected);
    });
}

#[test]
fn a_sum_of_halves_hands_on_the_bits_of_a_nan() {
    let source = "kernel void k(global ushort *out, global const ushort *in) {
        size_t i = get_global_id(0);
        out[i] = in[2 * i];
        atomic_fetch_add((global atomic_half *)out + i, as_half(in[2 * i + 1]));
    }";
    let pairs: [[u16; 2]; 4] = [[0xffff, 0x3c00], [0x3c00, 0x7c01], [0x7c00, 0xfc00], [0x0001, 0x03ff]];
    let options = "-cl-std=CL2.0 --spirv-ext=+SPV_EXT_shader_atomic_float_add,+SPV_EXT_shader_atomic_float16_add";
    everywhere_with(Producer::Clang22O0, source, options, |d, program| {
        assert_eq!(apply::<_, u16>(d, program, "k", 4, &pairs, 4), [0xffff, 0x7e01, 0xfe00, 0x0400]);
    });
}

#[test]
fn exchanges_of_halves_lose_no_value_and_leave_their_neighbours() {
    let source = "kernel void k(global ushort *out, global const ushort *in) {
        int i = get_global_id(0);
        half mine = as_half((ushort)(i + 1));
        for (int turn = 0; turn <= i % 5; turn++)
            mine = atomic_exchange((global atomic_half *)out + in[0] + i % 3, mine);
        out[5 + i] = as_ushort(mine);
    }";
    everywhere_with(Producer::Clang22O0, source, "-cl-std=CL2.0", |d, program| {
        let mut values = apply::<_, u16>(d, program, "k", groups(), &[1u16], 5 + ITEMS);
        assert_eq!([values[0], values[4]], [0, 0]);
        values.sort_unstable();
        assert!(values.into_iter().eq([0; 4].into_iter().chain(0..=ITEMS as u16)));
    });
}

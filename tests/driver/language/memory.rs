//! Copies by work-groups, generic pointers, fences and clocks.

use ferrule_client::{Local, Range, sys};

use super::{apply, everywhere, everywhere_with};
use crate::support::Producer;

#[test]
fn a_group_copies_more_elements_than_it_has_work_items() {
    let source = "kernel void k(global int *out, global const int *in) {
        local int tile[100];
        event_t event = async_work_group_strided_copy(tile, in + get_group_id(0), 100, 2, 0);
        wait_group_events(1, &event);
        event = async_work_group_copy(out + 100 * get_group_id(0), tile, 100, 0);
        wait_group_events(1, &event);
    }";
    let expected: Vec<i32> = (0..200).step_by(2).chain((1..200).step_by(2)).collect();
    everywhere(source, "", |d, program| {
        let range = Range::new([6, 5]).local([3, 5]);
        assert_eq!(apply::<_, i32>(d, program, "k", range, &(0..200).collect::<Vec<i32>>(), 200), expected);
    });
}

#[test]
fn a_generic_pointer_knows_its_address_space() {
    let source = "kernel void k(global int4 *out, global int *in) {
        local int shared[2];
        int own = 30, i = get_global_id(0);
        shared[1] = 20;
        barrier(CLK_LOCAL_MEM_FENCE);
        int *p = in[i] == 0 ? (int *)in + 3 : in[i] == 1 ? (int *)shared + 1 : &own;
        out[i] = (int4)(to_global(p) ? *to_global(p) : 0, to_local(p) ? *to_local(p) : 0,
                        to_private(p) ? *to_private(p) : 0, in[i] < 2 ? get_fence(p) : 0);
    }";
    everywhere(source, "-cl-std=CL2.0", |d, program| {
        let results: Vec<[i32; 4]> = apply(d, program, "k", Range::new([3]).local([3]), &[0, 1, 2, 10], 3);
        assert_eq!(results, [[10, 0, 0, 2], [0, 20, 0, 1], [0, 0, 30, 0]]);
    });
}

#[test]
fn fences_keep_a_warp_in_step_when_some_lanes_are_gone_or_elsewhere() {
    let source = "kernel void k(global int *out, global const int *in) {
        local int ring[64];
        int i = get_local_id(0), lanes = in[0], value = i;
        if (i % 32 >= lanes) return;
        for (int round = 0; round < 5; round++) {
            if (i % 3 == round) {
                out[i] = -1;
                mem_fence(CLK_GLOBAL_MEM_FENCE);
            }
            ring[i] = value;
            mem_fence(CLK_LOCAL_MEM_FENCE);
            value = ring[i / 32 * 32 + (i % 32 + 1) % lanes];
            mem_fence(CLK_LOCAL_MEM_FENCE);
        }
        out[i] = value;
    }";
    let expected: Vec<i32> = (0..52).map(|i| if i % 32 < 20 { i / 32 * 32 + (i % 32 + 5) % 20 } else { 0 }).collect();
    everywhere(source, "", |d, program| {
        let results: Vec<i32> = apply(d, program, "k", Range::new([52]).local([52]), &[20], 52);
        // Only a GPU has warps. On the CPU the kernel has only to end.
        assert!(results == expected || !d.is_gpu(), "{results:?}");
    });
}

#[test]
fn clocks_advance() {
    let source = "kernel void k(global ulong *out, volatile global uint *in) {
        out[0] = clock_read_device(), out[2] = clock_read_work_group(), out[4] = as_ulong(clock_read_hilo_sub_group());
        for (int i = 0; i < 20000; i++) in[0] += i;
        out[1] = clock_read_device(), out[3] = clock_read_work_group(), out[5] = clock_read_sub_group();
    }";
    everywhere_with(Producer::Clang22O0, source, "-cl-std=CL3.0 --spirv-ext=+SPV_KHR_shader_clock", |d, program| {
        let readings: Vec<[u64; 2]> = apply(d, program, "k", 1, &[0], 3);
        assert!(readings.iter().all(|[before, after]| before < after), "{readings:?}");
    });
}

#[test]
fn a_store_of_some_bytes_of_a_float_keeps_their_bits() {
    let source = "struct __attribute__((packed)) parts { uchar of_half, gap[3]; double whole; uint end; };
    kernel void k(global struct parts *out, global const double *in) {
        out->of_half = as_ushort((half)in[0] + (half)in[1]);
        out->whole = in[0] + in[1];
        *(global ushort *)(out + 1) = as_uint((float)in[0] + (float)in[1]);
        ((global uint *)(out + 1))[1] = as_ulong(in[0] * in[1]);
    }";
    let input = [3.0, 4.00390625];
    let (sum, product): (f64, f64) = (input[0] + input[1], input[0] * input[1]);
    everywhere(source, "", |d, program| {
        let bytes: Vec<u8> = apply(d, program, "k", 1, &input, 32);
        // The sum is the half 0x4701.
        assert_eq!((bytes[0], &bytes[4..12]), (1, &sum.to_le_bytes()[..]));
        assert_eq!(bytes[16..18], (sum as f32).to_le_bytes()[..2]);
        assert_eq!(bytes[20..24], product.to_le_bytes()[..4]);
    });
}

#[test]
fn a_group_can_use_all_the_devices_local_memory() {
    let source = "kernel void k(global uint *out, local uint *rest, uint words) {
        local uint own[4096];
        uint id = get_local_id(0), sum = 0;
        for (uint i = id; i < 4096; i += 64) own[i] = i;
        for (uint i = id; i < words; i += 64) rest[i] = 4096 + i;
        barrier(CLK_LOCAL_MEM_FENCE);
        for (uint i = 63 - id; i < 4096 + words; i += 64) sum += i < 4096 ? own[i] : rest[i - 4096];
        atomic_add(out, sum);
    }";
    everywhere(source, "", |d, program| {
        let all = d.device.info::<u64>(sys::CL_DEVICE_LOCAL_MEM_SIZE).unwrap() / 4;
        let (words, out) = (all as u32 - 4096, d.zeroed::<u32>(1));
        d.run(program, "k", Range::new([64]).local([64]), &[&out, &Local(4 * words as usize), &words]);
        assert_eq!(d.read::<u32>(&out), [(all * (all - 1) / 2) as u32]);
    });
}

#[test]
fn a_warp_sums_volatile_local_memory_with_no_barrier() {
    let source = "kernel void k(global int *out, global const int *in) {
        volatile local int sums[64];
        int i = get_local_id(0);
        sums[i] = in[get_global_id(0)];
        barrier(CLK_LOCAL_MEM_FENCE);
        if (i < 32) {
            sums[i] += sums[i + 32];
            if (i < 16) sums[i] += sums[i + 16];
            if (i < 8) sums[i] += sums[i + 8];
            sums[i] += sums[i + 4], sums[i] += sums[i + 2], sums[i] += sums[i + 1];
        }
        if (i == 0) out[get_group_id(0)] = sums[0];
    }";
    let input = Vec::from_iter((0..64 * 1000).map(|i| i * 7 % 1001));
    let expected = Vec::from_iter(input.chunks(64).map(|group| group.iter().sum::<i32>()));
    everywhere(source, "", |d, program| {
        let results: Vec<i32> = apply(d, program, "k", Range::new([input.len()]).local([64]), &input, 1000);
        assert!(results == expected || !d.is_gpu());
    });
}

#[test]
fn a_null_pointer_to_local_memory_stays_null() {
    let source = "__attribute__((noinline)) int is_null(int *p) { return p == 0; }
    __attribute__((noinline)) int widens_to_null(local int *p) { return is_null(p); }
    kernel void k(global int *out, global int *in) {
        local int first[4];
        local int *table[8] = {0};
        table[in[1]] = first;
        for (int i = 0; i < 2; i++) {
            local int *p = table[in[i]];
            int *wide = p;
            out[4 * i] = p == 0, out[4 * i + 1] = widens_to_null(p), out[4 * i + 2] = is_null(in[i] ? (int *)first : 0);
            out[4 * i + 3] = (local int *)wide == 0 && to_local(in[i] ? wide : (int *)in) == 0;
        }
    }";
    everywhere(source, "-cl-std=CL2.0", |d, program| {
        assert_eq!(apply::<_, [i32; 4]>(d, program, "k", 1, &[0, 1], 2), [[1; 4], [0; 4]]);
    });
}

#[test]
fn variables_have_the_alignment_that_they_declare() {
    let source = "#define ALIGNED(bytes) __attribute__((aligned(bytes)))
    global char before = 1, a[3] ALIGNED(256) = {2}, b[3] ALIGNED(4096) = {3};
    kernel void k(global uint *out, global const int *in) {
        local char c[3] ALIGNED(256), d[3] ALIGNED(2048);
        c[in[0]] = 4, d[in[0]] = 5;
        volatile size_t addresses[4] = {(size_t)a, (size_t)b, (size_t)c, (size_t)d};
        out[0] = addresses[0] % 256, out[1] = addresses[1] % 4096, out[2] = addresses[2] % 256, out[3] = addresses[3] % 2048;
        out[4] = before++, out[5] = a[0]++, out[6] = b[0]++, out[7] = c[0], out[8] = d[0];
    }";
    everywhere(source, "-cl-std=CL2.0", |d, program| {
        assert_eq!(apply::<_, u32>(d, program, "k", 1, &[0], 9), [0, 0, 0, 0, 1, 2, 3, 4, 5]);
    });
}

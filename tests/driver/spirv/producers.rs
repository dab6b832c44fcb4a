//! What the packaged producers make of the harder parts of OpenCL C.

use bytemuck::{Pod, Zeroable};
use ferrule_client::Range;

use crate::support::{Producer, each_device, spirv};

pub const OPTIONS: &str = "-cl-std=CL2.0";

pub const SOURCE: &str = r#"
typedef struct { char tag; float4 place; int counts[3]; } Body;
typedef struct Node { global struct Node *next; int value; } Node;
typedef union { float real; uchar bytes[4]; } Bits;

global int table[4] = {10, 20, 30, 40};
global int *global third = &table[2];
global Node last = {0, 7};
global Node first = {&last, 5};
constant char *constant words[2] = {"no", "yes"};

__attribute__((noinline)) Body moved(Body body, char by) {
    body.tag += by;
    body.place += (float4)(1, 2, 3, 4);
    return body;
}

int total(const int *values, int count) {
    int sum = 0;
#pragma unroll 2
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

kernel void k(global int *out, Body body, int one) {
    local int shared[4];
    int id = get_local_id(0), own[24] = {0}, primes[5] = {2, 3, 5, 7, 11};
    own[id + one] = primes[id + one];
    shared[id] = id * id;
    barrier(CLK_LOCAL_MEM_FENCE);
    atomic_add(out, total(own, 24));
    if (id != 0)
        return;

    Body after = moved(body, one);
    out[1] = 100 * after.tag + body.tag + (int)after.place.w + after.counts[one];
    out[2] = total(shared, 3 + one) + total(table, 1 + one);
    out[3] = *third + words[one][2];
    for (global Node *node = &first; node; node = node->next)
        out[4] += node->value;
    Bits bits = {one};
    out[5] = bits.bytes[2 + one];
    int *anywhere = one ? (int *)shared : (int *)own;
    out[6] = (to_local(anywhere) != 0) + 2 * (to_global(anywhere) != 0) + 4 * (to_private(anywhere) != 0);
    switch (one + id) {
    case 0: out[7] = 13; break;
    case 1: out[7] = 17; break;
    case 2: out[7] = 4; break;
    case 3: out[7] = 90; break;
    }
    int expected = 0;
    atomic_compare_exchange_strong((global atomic_int *)&out[7], &expected, 1);
    out[8] = expected;
}"#;

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Body {
    tag: [i8; 16],
    place: [f32; 4],
    counts: [i32; 4],
}

fn check(d: &crate::support::Rig, program: &ferrule_client::Program) {
    let (out, body) = (d.zeroed::<i32>(9), Body { tag: [3; 16], place: [10.0; 4], counts: [1000, 2000, 3000, 0] });
    d.run(program, "k", Range::new([4]).local([4]), &[&out, &body, &1]);
    assert_eq!(d.read::<i32>(&out), [3 + 5 + 7 + 11, 400 + 3 + 14 + 2000, 14 + 30, 30 + 115, 12, 0x3f, 1, 17, 17]);
}

#[test]
fn structures_generic_pointers_and_initialisers_work_from_every_producer() {
    each_device(|d| d.each_form(SOURCE, OPTIONS, |program| check(d, program)));
}

#[test]
fn debug_information_changes_nothing() {
    let producers = [Producer::Translator15O0, Producer::Translator15O2];
    each_device(|d| d.forms(&producers, SOURCE, &format!("{OPTIONS} -g"), |program| check(d, program)));
}

#[test]
fn a_module_runs_in_either_byte_order() {
    let mut il = spirv(Producer::Clang22O2, SOURCE, OPTIONS);
    il.chunks_mut(4).for_each(<[u8]>::reverse);
    each_device(|d| check(d, &d.build_il(&il, "")));
}

#[test]
fn a_copy_out_of_a_packed_structure_assumes_no_alignment() {
    const SOURCE: &str = "typedef struct { int4 lanes[4]; } Block;
        typedef struct __attribute__((packed)) { char tag; Block block; } Packed;
        kernel void k(global Block *out, global const Packed *in) { out[get_global_id(0)] = in[get_global_id(0)].block; }";
    let bytes: Vec<u8> = (0..130).collect();
    each_device(|d| {
        d.each_form(SOURCE, "", |program| {
            let out = d.zeroed::<u8>(128);
            d.run(program, "k", 2, &[&out, &d.buffer(&bytes)]);
            assert_eq!(d.read::<u8>(&out), [&bytes[1..65], &bytes[66..]].concat());
        });
    });
}

#[test]
fn a_kernel_can_call_another() {
    const SOURCE: &str = "kernel void add(global int *out, int n) { *out += n; }
        kernel void k(global int *out) { add(out, 2); add(out, 3); }";
    each_device(|d| {
        d.each_form(SOURCE, "", |program| {
            let out = d.zeroed::<i32>(1);
            d.run(program, "k", 1, &[&out]);
            d.run(program, "add", 1, &[&out, &10]);
            assert_eq!(d.read::<i32>(&out), [15]);
        });
    });
}

#[test]
fn any_and_all_look_at_the_top_bits() {
    const SOURCE: &str = "kernel void k(global int4 *x) {
        x[0] = (int4)(any(x[1]), all(x[1]), any(x[2]), all(x[1].xz));
    }";
    each_device(|d| {
        d.each_form(SOURCE, "", |program| {
            let x = d.buffer(&[[7; 4], [-1, 1, i32::MIN, 2], [1, 2, 3, 4]]);
            d.run(program, "k", 1, &[&x]);
            assert_eq!(d.read::<[i32; 4]>(&x)[0], [1, 0, 0, 1]);
        });
    });
}

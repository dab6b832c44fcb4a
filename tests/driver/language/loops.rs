//! Loops and loads that the GPU's back end rearranges, at every length that takes another path through them.

use ferrule_client::Range;

use super::{apply, everywhere};
use crate::support::{child, each_device};

#[test]
fn a_loop_that_strides_by_the_global_size_visits_each_element_once() {
    let source = "kernel void k(global uint *out, global const uint *in, int n) {
        uint hash = 1, other = 2;
        INDEX i = get_global_id(0);
        for (; i < n; i += get_global_size(0)) {
            uint old = hash;
            hash = other * 31 + in[i], other = old;
        }
        out[get_global_id(0)] = hash + 7 * other + i;
    }";
    let input: Vec<u32> = (0..700).map(|i| i * i + 3).collect();
    let expected = |first: usize, n: usize, size: usize| {
        let places = (first..n).step_by(size);
        let step = |(hash, other): (u32, u32), i: usize| (other.wrapping_mul(31).wrapping_add(input[i]), hash);
        let (hash, other) = places.clone().fold((1, 2), step);
        hash.wrapping_add(other.wrapping_mul(7)).wrapping_add((first + size * places.len()) as u32)
    };
    for index in ["int", "size_t"] {
        each_device(|d| {
            d.each_form(source, &format!("-DINDEX={index}"), |program| {
                let input = d.buffer(&input);
                for (n, size) in (0..700).step_by(53).zip([32, 96, 64, 128, 160].into_iter().cycle()) {
                    let output = d.zeroed::<u32>(size);
                    d.run(program, "k", Range::new([size]).local([32]), &[&output, &input, &(n as i32)]);
                    let expected = (0..size).map(|first| expected(first, n, size));
                    assert!(d.read::<u32>(&output).into_iter().eq(expected), "{n} by {size}");
                }
            })
        });
    }
}

#[test]
fn loops_that_walk_pointers_leave_them_where_they_end() {
    let source = "kernel void k(global uint *out, global const uint *in, int rows, int columns) {
        global const uint *up = in + get_global_id(0), *down = in + 200;
        uint hash = 0;
        for (int row = 0; row < rows; row++, up += 3)
            for (int left = columns; left > 0; left--)
                hash = hash * 3 + *up++ * *down--;
        out[get_global_id(0)] = hash + *up + 5 * *down;
    }";
    let input: Vec<u32> = (0..256).map(|i| i * i + 3).collect();
    let expected = |first: usize, rows: usize, columns: usize| {
        let product = |turn: usize| input[first + turn + turn / columns * 3] * input[200 - turn];
        let hash = (0..rows * columns).fold(0u32, |hash, turn| hash.wrapping_mul(3).wrapping_add(product(turn)));
        hash.wrapping_add(input[first + rows * (columns + 3)] + 5 * input[200 - rows * columns])
    };
    each_device(|d| {
        d.each_form(source, "", |program| {
            let (output, input) = (d.zeroed::<u32>(8), d.buffer(&input));
            for (rows, columns) in (0..24).map(|columns| (columns % 5, columns)) {
                d.run(program, "k", 8, &[&output, &input, &(rows as i32), &(columns as i32)]);
                let expected = (0..8).map(|first| expected(first, rows, columns));
                assert!(d.read::<u32>(&output).into_iter().eq(expected), "{rows} by {columns}");
            }
        })
    });
}

#[test]
fn a_load_after_a_sine_sees_the_stores_before_it() {
    let source = "kernel void k(global float *a, global float *b, float x) {
        size_t i = get_global_id(0);
        float first = cos(x) * b[i];
        if (i & 1) a[i] = 5;
        float second = cos(x + x) * b[i];
        a[i] = 10 * first + second;
    }";
    each_device(|d| {
        d.each_form(source, "", |program| {
            let buffer = d.buffer(&[1f32, 2.0]);
            d.run(program, "k", 2, &[&buffer, &buffer, &0f32]);
            assert_eq!(d.read::<f32>(&buffer).into_iter().map(f32::round).collect::<Vec<_>>(), [11.0, 25.0]);
        })
    });
}

#[test]
fn a_loop_may_end_by_wrapping_round() {
    let source = "kernel void k(global uint *out, global const uint *in, uint n) {
        uint hash = 0;
        for (uint i = n - 1; i < 1000; i--) hash = hash * 3 + in[i];
        *out = hash;
    }";
    let input: Vec<u32> = (0..70).collect();
    each_device(|d| {
        d.each_form(source, "", |program| {
            let (output, buffer) = (d.zeroed::<u32>(1), d.buffer(&input));
            for n in 0..70 {
                d.run(program, "k", 1, &[&output, &buffer, &n]);
                let expected = (0..n).rev().fold(0u32, |hash, i| hash.wrapping_mul(3).wrapping_add(i));
                assert_eq!(d.read::<u32>(&output), [expected], "{n}");
            }
        })
    });
}

/// With variants forced, the CPU too runs the passes that rearrange them.
#[test]
fn the_rearranged_loops_and_loads_are_right_on_the_cpu() {
    let mut all = child(|| {
        a_loop_that_strides_by_the_global_size_visits_each_element_once();
        loops_that_walk_pointers_leave_them_where_they_end();
        a_load_after_a_sine_sees_the_stores_before_it();
    });
    all.env("FERRULE_VARIANTS", "force").env("FERRULE_DEVICES", "cpu").run();
}

#[test]
fn a_loop_whose_end_goes_to_either_of_its_two_entries_carries_its_values_to_both() {
    let source = "kernel void k(global uint *out, global const uint *in) {
        uint id = get_global_id(0), hash = id, turn = 0;
        if (id & 1) goto second;
        first: hash = hash * 3 + in[hash % 8];
        goto end;
        second: hash = hash * 5 ^ in[hash / 8 % 8];
        end: out[id] = hash;
        if (++turn >= 6) return;
        if (hash & 16) goto first;
        goto second;
    }";
    let input = [3u32, 1, 4, 1, 5, 9, 2, 6];
    let step = |hash: u32, first| match first {
        true => hash * 3 + input[hash as usize % 8],
        false => (hash * 5) ^ input[hash as usize / 8 % 8],
    };
    let expected =
        Vec::from_iter((0..256).map(|id| (1..6).fold(step(id, id & 1 == 0), |hash, _| step(hash, hash & 16 != 0))));
    everywhere(source, "", |d, program| assert_eq!(apply::<_, u32>(d, program, "k", 256, &input, 256), expected));
}

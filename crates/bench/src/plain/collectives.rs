//! Reductions, scans, histograms, sorting and hashing.

use std::sync::LazyLock;

use super::{A, B, Size, category};
use crate::case::Case;

category!("collectives.cl": dot_product, scan_groups, histogram, bitonic_step, hash_keys);

const GROUP: usize = 256;

fn dot_product(size: Size) -> Case {
    let n = size.line(24);
    let partial =
        move |group| (group * GROUP..n.min((group + 1) * GROUP)).map(|i| A.float(i) * B.float(i)).sum::<f32>();
    Case::covering([n], [GROUP])
        .output(n.div_ceil(GROUP), partial)
        .input(n, |i| A.float(i))
        .input(n, |i| B.float(i))
        .local(4 * GROUP)
        .ints([n])
        .cost(3 * GROUP)
}

fn scan_groups(size: Size) -> Case {
    let n = size.line(24);
    // The input is the differences of the expected output.
    let difference = |i| A.bits(i).wrapping_sub(if i % GROUP == 0 { 0 } else { A.bits(i - 1) });
    Case::covering([n], [GROUP]).output(n, |i| A.bits(i)).input(n, difference).local(4 * GROUP).ints([n])
}

fn histogram(size: Size) -> Case {
    let n = size.line(26);
    let counts = LazyLock::new(move || {
        let mut counts = [0u32; 256];
        (0..n).for_each(|i| counts[usize::from(A.byte(i))] += 1);
        counts
    });
    Case::covering([n / 64], [GROUP]).update(256, |_| 0, move |bin| counts[bin]).input(n, |i| A.byte(i)).ints([n])
}

fn bitonic_step(size: Size) -> Case {
    let (distance, run) = (64, 1024);
    let n = size.line(25).next_multiple_of(2 * distance);
    let exchanged = move |i: usize| {
        let (own, other) = (A.bits(i), A.bits(i ^ distance));
        if (i & distance == 0) == (i & run == 0) { own.min(other) } else { own.max(other) }
    };
    Case::new(n / 2).update(n, |i| A.bits(i), exchanged).ints([distance, run])
}

fn hash_keys(size: Size) -> Case {
    let (n, length, buckets) = (size.line(22), 16, 1_000_003);
    let fnv = move |i| {
        (0..length)
            .fold(2_166_136_261u32, |hash, j| (hash ^ u32::from(A.byte(i * length + j))).wrapping_mul(16_777_619))
    };
    Case::covering([n], [GROUP])
        .output(n, move |i| fnv(i) % buckets as u32)
        .input(n * length, |i| A.byte(i))
        .ints([length, buckets, n])
        .cost(2 * length)
}

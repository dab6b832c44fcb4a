//! Stencils, transposes and gathers.

use super::{A, B, Size, category};
use crate::case::Case;

category!("grids.cl": jacobi, heat_3d, transpose, transpose_tiled, gather);

fn jacobi(size: Size) -> Case {
    let [width, height] = size.plane(4096);
    let relaxed = move |i: usize| {
        if (1..width - 1).contains(&(i % width)) && (1..height - 1).contains(&(i / width)) {
            [i - 1, i + 1, i - width, i + width].map(|j| A.float(j)).iter().sum::<f32>() / 4.0
        } else {
            A.float(i)
        }
    };
    Case::new([width, height])
        .output(width * height, relaxed)
        .input(width * height, |i| A.float(i))
        .ints([width, height])
}

fn heat_3d(size: Size) -> Case {
    let (n, rate) = (size.extent(32, 256, 3), 0.125);
    let heated = move |i: usize| {
        let along = |stride: usize| {
            let (place, start) = (i / stride % n, i - i / stride % n * stride);
            A.float(start + (place + 1) % n * stride) + A.float(start + (place + n - 1) % n * stride)
        };
        A.float(i) + rate * (along(1) + along(n) + along(n * n) - 6.0 * A.float(i))
    };
    Case::covering([n; 3], [32, 4, 2])
        .output(n * n * n, heated)
        .input(n * n * n, |i| A.float(i))
        .ints([n])
        .value(rate)
        .cost(30)
}

fn transpose(size: Size) -> Case {
    let extent = size.plane(4096);
    transposing(Case::new(extent), extent)
}

fn transpose_tiled(size: Size) -> Case {
    let extent = size.plane(4096);
    transposing(Case::covering(extent, [16, 16]), extent)
}

fn transposing(launch: Case, [width, height]: [usize; 2]) -> Case {
    launch
        .output(width * height, move |i| A.float(i % height * width + i / height))
        .input(width * height, |i| A.float(i))
        .ints([width, height])
}

fn gather(size: Size) -> Case {
    let n = size.line(24);
    let entries = n / 16;
    Case::covering([n], [256])
        .output(n, move |i| A.float(B.below(i, entries)))
        .input(entries, |i| A.float(i))
        .input(n, move |i| B.below(i, entries) as i32)
        .ints([n])
}

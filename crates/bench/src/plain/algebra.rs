//! Sparse and dense algebra, FFT and particles.

use std::array;
use std::f32::consts::PI;

use super::{A, B, C, Size, category};
use crate::case::Case;

category!("algebra.cl": spmv_csr, gemv, gemm, gemm_tiled, fft_pass, nbody, advance);

fn spmv_csr(size: Size) -> Case {
    let rows = size.line(20);
    // A row has from 5 to 19 entries, within 1024 columns of the diagonal.
    let start = |row| 12 * row + A.below(row, 8);
    let column = move |j| (j / 12 + B.below(j, 1024)) % rows;
    let product = move |row| (start(row)..start(row + 1)).map(|j| A.float(j) * C.float(column(j))).sum::<f32>();
    Case::covering([rows], [128])
        .output(rows, product)
        .input(rows + 1, move |row| start(row) as i32)
        .input(start(rows), move |j| column(j) as i32)
        .input(start(rows), |j| A.float(j))
        .input(rows, |i| C.float(i))
        .ints([rows])
        .cost(100)
}

fn gemv(size: Size) -> Case {
    let (rows, columns) = (size.line(16), 512);
    Case::new(rows)
        .output(rows, move |row| (0..columns).map(|j| A.float(row * columns + j) * B.float(j)).sum::<f32>())
        .input(rows * columns, |i| A.float(i))
        .input(columns, |i| B.float(i))
        .ints([columns])
        .cost(3 * columns)
}

fn gemm(size: Size) -> Case {
    let n = size.extent(64, 2048, 2);
    Case::covering([n, n], [16, 16])
        .output(n * n, move |i| (0..n).map(|k| A.float(i / n * n + k) * B.float(k * n + i % n)).sum::<f32>())
        .input(n * n, |i| A.float(i))
        .input(n * n, |i| B.float(i))
        .ints([n])
        .cost(3 * n)
        .operations(n * n * n)
}

fn gemm_tiled(size: Size) -> Case {
    gemm(size)
}

fn fft_pass(size: Size) -> Case {
    let (length, span) = (1024, 32);
    let n = size.line(13) * length;
    let point = |i| [A.float(i), B.float(i)];
    let joined = move |i: usize| {
        let (place, k) = (i % length, i % span);
        let first = i - place + place / (2 * span) * span + k;
        let ([ax, ay], [bx, by]) = (point(first), point(first + length / 2));
        let (sin, cos) = (-PI * (place % (2 * span)) as f32 / span as f32).sin_cos();
        [ax + bx * cos - by * sin, ay + bx * sin + by * cos]
    };
    Case::new(n / 2).output(n, joined).input(n, point).ints([length, span]).cost(30)
}

fn nbody(size: Size) -> Case {
    let (n, softening) = (size.extent(256, 32768, 2), 0.01);
    let body = move |i| [A.float(i), B.float(i), C.float(i), (2.0 + A.float(n + i)) / n as f32];
    let acceleration = move |i| {
        let (own, mut sum) = (body(i), [0.0f64; 4]);
        for other in (0..n).map(body) {
            let d: [f64; 3] = array::from_fn(|axis| f64::from(other[axis] - own[axis]));
            let square = d.iter().map(|d| d * d).sum::<f64>() + softening;
            (0..3).for_each(|axis| sum[axis] += d[axis] * f64::from(other[3]) / (square * square.sqrt()));
        }
        sum.map(|component| component as f32)
    };
    Case::covering([n], [128])
        .output(n, acceleration)
        .input(n, body)
        .value(softening as f32)
        .ints([n])
        .tolerance(1e-4)
        .cost(12 * n)
        .operations(14 * n * n)
}

fn advance(size: Size) -> Case {
    let (n, dt, gravity) = (size.line(22), 0.01, -9.8);
    let particle = |i| array::from_fn::<f32, 6, _>(|field| A.float(6 * i + field));
    let advanced = move |i| {
        let [x, y, z, vx, vy, vz] = particle(i);
        let vz = vz + gravity * dt;
        [x + vx * dt, y + vy * dt, z + vz * dt, vx, vy, vz]
    };
    Case::new(n).update(n, particle, advanced).value(dt).value(gravity)
}

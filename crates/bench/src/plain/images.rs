//! Image filters on buffers.

use super::{A, B, Size, category};
use crate::case::Case;

category!("images.cl": grayscale, sobel, convolve, resize);

fn grayscale(size: Size) -> Case {
    let [width, height] = size.plane(8192);
    let channel = |i, channel| u32::from(A.byte(3 * i + channel));
    Case::covering([width, height], [16, 16])
        .output(width * height, move |i| ((77 * channel(i, 0) + 150 * channel(i, 1) + 29 * channel(i, 2)) >> 8) as u8)
        .input(3 * width * height, |i| A.byte(i))
        .ints([width, height])
}

fn sobel(size: Size) -> Case {
    let [width, height] = size.plane(8192);
    let edge = move |i: usize| {
        if [0, width - 1].contains(&(i % width)) || [0, height - 1].contains(&(i / width)) {
            return 0;
        }
        let smoothed = |centre: usize, step: usize| {
            i32::from(A.byte(centre - step)) + 2 * i32::from(A.byte(centre)) + i32::from(A.byte(centre + step))
        };
        let (dx, dy) =
            (smoothed(i + 1, width) - smoothed(i - 1, width), smoothed(i + width, 1) - smoothed(i - width, 1));
        ((dx.abs() + dy.abs()) / 4).min(255) as u8
    };
    Case::new([width, height])
        .output(width * height, edge)
        .input(width * height, |i| A.byte(i))
        .ints([width, height])
        .cost(20)
        .operations(15 * width * height)
}

fn convolve(size: Size) -> Case {
    const RADIUS: usize = 3;
    const SIDE: usize = 2 * RADIUS + 1;
    let [width, height] = size.plane(4096);
    let filtered = move |i: usize| {
        let near = |centre: usize, tap: usize, limit: usize| (centre + tap).saturating_sub(RADIUS).min(limit - 1);
        let pixel = |tap| A.float(near(i / width, tap / SIDE, height) * width + near(i % width, tap % SIDE, width));
        (0..SIDE * SIDE).map(|tap| pixel(tap) * B.float(tap)).sum::<f32>()
    };
    Case::covering([width, height], [16, 16])
        .output(width * height, filtered)
        .input(width * height, |i| A.float(i))
        .input(SIDE * SIDE, |i| B.float(i))
        .ints([width, height, RADIUS])
        .cost(200)
        .operations(SIDE * SIDE * width * height)
}

fn resize(size: Size) -> Case {
    let [width, height] = size.plane(4096);
    let [in_width, in_height] = [width, height].map(|extent| (3 * extent).div_ceil(4));
    let resized = move |i: usize| {
        // The two neighbours of three quarters of `place`, each with its weight.
        let taps = |place: usize, limit: usize| {
            let (first, fraction) = (3 * place / 4, (3 * place % 4) as f32 / 4.0);
            [(first, 1.0 - fraction), ((first + 1).min(limit - 1), fraction)]
        };
        let row =
            |y| taps(i % width, in_width).map(|(x, weight)| weight * A.float(y * in_width + x)).iter().sum::<f32>();
        taps(i / width, in_height).map(|(y, weight)| weight * row(y)).iter().sum::<f32>()
    };
    Case::new([width, height])
        .output(width * height, resized)
        .input(in_width * in_height, |i| A.float(i))
        .ints([width, in_width, in_height])
        .value(0.75f32)
        .cost(15)
}

//! Ten more plain kernels. They are kept out of tuning, to show what it does for kernels that it has not seen.

use std::array;

use super::{A, B, C, Size, category};
use crate::case::Case;

category!("unseen.cl": blend, dilate, life, fir, nearest_centre, lower_bound, permute, adam, dequantize, rms_norm);

fn blend(size: Size) -> Case {
    let n = size.line(24);
    let (top, bottom) = (|i| A.bits(i).to_le_bytes(), |i| B.bits(i).to_le_bytes());
    let over = move |i| {
        let behind = bottom(i).map(|channel| (u32::from(channel) * u32::from(255 - top(i)[3]) / 255) as u8);
        array::from_fn::<u8, 4, _>(|channel| top(i)[channel].saturating_add(behind[channel]))
    };
    Case::new(n).output(n, over).input(n, top).input(n, bottom)
}

fn dilate(size: Size) -> Case {
    let ([width, height], radius) = (size.plane(8192), 1);
    let largest = move |i: usize| {
        let around = |place: usize, limit: usize| place.saturating_sub(radius)..limit.min(place + radius + 1);
        around(i / width, height)
            .flat_map(|y| around(i % width, width).map(move |x| A.byte(y * width + x)))
            .fold(0, u8::max)
    };
    Case::covering([width, height], [32, 8])
        .output(width * height, largest)
        .input(width * height, |i| A.byte(i))
        .ints([width, height, radius])
        .cost(30)
}

fn life(size: Size) -> Case {
    let [width, height] = size.plane(4096);
    let cell = |i| i32::from(A.byte(i) < 90);
    let next = move |i: usize| {
        let at = |k: usize| cell((i / width + height - 1 + k / 3) % height * width + (i + width - 1 + k % 3) % width);
        i32::from(matches!(((0..9).map(at).sum(), cell(i)), (3, _) | (4, 1)))
    };
    Case::new([width, height]).output(width * height, next).input(width * height, cell).ints([width, height]).cost(50)
}

fn fir(size: Size) -> Case {
    let (n, taps) = (size.line(24), 32);
    Case::covering([n], [256])
        .output(n, move |i| (0..taps).map(|tap| B.float(tap) * A.float(i + tap)).sum::<f32>())
        .input(n + taps - 1, |i| A.float(i))
        .input(taps, |i| B.float(i))
        .ints([taps, n])
        .cost(3 * taps)
        .operations(taps * n)
}

fn nearest_centre(size: Size) -> Case {
    let (n, features, centres) = (size.line(21), 8, 16);
    let label = move |i| {
        let distance = |&centre: &usize| {
            (0..features).map(|f| (A.float(f * n + i) - B.float(centre * features + f)).powi(2)).sum::<f32>()
        };
        (0..centres).min_by(|a, b| distance(a).total_cmp(&distance(b))).expect("there are centres") as i32
    };
    Case::covering([n], [128])
        .output(n, label)
        .input(features * n, |i| A.float(i))
        .input(centres * features, |i| B.float(i))
        .ints([features, centres, n])
        .cost(6 * features * centres)
        .operations(2 * features * centres * n)
}

fn lower_bound(size: Size) -> Case {
    let (n, length) = (size.line(23), 1 << 16);
    let key = move |i| A.below(i, 3 * length) as u32;
    Case::new(n)
        .output(n, move |i| key(i).div_ceil(3))
        .input(length, |i| 3 * i as u32)
        .input(n, key)
        .ints([length])
        .operations(4 * 16 * n)
}

/// Swaps the two middle axes, as attention does to split its heads.
fn permute(size: Size) -> Case {
    let (batch, heads, tokens, depth) = (8, 8, size.line(12), 64);
    let n = batch * heads * tokens * depth;
    let (shape, strides) = ([batch, heads, tokens, depth], [tokens * heads * depth, depth, heads * depth, 1]);
    let source = move |i: usize| {
        let (head, token) = (i / depth / tokens % heads, i / depth % tokens);
        i - i % strides[0] + (token * heads + head) * depth + i % depth
    };
    Case::covering([n], [256])
        .output(n, move |i| A.float(source(i)))
        .input(n, |i| A.float(i))
        .value(shape.map(|extent| extent as i32))
        .value(strides.map(|stride| stride as i32))
        .ints([n])
}

fn adam(size: Size) -> Case {
    let (n, rate, beta1, beta2, epsilon) = (size.line(23), 0.01f32, 0.9f32, 0.999f32, 1e-8f32);
    let (old_variance, gradient) = (|i| 1.5 + C.float(i), move |i| A.float(n + i));
    let mean = move |i| beta1 * B.float(i) + (1.0 - beta1) * gradient(i);
    let variance = move |i| beta2 * old_variance(i) + (1.0 - beta2) * gradient(i) * gradient(i);
    Case::new(n)
        .update(n, |i| A.float(i), move |i| A.float(i) - rate * mean(i) / (f32::sqrt(variance(i)) + epsilon))
        .update(n, |i| B.float(i), mean)
        .update(n, old_variance, variance)
        .input(n, gradient)
        .value(rate)
        .value(beta1)
        .value(beta2)
        .value(epsilon)
}

fn dequantize(size: Size) -> Case {
    let (n, block) = (size.line(25), 32);
    Case::covering([n], [256])
        .output(n, move |i| f32::from(A.byte(i) as i8) * B.float(i / block))
        .input(n, |i| A.byte(i))
        .input(n.div_ceil(block), |i| B.float(i))
        .ints([block, n])
}

fn rms_norm(size: Size) -> Case {
    const COLUMNS: usize = 1024;
    let (rows, group, epsilon) = (size.line(14), 256, 1e-6f32);
    let row = |row| array::from_fn::<f32, COLUMNS, _>(|column| A.float(row * COLUMNS + column));
    let normalized = move |index| {
        let root = (row(index).iter().map(|x| x * x).sum::<f32>() / COLUMNS as f32 + epsilon).sqrt();
        row(index).map(|x| x / root)
    };
    Case::covering([rows * group], [group])
        .output(rows, normalized)
        .input(rows, row)
        .local(4 * group)
        .ints([COLUMNS])
        .value(epsilon)
        .cost(4 * COLUMNS)
}

//! Layers of neural networks.

use super::{A, B, Size, category};
use crate::case::Case;

category!("layers.cl": bias_gelu, softmax, max_pool, conv_layer);

fn bias_gelu(size: Size) -> Case {
    let (n, channels) = (size.line(24), 768);
    let activated = move |i| {
        let x = 3.0 * A.float(i) + B.float(i % channels);
        0.5 * x * (1.0 + (0.797_884_6 * (x + 0.044715 * x * x * x)).tanh())
    };
    Case::covering([n], [256])
        .output(n, activated)
        .input(n, |i| 3.0 * A.float(i))
        .input(channels, |i| B.float(i))
        .ints([channels, n])
        .cost(25)
}

fn softmax(size: Size) -> Case {
    const CLASSES: usize = 16;
    let rows = size.line(20);
    let logits = |row| std::array::from_fn::<f32, CLASSES, _>(|class| 4.0 * A.float(row * CLASSES + class));
    let shares = move |row| {
        let powers = logits(row).map(f32::exp);
        let sum: f32 = powers.iter().sum();
        powers.map(|power| power / sum)
    };
    Case::new(rows).output(rows, shares).input(rows, logits).ints([CLASSES]).cost(8 * CLASSES)
}

fn max_pool(size: Size) -> Case {
    let (side, planes) = (size.extent(8, 256, 2), 128);
    let n = side * side * planes;
    let pooled = move |i| {
        let corner = i / side * 4 * side + i % side * 2;
        [0, 1, 2 * side, 2 * side + 1].map(|offset| A.float(corner + offset)).into_iter().fold(f32::MIN, f32::max)
    };
    Case::covering([n], [256]).output(n, pooled).input(4 * n, |i| A.float(i)).ints([side, 2, n])
}

fn conv_layer(size: Size) -> Case {
    const CHANNELS: usize = 32;
    const TAPS: usize = CHANNELS * 9;
    let (side, filters) = (size.extent(16, 256, 2), 32);
    let in_side = side + 2;
    let activated = move |i: usize| {
        let (x, y, filter) = (i % side, i / side % side, i / side / side);
        let pixel = |tap| A.float((tap / 9 * in_side + y + tap / 3 % 3) * in_side + x + tap % 3);
        (0..TAPS).map(|tap| pixel(tap) * B.float(filter * TAPS + tap)).sum::<f32>().max(0.0)
    };
    Case::new([side, side, filters])
        .output(side * side * filters, activated)
        .input(in_side * in_side * CHANNELS, |i| A.float(i))
        .input(filters * TAPS, |i| B.float(i))
        .ints([side, CHANNELS, 3])
        .cost(4 * TAPS)
        .operations(TAPS * side * side * filters)
}

//! Kernels on images.

use ferrule_client::ImageShape;
use ferrule_client::sys::*;

use super::kernels::Launches;
use super::{Row, WARM_UP};
use crate::case::Case;
use crate::data::Noise;

pub(super) const SOURCE: &str = include_str!("../../kernels/image_objects.cl");

const BYTE: [u32; 2] = [CL_R, CL_UNORM_INT8];
pub(super) const BYTES: [u32; 2] = [CL_RGBA, CL_UNORM_INT8];
const FLOAT: [u32; 2] = [CL_R, CL_FLOAT];
const FLOATS: [u32; 2] = [CL_RGBA, CL_FLOAT];

/// The weights of a GPU's linear filter have eight bits.
const FILTERED: f64 = 0.01;

/// From the side of a square picture.
type Make = fn(usize) -> Case;

const KERNELS: [(&str, Make); 9] = [
    ("exposure", exposure),
    ("blur_down", blur_down),
    ("dilate", dilate),
    ("sharpen_plane", sharpen_plane),
    ("turn", turn),
    ("rotate_bilinear", rotate_bilinear),
    ("grade", grade),
    ("diffuse", diffuse),
    ("cast_rays", cast_rays),
];

pub fn rows(reduced: bool) -> Vec<Row> {
    let side = if reduced { 512 } else { 4096 };
    Vec::from(KERNELS.map(|(name, case)| {
        let row = Row::new(format!("images/kernels/{name}"), move |session| {
            let kernel = session.program(SOURCE, "", None)?.kernel(name)?;
            Launches::new(kernel, session.staged(format!("image {name} {side}"), || case(side))?)
        });
        Row { group: Some("images/kernels".into()), warm_up: Some(WARM_UP), has_bound: true, ..row }
    }))
}

pub(super) fn bytes(index: usize) -> [u8; 4] {
    Noise(1).bits(index).to_le_bytes()
}

fn floats(index: usize) -> [f32; 4] {
    [0, 1, 2, 3].map(|channel| Noise(1).float(4 * index + channel))
}

/// The index of the pixel so many steps from another, within the edges of a cube or square.
fn moved<const N: usize>(index: usize, side: usize, steps: [isize; N]) -> usize {
    let along = |axis: usize| (index / side.pow(axis as u32) % side).saturating_add_signed(steps[axis]).min(side - 1);
    (0..N).rev().fold(0, |moved, axis| moved * side + along(axis))
}

/// What a linear filter makes of `value` of each pixel, within the edges of a cube or square.
fn filtered<const N: usize>(side: usize, at: [f32; N], value: impl Fn(usize) -> f32) -> f32 {
    let corner = |corner: usize| {
        let (index, weight) = (0..N).rev().fold((0, 1.0), |(index, weight), axis| {
            let pixel = (at[axis] - 0.5).floor() + (corner >> axis & 1) as f32;
            (index * side + (pixel as usize).min(side - 1), weight * (1.0 - (at[axis] - 0.5 - pixel).abs()))
        });
        weight * value(index)
    };
    (0..1 << N).map(corner).sum()
}

fn square(format: [u32; 2], side: usize) -> ImageShape {
    ImageShape::plane(format, [side; 2])
}

fn exposure(side: usize) -> Case {
    Case::covering([side; 2], [16; 2])
        .input_image(square(FLOATS, side), floats)
        .output_image(square(FLOATS, side), |index| floats(index).map(|value| (value - 0.25) * 2.0))
        .ints([side; 2])
        .value(0.25_f32)
        .value(2_f32)
}

fn blur_down(side: usize) -> Case {
    let mean =
        move |index, channel: usize| (-4..=4).map(|y| floats(moved(index, side, [0, y]))[channel]).sum::<f32>() / 9.0;
    Case::new([side; 2])
        .input_image(square(FLOATS, side), floats)
        .output_image(square(FLOATS, side), move |index| [0, 1, 2, 3].map(|channel| mean(index, channel)))
        .ints([4])
        .tolerance(1e-5)
        .cost(100)
}

fn dilate(side: usize) -> Case {
    let around = move |index| (0..25).map(move |tap| bytes(moved(index, side, [tap % 5 - 2, tap / 5 - 2])));
    let most = move |index| around(index).fold([0; 4], |most, pixel| [0, 1, 2, 3].map(|i| most[i].max(pixel[i])));
    Case::new([side; 2]).input_image(square(BYTES, side), bytes).output_image(square(BYTES, side), most).cost(100)
}

fn sharpen_plane(side: usize) -> Case {
    let sharpened = move |index| {
        let at = |steps| i32::from(Noise(1).byte(moved(index, side, steps)));
        (5 * at([0, 0]) - at([-1, 0]) - at([1, 0]) - at([0, -1]) - at([0, 1])).clamp(0, 255) as u8
    };
    let case = Case::new([side; 2]).input_image(square(BYTE, side), |index| Noise(1).byte(index));
    case.output_image(square(BYTE, side), sharpened).cost(20)
}

fn turn(side: usize) -> Case {
    Case::new([side; 2])
        .input_image(square(BYTES, side), bytes)
        .output_image(square(BYTES, side), move |index| bytes(index % side * side + index / side))
}

fn rotate_bilinear(side: usize) -> Case {
    let (cosine, sine, centre) = (0.8_f32, 0.6_f32, side as f32 / 2.0);
    let rotated = move |index: usize| {
        let [x, y] = [index % side, index / side].map(|along| along as f32 - centre);
        let at = [centre + cosine * x - sine * y, centre + sine * x + cosine * y];
        [0, 1, 2, 3].map(|channel| filtered(side, at, |pixel| f32::from(bytes(pixel)[channel]) / 255.0))
    };
    let case = Case::covering([side; 2], [16; 2]).input_image(square(BYTES, side), bytes);
    case.output_image(square(FLOATS, side), rotated).value(cosine).value(sine).tolerance(FILTERED).cost(100)
}

/// A smooth picture goes through a table of colours.
fn grade(side: usize) -> Case {
    const TABLE: usize = 33;
    let picture = move |index: usize| {
        let [x, y] = [index % side, index / side].map(|along| along * 240 / side);
        [x, y, (x + y) / 2, 0].map(|level| level as u8 + bytes(index)[0] % 8)
    };
    let graded = move |index| {
        let at = [0, 1, 2].map(|axis| f32::from(picture(index)[axis]) / 255.0 * (TABLE - 1) as f32 + 0.5);
        [0, 1, 2, 3].map(|channel| filtered(TABLE, at, |entry| floats(entry)[channel]))
    };
    let case = Case::new([side; 2]).input_image(square(BYTES, side), picture);
    let case = case.input_image(ImageShape::volume(FLOATS, [TABLE; 3]), floats);
    case.output_image(square(FLOATS, side), graded).tolerance(2.0 * FILTERED).cost(300)
}

/// The side of a cube with as many pixels as the square.
fn cube_side(side: usize) -> usize {
    ((side * side) as f64).cbrt().round() as usize
}

fn diffuse(side: usize) -> Case {
    const STEPS: [[isize; 3]; 8] =
        [[0; 3], [0; 3], [-1, 0, 0], [1, 0, 0], [0, -1, 0], [0, 1, 0], [0, 0, -1], [0, 0, 1]];
    let side = cube_side(side);
    let mean = move |index| STEPS.iter().map(|&steps| Noise(1).float(moved(index, side, steps))).sum::<f32>() / 8.0;
    let cube = ImageShape::volume(FLOAT, [side; 3]);
    Case::new([side; 3])
        .input_image(cube, |index| Noise(1).float(index))
        .output_image(cube, mean)
        .tolerance(1e-5)
        .cost(30)
}

fn cast_rays(side: usize) -> Case {
    let side = cube_side(side);
    let mean = move |index: usize| {
        let [x, y] = [index % (4 * side), index / (4 * side)].map(|along| along as f32 / 4.0);
        let place = |step: f32| [x + step / 8.0, y + step / 16.0, 0.25 + step];
        let samples = (0..side).map(|step| filtered(side, place(step as f32), |voxel| Noise(1).byte(voxel).into()));
        samples.sum::<f32>() / 255.0 / side as f32
    };
    Case::covering([4 * side; 2], [16; 2])
        .input_image(ImageShape::volume(BYTE, [side; 3]), |index| Noise(1).byte(index))
        .output_image(square(FLOAT, 4 * side), mean)
        .ints([side])
        .tolerance(FILTERED)
        .cost(30 * side)
}

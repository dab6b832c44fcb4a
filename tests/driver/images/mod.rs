//! Images and samplers, against a model of the specification that shares nothing with the driver.

mod commands;
mod kernels;
mod model;
mod pixels;
mod sampling;

use ferrule_client::sys::*;
use ferrule_client::{Buffer, ImageShape};

use crate::support::Rig;

const BYTES: [u32; 2] = [CL_RGBA, CL_UNORM_INT8];
const FLOATS: [u32; 2] = [CL_RGBA, CL_FLOAT];
const WORD: [u32; 2] = [CL_R, CL_UNSIGNED_INT32];

/// Repeatable random bits.
fn noise(seed: usize) -> u32 {
    let mixed = (seed as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    ((mixed ^ mixed >> 31).wrapping_mul(0xd6e8_feb8_6659_fd93) >> 32) as u32
}

/// A random number from `low` to `high`.
fn between(seed: usize, low: f32, high: f32) -> f32 {
    low + (high - low) * (noise(seed) >> 8) as f32 / (1 << 24) as f32
}

fn image_of<T: bytemuck::Pod>(d: &Rig, shape: ImageShape, pixels: &[T]) -> Buffer {
    let image = shape.create(&d.context, CL_MEM_READ_WRITE).unwrap();
    d.queue.write_image(&image, [0; 3], shape.size, pixels).unwrap();
    image
}

fn contents<T: bytemuck::Pod>(d: &Rig, image: &Buffer, shape: ImageShape) -> Vec<T> {
    let mut pixels =
        vec![T::zeroed(); shape.pixels() * image.image_size(CL_IMAGE_ELEMENT_SIZE).unwrap() / size_of::<T>()];
    d.queue.read_image(image, [0; 3], shape.size, &mut pixels).unwrap();
    pixels
}

/// The place of each pixel of a box, in the order of memory.
fn places([width, rows, slices]: [usize; 3]) -> impl Iterator<Item = [usize; 3]> {
    (0..width * rows * slices).map(move |index| [index % width, index / width % rows, index / width / rows])
}

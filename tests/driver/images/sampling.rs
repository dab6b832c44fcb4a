//! Addressing and filtering.

use ferrule_client::sys::*;
use ferrule_client::{Buffer, ImageShape, Queue, Sampler};

use super::model::Model;
use super::{BYTES, FLOATS, between, image_of};
use crate::support::{Producer, Rig, each_device};

const SOURCE: &str = "
    #define SAMPLE(type, coordinate) \
        kernel void of_##type(read_only type image, sampler_t sampler, global float4 *at, global float4 *seen) { \
            seen[get_global_id(0)] = read_imagef(image, sampler, at[get_global_id(0)].coordinate); \
        }
    SAMPLE(image1d_t, x) SAMPLE(image1d_array_t, xy) SAMPLE(image2d_t, xy)
    SAMPLE(image2d_array_t, xyzw) SAMPLE(image3d_t, xyzw)";

/// Each type with its size, and the number of its axes that are sampled.
const TYPES: [(&str, u32, [usize; 3], usize); 5] = [
    ("image1d_t", CL_MEM_OBJECT_IMAGE1D, [13, 1, 1], 1),
    ("image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY, [13, 3, 1], 1),
    ("image2d_t", CL_MEM_OBJECT_IMAGE2D, [13, 7, 1], 2),
    ("image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, [13, 7, 3], 2),
    ("image3d_t", CL_MEM_OBJECT_IMAGE3D, [13, 7, 5], 3),
];

#[derive(Clone, Copy, Debug)]
struct Mode {
    normalized: bool,
    addressing: u32,
    filter: u32,
}

fn modes() -> impl Iterator<Item = Mode> {
    let clamping = [CL_ADDRESS_CLAMP_TO_EDGE, CL_ADDRESS_CLAMP];
    let normalized = clamping.into_iter().chain([CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT]);
    let ways = clamping.map(|way| (false, way)).into_iter().chain(normalized.map(|way| (true, way)));
    ways.flat_map(|(normalized, addressing)| {
        [CL_FILTER_NEAREST, CL_FILTER_LINEAR].map(|filter| Mode { normalized, addressing, filter })
    })
}

impl Mode {
    /// The pixels that a coordinate in pixels takes from, with their weights. `None` is the border.
    fn taps(self, at: f64, size: usize) -> Vec<(Option<usize>, f64)> {
        let size = size as i64;
        let pixel = |index: i64| match self.addressing {
            CL_ADDRESS_CLAMP => (0..size).contains(&index).then_some(index),
            CL_ADDRESS_REPEAT => Some(index.rem_euclid(size)),
            CL_ADDRESS_MIRRORED_REPEAT => Some(index.rem_euclid(2 * size).min((-1 - index).rem_euclid(2 * size))),
            _ => Some(index.clamp(0, size - 1)),
        };
        let (low, weight) = ((at - 0.5).floor() as i64, (at - 0.5).rem_euclid(1.0));
        let taps = match self.filter {
            CL_FILTER_NEAREST => vec![(at.floor() as i64, 1.0)],
            _ => vec![(low, 1.0 - weight), (low + 1, weight)],
        };
        taps.into_iter().map(|(index, weight)| (pixel(index).map(|index| index as usize), weight)).collect()
    }
}

fn check(
    d: &Rig,
    program: &ferrule_client::Program,
    format: [u32; 2],
    (name, ty, size, axes): (&str, u32, [usize; 3], usize),
) {
    const COUNT: usize = 300;
    let (model, shape) = (Model::of(format), ImageShape { ty, format, size });
    let pixels = model.random(shape.pixels());
    let (image, seen) = (image_of(d, shape, &pixels), d.zeroed::<[f32; 4]>(COUNT));
    // Up to twice the image's size outside it, and not so near a pixel's edge that rounding would decide.
    let in_pixels = |index: usize, axis: usize| {
        let side = size[axis] as f32;
        between(8 * index + axis, -2.0 * side, 3.0 * side).floor() + between(8 * index + 4 + axis, 0.01, 0.99)
    };
    for mode in modes() {
        let scale = |axis: usize| if mode.normalized && axis < axes { size[axis] as f32 } else { 1.0 };
        let at = (0..COUNT).map(|index| [0, 1, 2, 0].map(|axis| in_pixels(index, axis) / scale(axis)));
        let sampler = Sampler::new(&d.context, mode.normalized, mode.addressing, mode.filter).unwrap();
        d.run(program, &format!("of_{name}"), COUNT, &[&image, &sampler, &d.buffer(&Vec::from_iter(at)), &seen]);
        for (index, seen) in d.read::<[f32; 4]>(&seen).into_iter().enumerate() {
            let at = [0, 1, 2].map(|axis| f64::from(in_pixels(index, axis)));
            let layer =
                |axis: usize| vec![(Some((at[axis].round_ties_even().max(0.0) as usize).min(size[axis] - 1)), 1.0)];
            let taps = |axis: usize| if axis < axes { mode.taps(at[axis], size[axis]) } else { layer(axis) };
            let combined = (0..3).rev().fold(vec![(Some(0), 1.0)], |outer, axis| {
                let with = |(start, share): (Option<usize>, f64)| {
                    let place = move |index: Option<usize>| Some(start? * size[axis] + index?);
                    taps(axis).into_iter().map(move |(index, weight)| (place(index), share * weight))
                };
                outer.into_iter().flat_map(with).collect()
            });
            let colour = |place: Option<usize>| {
                model.colour(place.map_or(&[0; 16][..], |place| &pixels[place * model.size()..][..model.size()]))
            };
            let wanted =
                [0, 1, 2, 3].map(|i| combined.iter().map(|&(place, weight)| colour(place)[i] * weight).sum::<f64>());
            // A GPU's weights have eight bits, and two pixels differ by up to 2 on each axis.
            let tolerance = if d.is_gpu() && mode.filter == CL_FILTER_LINEAR { axes as f64 * 0.006 } else { 2e-5 };
            let close = (0..4).all(|i| (f64::from(seen[i]) - wanted[i]).abs() <= tolerance);
            assert!(close, "{name} {format:x?} {mode:?} at {at:?}: {seen:?}, not {wanted:?}");
        }
    }
}

#[test]
fn every_sampler_reads_every_type_of_image_as_specified() {
    each_device(|d| {
        let test = |program: &_| TYPES.into_iter().for_each(|ty| check(d, program, BYTES, ty));
        d.forms(&[Producer::Translator15O2], SOURCE, "", test);
    });
}

#[test]
fn filters_and_borders_follow_the_format() {
    each_device(|d| {
        d.forms(&[Producer::Clang22O2], SOURCE, "", |program| {
            for format in [
                FLOATS,
                [CL_RA, CL_HALF_FLOAT],
                [CL_LUMINANCE, CL_SNORM_INT16],
                [CL_RG, CL_SNORM_INT8],
                [CL_RGB, CL_UNORM_SHORT_565],
            ] {
                check(d, program, format, TYPES[2]);
                check(d, program, format, TYPES[4]);
            }
        });
    });
}

#[test]
fn a_filter_sees_every_change_to_a_volume_on_every_queue() {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
        constant sampler_t linear = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR;
        kernel void step(read_only image3d_t from, write_only image3d_t to, global float *seen) {
            *seen = read_imagef(from, linear, (float4)0.5f).x;
            write_imagef(to, (int4)0, *seen + 1);
        }";
    each_device(|d| {
        let shape = ImageShape::volume([CL_R, CL_FLOAT], [2; 3]);
        let (volume, other, seen) =
            (image_of(d, shape, &[1_f32; 8]), image_of(d, shape, &[0_f32; 8]), d.zeroed::<f32>(1));
        d.forms(&[Producer::Translator15O2], source, "", |program| {
            let (kernel, second) = (program.kernel("step").unwrap(), Queue::new(&d.context, d.device, 0).unwrap());
            let step = |queue: &Queue, from: &Buffer, to: &Buffer| {
                d.queue.finish().unwrap();
                kernel.set_args(&[from, to, &seen]).unwrap();
                queue.launch(&kernel, 1).unwrap();
                queue.read_vec::<f32>(&seen).unwrap()[0]
            };
            for queue in [&d.queue, &second] {
                d.queue.write_image(&volume, [0; 3], [1; 3], &[10_f32]).unwrap();
                assert_eq!(step(queue, &volume, &other), 10.0);
                assert_eq!(step(&d.queue, &other, &volume), 11.0);
                assert_eq!([0; 2].map(|_| step(queue, &volume, &volume)), [12.0, 13.0]);
                d.queue.fill_image(&volume, [0; 3], [2; 3], [20_f32.to_bits(); 4]).unwrap();
                assert_eq!(step(queue, &volume, &other), 20.0);
                d.queue.copy_image([&other, &volume], [[0; 3]; 2], [2; 3]).unwrap();
                assert_eq!(step(queue, &volume, &other), 21.0);
            }
        });
    });
}

#[test]
fn coordinates_that_are_not_finite_stay_within_the_image() {
    each_device(|d| {
        let shape = ImageShape::volume([CL_R, CL_UNORM_INT8], [5, 4, 3]);
        let wild = [f32::NAN, f32::INFINITY, f32::NEG_INFINITY, 3e38, -3e38, 2147483648.0, -2147483648.0];
        let (image, at) = (image_of(d, shape, &[255_u8; 60]), d.buffer(&wild.map(|value| [value; 4])));
        let seen = d.zeroed::<[f32; 4]>(wild.len());
        d.forms(&[Producer::Translator15O2], SOURCE, "", |program| {
            for addressing in [CL_ADDRESS_NONE, CL_ADDRESS_REPEAT, CL_ADDRESS_MIRRORED_REPEAT] {
                let sampler = Sampler::new(&d.context, true, addressing, CL_FILTER_NEAREST).unwrap();
                d.run(program, "of_image3d_t", wild.len(), &[&image, &sampler, &at, &seen]);
                assert_eq!(d.read::<[f32; 4]>(&seen), [[1.0, 0.0, 0.0, 1.0]; 7], "{addressing:#x}");
            }
        });
    });
}

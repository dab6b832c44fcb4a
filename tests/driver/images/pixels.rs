//! The conversions of every format.

use ferrule_client::ImageShape;
use ferrule_client::sys::*;

use super::model::{Kind, Model};
use super::{contents, image_of};
use crate::support::{Producer, Rig, each_device, raw};

const COPY: &str = "
    #define COPY(suffix) \
        kernel void copy_##suffix(read_only image2d_t from, write_only image2d_t to, global uint4 *seen) { \
            int2 at = (int2)(get_global_id(0), get_global_id(1)); \
            seen[at.y * get_image_width(from) + at.x] = as_uint4(read_image##suffix(from, at)); \
            write_image##suffix(to, at, read_image##suffix(from, at)); \
        }
    COPY(f) COPY(i) COPY(ui)";

fn formats(d: &Rig) -> Vec<[u32; 2]> {
    let (mut list, mut count) = (vec![[0_u32; 2]; 500], 0);
    let (context, to) = (d.context.raw(), list.as_mut_ptr().cast());
    assert_eq!(
        raw!(clGetSupportedImageFormats(context, CL_MEM_READ_WRITE, CL_MEM_OBJECT_IMAGE2D, 500, to, &mut count)),
        0
    );
    list.truncate(count as usize);
    list
}

#[test]
fn every_format_is_read_as_specified_and_written_back_unchanged() {
    each_device(|d| {
        let formats = formats(d);
        assert!(formats.len() > 80, "only {} formats are listed", formats.len());
        d.forms(&[Producer::Clang22O2], COPY, "", |program| {
            for &format in &formats {
                let (model, shape) = (Model::of(format), ImageShape::plane(format, [37, 29]));
                let pixels = model.random(shape.pixels());
                let (from, to) = (image_of(d, shape, &pixels), shape.create(&d.context, CL_MEM_WRITE_ONLY).unwrap());
                let seen = d.zeroed::<[u32; 4]>(shape.pixels());
                d.run(program, &format!("copy_{}", model.suffix()), [37, 29], &[&from, &to, &seen]);
                let copied = contents::<u8>(d, &to, shape);
                let pairs = pixels.chunks(model.size()).zip(copied.chunks(model.size()));
                for ((pixel, copy), seen) in pairs.zip(d.read::<[u32; 4]>(&seen)) {
                    let (wanted, seen) = (model.colour(pixel), seen.map(|bits| model.component(bits)));
                    let tolerance = match model.kind {
                        _ if model.is_srgb => 1e-5,
                        Kind::Unorm | Kind::Snorm => 1.5 * f64::from(f32::EPSILON),
                        _ => 0.0,
                    };
                    let close = (0..4).all(|i| (seen[i] - wanted[i]).abs() <= tolerance * wanted[i].abs());
                    assert!(close, "{format:x?}: {pixel:?} is read as {seen:?}, not {wanted:?}");
                    assert_eq!(model.colour(copy), wanted, "{format:x?}");
                }
            }
        });
    });
}

/// Programs truncate such a value times 255, and would see one that is a bit too small.
#[test]
fn a_normalised_byte_is_its_correctly_rounded_quotient() {
    each_device(|d| {
        let shape = ImageShape::plane(super::BYTES, [64, 1]);
        let (from, to) = (image_of(d, shape, &Vec::from_iter(0..=255_u8)), shape.create(&d.context, 0).unwrap());
        d.each_form(COPY, "", |program| {
            let seen = d.zeroed::<f32>(256);
            d.run(program, "copy_f", [64, 1], &[&from, &to, &seen]);
            assert_eq!(d.read::<f32>(&seen), Vec::from_iter((0..=255_u8).map(|byte| f32::from(byte) / 255.0)));
        });
    });
}

#[test]
fn writes_saturate_and_round_to_even() {
    let floats = |values: [f32; 4]| values.map(f32::to_bits);
    let cases: [(u32, [u32; 4], &[u8]); 7] = [
        (CL_UNORM_INT8, floats([-3.0, 0.5, f32::NAN, 7.0]), &[0, 128, 0, 255]),
        (CL_SNORM_INT8, floats([-1.0, 0.5, f32::NAN, f32::INFINITY]), &[0x81, 64, 0, 127]),
        (CL_UNORM_INT16, floats([1.0, 0.25, -0.0, 1e-9]), &[255, 255, 0, 64, 0, 0, 0, 0]),
        (CL_HALF_FLOAT, floats([1e9, 2049.0, 2051.0, 6e-8]), &[0, 0x7c, 0, 0x68, 2, 0x68, 1, 0]),
        (CL_UNSIGNED_INT8, [256, 255, u32::MAX, 3], &[255, 255, 255, 3]),
        (CL_SIGNED_INT8, [128, -129, -1, i32::MIN].map(|value| value as u32), &[127, 128, 255, 128]),
        (CL_SIGNED_INT16, [70000, -70000, -2, 5].map(|value| value as u32), &[255, 127, 0, 128, 254, 255, 5, 0]),
    ];
    each_device(|d| {
        for (data_type, colour, bytes) in cases {
            let shape = ImageShape::plane([CL_RGBA, data_type], [1, 1]);
            let image = shape.create(&d.context, CL_MEM_READ_WRITE).unwrap();
            d.queue.fill_image(&image, [0; 3], shape.size, colour).unwrap();
            assert_eq!(contents::<u8>(d, &image, shape), bytes, "{data_type:#x}");
        }
    });
}

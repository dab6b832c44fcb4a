//! Creating images, and moving their pixels.

use std::ptr::{null, null_mut};

use ferrule_client::sys::*;
use ferrule_client::{Buffer, Context, ImageShape, Queue, Sampler};

use super::{BYTES, FLOATS, WORD, contents, image_of, places};
use crate::support::{Producer, Rig, child, code, each_device, enqueue, made, platform, raw};

/// A shape of each type that has memory of its own, with a box inside it. A float's rows are padded.
fn boxes() -> [(ImageShape, [usize; 3], [usize; 3]); 5] {
    let shape = |ty, size| ImageShape { ty, format: [CL_R, CL_FLOAT], size };
    [
        (shape(CL_MEM_OBJECT_IMAGE1D, [11, 1, 1]), [2, 0, 0], [5, 1, 1]),
        (shape(CL_MEM_OBJECT_IMAGE1D_ARRAY, [11, 6, 1]), [2, 1, 0], [5, 3, 1]),
        (shape(CL_MEM_OBJECT_IMAGE2D, [11, 6, 1]), [2, 1, 0], [5, 3, 1]),
        (shape(CL_MEM_OBJECT_IMAGE2D_ARRAY, [11, 6, 4]), [2, 1, 1], [5, 3, 2]),
        (shape(CL_MEM_OBJECT_IMAGE3D, [11, 6, 4]), [2, 1, 1], [5, 3, 2]),
    ]
}

/// A pixel that tells its place.
fn label([x, y, z]: [usize; 3]) -> u32 {
    (0x4000_0000 + x + 100 * y + 10_000 * z) as u32
}

fn labelled(d: &Rig, shape: ImageShape) -> Buffer {
    image_of(d, shape, &Vec::from_iter(places(shape.size).map(label)))
}

/// A labelled image, but with `inner` of each place within the box.
fn patched(shape: ImageShape, origin: [usize; 3], region: [usize; 3], inner: impl Fn([usize; 3]) -> u32) -> Vec<u32> {
    let pixel = |place: [usize; 3]| {
        let within = [0, 1, 2].map(|axis| place[axis].wrapping_sub(origin[axis]));
        if (0..3).all(|axis| within[axis] < region[axis]) { inner(within) } else { label(place) }
    };
    places(shape.size).map(pixel).collect()
}

/// The index of a pixel in memory with the API's pitches, in which the layers of a 1D array are slices.
fn word(shape: ImageShape, [row, slice]: [usize; 2], [x, y, z]: [usize; 3]) -> usize {
    x + if shape.ty == CL_MEM_OBJECT_IMAGE1D_ARRAY { y * slice } else { y * row + z * slice } / 4
}

fn has_slices(shape: ImageShape) -> bool {
    !matches!(shape.ty, CL_MEM_OBJECT_IMAGE1D | CL_MEM_OBJECT_IMAGE2D)
}

#[test]
fn fills_and_copies_change_only_their_box() {
    each_device(|d| {
        for (shape, origin, region) in boxes() {
            let (image, other) = (labelled(d, shape), labelled(d, shape));
            d.queue.fill_image(&image, origin, region, [7; 4]).unwrap();
            assert_eq!(contents::<u32>(d, &image, shape), patched(shape, origin, region, |_| 7), "{shape:?}");
            d.queue.copy_image([&other, &image], [[0; 3], origin], region).unwrap();
            assert_eq!(contents::<u32>(d, &image, shape), patched(shape, origin, region, label), "{shape:?}");
        }
    });
}

#[test]
fn boxes_go_to_and_from_buffers_without_gaps() {
    each_device(|d| {
        for (shape, origin, region) in boxes() {
            let (image, buffer) = (labelled(d, shape), d.zeroed::<u32>(3 + region.iter().product::<usize>()));
            let (queue, from, to, size) = (d.queue.raw(), image.raw(), buffer.raw(), region.as_ptr());
            enqueue!(clEnqueueCopyImageToBuffer(queue, from, to, [0; 3].as_ptr(), size, 12), &[]).unwrap();
            assert_eq!(d.read::<u32>(&buffer)[3..], Vec::from_iter(places(region).map(label)));
            enqueue!(clEnqueueCopyBufferToImage(queue, to, from, 12, origin.as_ptr(), size), &[]).unwrap();
            assert_eq!(contents::<u32>(d, &image, shape), patched(shape, origin, region, label), "{shape:?}");
        }
    });
}

#[test]
fn reads_keep_to_the_hosts_pitches_in_ordinary_and_pinned_memory() {
    each_device(|d| {
        let pinned = Buffer::new(&d.context, CL_MEM_ALLOC_HOST_PTR, 4096).unwrap();
        // SAFETY: nothing else uses the buffer.
        let mut pinned = unsafe { d.queue.map(&pinned, CL_MAP_WRITE, 0, 4096) }.unwrap();
        for host in [&mut vec![0_u32; 1024][..], bytemuck::cast_slice_mut(&mut pinned)] {
            for (shape, _, region) in boxes() {
                let (image, [row, slice]) = (labelled(d, shape), [28, if has_slices(shape) { 100 } else { 0 }]);
                let (queue, origin, size, to) = (d.queue.raw(), [0; 3], region.as_ptr(), host.as_mut_ptr().cast());
                host.fill(0);
                enqueue!(clEnqueueReadImage(queue, image.raw(), CL_TRUE, origin.as_ptr(), size, row, slice, to), &[])
                    .unwrap();
                let mut wanted = vec![0; 1024];
                places(region).for_each(|place| wanted[word(shape, [row, slice], place)] = label(place));
                assert_eq!(host, wanted, "{shape:?}");
            }
        }
    });
}

#[test]
fn a_mapping_shows_its_box_and_writes_only_that_back() {
    each_device(|d| {
        for (shape, origin, region) in boxes() {
            for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR, CL_MEM_COPY_HOST_PTR | CL_MEM_ALLOC_HOST_PTR] {
                let (mut host, given) = (vec![0_u32; 1024], [52, if has_slices(shape) { 52 * 7 } else { 0 }]);
                places(shape.size).for_each(|place| host[word(shape, given, place)] = label(place));
                // SAFETY: the memory spans the image, and outlives it and its commands.
                let image =
                    unsafe { shape.create_with(&d.context, flags, given, None, host.as_mut_ptr().cast()) }.unwrap();
                let (queue, start, size, [mut row, mut slice]) =
                    (d.queue.raw(), origin.as_ptr(), region.as_ptr(), [0; 2]);
                let access = CL_MAP_READ | CL_MAP_WRITE;
                let mapped = made(|code| {
                    raw!(clEnqueueMapImage(
                        queue,
                        image.raw(),
                        CL_TRUE,
                        access,
                        start,
                        size,
                        &mut row,
                        &mut slice,
                        0,
                        null(),
                        null_mut(),
                        code
                    ))
                });
                let mapped = mapped.unwrap().cast::<u32>();
                if flags == CL_MEM_USE_HOST_PTR {
                    assert_eq!(mapped.cast_const(), host.as_ptr().wrapping_add(word(shape, given, origin)));
                }
                for place in places(region) {
                    // SAFETY: the pixel is within the mapping.
                    let seen = unsafe { mapped.add(word(shape, [row, slice], place)).replace(label(place)) };
                    assert_eq!(seen, label([0, 1, 2].map(|axis| origin[axis] + place[axis])), "{shape:?}");
                }
                enqueue!(clEnqueueUnmapMemObject(queue, image.raw(), mapped.cast()), &[]).unwrap();
                assert_eq!(contents::<u32>(d, &image, shape), patched(shape, origin, region, label), "{shape:?}");
            }
        }
    });
}

fn over(d: &Rig, shape: ImageShape, parent: &Buffer, row_pitch: usize) -> ferrule_client::Result<Buffer> {
    // SAFETY: there is no host pointer.
    unsafe { shape.create_with(&d.context, 0, [row_pitch, 0], Some(parent), null_mut()) }
}

#[test]
fn images_over_a_sub_buffer_share_its_bytes() {
    let source = "kernel void k(read_only image2d_t plane, write_only image1d_buffer_t line) {
        write_imagef(line, 0, read_imagef(plane, (int2)(1, 2)));
    }";
    each_device(|d| {
        d.forms(&[Producer::Translator15O2], source, "", |program| {
            let whole = d.buffer(&Vec::from_iter(0..1024_u32));
            // Rows that a texture can have, and rows that it can't.
            for (origin, row_pitch) in [(1024, 64), (256, 64), (1024, 20)] {
                let part = whole.sub_buffer(0, origin, 1024).unwrap();
                let plane = over(d, ImageShape::plane(BYTES, [4, 3]), &part, row_pitch).unwrap();
                let line =
                    over(d, ImageShape { ty: CL_MEM_OBJECT_IMAGE1D_BUFFER, format: BYTES, size: [1; 3] }, &whole, 0);
                d.run(program, "k", 1, &[&plane, &line.unwrap()]);
                assert_eq!(d.read::<u32>(&whole)[0] as usize, (origin + 2 * row_pitch) / 4 + 1);
            }
        });
    });
}

#[test]
fn an_image_follows_its_commands_from_one_device_to_another() {
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(to, at, read_imagef(from, at).yzwx);
    }";
    let mut test = child(|| {
        let devices = platform().devices(CL_DEVICE_TYPE_ALL).unwrap();
        let (context, shape) = (Context::new(&devices).unwrap(), ImageShape::plane(BYTES, [9, 5]));
        let queues = Vec::from_iter(devices.iter().map(|&device| Queue::new(&context, device, 0).unwrap()));
        let program = ferrule_client::Program::from_source(&context, source).unwrap();
        program.build("").unwrap();
        let (kernel, images) = (program.kernel("k").unwrap(), [0; 2].map(|_| shape.create(&context, 0).unwrap()));
        queues[1].write_image(&images[0], [0; 3], shape.size, &[[1_u8, 2, 3, 4]; 45]).unwrap();
        for turn in 0..3 {
            kernel.set_args(&[&images[turn % 2], &images[1 - turn % 2]]).unwrap();
            queues[turn % 2].launch(&kernel, [9, 5]).unwrap();
            queues[turn % 2].finish().unwrap();
        }
        let mut pixels = [[0_u8; 4]; 45];
        queues[1].read_image(&images[1], [0; 3], shape.size, &mut pixels).unwrap();
        assert_eq!(pixels, [[4, 1, 2, 3]; 45]);
    });
    test.env("FERRULE_DEVICES", "cuda,cpu,cpu").run();
}

#[test]
fn what_no_device_has_is_refused_with_its_reason() {
    let mut test = child(|| {
        each_device(|d| {
            let create = |shape: ImageShape| code(shape.create(&d.context, 0));
            let plane = |format| ImageShape::plane(format, [4, 4]);
            assert_eq!(create(plane([CL_RGx, CL_FLOAT])), CL_IMAGE_FORMAT_NOT_SUPPORTED);
            assert_eq!(create(ImageShape::volume([CL_DEPTH, CL_FLOAT], [2; 3])), CL_IMAGE_FORMAT_NOT_SUPPORTED);
            assert_eq!(create(plane([CL_BGRA, CL_FLOAT])), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
            assert_eq!(create(ImageShape::plane(BYTES, [32769, 1])), CL_INVALID_IMAGE_SIZE);
            assert_eq!(create(ImageShape::volume(FLOATS, [16384; 3])), CL_MEM_OBJECT_ALLOCATION_FAILURE);
            assert_eq!(create(ImageShape { ty: CL_MEM_OBJECT_BUFFER, ..plane(BYTES) }), CL_INVALID_IMAGE_DESCRIPTOR);
            assert_eq!(code(Sampler::new(&d.context, true, CL_FILTER_LINEAR, CL_FILTER_LINEAR)), CL_INVALID_VALUE);

            let (image, buffer) = (plane(BYTES).create(&d.context, 0).unwrap(), d.zeroed::<u32>(15));
            let other = plane(WORD).create(&d.context, 0).unwrap();
            assert_eq!(code(over(d, plane(BYTES), &buffer, 0)), CL_INVALID_IMAGE_SIZE);
            assert_eq!(code(over(d, plane(BYTES), &buffer, 18)), CL_INVALID_IMAGE_DESCRIPTOR);
            assert_eq!(code(over(d, plane(WORD), &image, 0)), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
            assert_eq!(code(d.queue.fill_image(&image, [3, 0, 0], [2, 1, 1], [0; 4])), CL_INVALID_VALUE);
            assert_eq!(code(d.queue.fill_image(&image, [1, 0, 0], [usize::MAX, 1, 1], [0; 4])), CL_INVALID_VALUE);
            assert_eq!(code(d.queue.fill_image(&buffer, [0; 3], [1; 3], [0; 4])), CL_INVALID_MEM_OBJECT);
            assert_eq!(code(d.queue.read(&image, 0, &mut [0_u8])), CL_INVALID_MEM_OBJECT);
            assert_eq!(code(d.queue.copy_image([&image, &other], [[0; 3]; 2], [1; 3])), CL_IMAGE_FORMAT_MISMATCH);
            assert_eq!(code(d.queue.copy_image([&image; 2], [[0; 3], [1, 1, 0]], [2, 2, 1])), CL_MEM_COPY_OVERLAP);
        });
    });
    let log = test.env("FERRULE_LOG", "warn").run().stderr;
    assert!(log.contains("no device has the channel order 0x10bb") && log.contains("[32769, 1, 1]"), "{log}");
}

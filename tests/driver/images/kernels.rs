//! Images as kernels use them, from source and from SPIR-V.

use ferrule_client::sys::*;
use ferrule_client::{ImageShape, Sampler};

use super::{BYTES, FLOATS, WORD, contents, image_of, noise, places};
use crate::support::{INTEL, Producer, WITH_INTEL, assemble, child_per_form, code, each_device};

#[test]
fn samplers_come_from_the_program_and_from_the_host() {
    let source = "
        constant sampler_t outer = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_NEAREST;
        __attribute__((noinline)) float red(read_only image2d_t image, sampler_t sampler, float x) {
            return read_imagef(image, sampler, (float2)(x, 0.5f)).x;
        }
        kernel void k(read_only image2d_t image, sampler_t given, global float *out) {
            const sampler_t inner = CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP | CLK_FILTER_LINEAR;
            out[0] = red(image, outer, 1.3f);
            out[1] = red(image, inner, 4.0f);
            out[2] = red(image, given, 9.0f);
            out[3] = read_imagef(image, given, (int2)(-4, 0)).x;
            out[4] = read_imagef(image, (int2)(2, 0)).x;
        }";
    each_device(|d| {
        let image = image_of(d, ImageShape::plane([CL_R, CL_FLOAT], [4, 1]), &[10_f32, 20.0, 30.0, 40.0]);
        let given = Sampler::new(&d.context, false, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST).unwrap();
        // Without optimisation, the translator fails on a sampler in a variable.
        d.forms(&[Producer::Clang22O0, Producer::Clang22O2, Producer::Translator15O2], source, "", |program| {
            let out = d.zeroed::<f32>(5);
            d.run(program, "k", 1, &[&image, &given, &out]);
            assert_eq!(d.read::<f32>(&out), [20.0, 20.0, 40.0, 10.0, 30.0]);
        });
    });
}

#[test]
fn queries_give_sizes_and_formats() {
    let source = "
        kernel void k(read_only image3d_t volume, write_only image2d_array_t planes, read_only image1d_array_t lines,
                      global int4 *out) {
            out[0] = (int4)(get_image_dim(volume).xyz, get_image_depth(volume));
            out[1] = (int4)(get_image_dim(planes), get_image_array_size(planes), get_image_channel_order(planes));
            out[2] = (int4)(get_image_width(lines), get_image_array_size(lines), 0, 0);
            // clang's SPIR-V back end forgets to add CLK_SNORM_INT8 to what the instruction gives.
            out[2].z = get_image_channel_data_type(lines) | CLK_SNORM_INT8;
        }";
    each_device(|d| {
        let make = |ty, format, size| ImageShape { ty, format, size }.create(&d.context, 0).unwrap();
        let volume = make(CL_MEM_OBJECT_IMAGE3D, FLOATS, [2, 3, 4]);
        let planes = make(CL_MEM_OBJECT_IMAGE2D_ARRAY, [CL_BGRA, CL_UNORM_INT8], [5, 6, 7]);
        let lines = make(CL_MEM_OBJECT_IMAGE1D_ARRAY, WORD, [8, 9, 1]);
        d.each_form(source, "", |program| {
            let out = d.zeroed::<[u32; 4]>(3);
            d.run(program, "k", 1, &[&volume, &planes, &lines, &out]);
            assert_eq!(d.read::<[u32; 4]>(&out), [[2, 3, 4, 4], [5, 6, 7, CL_BGRA], [8, 9, CL_UNSIGNED_INT32, 0]]);
        });
    });
}

#[test]
fn writes_outside_a_volume_are_dropped() {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
        kernel void k(write_only image3d_t image) {
            int4 at = (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0) - 2;
            write_imageui(image, at, (uint4)(at.x + 10 * at.y + 100 * at.z));
        }";
    each_device(|d| {
        let shape = ImageShape::volume(WORD, [5, 4, 3]);
        d.each_form(source, "", |program| {
            let image = shape.create(&d.context, CL_MEM_WRITE_ONLY).unwrap();
            d.run(program, "k", [9, 8, 7], &[&image]);
            let wanted = places(shape.size).map(|[x, y, z]| (x + 10 * y + 100 * z) as u32);
            assert_eq!(contents::<u32>(d, &image, shape), Vec::from_iter(wanted));
        });
    });
}

#[test]
fn a_group_sees_its_writes_to_a_read_write_image_after_a_barrier() {
    let source = "
        kernel void k(read_write image2d_t image) {
            int x = get_local_id(0);
            write_imagei(image, (int2)(x, 0), read_imagei(image, (int2)(x, 0)) * 2);
            work_group_barrier(CLK_IMAGE_MEM_FENCE);
            write_imagei(image, (int2)(x, 1), read_imagei(image, (int2)(63 - x, 0)));
        }";
    each_device(|d| {
        let shape = ImageShape::plane([CL_R, CL_SIGNED_INT16], [64, 2]);
        d.each_form(source, "-cl-std=CL2.0", |program| {
            let image = image_of(d, shape, &Vec::from_iter(-64..64_i16));
            d.run(program, "k", ferrule_client::Range::new([64]).local([64]), &[&image]);
            let wanted = (-64..0).chain((-64..0).rev()).map(|value| 2 * value);
            assert_eq!(contents::<i16>(d, &image, shape), Vec::from_iter(wanted));
        });
    });
}

#[test]
fn depth_and_half_precision_are_read_and_written() {
    let source = "
        #pragma OPENCL EXTENSION cl_khr_fp16 : enable
        kernel void k(read_only image2d_depth_t depth, read_only image1d_t line, write_only image2d_depth_t deeper,
                      write_only image1d_t doubled) {
            write_imagef(deeper, (int2)0, read_imagef(depth, (int2)0) + 1);
            write_imageh(doubled, 0, read_imageh(line, 0) * (half)2);
        }";
    each_device(|d| {
        let plane = |data_type| ImageShape::plane([CL_DEPTH, data_type], [1, 1]);
        let line = ImageShape { ty: CL_MEM_OBJECT_IMAGE1D, format: [CL_RG, CL_HALF_FLOAT], size: [1; 3] };
        let (depth, halves) =
            (image_of(d, plane(CL_UNORM_INT16), &[u16::MAX]), image_of(d, line, &[0x3c00_u16, 0xc200]));
        d.each_form(source, "-cl-std=CL2.0", |program| {
            let [deeper, doubled] = [plane(CL_FLOAT), line].map(|shape| shape.create(&d.context, 0).unwrap());
            d.run(program, "k", 1, &[&depth, &halves, &deeper, &doubled]);
            assert_eq!(contents::<f32>(d, &deeper, plane(CL_FLOAT)), [2.0]);
            assert_eq!(contents::<u16>(d, &doubled, line), [0x4000, 0xc600]);
        });
    });
}

#[test]
fn sub_groups_move_blocks_of_words() {
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {
        int2 at = (int2)(4 * get_sub_group_id() * get_max_sub_group_size(), 0);
        intel_sub_group_block_write2(to, at, intel_sub_group_block_read2(from, at + (int2)(4, 1)));
    }";
    each_device(|d| {
        let shape = ImageShape::plane(WORD, [50, 2]);
        d.forms(&[Producer::Clang22O0], &format!("{INTEL}{source}"), WITH_INTEL, |program| {
            let (from, to) = (image_of(d, shape, &Vec::from_iter(0..100_u32)), shape.create(&d.context, 0).unwrap());
            d.run(program, "k", ferrule_client::Range::new([64]).local([64]), &[&from, &to]);
            assert_eq!(contents::<u32>(d, &to, shape), Vec::from_iter((0..100).map(|index| (51 + index % 50).min(99))));
        });
    });
}

#[test]
fn a_kernel_can_choose_among_images_as_it_runs() {
    let text = r#"
        OpCapability Addresses
        OpCapability Kernel
        OpCapability ImageBasic
        OpCapability LiteralSampler
        OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k "k"
        %void = OpTypeVoid
        %bool = OpTypeBool
        %uint = OpTypeInt 32 0
        %float = OpTypeFloat 32
        %float2 = OpTypeVector %float 2
        %float4 = OpTypeVector %float 4
        %image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly
        %sampled = OpTypeSampledImage %image
        %sampler = OpTypeSampler
        %pointer = OpTypePointer CrossWorkgroup %float4
        %signature = OpTypeFunction %void %image %image %uint %pointer
        %none = OpConstant %uint 0
        %zero = OpConstant %float 0
        %one = OpConstant %float 1
        %at = OpConstantComposite %float2 %one %zero
        %linear = OpConstantSampler %sampler ClampToEdge 0 Linear
        %k = OpFunction %void None %signature
        %first = OpFunctionParameter %image
        %second = OpFunctionParameter %image
        %which = OpFunctionParameter %uint
        %out = OpFunctionParameter %pointer
        %entry = OpLabel
        %is_first = OpIEqual %bool %which %none
        OpBranchConditional %is_first %join %other
        %other = OpLabel
        OpBranch %join
        %join = OpLabel
        %chosen = OpPhi %image %first %entry %second %other
        %pair = OpSampledImage %sampled %chosen %linear
        %colour = OpImageSampleExplicitLod %float4 %pair %at Lod %zero
        OpStore %out %colour
        OpReturn
        OpFunctionEnd"#;
    let module = assemble(text, "spv1.0");
    each_device(|d| {
        let first = image_of(d, ImageShape::plane([CL_RG, CL_FLOAT], [2, 1]), &[1_f32, 2.0, 3.0, 6.0]);
        let second = image_of(d, ImageShape::plane([CL_A, CL_UNORM_INT8], [2, 1]), &[255_u8, 255]);
        let (program, out) = (d.build_il(&module, ""), d.zeroed::<f32>(4));
        for (which, wanted) in [(0_u32, [2.0, 4.0, 0.0, 1.0]), (1, [0.0, 0.0, 0.0, 1.0])] {
            d.run(&program, "k", 1, &[&first, &second, &which, &out]);
            assert_eq!(d.read::<f32>(&out), wanted);
        }
    });
}

#[test]
fn one_kernel_follows_the_formats_of_its_arguments() {
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to) {
        write_imagef(to, (int2)0, read_imagef(from, (int2)0));
    }";
    each_device(|d| {
        let shapes = [BYTES, FLOATS, [CL_BGRA, CL_UNORM_INT8]].map(|format| ImageShape::plane(format, [1, 1]));
        d.forms(&[Producer::Clang22O2], source, "", |program| {
            let (kernel, images) =
                (program.kernel("k").unwrap(), shapes.map(|shape| shape.create(&d.context, 0).unwrap()));
            for round in 0..3 {
                d.queue.write_image(&images[0], [0; 3], [1; 3], &[round, 20_u8, 30, 40]).unwrap();
                for pair in images.windows(2) {
                    kernel.set_args(&[&pair[0], &pair[1]]).unwrap();
                    d.queue.launch(&kernel, 1).unwrap();
                }
                assert_eq!(contents::<u8>(d, &images[2], shapes[2]), [30, 20, round, 40]);
            }
        });
    });
}

#[test]
fn variants_compute_the_same_pixels_even_where_an_image_shares_a_buffer() {
    let source = "
        constant sampler_t edge = CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;
        kernel void k(read_only image2d_t from, write_only image2d_t to, global uchar4 *under, global uchar4 *seen) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            size_t index = at.y * 128 + at.x;
            uchar4 before = under[index];
            write_imagef(to, at, fmax(read_imagef(from, edge, at - 1), read_imagef(from, edge, at + 1)));
            seen[index] = before;
        }";
    let children = child_per_form(Producer::Translator15O2, |form| {
        each_device(|d| {
            let shape = ImageShape::plane(BYTES, [128, 48]);
            let pixels = Vec::from_iter((0..shape.pixels()).map(|index| noise(index).to_le_bytes()));
            let at = |x: usize, y: usize| pixels[y.min(47) * 128 + x.min(127)];
            let wanted = Vec::from_iter(places(shape.size).map(|[x, y, _]| {
                [0, 1, 2, 3].map(|i| at(x.saturating_sub(1), y.saturating_sub(1))[i].max(at(x + 1, y + 1)[i]))
            }));
            let (program, from) = (form.build(d, source, ""), image_of(d, shape, &pixels));
            for _ in 0..8 {
                let (under, seen) = (d.buffer(&pixels), d.zeroed::<u32>(shape.pixels()));
                // SAFETY: there is no host pointer.
                let to =
                    unsafe { shape.create_with(&d.context, 0, [0; 2], Some(&under), std::ptr::null_mut()) }.unwrap();
                d.run(&program, "k", [128, 48], &[&from, &to, &under, &seen]);
                assert!(d.read::<[u8; 4]>(&under) == wanted && d.read::<[u8; 4]>(&seen) == pixels);
            }
        });
    });
    for mut child in children {
        let log = child.log_with_variants_forced();
        assert!(log.contains("k: specialised"), "{log}");
    }
}

#[test]
fn arguments_of_the_wrong_kind_are_refused() {
    let source = "kernel void k(read_only image2d_t from, write_only image2d_t to, sampler_t s, global int *p) {}";
    each_device(|d| {
        let (kernel, buffer) = (d.build(source, "").kernel("k").unwrap(), d.zeroed::<u32>(4));
        let plane = |flags| ImageShape::plane(BYTES, [2, 2]).create(&d.context, flags).unwrap();
        let volume = ImageShape::volume(BYTES, [2; 3]).create(&d.context, 0).unwrap();
        assert_eq!(code(kernel.set_arg(0, &buffer)), CL_INVALID_MEM_OBJECT);
        assert_eq!(code(kernel.set_arg(0, &volume)), CL_INVALID_ARG_VALUE);
        assert_eq!(code(kernel.set_arg(0, &plane(CL_MEM_WRITE_ONLY))), CL_INVALID_ARG_VALUE);
        assert_eq!(code(kernel.set_arg(1, &plane(CL_MEM_READ_ONLY))), CL_INVALID_ARG_VALUE);
        assert_eq!(code(kernel.set_arg(2, &buffer)), CL_INVALID_SAMPLER);
        assert_eq!(code(kernel.set_arg(2, &0_u32)), CL_INVALID_ARG_SIZE);
        assert_eq!(code(kernel.set_arg(3, &volume)), CL_INVALID_MEM_OBJECT);
    });
}

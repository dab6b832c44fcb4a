//! Buffers, and the commands that move their bytes.

use ferrule_client::Range;

use super::*;
use crate::support::{code, each_device, make};

const INCREMENT: &str = "kernel void increment(global uchar *bytes) { bytes[get_global_id(0)]++; }";

fn incremented(bytes: &[u8]) -> Vec<u8> {
    bytes.iter().map(|byte| byte.wrapping_add(1)).collect()
}

#[test]
fn every_kind_of_buffer_agrees_between_kernels_mappings_and_reads() {
    const SIZE: usize = 70_001;
    each_device(|d| {
        let program = d.build(INCREMENT, "");
        let (copy, lend) = (CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR);
        for (flags, misalignment) in [(copy, 0), (copy | CL_MEM_ALLOC_HOST_PTR, 0), (lend, 0), (lend, 1)] {
            let mut memory = noise(SIZE + 4096);
            let start = memory.as_ptr().align_offset(2048) + misalignment;
            let (mut expected, host) = (incremented(&memory[start..][..SIZE]), memory[start..].as_mut_ptr());
            let buffer = make!(Buffer: clCreateBuffer(d.context.raw(), flags, SIZE, host.cast())).unwrap();
            d.run(&program, "increment", SIZE, &[&buffer]);

            // SAFETY: nothing else uses the buffer while it is mapped.
            let map = |flags, offset, size| unsafe { d.queue.map(&buffer, flags, offset, size) }.unwrap();
            let (mut both, mut fresh) =
                (map(CL_MAP_READ | CL_MAP_WRITE, 5, 1000), map(CL_MAP_WRITE_INVALIDATE_REGION, 2000, 9));
            assert_eq!(buffer.info::<u32>(CL_MEM_MAP_COUNT).unwrap(), 2);
            assert_eq!(both[..], expected[5..1005], "flags {flags:#x}");
            assert!(flags != lend || both.as_ptr() == host.wrapping_add(5));
            (both[3], expected[8]) = (77, 77);
            fresh.fill(88);
            expected[2000..2009].fill(88);
            drop((both, fresh));

            d.run(&program, "increment", SIZE, &[&buffer]);
            assert!(d.read::<u8>(&buffer) == incremented(&expected), "flags {flags:#x}");
            assert!(map(CL_MAP_READ, 0, SIZE)[..] == incremented(&expected), "flags {flags:#x}");
            d.queue.finish().unwrap();
        }
    });
}

#[test]
fn a_sub_buffer_is_a_window_on_its_parent_and_inherits_its_flags() {
    each_device(|d| {
        let origin = d.device.info::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN).unwrap() as usize / 8;
        let mut expected = noise(4 * origin);
        let parent = Buffer::from_slice(&d.context, CL_MEM_READ_WRITE | CL_MEM_HOST_READ_ONLY, &expected).unwrap();
        let part = parent.sub_buffer(0, origin, 100).unwrap();
        d.run(&d.build(INCREMENT, ""), "increment", 50, &[&part]);
        d.queue.fill(&part, 9_u8, 60, 10).unwrap();
        d.queue.copy((&parent, 0), (&part, 90), 10).unwrap();

        expected[origin..][..50].iter_mut().for_each(|byte| *byte = byte.wrapping_add(1));
        expected[origin + 60..][..10].fill(9);
        expected.copy_within(..10, origin + 90);
        assert_eq!(d.read::<u8>(&parent), expected);
        assert_eq!(part.info::<u64>(CL_MEM_FLAGS).unwrap(), parent.info::<u64>(CL_MEM_FLAGS).unwrap());
        assert_eq!(code(d.queue.write(&part, 0, &[0_u8])), CL_INVALID_OPERATION);
        assert_eq!(code(d.queue.copy((&parent, origin + 5), (&part, 0), 6)), CL_MEM_COPY_OVERLAP);
    });
}

/// An origin, and the pitches of rows and of slices.
type Side = ([usize; 3], [usize; 2]);

fn copy_box(from: (&[u8], Side), to: (&mut [u8], Side), [width, rows, slices]: [usize; 3]) {
    for (row, slice) in (0..slices).flat_map(|slice| (0..rows).map(move |row| (row, slice))) {
        let at = |([x, y, z], pitches): Side| x + (y + row) * pitches[0] + (z + slice) * pitches[1];
        to.0[at(to.1)..][..width].copy_from_slice(&from.0[at(from.1)..][..width]);
    }
}

#[test]
fn rectangles_touch_only_their_own_bytes() {
    const SIZE: usize = 1 << 16;
    let cases: [([usize; 3], Side, Side); 5] = [
        ([5, 3, 2], ([1, 2, 3], [7, 70]), ([3, 0, 1], [11, 44])),
        ([64, 20, 4], ([16, 1, 0], [128, 4096]), ([0, 0, 1], [64, 1280])),
        ([32, 8, 3], ([0, 0, 0], [32, 256]), ([0, 0, 2], [32, 512])),
        ([1, 300, 1], ([9, 0, 0], [100, 30_000]), ([0, 0, 0], [1, 300])),
        ([999, 1, 7], ([1, 0, 0], [1000, 3000]), ([2, 0, 0], [1001, 1001])),
    ];
    each_device(|d| {
        for (extent, a, b) in cases {
            let (queue, region, ([a_row, a_slice], [b_row, b_slice])) = (d.queue.raw(), extent.as_ptr(), (a.1, b.1));
            let (source, mut expected, mut read) = (noise(SIZE), vec![0; SIZE], vec![0_u8; SIZE]);
            copy_box((&source, a), (&mut expected, b), extent);
            let (from, written, copied) = (d.buffer(&source), d.zeroed::<u8>(SIZE), d.zeroed::<u8>(SIZE));
            let (a, b, host, into) = (a.0.as_ptr(), b.0.as_ptr(), source.as_ptr().cast(), read.as_mut_ptr().cast());
            let [from_raw, written_raw, copied_raw] = [&from, &written, &copied].map(Buffer::raw);
            let commands = [
                enqueue!(
                    clEnqueueReadBufferRect(queue, from_raw, 0, a, b, region, a_row, a_slice, b_row, b_slice, into),
                    &[]
                ),
                enqueue!(
                    clEnqueueWriteBufferRect(queue, written_raw, 0, b, a, region, b_row, b_slice, a_row, a_slice, host),
                    &[]
                ),
                enqueue!(
                    clEnqueueCopyBufferRect(queue, from_raw, copied_raw, a, b, region, a_row, a_slice, b_row, b_slice),
                    &[]
                ),
            ];
            commands.into_iter().for_each(|command| command.unwrap().wait().unwrap());
            let right = [read, d.read(&written), d.read(&copied)].map(|bytes| bytes == expected);
            assert_eq!(right, [true; 3], "{extent:?}");
        }
    });
}

#[test]
fn fills_take_every_size_of_pattern() {
    each_device(|d| {
        for length in (0..8).map(|power| 1 << power) {
            for pattern in [noise(length + 1).split_off(1), vec![3; length]] {
                let (buffer, size) = (d.zeroed::<u8>(1003 * length), 1001 * length);
                let bytes = pattern.as_ptr().cast();
                enqueue!(clEnqueueFillBuffer(d.queue.raw(), buffer.raw(), bytes, length, length, size), &[]).unwrap();
                let expected = [vec![0; length], pattern.repeat(1001), vec![0; length]].concat();
                assert!(d.read::<u8>(&buffer) == expected, "{pattern:?}");
            }
        }
    });
}

#[test]
fn commands_of_no_bytes_or_no_work_items_complete() {
    each_device(|d| {
        let (buffer, other) = (d.buffer(&[1_u8]), d.buffer(&[2_u8]));
        d.queue.write::<u8>(&buffer, 1, &[]).unwrap();
        d.queue.fill(&buffer, 0_u8, 0, 0).unwrap();
        d.queue.copy((&other, 0), (&buffer, 0), 0).unwrap();
        d.run(&d.build(INCREMENT, ""), "increment", [4, 0], &[&buffer]);
        assert_eq!(d.read::<u8>(&buffer), [1]);
    });
}

/// It touches only a few pages, so it needs address space and little memory.
#[test]
fn offsets_past_four_gibibytes_work_in_every_command() {
    const FAR: usize = (1 << 32) + 4096;
    each_device(|d| {
        let buffer = match Buffer::new(&d.context, 0, FAR + 4096) {
            Err(error) if d.device.info::<usize>(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap() < FAR + 4096 => {
                return assert_eq!(error.code, CL_INVALID_BUFFER_SIZE);
            }
            buffer => buffer.unwrap(),
        };
        d.queue.write(&buffer, 4096, &[1_u8; 64]).unwrap();
        d.queue.fill(&buffer, [2_u8, 3, 4, 5, 6, 7, 8, 9], FAR, 64).unwrap();
        d.queue.write(&buffer, FAR + 1, &[20_u8]).unwrap();
        d.queue.copy((&buffer, 4096), (&buffer, FAR + 2), 1).unwrap();
        let (origin, far, region) = ([4096, 0, 0], [FAR + 3, 0, 0], [1, 2, 1]);
        let (queue, whole, [origin, far, region]) =
            (d.queue.raw(), buffer.raw(), [&origin, &far, &region].map(|v| v.as_ptr()));
        enqueue!(clEnqueueCopyBufferRect(queue, whole, whole, origin, far, region, 2, 0, 2, 0), &[]).unwrap();
        let program = d.build(INCREMENT, "");
        d.run(&program, "increment", Range::new([1]).offset([FAR + 7]), &[&buffer]);
        d.run(&program, "increment", 1, &[&buffer.sub_buffer(0, FAR, 8).unwrap()]);

        let (mut near, mut far) = ([0_u8; 8], [0_u8; 8]);
        d.queue.read(&buffer, 4096, &mut near).unwrap();
        d.queue.read(&buffer, FAR, &mut far).unwrap();
        assert_eq!((near, far), ([1; 8], [3, 20, 1, 1, 6, 1, 8, 10]));
        // SAFETY: nothing else uses the buffer.
        assert_eq!(unsafe { d.queue.map(&buffer, CL_MAP_READ, FAR, 8) }.unwrap()[..], far);
    });
}

#[test]
#[ignore = "it takes 9 GiB of each device's memory"]
fn sizes_past_four_gibibytes_work_in_fills_and_copies() {
    const SIZE: usize = (1 << 32) + 64;
    each_device(|d| {
        let [from, to] = [(); 2].map(|()| Buffer::new(&d.context, 0, SIZE).unwrap());
        for pattern in [[7_u32; 2], [8, 9]] {
            d.queue.fill(&from, pattern, 0, SIZE).unwrap();
            d.queue.copy((&from, 0), (&to, 0), SIZE).unwrap();
            for offset in [0, 1 << 31, SIZE - 8] {
                let mut found = [0_u32; 2];
                d.queue.read(&to, offset, &mut found).unwrap();
                assert_eq!(found, pattern, "at {offset}");
            }
        }
    });
}

#[test]
#[ignore = "it takes all of the GPU's memory"]
fn one_buffer_can_take_nearly_all_of_a_gpu_and_running_out_is_recoverable() {
    each_device(|d| {
        if !d.is_gpu() {
            return;
        }
        let total = d.device.info::<usize>(CL_DEVICE_GLOBAL_MEM_SIZE).unwrap();
        let (size, program) = (total - total / 8, d.build(INCREMENT, ""));
        for _ in 0..2 {
            let buffer = Buffer::new(&d.context, 0, size).unwrap();
            assert_eq!(code(Buffer::new(&d.context, 0, total / 4)), CL_MEM_OBJECT_ALLOCATION_FAILURE);
            d.queue.fill(&buffer, 1_u8, 0, size).unwrap();
            d.run(&program, "increment", Range::new([1]).offset([size - 1]), &[&buffer]);
            let mut last = [0_u8; 2];
            d.queue.read(&buffer, size - 2, &mut last).unwrap();
            assert_eq!(last, [1, 2]);
        }
        // What the pool kept of the large buffers serves other sizes too.
        assert_eq!([(); 3].map(|()| Buffer::new(&d.context, 0, total / 4)).map(code), [CL_SUCCESS; 3]);
    });
}

//! Contexts of several devices.

use std::slice;

use ferrule_client::{Context, Device, Program, Range};

use super::*;
use crate::support::{child, code, make, platform, raw};

/// Two devices in one context, with a queue each.
struct Pair {
    devices: [Device; 2],
    context: Context,
    queues: [Queue; 2],
}

/// Runs `test` in a process for each pair of devices that the machine has, and gives each one's debug log.
#[track_caller]
fn each_pair(test: impl FnOnce(&Pair)) -> Vec<String> {
    let mut child = child(|| {
        let all = platform().devices(CL_DEVICE_TYPE_ALL).unwrap();
        let devices = [all[0], all[all.len() - 1]];
        assert_ne!(devices[0], devices[1]);
        let context = Context::new(&devices).unwrap();
        test(&Pair { queues: devices.map(|device| Queue::new(&context, device, 0).unwrap()), devices, context });
    });
    let has_gpu = platform().devices(CL_DEVICE_TYPE_GPU).is_ok_and(|gpus| !gpus.is_empty());
    let lists = if has_gpu { &["cpu,cpu", "cuda,cuda", "cuda,cpu", "cpu,cuda"][..] } else { &["cpu,cpu"] };
    lists.iter().map(|list| child.env("FERRULE_DEVICES", list).env("FERRULE_LOG", "debug").run().stderr).collect()
}

impl Pair {
    fn kernel(&self, source: &str, name: &str) -> Kernel {
        let program = Program::from_source(&self.context, source).unwrap();
        program.build("").unwrap();
        program.kernel(name).unwrap()
    }
}

/// The sizes of the moves between devices that a log tells of.
fn moves(log: &str) -> Vec<usize> {
    log.lines().filter_map(|line| line.split_once("moving ")?.1.split(' ').next()?.parse().ok()).collect()
}

#[test]
fn data_moves_only_when_another_device_has_changed_it() {
    let logs = each_pair(|pair| {
        let kernel =
            pair.kernel("kernel void twice(global int *out, global const int *in) { *out = 2 * *in; }", "twice");
        let input = Buffer::from_slice(&pair.context, 0, &[1; 1000]).unwrap();
        let outputs = [(); 2].map(|()| Buffer::new(&pair.context, 0, 4).unwrap());
        let run_both = |expected: i32| {
            for (queue, output) in pair.queues.iter().zip(&outputs) {
                kernel.set_args(&[output, &input]).unwrap();
                queue.launch(&kernel, 1).unwrap();
                assert_eq!(queue.read_vec::<i32>(output).unwrap(), [expected]);
            }
        };
        run_both(2);
        run_both(2);
        pair.queues[1].write(&input, 0, &[5, 5]).unwrap();
        run_both(10);
        run_both(10);
    });
    logs.iter().for_each(|log| assert_eq!(moves(log), [4000, 8], "{log}"));
}

#[test]
fn two_devices_write_their_halves_of_one_buffer_at_once() {
    each_pair(|pair| {
        let kernel = pair.kernel(APPEND, "append");
        let whole = Buffer::from_slice(&pair.context, 0, &[1_u32; 2048]).unwrap();
        let events = [0, 1].map(|half: usize| {
            let part = whole.sub_buffer(0, half * 4096, 4096).unwrap();
            kernel.set_args(&[&part, &(half as u32 + 2)]).unwrap();
            pair.queues[half].launch_event(&kernel, 1024, &[]).unwrap()
        });
        for queue in &pair.queues {
            queue.marker(&events).unwrap();
            assert_eq!(queue.read_vec::<u32>(&whole).unwrap(), [[12; 1024], [13; 1024]].concat());
        }
    });
}

#[test]
fn a_sub_buffer_serves_only_the_devices_that_it_is_aligned_for() {
    each_pair(|pair| {
        let alignments = pair.devices.map(|device| device.info::<u32>(CL_DEVICE_MEM_BASE_ADDR_ALIGN).unwrap() / 8);
        let (origin, kernel) = (alignments[0].min(alignments[1]), pair.kernel(APPEND, "append"));
        let part = Buffer::new(&pair.context, 0, 4096).unwrap().sub_buffer(0, origin as usize, 4).unwrap();
        kernel.set_args(&[&part, &1_u32]).unwrap();
        for (queue, alignment) in pair.queues.iter().zip(alignments) {
            let expected = if alignment == origin { CL_SUCCESS } else { CL_MISALIGNED_SUB_BUFFER_OFFSET };
            assert_eq!([code(queue.fill(&part, 0_u32, 0, 4)), code(queue.launch(&kernel, 1))], [expected; 2]);
            queue.finish().unwrap();
        }
    });
}

#[test]
fn a_migration_brings_the_contents_unless_told_not_to() {
    let logs = each_pair(|pair| {
        let [kept, dropped] = [100, 200].map(|size| Buffer::from_slice(&pair.context, 0, &noise(size)).unwrap());
        for (buffer, flags) in [(&kept, 0), (&dropped, CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED)] {
            enqueue!(clEnqueueMigrateMemObjects(pair.queues[1].raw(), 1, &buffer.raw(), flags), &[]).unwrap();
        }
        pair.queues[1].finish().unwrap();
        eprintln!("migrated");
        assert_eq!(pair.queues[1].read_vec::<u8>(&kept).unwrap(), noise(100));
        pair.queues[1].read_vec::<u8>(&dropped).unwrap();
    });
    for (before, after) in logs.iter().map(|log| log.split_once("migrated").unwrap()) {
        assert_eq!((moves(before), moves(after)), (vec![100], vec![]));
    }
}

#[test]
fn a_program_runs_only_where_it_was_built() {
    each_pair(|pair| {
        let program = Program::from_source(&pair.context, "kernel void nothing() {}").unwrap();
        let (second, none) = (pair.devices[1].raw(), std::ptr::null_mut());
        assert_eq!(raw!(clBuildProgram(program.raw(), 1, &second, c"".as_ptr(), None, none)), CL_SUCCESS);
        let statuses =
            pair.devices.map(|device| program.build_info::<i32>(device, CL_PROGRAM_BUILD_STATUS).unwrap()[0]);
        assert_eq!(statuses, [CL_BUILD_NONE, CL_BUILD_SUCCESS]);
        assert_eq!(Vec::from_iter(program.binaries().unwrap().iter().map(Vec::is_empty)), [true, false]);
        let kernel = program.kernel("nothing").unwrap();
        let codes = pair.queues.each_ref().map(|queue| code(queue.launch(&kernel, 1)));
        assert_eq!(codes, [CL_INVALID_PROGRAM_EXECUTABLE, CL_SUCCESS]);
    });
}

/// Each command waits for the one before, on either device, so that plain vectors predict every read.
#[test]
fn random_commands_on_two_devices_match_a_sequential_model() {
    const WORDS: usize = 4096;
    each_pair(|pair| {
        let kernel = pair.kernel(APPEND, "append");
        let mut state = 0x2545_f491_4f6c_dd1d_u64;
        let mut random = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        };
        let (mut model, mut lent) = ([[1_u32; WORDS]; 2], vec![1_u32; WORDS]);
        let host = lent.as_mut_ptr().cast();
        let buffers = [
            Buffer::from_slice(&pair.context, 0, &model[0]).unwrap(),
            make!(Buffer: clCreateBuffer(pair.context.raw(), CL_MEM_USE_HOST_PTR, 4 * WORDS, host)).unwrap(),
        ];
        let mut last = pair.queues[0].marker(&[]).unwrap();
        for step in 0..1500_u32 {
            let (queue, which, start) = (&pair.queues[random(2)], random(2), random(WORDS / 256) * 256);
            let count = 1 + random(WORDS - start);
            let (buffer, range, [offset, size]) = (&buffers[which], start..start + count, [4 * start, 4 * count]);
            queue.marker(slice::from_ref(&last)).unwrap();
            match random(7) {
                0 => {
                    model[which][range.clone()].fill(step);
                    queue.write(buffer, offset, &model[which][range]).unwrap();
                }
                1 => {
                    model[which][range].fill(step);
                    queue.fill(buffer, step, offset, size).unwrap();
                }
                2 => {
                    let from = random(WORDS - count + 1);
                    let source = model[1 - which];
                    model[which][range].copy_from_slice(&source[from..][..count]);
                    queue.copy((&buffers[1 - which], 4 * from), (buffer, offset), size).unwrap();
                }
                choice @ (3 | 4) => {
                    model[which][range].iter_mut().for_each(|word| *word = word.wrapping_mul(10).wrapping_add(step));
                    let part = buffer.sub_buffer(0, offset, size).unwrap();
                    let (argument, first) = if choice == 3 { (&part, 0) } else { (buffer, start) };
                    kernel.set_args(&[argument, &step]).unwrap();
                    queue.launch(&kernel, Range::new([count]).offset([first])).unwrap();
                }
                5 => {
                    // SAFETY: every earlier command is complete when the map returns.
                    let mut bytes = unsafe { queue.map(buffer, CL_MAP_READ | CL_MAP_WRITE, offset, size) }.unwrap();
                    assert!(bytes[..] == *bytemuck::cast_slice(&model[which][range]), "step {step}");
                    bytes[..4].copy_from_slice(&step.to_ne_bytes());
                    model[which][start] = step;
                }
                _ => {
                    let mut words = vec![0_u32; count];
                    queue.read(buffer, offset, &mut words).unwrap();
                    assert!(words == model[which][range], "step {step}");
                }
            }
            last = queue.marker(&[]).unwrap();
        }
        last.wait().unwrap();
    });
}

#[test]
fn with_the_gpus_hidden_the_default_is_the_cpu_alone() {
    child(|| {
        let devices = platform().devices(CL_DEVICE_TYPE_ALL).unwrap();
        assert_eq!(Vec::from_iter(devices.iter().map(|device| device.is_gpu().unwrap())), [false]);
    })
    .env("FERRULE_DEVICES", "")
    .env("CUDA_VISIBLE_DEVICES", "")
    .run();
}

#[test]
fn all_devices_can_be_asked_for_with_minus_one() {
    assert_eq!(platform().devices(u64::MAX).unwrap(), platform().devices(CL_DEVICE_TYPE_ALL).unwrap());
}

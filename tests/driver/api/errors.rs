//! The specification's lists of errors.

use std::ptr::{null, null_mut};

use ferrule_client::{Local, Program, Range, error_name};

use super::programs::{compile, link};
use super::*;
use crate::support::{code, each_device, make, platform, raw};

/// Whatever carries a call's code.
trait Outcome {
    fn code(self) -> cl_int;
}

impl Outcome for cl_int {
    fn code(self) -> cl_int {
        self
    }
}

impl<T> Outcome for Coded<T> {
    fn code(self) -> cl_int {
        self.err().unwrap_or(CL_SUCCESS)
    }
}

impl<T> Outcome for ferrule_client::Result<T> {
    fn code(self) -> cl_int {
        code(self)
    }
}

/// Checks that each call gives the code before it.
macro_rules! expect {
    ($($code:ident: $($call:expr),+;)+) => {
        $($(assert_eq!(error_name(Outcome::code($call)), stringify!($code), "{}", stringify!($call));)+)+
    };
}

#[test]
fn null_and_mistyped_handles_are_refused() {
    each_device(|d| {
        let (digits, event) = (Digits::new(d), gate(d));
        let (context, queue, kernel, buffer) =
            (d.context.raw(), d.queue.raw(), digits.kernel.raw(), digits.number.raw());
        for bad in [null_mut(), platform().raw()] {
            expect! {
                CL_INVALID_DEVICE: raw!(clRetainDevice(bad)), make!(Queue: clCreateCommandQueue(context, bad, 0)),
                    make!(Context: clCreateContext(null(), 2, [d.device.raw(), bad].as_ptr(), None, null_mut()));
                CL_INVALID_CONTEXT: raw!(clReleaseContext(bad)), make!(Buffer: clCreateBuffer(bad, 0, 1, null_mut()));
                CL_INVALID_COMMAND_QUEUE: raw!(clFinish(bad)), enqueue!(clEnqueueTask(bad, kernel), &[]);
                CL_INVALID_MEM_OBJECT: raw!(clReleaseMemObject(bad)), raw!(clSetKernelArg(kernel, 0, 8, (&raw const queue).cast())),
                    enqueue!(clEnqueueCopyBuffer(queue, buffer, bad, 0, 0, 1), &[]),
                    enqueue!(clEnqueueMigrateMemObjects(queue, 1, &bad, 0), &[]);
                CL_INVALID_PROGRAM: raw!(clRetainProgram(bad)), make!(Kernel: clCreateKernel(bad, c"k".as_ptr()));
                CL_INVALID_KERNEL: raw!(clReleaseKernel(bad)), enqueue!(clEnqueueTask(queue, bad), &[]);
                CL_INVALID_EVENT: raw!(clRetainEvent(bad)), raw!(clWaitForEvents(2, [event.raw(), bad].as_ptr()));
                CL_INVALID_EVENT_WAIT_LIST: raw!(clEnqueueMarkerWithWaitList(queue, 1, &bad, null_mut()));
                CL_INVALID_SAMPLER: raw!(clRetainSampler(bad));
            }
        }
    });
}

#[test]
fn objects_of_another_context_are_refused() {
    each_device(|d| {
        let other = Rig::new(d.device);
        let (ours, theirs, our_event, their_event) = (Digits::new(d), Digits::new(&other), gate(d), gate(&other));
        let [our_program, their_program] = [d, &other].map(|d| Program::from_source(&d.context, APPEND).unwrap());
        compile(&their_program, &[]).unwrap();
        theirs.kernel.set_args(&[&theirs.number, &0]).unwrap();
        expect! {
            CL_INVALID_CONTEXT: d.queue.read_vec::<u8>(&theirs.number), d.queue.fill(&theirs.number, 0_u8, 0, 1),
                d.queue.copy((&ours.number, 0), (&theirs.number, 0), 1), d.queue.launch(&theirs.kernel, 1),
                enqueue!(clEnqueueMarkerWithWaitList(d.queue.raw()), &[&their_event]),
                enqueue!(clEnqueueMigrateMemObjects(d.queue.raw(), 1, &theirs.number.raw(), 0), &[]),
                raw!(clWaitForEvents(2, [our_event.raw(), their_event.raw()].as_ptr())),
                ours.kernel.set_arg(0, &theirs.number), compile(&our_program, &[(c"a.h", &their_program)]),
                link(d, c"", &[&their_program]).1;
        }
    });
}

#[test]
fn queues_and_events_refuse_bad_values() {
    each_device(|d| {
        let (context, device, queue, user) = (d.context.raw(), d.device.raw(), d.queue.raw(), gate(d));
        let with = |list: &[u64]| make!(Queue: clCreateCommandQueueWithProperties(context, device, list.as_ptr()));
        let (properties, size) = (CL_QUEUE_PROPERTIES.into(), CL_QUEUE_SIZE.into());
        expect! {
            CL_INVALID_VALUE: with(&[properties, 1 << 40, 0]), with(&[properties, 0, properties, 0, 0]), with(&[1, 0, 0]),
                with(&[size, 64, 0]), with(&[properties, CL_QUEUE_ON_DEVICE, 0]), user.set_status(CL_RUNNING),
                raw!(clSetEventCallback(user.raw(), CL_COMPLETE, None, null_mut())), raw!(clEnqueueMarker(queue, null_mut())),
                user.info::<u32>(0), raw!(clGetEventInfo(user.raw(), CL_EVENT_CONTEXT, 4, [0_u64].as_mut_ptr().cast(), null_mut()));
            CL_INVALID_QUEUE_PROPERTIES: with(&[properties, CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0]);
            CL_INVALID_COMMAND_QUEUE: d.queue.info::<u32>(CL_QUEUE_SIZE);
            CL_INVALID_EVENT_WAIT_LIST: raw!(clEnqueueMarkerWithWaitList(queue, 1, null(), null_mut())),
                raw!(clEnqueueMarkerWithWaitList(queue, 0, &user.raw(), null_mut()));
            CL_INVALID_EVENT: d.queue.marker(&[]).unwrap().set_status(CL_COMPLETE);
            CL_SUCCESS: user.set_status(CL_COMPLETE);
            CL_INVALID_OPERATION: user.set_status(CL_COMPLETE);
        }
    });
}

#[test]
fn buffers_refuse_bad_flags_and_sizes() {
    each_device(|d| {
        let mut bytes = [0_u8; 8];
        let (context, host) = (d.context.raw(), bytes.as_mut_ptr().cast());
        let new = |flags, size, host| make!(Buffer: clCreateBuffer(context, flags, size, host));
        let with = |list: &[u64]| make!(Buffer: clCreateBufferWithProperties(context, list.as_ptr(), 0, 8, null_mut()));
        let parent = new(CL_MEM_READ_ONLY | CL_MEM_HOST_READ_ONLY, 4096, null_mut()).unwrap();
        let too_large = d.device.info::<usize>(CL_DEVICE_MAX_MEM_ALLOC_SIZE).unwrap() + 1;
        expect! {
            CL_INVALID_VALUE: new(CL_MEM_READ_ONLY | CL_MEM_WRITE_ONLY, 8, null_mut()), new(1 << 40, 8, null_mut()),
                new(CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR, 8, host), new(CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR, 8, host),
                parent.sub_buffer(CL_MEM_READ_WRITE, 0, 8), parent.sub_buffer(CL_MEM_HOST_WRITE_ONLY, 0, 8),
                parent.sub_buffer(CL_MEM_ALLOC_HOST_PTR, 0, 8), parent.sub_buffer(0, 2048, 2049),
                parent.sub_buffer(0, 2048, usize::MAX - 1024);
            CL_INVALID_BUFFER_SIZE: new(0, 0, null_mut()), new(0, too_large, null_mut()), parent.sub_buffer(0, 0, 0);
            CL_INVALID_HOST_PTR: new(0, 8, host), new(CL_MEM_COPY_HOST_PTR, 8, null_mut());
            CL_INVALID_PROPERTY: with(&[1, 0, 0]), with(&[CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT, 2, 0]);
            CL_MISALIGNED_SUB_BUFFER_OFFSET: parent.sub_buffer(0, 4, 8);
            CL_INVALID_MEM_OBJECT: parent.sub_buffer(0, 0, 8).unwrap().sub_buffer(0, 0, 4);
        }
    });
}

#[test]
fn transfers_refuse_ranges_that_are_outside_overflow_or_overlap() {
    const HUGE: usize = usize::MAX / 2 + 1;
    each_device(|d| {
        let (queue, buffer, other) = (&d.queue, d.zeroed::<u8>(256), d.zeroed::<u8>(256));
        let [unreadable, unwritable] =
            [CL_MEM_HOST_WRITE_ONLY, CL_MEM_HOST_READ_ONLY].map(|flags| Buffer::new(&d.context, flags, 8).unwrap());
        // SAFETY: no mapping is used.
        let map = |buffer, flags, offset, size| unsafe { queue.map(buffer, flags, offset, size) };
        let rectangle = |to: &Buffer,
                         origin: [usize; 3],
                         region: [usize; 3],
                         [row, slice, to_row, to_slice]: [usize; 4]| {
            let (queue, from, to, origin, region) =
                (queue.raw(), buffer.raw(), to.raw(), origin.as_ptr(), region.as_ptr());
            enqueue!(
                clEnqueueCopyBufferRect(queue, from, to, [0; 3].as_ptr(), origin, region, row, slice, to_row, to_slice),
                &[]
            )
        };
        expect! {
            CL_INVALID_VALUE: queue.write(&buffer, 253, &[0_u32]), queue.read(&buffer, usize::MAX, &mut [0_u32]),
                enqueue!(clEnqueueReadBuffer(queue.raw(), buffer.raw(), CL_TRUE, 0, 4, null_mut()), &[]),
                queue.copy((&buffer, HUGE), (&other, HUGE), HUGE), queue.copy((&buffer, 0), (&other, 1), 256),
                queue.fill(&buffer, 0_u32, 2, 4), queue.fill(&buffer, 0_u32, 0, 6), queue.fill(&buffer, [0_u8; 3], 0, 3),
                queue.fill(&buffer, [0_u8; 256], 0, 256), queue.fill(&buffer, 0_u32, HUGE, HUGE),
                map(&buffer, CL_MAP_READ, 0, 0), map(&buffer, CL_MAP_READ, 1, 256),
                map(&buffer, CL_MAP_READ | CL_MAP_WRITE_INVALIDATE_REGION, 0, 8),
                enqueue!(clEnqueueUnmapMemObject(queue.raw(), buffer.raw(), [0_u8].as_mut_ptr().cast()), &[]),
                enqueue!(clEnqueueMigrateMemObjects(queue.raw(), 1, &buffer.raw(), 1 << 9), &[]),
                rectangle(&other, [0; 3], [4, 0, 1], [0; 4]), rectangle(&other, [0; 3], [4, 2, 1], [3, 0, 0, 0]),
                rectangle(&other, [0; 3], [4, 2, 2], [4, 4, 0, 0]), rectangle(&other, [0; 3], [4, 2, 2], [4, 10, 0, 0]),
                rectangle(&other, [0, HUGE, 0], [2, 1, 1], [0; 4]), rectangle(&other, [0; 3], [2, 3, 1], [HUGE, 0, 0, 0]);
            CL_MEM_COPY_OVERLAP: queue.copy((&buffer, 0), (&buffer, 7), 8), rectangle(&buffer, [3, 1, 0], [4, 2, 1], [8, 0, 8, 0]);
            CL_SUCCESS: queue.copy((&buffer, 0), (&buffer, 8), 8), rectangle(&buffer, [4, 0, 0], [4, 2, 1], [8, 0, 8, 0]);
            CL_INVALID_OPERATION: queue.read_vec::<u8>(&unreadable), map(&unreadable, CL_MAP_READ, 0, 8),
                queue.write(&unwritable, 0, &[0_u8]), map(&unwritable, CL_MAP_WRITE, 0, 8);
        }
    });
}

#[test]
fn programs_refuse_what_their_state_does_not_allow() {
    each_device(|d| {
        let (unbuilt, built) = (Program::from_source(&d.context, APPEND).unwrap(), d.build(APPEND, ""));
        let loaded = Program::from_binary(&d.context, d.device, &built.binaries().unwrap()[0]).unwrap();
        expect! {
            CL_INVALID_VALUE: make!(Program: clCreateProgramWithSource(d.context.raw(), 1, [null()].as_mut_ptr(), null())),
                Program::from_il(&d.context, &[]), Program::from_il(&d.context, b"not a SPIR-V module!"),
                Program::from_binary(&d.context, d.device, &[]), make!(Kernel: clCreateKernel(built.raw(), null())),
                raw!(clBuildProgram(unbuilt.raw(), 1, null(), null(), None, null_mut())),
                raw!(clBuildProgram(unbuilt.raw(), 0, null(), null(), None, built.raw())),
                raw!(clCreateKernelsInProgram(built.raw(), 0, [null_mut()].as_mut_ptr(), null_mut()));
            CL_INVALID_PROGRAM: built.specialize(0, 1_u32);
            CL_INVALID_PROGRAM_EXECUTABLE: unbuilt.kernel("append"), unbuilt.info::<usize>(CL_PROGRAM_NUM_KERNELS),
                unbuilt.info::<u32>(CL_PROGRAM_SCOPE_GLOBAL_CTORS_PRESENT);
            CL_INVALID_KERNEL_NAME: built.kernel("Append");
            CL_INVALID_OPERATION: compile(&loaded, &[]), link(d, c"", &[&unbuilt]).1;
        }
    });
}

#[test]
fn kernels_refuse_bad_arguments_and_ranges() {
    const SOURCE: &str = "kernel void any(global int *a, local int *b, int c) { *a = c; }
        kernel __attribute__((reqd_work_group_size(4, 1, 1))) void fixed() {}";
    each_device(|d| {
        let (program, buffer, queue) = (d.build(SOURCE, ""), d.zeroed::<i32>(1), &d.queue);
        let [any, fixed] = ["any", "fixed"].map(|name| program.kernel(name).unwrap());
        let most = d.device.info_vec::<usize>(CL_DEVICE_MAX_WORK_ITEM_SIZES).unwrap();
        let in_dimensions = |count| {
            enqueue!(clEnqueueNDRangeKernel(queue.raw(), any.raw(), count, null(), [1; 4].as_ptr(), null()), &[])
        };
        expect! {
            CL_INVALID_ARG_INDEX: any.set_arg(3, &0);
            CL_INVALID_ARG_SIZE: any.set_arg(0, &0_u32), any.set_arg(2, &0_u64);
            CL_INVALID_ARG_VALUE: any.set_arg(1, &buffer), any.set_arg(2, &Local(4));
            CL_INVALID_KERNEL_ARGS: queue.launch(&any, 1);
            CL_KERNEL_ARG_INFO_NOT_AVAILABLE: raw!(clGetKernelArgInfo(any.raw(), 0, CL_KERNEL_ARG_NAME, 0, null_mut(), &mut 0));
            CL_SUCCESS: any.set_args(&[&buffer, &Local(4), &0]);
            CL_INVALID_WORK_DIMENSION: in_dimensions(0), in_dimensions(4);
            CL_INVALID_GLOBAL_OFFSET: queue.launch(&any, Range::new([2]).offset([usize::MAX - 1]));
            CL_INVALID_WORK_GROUP_SIZE: queue.launch(&any, Range::new([10]).local([4])),
                queue.launch(&any, Range::new([4]).local([0])), queue.launch(&fixed, Range::new([8]).local([8])),
                queue.launch(&any, Range::new([most[0], 2]).local([most[0], 2])),
                enqueue!(clEnqueueTask(queue.raw(), fixed.raw()), &[]);
            CL_INVALID_WORK_ITEM_SIZE: queue.launch(&any, Range::new([1, 1, most[2] + 1]).local([1, 1, most[2] + 1]));
            CL_SUCCESS: any.set_arg(1, &Local(usize::MAX));
            CL_OUT_OF_RESOURCES: queue.launch(&any, 1);
        }
    });
}

#[test]
fn absent_features_answer_as_the_specification_says() {
    each_device(|d| {
        let (context, device, queue) = (d.context.raw(), d.device.raw(), d.queue.raw());
        let partition = [CL_DEVICE_PARTITION_EQUALLY, 1, 0];
        expect! {
            CL_INVALID_OPERATION: make!(Buffer: clCreatePipe(context, 0, 4, 4, null())),
                raw!(clSetDefaultDeviceCommandQueue(context, device, queue));
            CL_INVALID_MEM_OBJECT: raw!(clGetPipeInfo(d.zeroed::<u8>(1).raw(), CL_PIPE_PACKET_SIZE, 0, null_mut(), null_mut()));
            CL_INVALID_VALUE: raw!(clCreateSubDevices(device, partition.as_ptr(), 0, null_mut(), &mut 0));
        }
    });
}

#[test]
fn harmless_calls_that_nvidias_driver_takes_are_taken() {
    each_device(|d| {
        let (buffer, digits, region) = (d.buffer(&[1_u8, 2, 3, 4, 0, 0]), Digits::new(d), [1, 2, 1]);
        let (queue, same, [from, to]) = (d.queue.raw(), buffer.raw(), [[0; 3], [4, 0, 0]]);
        let (from, to, region) = (from.as_ptr(), to.as_ptr(), region.as_ptr());
        enqueue!(clEnqueueCopyBufferRect(queue, same, same, from, to, region, 2, 0, 1, 0), &[]).unwrap();
        // SAFETY: the mappings are only read.
        let mappings = [0, 2].map(|offset| unsafe { d.queue.map(&buffer, CL_MAP_WRITE, offset, 4) }.unwrap());
        assert_eq!([&mappings[0][..], &mappings[1][..]], [[1, 2, 3, 4], [3, 4, 1, 3]]);
        assert_eq!(raw!(clSetKernelArg(digits.kernel.raw(), 0, 0, null())), CL_SUCCESS);
    });
}

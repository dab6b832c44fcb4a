//! The host's side of NVIDIA's own extensions.

use std::ffi::c_void;
use std::ptr::null_mut;

use ferrule_client::sys::*;
use ferrule_client::{Buffer, Program};

use crate::support::{Coded, Rig, each_device, made, raw};

const CL_MEM_LOCATION_HOST_NV: u64 = 1;
const CL_MEM_PINNED_NV: u64 = 2;
const SIZE: usize = 5000;
const INCREMENT: &str = "kernel void increment(global uchar *bytes) { bytes[get_global_id(0)]++; }";

fn create(d: &Rig, flags: cl_mem_flags, placement: u64, host: *mut u8) -> Coded<Buffer> {
    type Create = Option<unsafe extern "C" fn(cl_context, u64, u64, usize, *mut c_void, *mut cl_int) -> cl_mem>;
    let handle =
        made(|code| raw!(clCreateBufferNV @ Create, (d.context.raw(), flags, placement, SIZE, host.cast(), code)));
    // SAFETY: a call that succeeds gives a reference to a new buffer.
    handle.map(|handle| unsafe { Buffer::from_raw(handle) })
}

#[test]
fn a_buffer_of_any_placement_agrees_between_kernels_mappings_and_reads() {
    each_device(|d| {
        let program = d.build(INCREMENT, "");
        for placement in 0..=CL_MEM_LOCATION_HOST_NV | CL_MEM_PINNED_NV {
            for flags in [CL_MEM_COPY_HOST_PTR, CL_MEM_USE_HOST_PTR] {
                let mut host = Vec::from_iter((0..SIZE).map(|index| (index % 199) as u8));
                let mut expected = Vec::from_iter(host.iter().map(|byte| byte + 2));
                let buffer = create(d, flags, placement, host.as_mut_ptr()).unwrap();
                d.run(&program, "increment", SIZE, &[&buffer]);
                // SAFETY: nothing else uses the buffer while it is mapped.
                unsafe { d.queue.map(&buffer, CL_MAP_WRITE, 10, 20) }.unwrap()[3] += 40;
                expected[13] += 40;
                d.run(&program, "increment", SIZE, &[&buffer]);
                assert!(d.read::<u8>(&buffer) == expected, "placement {placement}, flags {flags:#x}");
            }
        }
        assert_eq!(create(d, 0, 4, null_mut()).err(), Some(CL_INVALID_VALUE));
    });
}

/// Programs show a long kernel's progress in this way.
#[test]
fn a_mapping_of_a_buffer_on_the_host_shows_what_kernels_write() {
    each_device(|d| {
        let buffer = create(d, CL_MEM_READ_WRITE, CL_MEM_LOCATION_HOST_NV, null_mut()).unwrap();
        d.queue.write(&buffer, 0, &[7_u8; SIZE]).unwrap();
        // SAFETY: the mapping is read only while the queue is idle.
        let mapping = unsafe { d.queue.map(&buffer, CL_MAP_READ, 0, SIZE) }.unwrap();
        assert!(mapping[..] == [7; SIZE]);
        d.run(&d.build(INCREMENT, ""), "increment", SIZE, &[&buffer]);
        d.queue.finish().unwrap();
        assert!(mapping[..] == [8; SIZE]);
    });
}

#[test]
fn only_a_gpu_answers_nvidias_queries() {
    /// From `CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV` to `CL_DEVICE_PCI_SLOT_ID_NV`.
    const QUERIES: std::ops::RangeInclusive<cl_device_info> = 0x4000..=0x4009;
    each_device(|d| {
        let answers = Vec::from_iter(QUERIES.filter_map(|name| d.device.info::<u32>(name).ok()));
        match answers[..] {
            [major, _minor, registers, warp, _, _, _, _, _, _] if d.is_gpu() => {
                assert!(major >= 7 && registers == 1 << 16 && warp == 32, "{answers:?}")
            }
            _ => assert!(!d.is_gpu() && answers.is_empty(), "{answers:?}"),
        }
    });
}

#[test]
fn bad_inline_ptx_fails_the_build_and_a_gpu_logs_the_assemblers_message() {
    each_device(|d| {
        let source = r#"kernel void k(global int *p) { asm volatile("no_such_thing.b32 %0;" : "=r"(*p)); }"#;
        let program = Program::from_source(&d.context, source).unwrap();
        assert_eq!(program.build("").unwrap_err().code, CL_BUILD_PROGRAM_FAILURE);
        let log = program.log(d.device).unwrap();
        assert!(log.contains(if d.is_gpu() { "known instruction: 'no_such_thing" } else { "inline" }), "{log}");
    });
}

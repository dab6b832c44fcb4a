//! Faults that outside suites found.

use ferrule_client::query;

use super::*;
use crate::support::{each_device, raw};

fn argument_info<T: bytemuck::Pod>(kernel: &Kernel, name: cl_kernel_arg_info) -> ferrule_client::Result<Vec<T>> {
    query("clGetKernelArgInfo", |size, value, size_ret| {
        raw!(clGetKernelArgInfo(kernel.raw(), 0, name, size, value, size_ret))
    })
}

#[test]
fn an_arguments_type_qualifiers_are_a_whole_bit_field() {
    each_device(|d| {
        let program = d.build("kernel void k(global const volatile int *p) {}", "-cl-kernel-arg-info");
        let qualifiers = argument_info::<u64>(&program.kernel("k").unwrap(), CL_KERNEL_ARG_TYPE_QUALIFIER).unwrap();
        assert_eq!(qualifiers, [u64::from(CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_VOLATILE)]);
    });
}

#[test]
fn the_conformance_version_is_a_date_in_the_year_zero() {
    each_device(|d| {
        assert_eq!(d.device.info_string(CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED).unwrap(), "v0000-01-01-00");
    });
}

#[test]
fn a_command_behind_a_running_one_is_not_running() {
    const SLOW: &str = "kernel void slow(global uint *state) {
        uint x = *state;
        for (int i = 0; i < 20000000; i++) x = x * x + 1;
        *state = x;
    }";
    each_device(|d| {
        let (kernel, state) = (d.build(SLOW, "").kernel("slow").unwrap(), d.zeroed::<u32>(1));
        kernel.set_arg(0, &state).unwrap();
        // The first launch waits on the host for its code.
        for _ in 0..2 {
            let [first, second] = [(); 2].map(|()| d.queue.launch_event(&kernel, 1, &[]).unwrap());
            let (second, first) = (second.status().unwrap(), first.status().unwrap());
            assert!(first == CL_COMPLETE || second >= CL_SUBMITTED, "{first} and {second}");
            d.queue.finish().unwrap();
        }
    });
}

//! One context's life, with every kind of object, and a result that depends on every launch.

use std::ffi::c_void;
use std::ptr::null_mut;

use ferrule_client::sys::*;
use ferrule_client::{Device, Queue};

use crate::support::{Rig, raw};

pub const COMMANDS: u32 = 1000;

/// The simulated driver knows this kernel.
const SOURCE: &str = "kernel void mix(global uint *to, global const uint *from, uint salt) {
    size_t i = get_global_id(0);
    to[i] = to[i] * 3 + from[i] + salt;
}";

pub type Callback = extern "C" fn(cl_event, cl_int, *mut c_void);

pub extern "C" fn ignore(_: cl_event, _: cl_int, _: *mut c_void) {}

/// `callback` is set on one command in a hundred. The life ends when the result is dropped.
pub fn live(device: Device, callback: Callback) -> Rig {
    let d = Rig::new(device);
    let (kernel, sum, ones) = (d.build(SOURCE, "").kernel("mix").unwrap(), d.zeroed::<u32>(64), d.buffer(&[1_u32; 64]));
    let other = Queue::new(&d.context, device, CL_QUEUE_PROFILING_ENABLE).unwrap();
    kernel.set_args(&[&sum, &ones, &6_u32]).unwrap();
    let mut expected = 0_u32;
    for round in 1..=COMMANDS / 100 {
        (0..94).for_each(|_| d.queue.launch(&kernel, 64).unwrap());
        let event = d.queue.launch_event(&kernel, 64, &[]).unwrap();
        assert_eq!(raw!(clSetEventCallback(event.raw(), CL_COMPLETE, Some(callback), null_mut())), CL_SUCCESS);
        let copy = d.zeroed::<u32>(1000 * round as usize);
        other.marker(&[event]).unwrap();
        other.fill(&copy, 1_u32, 256, 4).unwrap();
        other.copy((&sum, 0), (&copy, 0), 256).unwrap();
        // SAFETY: nothing else uses the copy.
        let mapped = unsafe { other.map(&copy, CL_MAP_READ, 252, 8) }.unwrap();
        expected = (0..95).fold(expected, |value, _| value.wrapping_mul(3).wrapping_add(7));
        assert_eq!(bytemuck::pod_read_unaligned::<[u32; 2]>(&mapped), [expected, 1]);
    }
    d
}

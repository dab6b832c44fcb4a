//! Under `FERRULE_LAYER_KERNELS`, turns profiling on in every queue and sums up the driver's own times of the launches.

use std::collections::VecDeque;
use std::ptr::null_mut;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{LazyLock, Mutex, MutexGuard};

use opencl_sys::cl_icd::cl_icd_dispatch;
use opencl_sys::*;

use crate::ledger::{KERNELS, LEDGER};
use crate::next;

static IS_ON: LazyLock<bool> =
    LazyLock::new(|| LEDGER.is_some() && std::env::var_os("FERRULE_LAYER_KERNELS").is_some());

/// The events of the launches that are not counted yet, oldest first. The layer has a reference to each.
fn pending() -> MutexGuard<'static, VecDeque<usize>> {
    static PENDING: Mutex<VecDeque<usize>> = Mutex::new(VecDeque::new());
    PENDING.lock().expect("nothing panics under the lock")
}

pub fn install(table: &mut cl_icd_dispatch) {
    if *IS_ON {
        table.clCreateCommandQueue = Some(create_queue);
        table.clCreateCommandQueueWithProperties = Some(create_queue_with_properties);
        table.clEnqueueNDRangeKernel = Some(launch);
    }
}

/// Counts the launches that are complete. A program waits for its last one, so all are in the end.
pub fn collect() {
    let Some(ledger) = LEDGER.filter(|_| *IS_ON) else { return };
    let mut pending = pending();
    while let Some(event) = pending.front().map(|&event| event as cl_event) {
        let (mut status, mut times) = (CL_COMPLETE, [0_u64; 2]);
        // SAFETY: the event is alive, and each answer has the size that is given.
        unsafe {
            next!(clGetEventInfo)(event, CL_EVENT_COMMAND_EXECUTION_STATUS, 4, (&raw mut status).cast(), null_mut());
            if status > CL_COMPLETE {
                break;
            }
            for (time, name) in times.iter_mut().zip([CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END]) {
                next!(clGetEventProfilingInfo)(event, name, 8, std::ptr::from_mut(time).cast(), null_mut());
            }
        }
        ledger[KERNELS].fetch_add(times[1].saturating_sub(times[0]), Relaxed);
        pending.pop_front();
        // SAFETY: this is the layer's own reference.
        unsafe { next!(clReleaseEvent)(event) };
    }
}

unsafe extern "C" fn create_queue(
    context: cl_context,
    device: cl_device_id,
    properties: cl_command_queue_properties,
    code: *mut cl_int,
) -> cl_command_queue {
    // SAFETY: the arguments are the program's.
    unsafe { next!(clCreateCommandQueue)(context, device, properties | CL_QUEUE_PROFILING_ENABLE, code) }
}

unsafe extern "C" fn create_queue_with_properties(
    context: cl_context,
    device: cl_device_id,
    mut given: *const cl_queue_properties,
    code: *mut cl_int,
) -> cl_command_queue {
    let mut list = vec![CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE];
    // SAFETY: the arguments are the program's, whose list is null or has pairs up to a zero.
    unsafe {
        while !given.is_null() && *given != 0 {
            match *given.cast::<[cl_queue_properties; 2]>() {
                [name, flags] if name == list[0] => list[1] |= flags,
                pair => list.extend(pair),
            }
            given = given.add(2);
        }
        list.push(0);
        next!(clCreateCommandQueueWithProperties)(context, device, list.as_ptr(), code)
    }
}

unsafe extern "C" fn launch(
    queue: cl_command_queue,
    kernel: cl_kernel,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    after: *const cl_event,
    wanted: *mut cl_event,
) -> cl_int {
    let mut event = null_mut();
    // SAFETY: the arguments are the program's, which gets a reference of its own to the event if it asks.
    unsafe {
        let enqueue = next!(clEnqueueNDRangeKernel);
        let status = enqueue(queue, kernel, dimensions, offset, global, local, count, after, &mut event);
        if status == CL_SUCCESS {
            if let Some(wanted) = wanted.as_mut() {
                next!(clRetainEvent)(event);
                *wanted = event;
            }
            pending().push_back(event as usize);
        }
        status
    }
}

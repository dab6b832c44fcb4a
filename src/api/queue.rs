//! Command queues, markers and barriers.

use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{self, Handle, Out};
use super::info::Info;
use crate::error::Result;
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::event::Event;
use crate::runtime::platform::Device;
use crate::runtime::queue::Queue;

#[unsafe(no_mangle)]
pub extern "C" fn clCreateCommandQueue(
    context: Handle<Context>,
    device: Handle<Device>,
    properties: cl_command_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    context.make(code, |context| Queue::new(context, &*device.get()?, properties, Vec::new()).map(Handle::give))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandQueueWithProperties(
    context: Handle<Context>,
    device: Handle<Device>,
    list: *const cl_queue_properties,
    code: Out<cl_int>,
) -> Handle<Queue> {
    // SAFETY: the caller passes a property list.
    let list = unsafe { ffi::property_list(list) };
    context.make(code, |context| {
        let device = device.get()?;
        let pairs = ffi::properties(list).map_err(|error| error!(CL_INVALID_VALUE, "{}", error.reason))?;
        let properties = pairs.iter().find(|[name, _]| *name == CL_QUEUE_PROPERTIES.into()).map_or(0, |pair| pair[1]);
        for &[name, _] in pairs {
            let sizes_device_queue = name == CL_QUEUE_SIZE.into() && properties & CL_QUEUE_ON_DEVICE != 0;
            let known = name == CL_QUEUE_PROPERTIES.into() || sizes_device_queue;
            ensure!(known, CL_INVALID_VALUE, "a queue on the host has no property {name:#x}");
        }
        Queue::new(context, &device, properties, list.to_vec()).map(Handle::give)
    })
}

counted!(Queue, clRetainCommandQueue, clReleaseCommandQueue);
query!(clGetCommandQueueInfo, Queue, answer);

fn answer(queue: &Queue, name: cl_command_queue_info, out: Info) -> Result<()> {
    match name {
        CL_QUEUE_CONTEXT => out.handle(&queue.context),
        CL_QUEUE_DEVICE => out.handle(queue.device()),
        CL_QUEUE_REFERENCE_COUNT => out.references(queue),
        CL_QUEUE_PROPERTIES => out.value(queue.properties()),
        CL_QUEUE_PROPERTIES_ARRAY => out.slice(&queue.property_list),
        CL_QUEUE_DEVICE_DEFAULT => out.handle::<Queue>(None),
        CL_QUEUE_SIZE => bail!(CL_INVALID_COMMAND_QUEUE, "only a queue on the device has a size"),
        _ => out.unknown(name),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetCommandQueueProperty(
    queue: Handle<Queue>,
    properties: cl_command_queue_properties,
    on: cl_bool,
    old: Out<cl_command_queue_properties>,
) -> cl_int {
    queue.call(|queue| queue.set_properties(properties, on != CL_FALSE).map(|properties| old.set(properties)))
}

/// Commands start without it.
#[unsafe(no_mangle)]
pub extern "C" fn clFlush(queue: Handle<Queue>) -> cl_int {
    queue.call(|_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clFinish(queue: Handle<Queue>) -> cl_int {
    queue.call(|queue| queue.finish())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMarkerWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_MARKER, count, after, event) };
    queue.call(|queue| enqueue.command(queue, Command::Marker))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueBarrierWithWaitList(
    queue: Handle<Queue>,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_BARRIER, count, after, event) };
    queue.call(|queue| enqueue.command(queue, Command::Marker))
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueMarker(queue: Handle<Queue>, event: Out<Handle<Event>>) -> cl_int {
    queue.call(|queue| {
        ensure!(event.is_wanted(), CL_INVALID_VALUE, "the pointer for the event is null");
        Enqueue::after(CL_COMMAND_MARKER, &[], event).command(queue, Command::Marker)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clEnqueueBarrier(queue: Handle<Queue>) -> cl_int {
    queue.call(|queue| Enqueue::after(CL_COMMAND_BARRIER, &[], Out::none()).command(queue, Command::Marker))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueWaitForEvents(
    queue: Handle<Queue>,
    count: cl_uint,
    after: *const Handle<Event>,
) -> cl_int {
    queue.call(|queue| {
        // SAFETY: the caller passes `count` events.
        let after = unsafe { ffi::required(after, count as usize, "the events") }?;
        ffi::objects(after)?;
        Enqueue::after(CL_COMMAND_BARRIER, after, Out::none()).command(queue, Command::Marker)
    })
}

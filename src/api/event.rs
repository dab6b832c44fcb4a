//! Events and profiling.

use std::sync::Arc;

use opencl_sys::*;

use super::ffi::{self, Handle, Out, UserData};
use super::info::Info;
use crate::error::Result;
use crate::runtime::context::Context;
use crate::runtime::event::Event;

#[unsafe(no_mangle)]
pub extern "C" fn clCreateUserEvent(context: Handle<Context>, code: Out<cl_int>) -> Handle<Event> {
    context.make(code, |context| Ok(Handle::give(Event::user(context.clone()))))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetUserEventStatus(event: Handle<Event>, status: cl_int) -> cl_int {
    // A callback may release the event, so the call has a reference of its own.
    event.call(|event| event.clone().set_user_status(status))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clWaitForEvents(count: cl_uint, events: *const Handle<Event>) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let events = unsafe { ffi::required(events, count as usize, "the events") };
    ffi::call(|| Event::wait_for_all(&ffi::objects(events?)?))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetEventCallback(
    event: Handle<Event>,
    status: cl_int,
    notify: Option<extern "C" fn(Handle<Event>, cl_int, UserData)>,
    user_data: UserData,
) -> cl_int {
    event.call(|event| {
        let (notify, kept) = (ffi::callback(notify)?, event.clone());
        event.clone().set_callback(status, move |status| notify(Handle::of(&*kept), status, user_data))
    })
}

counted!(Event, clRetainEvent, clReleaseEvent);
query!(clGetEventInfo, Event, answer);
query!(clGetEventProfilingInfo, Event, time);

fn answer(event: &Arc<Event>, name: cl_event_info, out: Info) -> Result<()> {
    match name {
        CL_EVENT_COMMAND_QUEUE => out.handle(event.queue.as_ref()),
        CL_EVENT_CONTEXT => out.handle(&event.context),
        CL_EVENT_COMMAND_TYPE => out.value(event.command_type),
        CL_EVENT_COMMAND_EXECUTION_STATUS => out.value(event.status()),
        CL_EVENT_REFERENCE_COUNT => out.references(&**event),
        _ => out.unknown(name),
    }
}

fn time(event: &Arc<Event>, name: cl_profiling_info, out: Info) -> Result<()> {
    out.value::<cl_ulong>(event.time(name)?)
}

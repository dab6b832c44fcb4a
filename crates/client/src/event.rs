//! Events.

use std::ptr::null_mut;

use crate::object::{call, counted, handle, make, thread_safe};
use crate::sys::{self, cl_int, cl_profiling_info};
use crate::{Context, Result};

handle!(Event(cl_event), clGetEventInfo);
counted!(Event, clRetainEvent, clReleaseEvent);
thread_safe!(Event);

impl Event {
    pub fn user(context: &Context) -> Result<Self> {
        // SAFETY: the context is live.
        unsafe { make!(clCreateUserEvent(context.raw())) }.map(Self)
    }

    /// Ends a user event, with `CL_COMPLETE` or an error.
    pub fn set_status(&self, status: cl_int) -> Result<()> {
        // SAFETY: the event is live.
        unsafe { call!(clSetUserEventStatus(self.0, status)) }
    }

    pub fn status(&self) -> Result<cl_int> {
        self.info(sys::CL_EVENT_COMMAND_EXECUTION_STATUS)
    }

    pub fn wait(&self) -> Result<()> {
        // SAFETY: the list is one live event.
        unsafe { call!(clWaitForEvents(1, &self.0)) }
    }

    /// One of the command's profiling times, in nanoseconds.
    pub fn time(&self, name: cl_profiling_info) -> Result<u64> {
        let mut time = 0u64;
        // SAFETY: the event is live, and `time` has the size that is stated.
        unsafe { call!(clGetEventProfilingInfo(self.0, name, size_of::<u64>(), (&raw mut time).cast(), null_mut())) }?;
        Ok(time)
    }
}

/// A wait list as calls take it: the pointer of an empty list must be null.
pub(crate) fn wait_list(events: &[Event]) -> (u32, *const sys::cl_event) {
    (events.len() as u32, if events.is_empty() { std::ptr::null() } else { events.as_ptr().cast() })
}

//! The parameters that every `clEnqueue` call ends with.

use std::sync::Arc;

use opencl_sys::{CL_FALSE, cl_bool, cl_command_type, cl_uint};
use smallvec::SmallVec;

use super::ffi::{self, Handle, Out};
use crate::error::Result;
use crate::runtime::command::Command;
use crate::runtime::event::Event;
use crate::runtime::queue::{Queue, Request};

pub struct Enqueue<'a> {
    command_type: cl_command_type,
    after: Result<&'a [Handle<Event>]>,
    event: Out<Handle<Event>>,
    blocking: bool,
}

impl<'a> Enqueue<'a> {
    /// # Safety
    ///
    /// `after` must be null or point to `count` handles.
    pub unsafe fn new(
        command_type: cl_command_type,
        count: cl_uint,
        after: *const Handle<Event>,
        event: Out<Handle<Event>>,
    ) -> Self {
        // SAFETY: as the caller promises.
        Self { command_type, after: unsafe { ffi::list(after, count as usize, "the events") }, event, blocking: false }
    }

    pub fn after(command_type: cl_command_type, after: &'a [Handle<Event>], event: Out<Handle<Event>>) -> Self {
        Self { command_type, after: Ok(after), event, blocking: false }
    }

    pub fn blocking(self, blocking: cl_bool) -> Self {
        Self { blocking: blocking != CL_FALSE, ..self }
    }

    pub fn command(self, queue: &Arc<Queue>, command: Command) -> Result<()> {
        self.with(|request| queue.enqueue(command, request))
    }

    /// Has `enqueue` act on the request, and gives the application the event that it returns.
    pub fn with(self, enqueue: impl FnOnce(Request<'_>) -> Result<Option<Arc<Event>>>) -> Result<()> {
        let Self { command_type, after, event, blocking } = self;
        let after: Result<SmallVec<[_; 8]>> =
            after.and_then(|after| after.iter().map(|event| event.cloned()).collect());
        let after = after.map_err(|error| error!(CL_INVALID_EVENT_WAIT_LIST, "{}", error.reason))?;
        if let Some(made) = enqueue(Request { command_type, after: &after, blocking, wants_event: event.is_wanted() })?
        {
            event.set(Handle::give(made));
        }
        Ok(())
    }
}

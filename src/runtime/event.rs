//! Events.
//!
//! Once its command is on a stream, an event is only a ticket. No thread follows it unless something asks to be told.

use std::sync::Arc;

use opencl_sys::*;
use parking_lot::{Condvar, Mutex};

use super::context::Context;
use super::object::{Header, object};
use super::queue::Queue;
use crate::background::Line;
use crate::clock;
use crate::device::{Ticket, Timestamp};
use crate::error::{Error, Result};

/// Callbacks of commands run here, one at a time: on the application's threads they could meet its locks, and on a
/// queue's they would hold up other work.
static CALLBACKS: Line = Line::new(|| 1);

#[repr(C)]
pub struct Event {
    header: Header,
    pub context: Arc<Context>,
    /// `None` for a user event.
    pub queue: Option<Arc<Queue>>,
    pub command_type: cl_command_type,
    /// When the command was enqueued, if it is profiled.
    queued: Option<u64>,
    state: Mutex<State>,
    left_host: Condvar,
}

object!(
    Event,
    b"FeEv",
    CL_INVALID_EVENT,
    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    },
    fn released(self: Arc<Self>) {
        if let Some(timeline) = self.queue.as_ref().map(|queue| queue.timeline.clone()) {
            timeline.spare_events.keep(self);
        }
    }
);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Waiting on the host.
    Held,
    /// On its queue's stream, and perhaps complete.
    Sent(Ticket),
    /// Complete or failed, with this status.
    Ended(cl_int),
}

struct State {
    phase: Phase,
    observers: Vec<Observer>,
    /// Whether a thread will end the event when its ticket completes.
    watched: bool,
    timing: Option<Timing>,
}

/// Runs, with the status to report, when the event reaches `status` or fails.
struct Observer {
    status: cl_int,
    run: Box<dyn FnOnce(cl_int) + Send>,
}

pub(super) struct Timing {
    pub submitted: u64,
    pub start: Arc<dyn Timestamp>,
    pub end: Arc<dyn Timestamp>,
}

impl Event {
    pub fn user(context: Arc<Context>) -> Arc<Self> {
        Arc::new(Self::new(context, None, CL_COMMAND_USER, None))
    }

    pub(super) fn command(queue: &Arc<Queue>, command_type: cl_command_type, profiled: bool) -> Arc<Self> {
        let event = Self::new(queue.context.clone(), Some(queue.clone()), command_type, profiled.then(clock::now));
        queue.timeline.spare_events.make(event)
    }

    fn new(
        context: Arc<Context>,
        queue: Option<Arc<Queue>>,
        command_type: cl_command_type,
        queued: Option<u64>,
    ) -> Self {
        let state = Mutex::new(State { phase: Phase::Held, observers: Vec::new(), watched: false, timing: None });
        let header = Header::new::<Self>();
        Self { header, context, queue, command_type, queued, state, left_host: Condvar::new() }
    }

    pub(super) fn phase(&self) -> Phase {
        self.state.lock().phase
    }

    pub(super) fn is_profiled(&self) -> bool {
        self.queued.is_some()
    }

    pub fn status(self: &Arc<Self>) -> cl_int {
        match (self.phase(), &self.queue) {
            (Phase::Ended(status), _) => status,
            (_, None) => CL_SUBMITTED,
            (Phase::Held, _) => CL_QUEUED,
            (Phase::Sent(ticket), Some(queue)) => match queue.timeline.poll(ticket) {
                // A stream does not tell when a command starts, and this one may still wait for others.
                Ok(false) => CL_SUBMITTED,
                outcome => self.end(outcome.map(drop)),
            },
        }
    }

    /// Waits for the event to end, and returns its status.
    pub(super) fn wait(self: &Arc<Self>) -> cl_int {
        if let (Phase::Held, Some(queue)) = (self.phase(), &self.queue) {
            queue.dispatch(Some(self));
        }
        let mut state = self.state.lock();
        self.left_host.wait_while(&mut state, |state| state.phase == Phase::Held);
        let phase = state.phase;
        drop(state);
        match (phase, &self.queue) {
            (Phase::Sent(ticket), Some(queue)) => self.end(queue.timeline.wait(ticket)),
            _ => self.status(),
        }
    }

    pub fn wait_for_all(events: &[Arc<Self>]) -> Result<()> {
        events.iter().try_for_each(|event| events[0].context.owns(&event.context, "event"))?;
        let worst = events.iter().map(Self::wait).min().unwrap_or(CL_COMPLETE);
        ensure!(worst == CL_COMPLETE, CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST, "an event failed with {worst}");
        Ok(())
    }

    pub fn set_user_status(self: &Arc<Self>, status: cl_int) -> Result<()> {
        ensure!(self.queue.is_none(), CL_INVALID_EVENT, "it is not a user event");
        ensure!(status <= CL_COMPLETE, CL_INVALID_VALUE, "the status {status} is neither CL_COMPLETE nor negative");
        ensure!(self.advance(Phase::Ended(status)), CL_INVALID_OPERATION, "the event's status is already set");
        Ok(())
    }

    pub fn set_callback(self: &Arc<Self>, status: cl_int, run: impl FnOnce(cl_int) + Send + 'static) -> Result<()> {
        let known = matches!(status, CL_SUBMITTED | CL_RUNNING | CL_COMPLETE);
        ensure!(known, CL_INVALID_VALUE, "no callback can be set for the status {status}");
        if self.queue.is_none() || self.status() <= CL_COMPLETE {
            self.observe(status, run);
        } else {
            self.observe(status, |status| CALLBACKS.push(move || run(status)));
        }
        Ok(())
    }

    /// Calls `run` when the event reaches `status` or fails, which may be now. It must not block.
    pub(super) fn observe(self: &Arc<Self>, status: cl_int, run: impl FnOnce(cl_int) + Send + 'static) {
        self.state.lock().observers.push(Observer { status, run: Box::new(run) });
        self.tell_observers();
    }

    pub(super) fn send(self: &Arc<Self>, ticket: Ticket, timing: Option<Timing>) {
        self.state.lock().timing = timing;
        self.advance(Phase::Sent(ticket));
    }

    /// Ends the event, unless it has ended, and returns its status.
    fn end(self: &Arc<Self>, outcome: Result<()>) -> cl_int {
        match outcome {
            Ok(()) => _ = self.advance(Phase::Ended(CL_COMPLETE)),
            Err(error) => self.fail(error)(),
        }
        self.status()
    }

    /// Ends the event, unless it has ended. The result tells the context's callback, which may call back into the API.
    pub(super) fn fail(self: &Arc<Self>, error: Error) -> impl FnOnce() + use<> {
        let (is_news, context) = (self.advance(Phase::Ended(error.code)), self.context.clone());
        move || {
            if is_news {
                Context::report(Some(&context), &format!("a command failed: {error}"));
            }
        }
    }

    /// Returns false if the event had ended.
    fn advance(self: &Arc<Self>, phase: Phase) -> bool {
        let mut state = self.state.lock();
        if matches!(state.phase, Phase::Ended(_)) {
            return false;
        }
        state.phase = phase;
        let observed = !state.observers.is_empty();
        drop(state);
        self.left_host.notify_all();
        if observed {
            self.tell_observers();
        }
        true
    }

    fn tell_observers(self: &Arc<Self>) {
        let mut state = self.state.lock();
        let phase = state.phase;
        let reached = match phase {
            Phase::Held if self.queue.is_some() => CL_QUEUED,
            Phase::Held => CL_SUBMITTED,
            Phase::Sent(_) => CL_SUBMITTED,
            Phase::Ended(status) => status,
        };
        let mut due: Vec<_> = state.observers.extract_if(.., |observer| observer.status >= reached).collect();
        let needs_watcher = matches!(phase, Phase::Sent(_)) && !state.observers.is_empty() && !state.watched;
        state.watched |= needs_watcher;
        drop(state);
        due.sort_by_key(|observer| -observer.status);
        for Observer { status, run } in due {
            run(if reached < 0 { reached } else { status });
        }
        if let (true, Phase::Sent(ticket), Some(queue)) = (needs_watcher, phase, &self.queue) {
            let event = self.clone();
            queue.timeline.watch(ticket, move |outcome| _ = event.end(outcome));
        }
    }

    pub fn time(self: &Arc<Self>, name: cl_profiling_info) -> Result<u64> {
        let Some(queued) = self.queued else {
            bail!(CL_PROFILING_INFO_NOT_AVAILABLE, "the event is not of a queue with profiling on");
        };
        let complete = self.status() == CL_COMPLETE;
        let state = self.state.lock();
        let (true, Some(timing)) = (complete, &state.timing) else {
            bail!(CL_PROFILING_INFO_NOT_AVAILABLE, "the command is not complete");
        };
        // The device's clock is matched to the host's only within microseconds. Moving both times keeps the duration.
        let (start, end) = (timing.start.nanoseconds()?, timing.end.nanoseconds()?);
        let early = timing.submitted.saturating_sub(start);
        match name {
            CL_PROFILING_COMMAND_QUEUED => Ok(queued),
            CL_PROFILING_COMMAND_SUBMIT => Ok(timing.submitted),
            CL_PROFILING_COMMAND_START => Ok(start + early),
            CL_PROFILING_COMMAND_END | CL_PROFILING_COMMAND_COMPLETE => Ok(end.max(start) + early),
            _ => bail!(CL_INVALID_VALUE, "{name:#x} is not a profiling query"),
        }
    }
}

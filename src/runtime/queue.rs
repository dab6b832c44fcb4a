//! Command queues: when each command goes to the device.
//!
//! A command goes to the queue's stream on the enqueuing thread if it can do so at once. Otherwise it joins the backlog,
//! which a background thread works off, or a thread that waits for it. So no stream ever waits for the host, and no
//! enqueue waits unless the application asked it to.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

use ferrule_format::observed::{Origin, Record};
use opencl_sys::*;
use parking_lot::{Mutex, MutexGuard};
use smallvec::SmallVec;

use super::check::Unseen;
use super::command::{Command, Submission};
use super::context::Context;
use super::event::{Event, Phase, Timing};
use super::object::{Header, Object, object};
use super::platform::Device;
use super::timeline::Timeline;
use crate::device::{Edge, Hints, Ticket};
use crate::error::{Error, Result};
use crate::{background, clock, observer};

pub const QUEUE_PROPERTIES: cl_command_queue_properties =
    CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE | CL_QUEUE_PROFILING_ENABLE;

#[repr(C)]
pub struct Queue {
    header: Header,
    pub(super) timeline: Arc<Timeline>,
    pub context: Arc<Context>,
    /// The device's place in the context.
    pub(super) slot: usize,
    /// What `ferrule run` knows it by.
    pub(super) number: u32,
    /// As the application gave them.
    pub property_list: Vec<cl_queue_properties>,
    properties: AtomicU64,
    order: Mutex<Order>,
    pub(super) unseen: Arc<Unseen>,
    /// Whether the latest launch ran its blocks from last to first.
    pub(super) ran_backwards: AtomicBool,
}

object!(
    Queue,
    b"FeQu",
    CL_INVALID_COMMAND_QUEUE,
    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    },
    // Events keep the queue alive, and with it whatever its last commands hold.
    fn abandoned(self: &Arc<Self>) {
        if Arc::strong_count(self) > 1 {
            self.retire_soon();
        }
    }
);

#[derive(Default)]
struct Order {
    backlog: VecDeque<Deferred>,
    /// Whether a thread is submitting a command without the lock.
    busy: bool,
    /// Whether a background thread has been asked to look at the backlog, and has not yet.
    summoned: bool,
    /// The commands from the backlog, not yet submitted, that [give the host a say](Deferred::involves_host).
    involving_host: usize,
    /// The failure of a command from the backlog, for the next blocking call to return.
    failure: Option<Error>,
}

struct Deferred {
    command: Command,
    after: SmallVec<[Arc<Event>; 4]>,
    event: Arc<Event>,
    fence: Fence,
    caller: Caller,
    /// Whether the host's memory may rightly change before later commands run: by this one, or while it waits for an event.
    involves_host: bool,
}

/// What a submission knows of the call that made it.
#[derive(Clone, Copy)]
struct Caller {
    has_event: bool,
    enqueued: Option<Origin>,
}

/// How a command is ordered with the queue's others, whatever its wait list.
#[derive(Clone, Copy)]
struct Fence {
    follows_earlier: bool,
    precedes_later: bool,
}

/// How the application enqueued a command.
#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub command_type: cl_command_type,
    pub after: &'a [Arc<Event>],
    pub blocking: bool,
    pub wants_event: bool,
}

impl Queue {
    pub fn new(
        context: &Arc<Context>,
        device: &Arc<Device>,
        properties: cl_command_queue_properties,
        property_list: Vec<cl_queue_properties>,
    ) -> Result<Arc<Self>> {
        let slot = context.slot(device)?;
        check_properties(properties)?;
        static MADE: AtomicU32 = AtomicU32::new(1);
        let number = MADE.fetch_add(1, Relaxed);
        if observer::is_timing() {
            observer::send(Record::Queue { queue: number, device: &device.properties().name });
        }
        let queue = Arc::new(Self {
            header: Header::new::<Self>(),
            timeline: Timeline::new(device.clone()),
            context: context.clone(),
            slot,
            number,
            property_list,
            properties: properties.into(),
            order: Mutex::default(),
            unseen: Arc::default(),
            ran_backwards: AtomicBool::default(),
        });
        context.add_queue(&queue);
        Ok(queue)
    }

    pub fn device(&self) -> &Arc<Device> {
        &self.timeline.device
    }

    pub fn properties(&self) -> cl_command_queue_properties {
        self.properties.load(Relaxed)
    }

    /// Turns properties on or off, as OpenCL 1.0 allowed, and returns the old ones.
    pub fn set_properties(&self, properties: cl_command_queue_properties, on: bool) -> Result<u64> {
        check_properties(properties)?;
        Ok(if on {
            self.properties.fetch_or(properties, Relaxed)
        } else {
            self.properties.fetch_and(!properties, Relaxed)
        })
    }

    pub fn finish(self: &Arc<Self>) -> Result<()> {
        let request = Request { command_type: CL_COMMAND_MARKER, after: &[], blocking: true, wants_event: false };
        self.enqueue(Command::Marker, request).map(drop)
    }

    /// Has what the commands so far hold released as soon as they complete, and not at the application's next call.
    pub(super) fn retire_soon(&self) {
        let last = self.timeline.last();
        if last != Ticket::default() {
            self.timeline.watch(last, drop);
        }
    }

    /// Returns the command's event, if the request wants it.
    pub fn enqueue(self: &Arc<Self>, mut command: Command, request: Request<'_>) -> Result<Option<Arc<Event>>> {
        let Request { command_type, after, blocking, wants_event } = request;
        after.iter().try_for_each(|event| self.context.owns(&event.context, "event"))?;
        let caller = Caller { has_event: wants_event, enqueued: observer::is_timing().then(observer::origin) };
        let properties = self.properties();
        let in_order = properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE == 0;
        let synchronises = matches!(command_type, CL_COMMAND_MARKER | CL_COMMAND_BARRIER);
        let fence = Fence {
            follows_earlier: in_order || (synchronises && after.is_empty()),
            precedes_later: in_order || command_type == CL_COMMAND_BARRIER,
        };
        let profiled = wants_event && properties & CL_QUEUE_PROFILING_ENABLE != 0;
        let event = wants_event.then(|| Event::command(self, command_type, profiled));
        let can_go = blocking || !command.would_block(self, wants_event)?;
        let captured = blocking && !wants_event && after.is_empty() && command.is_captured(self)?;

        let mut order = self.order.lock();
        let first = order.backlog.iter().all(|earlier| !fence.follows_earlier && !earlier.fence.precedes_later);
        if first && !order.busy && can_go && self.readiness(after).unwrap_or(false) {
            let before = captured.then(|| self.timeline.last());
            // Only another queue would wait for a captured write.
            let awaited = blocking && (!captured || self.context.has_several_queues());
            let hints = Hints { watched: wants_event || awaited, blocking, more: false };
            let submit = || self.submit(command, event.as_ref(), hints, caller);
            let sent = if blocking { Self::while_busy(&mut order, submit) } else { submit() };
            if blocking {
                self.summon(&mut order);
            }
            let failure = if blocking { order.failure.take() } else { None };
            drop(order);
            let (ticket, timing) = sent?;
            if let Some(event) = &event {
                event.send(ticket, timing);
            }
            let stream = self.timeline.stream()?;
            if blocking && !before.is_some_and(|before| self.context.landing.admit(stream, before, ticket)) {
                self.timeline.wait(ticket)?;
            } else {
                self.timeline.retire();
            }
            let unseen = if blocking { self.unseen.outcome(&**stream) } else { Ok(()) };
            return failure.map_or(unseen.map(|()| event), Err);
        }

        let event = event.unwrap_or_else(|| Event::command(self, command_type, false));
        let is_pending = |event: &Arc<Event>| !self.made(event) && event.phase() != Phase::Ended(CL_COMPLETE);
        let involves_host = command.writes_host() || after.iter().any(is_pending);
        order.involving_host += usize::from(involves_host);
        // A mapping can be the buffer itself, which earlier commands may still be writing.
        if order.involving_host == 0 && !blocking && command_type != CL_COMMAND_UNMAP_MEM_OBJECT {
            command.take_bytes(self);
        }
        let (after_these, own) = (after.into(), event.clone());
        order.backlog.push_back(Deferred { command, after: after_these, event: own, fence, caller, involves_host });
        if first && !blocking {
            self.summon(&mut order);
        }
        drop(order);
        self.follow_on_host(after);
        if blocking {
            let status = event.wait();
            let unseen = self.unseen.outcome(&**self.timeline.stream()?);
            self.order.lock().failure.take().map_or(unseen, Err)?;
            ensure!(
                status == CL_COMPLETE,
                CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                "the command ended with {status}"
            );
        }
        if wants_event {
            return Ok(Some(event));
        }
        event.released();
        Ok(None)
    }

    /// Has the backlog looked at again whenever one of these events moves on.
    fn follow_on_host(self: &Arc<Self>, events: &[Arc<Event>]) {
        for event in events.iter().filter(|event| !self.made(event)) {
            for status in [CL_SUBMITTED, CL_COMPLETE] {
                let queue = self.clone();
                event.observe(status, move |_| queue.summon(&mut queue.order.lock()));
            }
        }
    }

    fn made(self: &Arc<Self>, event: &Event) -> bool {
        event.queue.as_ref().is_some_and(|queue| Arc::ptr_eq(queue, self))
    }

    /// Whether a command submitted now would run after all of these events, or an error if one of them failed. The
    /// caller must have the right to submit.
    fn readiness(self: &Arc<Self>, events: &[Arc<Event>]) -> Result<bool> {
        let mut ready = true;
        for event in events {
            match (event.phase(), &event.queue) {
                (Phase::Ended(CL_COMPLETE), _) => {}
                (Phase::Ended(status), _) => {
                    bail!(
                        CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST,
                        "an event that it waits for ended with {status}"
                    )
                }
                (Phase::Sent(_), _) if self.made(event) => {}
                (Phase::Sent(ticket), Some(other)) if ready => {
                    let stream = other.timeline.stream()?;
                    let same_device = Arc::ptr_eq(other.device(), self.device());
                    ready = stream.completed() >= ticket
                        || (same_device && self.timeline.stream()?.follow(&**stream, ticket)?);
                }
                _ => ready = false,
            }
        }
        Ok(ready)
    }

    /// Keeps the right to submit, but lets other threads add to the backlog meanwhile.
    fn while_busy<T>(order: &mut MutexGuard<'_, Order>, work: impl FnOnce() -> T) -> T {
        order.busy = true;
        let result = MutexGuard::unlocked(order, work);
        order.busy = false;
        result
    }

    fn submit(
        &self,
        command: Command,
        event: Option<&Arc<Event>>,
        hints: Hints,
        caller: Caller,
    ) -> Result<(Ticket, Option<Timing>)> {
        let mut submission = Submission::new(self, hints)?;
        (submission.has_event, submission.enqueued) = (caller.has_event, caller.enqueued);
        if !event.is_some_and(|event| event.is_profiled()) {
            return Ok((command.submit(&mut submission, |_| Ok(()))?, None));
        }
        let (submitted, mut start) = (clock::now(), None);
        submission.hints.watched = false;
        command.submit(&mut submission, |submission| {
            start = Some(submission.stamp(Edge::Start)?.1);
            Ok(())
        })?;
        let (ticket, end) = submission.stamp(Edge::End)?;
        Ok((ticket, start.map(|start| Timing { submitted, start, end })))
    }

    /// Asks a background thread to look at the backlog, unless one will anyway.
    fn summon(self: &Arc<Self>, order: &mut Order) {
        if !order.backlog.is_empty() && !order.busy && !order.summoned {
            order.summoned = true;
            background::drive(self.clone());
        }
    }

    /// Submits the commands of the backlog that are ready, up to the one whose event is `until`.
    pub(super) fn dispatch(self: &Arc<Self>, until: Option<&Arc<Event>>) {
        let mut order = self.order.lock();
        while !order.busy {
            if until.is_some_and(|event| event.phase() != Phase::Held) {
                return self.summon(&mut order);
            }
            let Some((Deferred { command, after, event, caller, involves_host, .. }, ready)) =
                self.take_ready(&mut order.backlog)
            else {
                return;
            };
            let hints = Hints { watched: Arc::strong_count(&event) > 1, blocking: until.is_some(), more: false };
            // The event moves on before any later command is sent, or that one could be seen to complete first.
            let report = Self::while_busy(&mut order, || {
                let doomed = ready.is_err();
                let sent = ready.and_then(|()| self.submit(command, Some(&event), hints, caller));
                // Before the event can wake the application, whose next write must find the count right.
                if involves_host {
                    self.order.lock().involving_host -= 1;
                }
                match sent {
                    Ok((ticket, timing)) => {
                        event.send(ticket, timing);
                        None
                    }
                    Err(error) => {
                        if !doomed {
                            self.order.lock().failure.get_or_insert_with(|| error.clone());
                        }
                        Some(event.fail(error))
                    }
                }
            });
            MutexGuard::unlocked(&mut order, || {
                if let Some(report) = report {
                    report();
                }
                after.into_iter().chain([event]).for_each(Event::released);
                self.timeline.retire();
            });
        }
    }

    /// Takes the first command that can be submitted, or that never can.
    fn take_ready(self: &Arc<Self>, backlog: &mut VecDeque<Deferred>) -> Option<(Deferred, Result<()>)> {
        for (index, deferred) in backlog.iter().enumerate() {
            if index == 0 || !deferred.fence.follows_earlier {
                match self.readiness(&deferred.after) {
                    Ok(false) => {}
                    ready => return backlog.remove(index).map(|deferred| (deferred, ready.map(drop))),
                }
            }
            if deferred.fence.precedes_later {
                break;
            }
        }
        None
    }
}

impl background::Task for Queue {
    fn drive(self: Arc<Self>) {
        self.order.lock().summoned = false;
        self.dispatch(None);
        if self.context.awaits_destructors.load(Relaxed) {
            self.retire_soon();
        }
    }
}

impl Drop for Queue {
    /// The context must outlive the work, which may be using its memory. That never waits for the host, so this ends.
    fn drop(&mut self) {
        if let Err(error) = self.timeline.settle() {
            log::warn!("a released queue's work failed: {error}");
        }
    }
}

fn check_properties(properties: cl_command_queue_properties) -> Result<()> {
    let on_device = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT;
    let unknown = properties & !(QUEUE_PROPERTIES | on_device);
    ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} is not a queue property");
    let needed = CL_QUEUE_ON_DEVICE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    match properties & on_device {
        0 => Ok(()),
        _ if properties & needed != needed => {
            bail!(CL_INVALID_VALUE, "a default queue is on the device, and that is out of order")
        }
        _ => bail!(CL_INVALID_QUEUE_PROPERTIES, "queues on the device are not supported"),
    }
}

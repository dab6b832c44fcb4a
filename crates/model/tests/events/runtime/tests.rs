use std::sync::Arc;

use loom::thread::{self, JoinHandle};
use opencl_sys::*;

use super::event::Event;
use super::object::Object;
use super::platform::Device;
use super::queue::Queue;
use super::timeline::{Held, Timeline};
use crate::device::{Backend, Stream, Ticket};
use crate::locks::Watched;

/// Tries every schedule in which threads that could go on are stopped at most this often.
const PREEMPTIONS: usize = 3;

fn check(test: fn(&Arc<Queue>, &Backend)) {
    let mut checker = loom::model::Builder::new();
    checker.preemption_bound.get_or_insert(PREEMPTIONS);
    checker.check(move || {
        let backend = Backend::default();
        let timeline = Timeline::new(Arc::new(Device { backend: backend.clone() }));
        test(&Arc::new(Queue { context: Arc::default(), timeline }), &backend);
    });
}

fn command(queue: &Arc<Queue>) -> Arc<Event> {
    Event::command(queue, CL_COMMAND_MARKER, false)
}

fn sent(queue: &Arc<Queue>, ticket: u64) -> Arc<Event> {
    let event = command(queue);
    event.send(Ticket(ticket), None);
    event
}

fn beside<T: Send + Sync + 'static, R: Send + 'static>(shared: &Arc<T>, work: fn(&Arc<T>) -> R) -> JoinHandle<R> {
    let shared = shared.clone();
    thread::spawn(move || work(&shared))
}

/// Sets a callback that calls back into its event, and gives a way to wait for the status that it is told.
fn listen(event: &Arc<Event>, status: cl_int) -> impl FnOnce() -> cl_int + use<> {
    let heard = Arc::new(Watched::<Option<cl_int>>::default());
    let (own, tell) = (event.clone(), heard.clone());
    let callback = move |told| {
        assert!(own.status() <= told, "a callback is told of a status that its event has not reached");
        tell.change(|heard| *heard = Some(told));
    };
    event.set_callback(status, callback).unwrap();
    move || heard.until(Option::is_some).unwrap()
}

#[test]
fn a_callback_is_told_whenever_it_is_set() {
    check(|queue, device| {
        let event = command(queue);
        let listener = beside(&event, |event| [listen(event, CL_SUBMITTED), listen(event, CL_COMPLETE)].map(|l| l()));
        event.send(Ticket(1), None);
        device.complete(1);
        assert_eq!(listener.join().unwrap(), [CL_SUBMITTED, CL_COMPLETE]);
    });
}

#[test]
fn a_wait_ends_when_the_command_is_complete_and_not_before() {
    check(|queue, device| {
        let event = command(queue);
        let wait =
            |event: &Arc<Event>| (event.wait(), event.queue.as_ref().unwrap().timeline.device.backend.completed());
        let waiters = [beside(&event, wait), beside(&event, wait)];
        event.send(Ticket(1), None);
        device.complete(1);
        assert_eq!(waiters.map(|waiter| waiter.join().unwrap()), [(CL_COMPLETE, Ticket(1)); 2]);
    });
}

#[test]
fn a_status_never_goes_back() {
    check(|queue, device| {
        let event = command(queue);
        let pollers = [(); 2].map(|()| beside(&event, |event| [event.status(), event.status()]));
        event.send(Ticket(1), None);
        device.complete(1);
        assert!(pollers.map(|poller| poller.join().unwrap()).iter().all(|[first, second]| second <= first));
        assert_eq!(event.status(), CL_COMPLETE);
    });
}

#[test]
fn one_of_two_threads_sets_a_user_event_and_everyone_sees_its_status() {
    check(|queue, _| {
        let event = Event::user(queue.context.clone());
        let completes = beside(&event, |event| event.set_user_status(CL_COMPLETE).is_ok());
        let fails = beside(&event, |event| event.set_user_status(-7).is_ok());
        let (heard, waited) = (listen(&event, CL_COMPLETE), event.wait());
        let won = [completes, fails].map(|setter| setter.join().unwrap());
        assert_eq!((won, heard()), ([waited == CL_COMPLETE, waited == -7], waited));
    });
}

#[test]
fn a_callback_does_not_wait_for_a_later_command() {
    check(|queue, device| {
        let (first, second) = (sent(queue, 1), sent(queue, 2));
        let later = beside(&second, |event| listen(event, CL_COMPLETE)());
        let earlier = listen(&first, CL_COMPLETE);
        device.complete(1);
        assert_eq!(earlier(), CL_COMPLETE);
        device.complete(2);
        assert_eq!(later.join().unwrap(), CL_COMPLETE);
    });
}

#[test]
fn a_fault_reaches_waiters_and_callbacks_and_the_context_hears_of_it_once() {
    check(|queue, device| {
        let event = sent(queue, 1);
        let (heard, waiter) = (listen(&event, CL_COMPLETE), beside(&event, Event::wait));
        device.fail();
        assert_eq!([event.status(), waiter.join().unwrap(), heard()], [CL_OUT_OF_RESOURCES; 3]);
        assert_eq!(queue.context.reports.until(|&count| count > 0), 1);
    });
}

#[test]
fn a_fault_does_not_fail_a_command_that_was_complete() {
    check(|queue, device| {
        let (first, second) = (sent(queue, 1), sent(queue, 2));
        let (later, earlier) = (listen(&second, CL_COMPLETE), listen(&first, CL_COMPLETE));
        device.complete(1);
        device.fail();
        assert_eq!([earlier(), later()], [CL_COMPLETE, CL_OUT_OF_RESOURCES]);
    });
}

#[test]
fn what_a_command_holds_goes_after_it_completes_and_with_no_lock_held() {
    struct Resource(Arc<Timeline>, Ticket);
    impl Drop for Resource {
        fn drop(&mut self) {
            assert!(self.0.device.backend.completed() >= self.1 && self.0.last() >= self.1);
        }
    }
    check(|queue, device| {
        let timeline = &queue.timeline;
        let hold = |ticket| {
            let resource: Held = Arc::new(Resource(timeline.clone(), ticket));
            let weak = Arc::downgrade(&resource);
            timeline.hold(ticket, [resource]);
            weak
        };
        let first = hold(Ticket(1));
        let waiter = beside(timeline, |timeline| timeline.wait(Ticket(1)).unwrap());
        let poller = beside(timeline, |timeline| timeline.poll(Ticket(2)).unwrap());
        device.complete(1);
        let second = hold(Ticket(2));
        waiter.join().unwrap();
        assert!(!poller.join().unwrap() && first.strong_count() == 0);
        device.complete(2);
        timeline.settle().unwrap();
        assert_eq!(second.strong_count(), 0);
    });
}

#[test]
fn an_events_memory_is_reused_only_when_nothing_needs_it() {
    check(|queue, device| {
        let event = sent(queue, 1);
        let heard = listen(&event, CL_COMPLETE);
        device.complete(1);
        Event::released(event);
        let next = sent(queue, 2);
        assert_eq!([heard(), next.status()], [CL_COMPLETE, CL_SUBMITTED]);
    });
}

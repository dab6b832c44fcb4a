//! Failure, callbacks, profiling, and how long objects live.

use std::ffi::{CStr, c_char};
use std::ptr::null;

use super::*;
use crate::support::{child, code, each_device, make, platform, raw};

unsafe extern "C" fn post_status(_: cl_event, status: cl_int, inbox: *mut c_void) {
    // SAFETY: it is registered with an inbox of this type.
    unsafe { Inbox::post(inbox, status) }
}

fn listen(event: &Event, status: cl_int, inbox: &Inbox<cl_int>) {
    assert_eq!(raw!(clSetEventCallback(event.raw(), status, Some(post_status), inbox.address())), CL_SUCCESS);
}

#[test]
fn a_failure_passes_down_the_chain_and_spares_the_queue() {
    each_device(|d| {
        let (digits, gate, other, inbox) = (Digits::new(d), gate(d), queue(d, 0), Inbox::new());
        let first = digits.append(&d.queue, 1, &[&gate]);
        let second = digits.append(&other, 2, &[&first]);
        listen(&second, CL_COMPLETE, &inbox);
        gate.set_status(-1000).unwrap();
        assert!(inbox.next() < 0);
        assert_eq!(code(second.wait()), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
        assert!(first.status().unwrap() < 0 && gate.status().unwrap() == -1000);
        digits.append(&d.queue, 3, &[]);
        assert_eq!(digits.read(&d.queue), 3);
    });
}

#[test]
fn each_callback_comes_once_when_its_status_is_reached_or_past() {
    each_device(|d| {
        let (digits, gate, inbox) = (Digits::new(d), gate(d), Inbox::new());
        let event = digits.append(&d.queue, 1, &[&gate]);
        for status in [CL_COMPLETE, CL_SUBMITTED, CL_RUNNING] {
            listen(&event, status, &inbox);
        }
        assert!(inbox.is_empty());
        gate.set_status(CL_COMPLETE).unwrap();
        let mut heard = [(); 3].map(|()| inbox.next());
        heard.sort_unstable();
        assert_eq!(heard, [CL_COMPLETE, CL_RUNNING, CL_SUBMITTED]);
        listen(&event, CL_COMPLETE, &inbox);
        assert_eq!(inbox.next(), CL_COMPLETE);
        assert!(inbox.is_empty());
    });
}

#[test]
fn a_callback_may_enqueue_and_end_a_user_event_that_the_same_queue_awaits() {
    struct Work(Queue, Buffer, Event);
    unsafe extern "C" fn carry_on(_: cl_event, _: cl_int, work: *mut c_void) {
        // SAFETY: the test gives up its box, and the callback runs once.
        let Work(queue, buffer, gate) = *unsafe { Box::from_raw(work.cast()) };
        queue.fill(&buffer, 5_u32, 0, 4).unwrap();
        gate.set_status(CL_COMPLETE).unwrap();
    }
    each_device(|d| {
        let (digits, start, gate, filled) = (Digits::new(d), gate(d), gate(d), d.zeroed::<u32>(1));
        let first = digits.append(&d.queue, 1, &[&start]);
        let second = digits.append(&d.queue, 2, &[&gate]);
        let work = Box::into_raw(Box::new(Work(d.queue.clone(), filled.clone(), gate)));
        assert_eq!(raw!(clSetEventCallback(first.raw(), CL_COMPLETE, Some(carry_on), work.cast())), CL_SUCCESS);
        drop(first);
        start.set_status(CL_COMPLETE).unwrap();
        second.wait().unwrap();
        assert_eq!((digits.read(&d.queue), d.read::<u32>(&filled)[0]), (12, 5));
    });
}

#[test]
fn profiling_times_are_in_order_and_on_the_devices_clock() {
    each_device(|d| {
        let (digits, gate, profiled) = (Digits::new(d), gate(d), queue(d, CL_QUEUE_PROFILING_ENABLE));
        let now = || {
            let (mut on_device, mut on_host) = (0, 0);
            assert_eq!(raw!(clGetDeviceAndHostTimer(d.device.raw(), &mut on_device, &mut on_host)), CL_SUCCESS);
            on_device
        };
        let before = now();
        let events = [digits.append(&profiled, 1, &[&gate]), digits.append(&profiled, 2, &[])];
        assert_eq!(code(events[0].time(CL_PROFILING_COMMAND_END)), CL_PROFILING_INFO_NOT_AVAILABLE);
        gate.set_status(CL_COMPLETE).unwrap();
        profiled.finish().unwrap();
        let names = CL_PROFILING_COMMAND_QUEUED..=CL_PROFILING_COMMAND_COMPLETE;
        let [first, second] = events.map(|event| Vec::from_iter(names.clone().map(|name| event.time(name).unwrap())));
        assert!(first.is_sorted() && second.is_sorted() && first[3] <= second[2], "{first:?} {second:?}");
        // A GPU's clock is matched to the host's only within some microseconds.
        assert!(before <= first[0] && second[4] <= now() + 1_000_000, "{before} {first:?} {second:?}");

        let unprofiled = digits.append(&d.queue, 3, &[]);
        unprofiled.wait().unwrap();
        for event in [gate, unprofiled] {
            assert_eq!(code(event.time(CL_PROFILING_COMMAND_END)), CL_PROFILING_INFO_NOT_AVAILABLE);
        }
    });
}

unsafe extern "C" fn post<const MESSAGE: u8>(_: *mut c_void, inbox: *mut c_void) {
    // SAFETY: it is registered with an inbox of this type.
    unsafe { Inbox::post(inbox, MESSAGE) }
}

#[test]
fn destructors_run_last_first_once_no_command_or_sub_buffer_needs_the_buffer() {
    each_device(|d| {
        let (buffer, gate, inbox) = (d.zeroed::<u8>(4096), gate(d), Inbox::<u8>::new());
        assert_eq!(raw!(clSetMemObjectDestructorCallback(buffer.raw(), Some(post::<1>), inbox.address())), CL_SUCCESS);
        assert_eq!(raw!(clSetMemObjectDestructorCallback(buffer.raw(), Some(post::<2>), inbox.address())), CL_SUCCESS);
        let part = buffer.sub_buffer(0, 0, 8).unwrap();
        drop(buffer);
        start_write(&d.queue, &part, b"12345678", &[&gate]).unwrap();
        drop(part);
        assert!(inbox.is_empty());
        gate.set_status(CL_COMPLETE).unwrap();
        assert_eq!([inbox.next(), inbox.next()], [2, 1]);
    });
}

#[test]
fn a_released_context_lives_and_can_be_retained_again_through_what_needs_it() {
    each_device(|d| {
        let (own, inbox) = (Rig::new(d.device), Inbox::<u8>::new());
        let context = own.context.raw();
        assert_eq!(raw!(clSetContextDestructorCallback(context, Some(post::<1>), inbox.address())), CL_SUCCESS);
        let event = own.queue.marker(&[]).unwrap();
        event.wait().unwrap();
        drop(own);

        assert_eq!(event.info::<usize>(CL_EVENT_CONTEXT).unwrap(), context as usize);
        assert_eq!(raw!(clRetainContext(context)), CL_SUCCESS);
        drop(event);
        let gate = make!(Event: clCreateUserEvent(context)).unwrap();
        assert_eq!(raw!(clReleaseContext(context)), CL_SUCCESS);
        assert!(inbox.is_empty());
        drop(gate);
        assert_eq!(inbox.next(), 1);
    });
}

#[test]
fn an_error_is_told_in_words_to_the_contexts_callback_and_the_log() {
    unsafe extern "C" fn post_text(text: *const c_char, _: *const c_void, _: usize, inbox: *mut c_void) {
        // SAFETY: the driver passes a string, and the callback is registered with an inbox of this type.
        unsafe { Inbox::post(inbox, CStr::from_ptr(text).to_string_lossy().into_owned()) }
    }
    let output = child(|| {
        let (device, inbox) = (platform().default_device().unwrap().raw(), Inbox::<String>::new());
        let context = make!(Context: clCreateContext(null(), 1, &device, Some(post_text), inbox.address())).unwrap();
        assert_eq!(code(Buffer::new(&context, 0, 0)), CL_INVALID_BUFFER_SIZE);
        print!("{}", inbox.next());
    })
    .env("FERRULE_LOG", "warn")
    .run();
    assert!(output.stdout.starts_with("clCreateBuffer: CL_INVALID_BUFFER_SIZE: 0 bytes"), "{output:?}");
    assert_eq!(output.stderr, format!("ferrule: warning: {}\n", output.stdout));
}

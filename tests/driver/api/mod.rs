//! The host API, by chapter of the specification.

mod addresses;
mod binaries;
mod buffers;
mod command_buffers;
mod conformance;
mod devices;
mod errors;
mod events;
pub mod programs;
mod queues;

use std::ffi::c_void;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::Duration;

use ferrule_client::sys::*;
use ferrule_client::{Buffer, Event, Kernel, Queue};

use crate::support::{Coded, Rig, enqueue};

/// A step that does not commute with another, so that a result tells the order in which they ran.
const APPEND: &str = "kernel void append(global uint *number, uint digit) {
    number[get_global_id(0)] = number[get_global_id(0)] * 10 + digit;
}";

/// Appends digits to one number.
struct Digits {
    kernel: Kernel,
    number: Buffer,
}

impl Digits {
    fn new(d: &Rig) -> Self {
        Self { kernel: d.build(APPEND, "").kernel("append").unwrap(), number: d.zeroed::<u32>(1) }
    }

    fn append(&self, queue: &Queue, digit: u32, after: &[&Event]) -> Event {
        self.kernel.set_args(&[&self.number, &digit]).unwrap();
        queue.launch_event(&self.kernel, 1, &Vec::from_iter(after.iter().copied().cloned())).unwrap()
    }

    fn read(&self, queue: &Queue) -> u32 {
        queue.read_vec(&self.number).unwrap()[0]
    }
}

fn queue(d: &Rig, properties: cl_command_queue_properties) -> Queue {
    Queue::new(&d.context, d.device, properties).unwrap()
}

fn gate(d: &Rig) -> Event {
    Event::user(&d.context).unwrap()
}

/// Bytes with no short period.
fn noise(size: usize) -> Vec<u8> {
    (0..size).map(|index| (index.wrapping_mul(0x9e37_79b9) >> 13) as u8).collect()
}

/// Does not wait, so `into` must outlive the command.
fn start_read(queue: &Queue, buffer: &Buffer, into: &mut [u8], after: &[&Event]) -> Coded<Event> {
    enqueue!(clEnqueueReadBuffer(queue.raw(), buffer.raw(), CL_FALSE, 0, into.len(), into.as_mut_ptr().cast()), after)
}

/// Does not wait, so `from` must outlive the command.
fn start_write(queue: &Queue, buffer: &Buffer, from: &[u8], after: &[&Event]) -> Coded<Event> {
    enqueue!(clEnqueueWriteBuffer(queue.raw(), buffer.raw(), CL_FALSE, 0, from.len(), from.as_ptr().cast()), after)
}

/// What callbacks tell a test.
struct Inbox<T> {
    sender: Sender<T>,
    receiver: Receiver<T>,
}

impl<T> Inbox<T> {
    fn new() -> Self {
        let (sender, receiver) = channel();
        Self { sender, receiver }
    }

    /// User data for a callback that calls [`Inbox::post`]. It is leaked, so that a late callback is harmless.
    fn address(&self) -> *mut c_void {
        Box::into_raw(Box::new(self.sender.clone())).cast()
    }

    /// # Safety
    ///
    /// `address` must come from [`Inbox::address`] for this `T`.
    unsafe fn post(address: *mut c_void, message: T) {
        // SAFETY: as the caller promises.
        let _ = unsafe { &*address.cast::<Sender<T>>() }.send(message);
    }

    #[track_caller]
    fn next(&self) -> T {
        self.receiver.recv_timeout(Duration::from_secs(120)).expect("a callback comes")
    }

    fn is_empty(&self) -> bool {
        self.receiver.try_recv().is_err()
    }
}

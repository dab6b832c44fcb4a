//! Streams.

use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Sender, channel};
use std::thread;
use std::time::Duration;

use crate::device::FAULTED;
use crate::{NOT_READY, SUCCESS, Status, handle, in_context};

pub struct Stream {
    operations: Sender<Box<dyn FnOnce() + Send>>,
    unfinished: &'static AtomicUsize,
}

impl Stream {
    pub fn push(&self, operation: impl FnOnce() + Send + 'static) -> Status {
        in_context(|| {
            self.unfinished.fetch_add(1, Ordering::Relaxed);
            self.operations.send(Box::new(operation)).expect("streams run for ever");
        })
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(out: &mut *const Stream) -> Status {
    let ((operations, queue), unfinished) = (channel::<Box<dyn FnOnce() + Send>>(), &*handle(AtomicUsize::new(0)));
    thread::spawn(move || {
        // A GPU that has faulted runs nothing more.
        for operation in queue.iter().filter(|_| !FAULTED.load(Ordering::Acquire)) {
            if fastrand::u8(..) < 8 {
                thread::sleep(Duration::from_micros(fastrand::u64(..300)));
            }
            operation();
            unfinished.fetch_sub(1, Ordering::Release);
        }
    });
    in_context(|| *out = handle(Stream { operations, unfinished }))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamQuery(stream: &Stream) -> Status {
    match in_context(|| ()) {
        SUCCESS if stream.unfinished.load(Ordering::Acquire) != 0 => NOT_READY,
        status => status,
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWriteValue64_v2(stream: &Stream, word: &'static AtomicU64, value: u64) -> Status {
    stream.push(move || word.store(value, Ordering::Release))
}

#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitValue64_v2(stream: &Stream, word: &'static AtomicU64, value: u64) -> Status {
    stream.push(move || {
        while word.load(Ordering::Acquire) < value {
            thread::sleep(Duration::from_micros(20));
        }
    })
}

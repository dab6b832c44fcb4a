//! Tells `ferrule run` what the program does, for `--profile`, `--trace` and `--check`.
//!
//! Records wait in one datagram, which goes when it is full or old, or when the devices have nothing left to do. So
//! memory is bounded, no thread is needed, and a process that ends without notice loses next to nothing.

use std::cell::Cell;
use std::collections::{HashMap, VecDeque};
use std::io::ErrorKind;
use std::os::unix::net::UnixDatagram;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Release};
use std::sync::{Arc, Mutex, MutexGuard, Once, PoisonError};

use ferrule_format::observed::{self, MAX_DATAGRAM, Origin, Record, Route, Run, Work};

use crate::clock;
use crate::device::{Side, Stream, Ticket, Timestamp};

/// The nanoseconds after which a datagram goes at the next call.
const PATIENCE: u64 = 20_000_000;

/// Whether calls, builds and commands are timed.
#[inline]
pub fn is_timing() -> bool {
    ferrule_settings::get().timing.0
}

/// Runs `body`, and reports it as this thread's `work`, which may depend on its result.
#[inline]
pub fn span<R>(body: impl FnOnce() -> R, work: impl FnOnce(&R, &mut dyn FnMut(Work<'_>))) -> R {
    let start = is_timing().then(clock::now);
    let result = body();
    if let Some(start) = start {
        work(&result, &mut |work| end_span(start, work));
    }
    result
}

#[cold]
fn end_span(start: u64, work: Work<'_>) {
    let (end, mut log) = (clock::now(), Log::lock());
    let thread = log.thread();
    log.add(&Record::Span { thread, time: start..end, work });
    let completed = log.collect();
    let is_own = !matches!(work, Work::Call(_));
    if is_own || completed && log.queues.is_empty() || end.saturating_sub(log.sent) > PATIENCE {
        log.send();
    }
    Log::unlock(log);
}

/// Reports something at once, whether or not there is timing.
pub fn send(record: Record<'_>) {
    let mut log = Log::lock();
    log.add(&record);
    log.send();
}

/// This thread, now.
pub fn origin() -> Origin {
    Origin { thread: Log::lock().thread(), time: clock::now() }
}

pub fn route(from: Side, to: Side) -> Route {
    match (from, to) {
        (Side::Host, Side::Device) => Route::ToDevice,
        (Side::Device, Side::Host) => Route::ToHost,
        (Side::Device, Side::Device) => Route::WithinDevice,
        (Side::Host, Side::Host) => Route::WithinHost,
    }
}

/// What a command does.
pub enum Job {
    Transfer(Route, u64),
    Kernel(String, Run),
}

/// A command on a stream, between two timestamps.
pub struct Sent {
    pub job: Job,
    pub enqueued: Origin,
    pub stamps: [Arc<dyn Timestamp>; 2],
    pub ticket: Ticket,
}

/// Reports the command when it is seen complete.
pub fn follow(queue: u32, device: &str, stream: &Arc<dyn Stream>, command: Sent) {
    // Exit handlers run last registered first, and this one needs the driver, which has started by now.
    static WATCHING: Once = Once::new();
    // SAFETY: the handler stays loaded, because the library is never unloaded.
    WATCHING.call_once(|| _ = unsafe { libc::atexit(at_exit) });
    let busy = || Busy { stream: stream.clone(), device: observed::shorten(device).into(), commands: VecDeque::new() };
    Log::lock().queues.entry(queue).or_insert_with(busy).commands.push_back(command);
}

extern "C" fn at_exit() {
    let mut log = Log::lock();
    log.collect();
    let unfinished: usize = log.queues.values().map(|queue| queue.commands.len()).sum();
    if unfinished != 0 {
        log.add(&Record::Unfinished(unfinished as u64));
    }
    log.send();
    // The next run of this handler must not count them again, and their memory may still be in use.
    std::mem::forget(std::mem::take(&mut log.queues));
}

/// A queue with commands in flight.
struct Busy {
    stream: Arc<dyn Stream>,
    device: String,
    commands: VecDeque<Sent>,
}

struct Log {
    process: u32,
    /// `None` if nobody listens.
    socket: Option<UnixDatagram>,
    datagram: Vec<u8>,
    /// When the last one went.
    sent: u64,
    queues: HashMap<u32, Busy>,
    /// Streams to let go of without the lock, since that can take long.
    idle: Vec<Arc<dyn Stream>>,
}

/// Never freed. A forked child starts another, since its parent's may be locked, and is its parent's to send.
static LOG: AtomicPtr<Mutex<Log>> = AtomicPtr::new(std::ptr::null_mut());

impl Log {
    fn lock() -> MutexGuard<'static, Self> {
        extern "C" fn in_child() {
            LOG.store(std::ptr::null_mut(), Release);
        }
        if LOG.load(Acquire).is_null() {
            let made = Box::into_raw(Box::new(Mutex::new(Self::new())));
            // A thread that loses this race leaks its log.
            if LOG.compare_exchange(std::ptr::null_mut(), made, AcqRel, Acquire).is_ok() {
                // SAFETY: the handlers stay loaded, because the library is never unloaded.
                unsafe { (libc::pthread_atfork(None, None, Some(in_child)), libc::atexit(at_exit)) };
            }
        }
        // SAFETY: it was just seen to be a box that is never freed. Only a child's one thread makes it null again.
        unsafe { &*LOG.load(Acquire) }.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn unlock(mut log: MutexGuard<'_, Self>) {
        let idle = std::mem::take(&mut log.idle);
        drop(log);
        drop(idle);
    }

    fn new() -> Self {
        let connect = |path| UnixDatagram::unbound().and_then(|socket| socket.connect(path).map(|()| socket));
        let socket = ferrule_settings::get().observer.as_ref().and_then(|path| {
            connect(path).inspect_err(|error| log::warn!("nothing is reported to {}: {error}", path.display())).ok()
        });
        let process = std::process::id();
        let (datagram, queues, idle) = (observed::begin(process), HashMap::new(), Vec::new());
        let mut log = Self { process, socket, datagram, sent: 0, queues, idle };
        log.add(&Record::Process { name: &name("/proc/self/comm") });
        log
    }

    /// This thread's id. It is introduced if it is new.
    fn thread(&mut self) -> u32 {
        thread_local!(static KNOWN: Cell<(u32, u32)> = const { Cell::new((0, 0)) });
        if KNOWN.get().0 != self.process {
            // SAFETY: the call has no precondition.
            let thread = unsafe { libc::gettid() } as u32;
            KNOWN.set((self.process, thread));
            self.add(&Record::Thread { thread, name: &name("/proc/thread-self/comm") });
        }
        KNOWN.get().1
    }

    fn add(&mut self, record: &Record<'_>) {
        observed::append(&mut self.datagram, record);
        if self.datagram.len() > MAX_DATAGRAM / 2 {
            self.send();
        }
    }

    /// Waits while the listener is behind. Once it has gone, nothing more is sent.
    fn send(&mut self) {
        let datagram = std::mem::replace(&mut self.datagram, observed::begin(self.process));
        while let Some(socket) = self.socket.as_ref().filter(|_| datagram.len() > self.datagram.len()) {
            match socket.send(&datagram) {
                Ok(_) => break,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(_) => self.socket = None,
            }
        }
        self.sent = clock::now();
    }

    /// Records the commands that have completed, and says whether there were any.
    fn collect(&mut self) -> bool {
        let (mut queues, mut any) = (std::mem::take(&mut self.queues), false);
        for (&queue, Busy { stream, device, commands }) in &mut queues {
            let completed = stream.completed();
            while let Some(sent) = commands.pop_front_if(|sent| sent.ticket <= completed) {
                any = true;
                let [Ok(start), Ok(end)] = sent.stamps.map(|stamp| stamp.nanoseconds()) else { continue };
                let work = match &sent.job {
                    &Job::Transfer(route, bytes) => Work::Transfer { route, bytes },
                    Job::Kernel(name, run) => Work::Kernel { name, device, run: *run },
                };
                self.add(&Record::Command { queue, enqueued: sent.enqueued, time: start..end.max(start), work });
            }
        }
        self.idle.extend(queues.extract_if(|_, queue| queue.commands.is_empty()).map(|(_, queue)| queue.stream));
        self.queues = queues;
        any
    }
}

fn name(file: &str) -> String {
    String::from_utf8_lossy(std::fs::read(file).unwrap_or_default().trim_ascii_end()).into_owned()
}

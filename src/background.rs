//! Threads for work that must not hold the application's, and what `fork` does to work in progress.

use std::cell::Cell;
use std::collections::VecDeque;
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, compiler_fence};
use std::sync::{self, Arc, Condvar, Once, PoisonError};
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};

use crate::error::Result;
use crate::float_mode::DefaultMode;

/// Work that an object has again and again, and that is handed to a thread without allocating.
pub trait Task: Send + Sync {
    fn drive(self: Arc<Self>);
}

type Closure = Box<dyn FnOnce() + Send>;

enum Work {
    Closure(Closure),
    Task(Arc<dyn Task>),
}

/// The most threads that stay parked for later tasks.
const MAX_IDLE: usize = 12;

/// How long `fork` waits for the tasks to end.
const FORK_PATIENCE: Duration = Duration::from_millis(250);

struct Pool {
    tasks: VecDeque<Work>,
    idle: usize,
    /// The tasks that wait or run.
    unfinished: usize,
    /// The [`IN_CALL`] of each thread that has called the API. Those of threads that have ended go as others come.
    callers: Vec<Arc<AtomicBool>>,
}

/// Not `parking_lot`'s, which a forked child could not safely unlock: it may hand the lock to a thread that is gone.
static POOL: sync::Mutex<Pool> =
    sync::Mutex::new(Pool { tasks: VecDeque::new(), idle: 0, unfinished: 0, callers: Vec::new() });
static WORK: Condvar = Condvar::new();
static ALL_FINISHED: Condvar = Condvar::new();
/// Whether this process was forked in the middle of a task or a call, which will never end nor release its locks.
static TORN: AtomicBool = AtomicBool::new(false);

thread_local! {
    static IN_POOL: Cell<bool> = const { Cell::new(false) };
    static IN_CALL: Arc<AtomicBool> = {
        watch_forks();
        let (flag, callers) = (Arc::default(), &mut lock_pool().callers);
        callers.retain(|other| Arc::strong_count(other) > 1);
        callers.push(Arc::clone(&flag));
        flag
    };
    /// Held by a thread that forks, so that no task starts meanwhile. With a destructor, it would be gone by the time
    /// an exit handler forks.
    static FORKING: Cell<Option<ManuallyDrop<sync::MutexGuard<'static, Pool>>>> = const { Cell::new(None) };
}

fn lock_pool() -> sync::MutexGuard<'static, Pool> {
    POOL.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `task` at once on another thread. Tasks never wait for each other's threads, so they may block.
pub fn spawn(task: impl FnOnce() + Send + 'static) {
    start(Work::Closure(Box::new(task)));
}

/// As [`spawn`].
pub fn drive(task: Arc<dyn Task>) {
    start(Work::Task(task));
}

fn start(task: Work) {
    watch_forks();
    let mut pool = lock_pool();
    pool.tasks.push_back(task);
    pool.unfinished += 1;
    if pool.tasks.len() <= pool.idle {
        drop(pool);
        WORK.notify_one();
    } else {
        drop(pool);
        if let Err(error) = std::thread::Builder::new().name("ferrule".into()).stack_size(8 << 20).spawn(serve) {
            log::error!("a task must wait for a busy thread, because no new one starts: {error}");
        }
    }
}

/// Whether this thread is one of these, and not the application's.
pub fn is_current() -> bool {
    IN_POOL.get()
}

fn serve() {
    IN_POOL.set(true);
    block_signals();
    let mut pool = lock_pool();
    loop {
        if let Some(task) = pool.tasks.pop_front() {
            drop(pool);
            // An earlier task may have been a callback that left a mode of its own.
            let _mode = DefaultMode::enter();
            // The panic hook has said what went wrong, and the thread is still good.
            let _ = catch_unwind(AssertUnwindSafe(|| match task {
                Work::Closure(closure) => closure(),
                Work::Task(task) => task.drive(),
            }));
            pool = lock_pool();
            pool.unfinished -= 1;
            if pool.unfinished == 0 {
                ALL_FINISHED.notify_all();
            }
        } else if pool.idle < MAX_IDLE {
            pool.idle += 1;
            pool = WORK.wait(pool).unwrap_or_else(PoisonError::into_inner);
            pool.idle -= 1;
        } else {
            return;
        }
    }
}

/// Has `fork` find the threads idle if it can, and the child know if it did not.
fn watch_forks() {
    extern "C" fn before() {
        let waited = ALL_FINISHED.wait_timeout_while(lock_pool(), FORK_PATIENCE, |pool| pool.unfinished != 0);
        FORKING.set(Some(ManuallyDrop::new(waited.unwrap_or_else(PoisonError::into_inner).0)));
    }
    extern "C" fn in_parent() {
        drop(FORKING.take().map(ManuallyDrop::into_inner));
    }
    extern "C" fn in_child() {
        if let Some(mut pool) = FORKING.take().map(ManuallyDrop::into_inner) {
            TORN.store(pool.unfinished != 0 || pool.callers.iter().any(|in_call| in_call.load(Acquire)), Relaxed);
            pool.idle = 0;
        }
    }
    static WATCHING: Once = Once::new();
    // SAFETY: the handlers stay loaded, because the library is never unloaded.
    WATCHING.call_once(|| _ = unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) });
}

/// A call of the API in progress, which a child forked meanwhile will know of.
///
/// Plain stores are enough: a child gets another thread's stores in the order in which x86 made them, up to some point.
pub struct Call {
    /// Whether a callback made it, inside another call.
    nested: bool,
}

impl Call {
    /// Fails in a process that lost a task or a call to `fork`, where any call might wait for ever.
    pub fn begin() -> Result<Self> {
        ensure!(!TORN.load(Relaxed), CL_OUT_OF_RESOURCES, "this process was forked while Ferrule was at work");
        let nested = IN_CALL.try_with(|in_call| (in_call.load(Relaxed), in_call.store(true, Relaxed)).0);
        compiler_fence(SeqCst);
        Ok(Self { nested: nested.unwrap_or(false) })
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let _ = IN_CALL.try_with(|in_call| in_call.store(self.nested, Release));
    }
}

/// Leaves the process's signals to the application's threads, except those that the thread itself causes.
pub fn block_signals() {
    // SAFETY: `sigfillset` initialises the set, and the mask is this thread's own.
    unsafe {
        let mut signals = std::mem::zeroed();
        libc::sigfillset(&mut signals);
        for fault in [libc::SIGSEGV, libc::SIGBUS, libc::SIGILL, libc::SIGFPE, libc::SIGTRAP] {
            libc::sigdelset(&mut signals, fault);
        }
        libc::pthread_sigmask(libc::SIG_BLOCK, &signals, std::ptr::null_mut());
    }
}

/// The cores that the process may use.
pub fn cores() -> usize {
    static CORES: std::sync::OnceLock<usize> = std::sync::OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Tasks that start in order, on a bounded number of threads.
pub struct Line {
    width: fn() -> usize,
    state: Mutex<(VecDeque<Closure>, usize)>,
}

impl Line {
    pub const fn new(width: fn() -> usize) -> Self {
        Self { width, state: Mutex::new((VecDeque::new(), 0)) }
    }

    pub fn push(&'static self, task: impl FnOnce() + Send + 'static) {
        let (tasks, threads) = &mut *self.state.lock();
        tasks.push_back(Box::new(task));
        if *threads < (self.width)() {
            *threads += 1;
            spawn(|| self.serve());
        }
    }

    fn serve(&self) {
        let mut state = self.state.lock();
        while let Some(task) = state.0.pop_front() {
            let _ = MutexGuard::unlocked(&mut state, || catch_unwind(AssertUnwindSafe(task)));
        }
        state.1 -= 1;
    }
}

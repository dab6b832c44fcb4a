//! Threads for work that must not hold the application's.

use std::cell::Cell;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind};

use parking_lot::{Condvar, Mutex, MutexGuard};

type Task = Box<dyn FnOnce() + Send>;

/// The most threads that stay parked for later tasks.
const MAX_IDLE: usize = 12;

struct Pool {
    tasks: VecDeque<Task>,
    idle: usize,
    /// The process that the idle threads belong to: a forked child has none of them.
    process: u32,
}

static POOL: Mutex<Pool> = Mutex::new(Pool { tasks: VecDeque::new(), idle: 0, process: 0 });
static WORK: Condvar = Condvar::new();

/// Runs `task` at once on another thread. Tasks never wait for each other's threads, so they may block.
pub fn spawn(task: impl FnOnce() + Send + 'static) {
    let mut pool = POOL.lock();
    let process = std::process::id();
    if pool.process != process {
        std::mem::forget(std::mem::replace(&mut *pool, Pool { tasks: VecDeque::new(), idle: 0, process }));
    }
    pool.tasks.push_back(Box::new(task));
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

thread_local! {
    static IN_POOL: Cell<bool> = const { Cell::new(false) };
}

/// Whether this thread is one of these, and not the application's.
pub fn is_current() -> bool {
    IN_POOL.get()
}

fn serve() {
    IN_POOL.set(true);
    block_signals();
    let mut pool = POOL.lock();
    loop {
        if let Some(task) = pool.tasks.pop_front() {
            // The panic hook has said what went wrong, and the thread is still good.
            let _ = MutexGuard::unlocked(&mut pool, || catch_unwind(AssertUnwindSafe(task)));
        } else if pool.idle < MAX_IDLE {
            pool.idle += 1;
            WORK.wait(&mut pool);
            pool.idle -= 1;
        } else {
            return;
        }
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
    state: Mutex<(VecDeque<Task>, usize)>,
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

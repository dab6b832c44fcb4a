//! The threads that all devices of the process share: at most one for each core, started as work needs them.
//!
//! They do two things. One thread at a time *drives* a [`Task`], which is a stream with operations to run. A driver that
//! comes to a large operation opens a *job*, which idle threads join until it has one for each core.

use std::collections::VecDeque;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize, Ordering};
use std::{hint, mem, ptr, thread};

use parking_lot::{Condvar, Mutex, MutexGuard};
use smallvec::SmallVec;

use crate::background::{self, Task};
use crate::clock;

/// How long a thread looks for more to do before it sleeps, in nanoseconds: about what a sleep and a waking cost.
pub const SPIN: u64 = 50_000;

/// A thread takes this fraction of what is left of a share at a time, so that the last pieces are the smallest.
const BITE: u64 = 4;

/// The most pieces that one share is cut into, unless pieces of one make fewer.
const PIECES: u64 = 64;

pub struct Pool {
    cores: usize,
    state: Mutex<State>,
    /// Counts the tasks and jobs ever offered, so that spinning threads need not take the lock.
    offers: AtomicU64,
    work_offered: Condvar,
    job_left: Condvar,
    /// Set in the child of a fork, where the threads are gone and the locks may be held for ever.
    orphaned: AtomicBool,
}

#[derive(Default)]
struct State {
    tasks: VecDeque<Arc<dyn Task>>,
    /// Those with vacancies.
    jobs: Vec<Opening>,
    /// The owner that each application thread waits for. It will join that owner's jobs.
    volunteers: Vec<usize>,
    threads: usize,
    /// The threads that will look for work without being woken.
    looking: usize,
    sleeping: usize,
}

struct Opening {
    /// Its driver takes the opening away, and waits for all who joined, before the job ends.
    job: &'static Job<'static>,
    owner: usize,
    joined: usize,
}

struct Job<'a> {
    body: &'a (dyn Fn(Range<u64>) + Sync),
    /// Each thread begins with a share of its own, which is the same part of the data from launch to launch.
    shares: SmallVec<[Share; 16]>,
    smallest_piece: u64,
    helpers: AtomicUsize,
    /// The nanoseconds that all threads spent on it.
    busy: AtomicU64,
}

#[repr(align(128))]
struct Share {
    next: AtomicU64,
    end: u64,
}

/// The pool, as the driver of a task sees it.
#[derive(Clone, Copy)]
pub struct Team<'a> {
    pub pool: &'static Pool,
    /// The task whose waiters will help.
    pub owner: Option<&'a dyn Task>,
}

static POOL: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());

extern "C" fn orphan_pool() {
    // SAFETY: a published pool is never freed.
    if let Some(pool) = unsafe { POOL.swap(ptr::null_mut(), Ordering::AcqRel).as_ref() } {
        pool.orphaned.store(true, Ordering::Relaxed);
    }
}

/// Spins for a short while, and says whether the condition came true.
pub fn spin_until(mut condition: impl FnMut() -> bool) -> bool {
    let mut start = None;
    loop {
        for _ in 0..32 {
            if condition() {
                return true;
            }
            hint::spin_loop();
        }
        let now = clock::now();
        if now - *start.get_or_insert(now) > SPIN {
            return false;
        }
        // The thread that is awaited may be waiting for this core.
        thread::yield_now();
    }
}

fn identity(task: &dyn Task) -> usize {
    ptr::from_ref(task).addr()
}

impl Pool {
    /// This process's pool. The child of a fork gets a new one.
    pub fn global() -> &'static Self {
        loop {
            // SAFETY: a published pool is never freed.
            if let Some(pool) = unsafe { POOL.load(Ordering::Acquire).as_ref() } {
                return pool;
            }
            // SAFETY: the handler only touches atomics, and running it twice does no harm.
            unsafe { libc::pthread_atfork(None, None, Some(orphan_pool)) };
            let pool = Box::into_raw(Box::new(Self {
                cores: background::cores(),
                state: Mutex::default(),
                offers: AtomicU64::new(0),
                work_offered: Condvar::new(),
                job_left: Condvar::new(),
                orphaned: AtomicBool::new(false),
            }));
            if POOL.compare_exchange(ptr::null_mut(), pool, Ordering::AcqRel, Ordering::Acquire).is_err() {
                // SAFETY: it came from a box, and was not published.
                drop(unsafe { Box::from_raw(pool) });
            }
        }
    }

    pub fn is_orphaned(&self) -> bool {
        self.orphaned.load(Ordering::Relaxed)
    }

    /// Has a thread drive the task soon. If the system won't start one, the caller does it.
    pub fn offer(&'static self, task: Arc<dyn Task>) {
        let mut state = self.state.lock();
        state.tasks.push_back(task);
        self.offers.fetch_add(1, Ordering::Relaxed);
        self.recruit(&mut state);
        if state.threads == 0
            && let Some(task) = state.tasks.pop_back()
        {
            drop(state);
            task.drive();
        }
    }

    /// Joins the jobs of `owner` while spinning for a short while, and says whether the condition came true.
    pub fn help_until(&'static self, owner: &dyn Task, condition: impl Fn() -> bool) -> bool {
        let owner = identity(owner);
        let mut state = self.state.lock();
        let mut stirred = true;
        // The condition comes first, because a job that opened after it came true is not this thread's business.
        while !condition() {
            if self.join(&mut state, |opening| opening.owner == owner) {
                stirred = true;
            } else if mem::take(&mut stirred) {
                state.volunteers.push(owner);
                self.watch(&mut state, &condition);
                let place = state.volunteers.iter().position(|&other| other == owner).expect("it was added above");
                state.volunteers.swap_remove(place);
            } else {
                break;
            }
        }
        // A job may have counted on this thread.
        self.recruit(&mut state);
        condition()
    }

    /// Spins, unlocked, until the condition holds or a short while has passed. Says whether anything was offered.
    fn watch(&self, state: &mut MutexGuard<'_, State>, condition: impl Fn() -> bool) -> bool {
        let seen = self.offers.load(Ordering::Relaxed);
        let offered = || self.offers.load(Ordering::Relaxed) != seen;
        MutexGuard::unlocked(state, || spin_until(|| offered() || condition()));
        offered()
    }

    /// Wakes or starts as many threads as the tasks and jobs lack.
    fn recruit(&'static self, state: &mut MutexGuard<'_, State>) {
        let vacancies = state.jobs.iter().map(|opening| {
            let volunteers = state.volunteers.iter().filter(|&&owner| owner == opening.owner).count();
            (opening.job.shares.len() - 1 - opening.joined).saturating_sub(volunteers)
        });
        let wanted = state.tasks.len() + vacancies.sum::<usize>();
        let woken = wanted.saturating_sub(state.looking).min(state.sleeping);
        state.sleeping -= woken;
        state.looking += woken;
        while state.looking < wanted && state.threads < self.cores && self.start_thread() {
            state.threads += 1;
            state.looking += 1;
        }
        // Under the lock, each would only be woken by the one before it, as that one unlocks.
        if woken > 0 {
            MutexGuard::unlocked(state, || (0..woken).for_each(|_| _ = self.work_offered.notify_one()));
        }
    }

    fn start_thread(&'static self) -> bool {
        let started = thread::Builder::new().name("ferrule-pool".into()).spawn(|| self.serve());
        started.inspect_err(|error| log::warn!("the pool can't start a thread: {error}")).is_ok()
    }

    fn serve(&self) {
        background::block_signals();
        let mut state = self.state.lock();
        loop {
            state.looking -= 1;
            loop {
                if let Some(task) = state.tasks.pop_front() {
                    MutexGuard::unlocked(&mut state, || task.drive());
                } else if !self.join(&mut state, |_| true) {
                    break;
                }
            }
            state.looking += 1;
            if !self.watch(&mut state, || false) {
                state.looking -= 1;
                state.sleeping += 1;
                // There are no spurious wakings: whoever wakes this thread counts it as looking.
                self.work_offered.wait(&mut state);
            }
        }
    }

    /// Works on a job that is `wanted`, if there is one.
    fn join(&self, state: &mut MutexGuard<'_, State>, wanted: impl Fn(&Opening) -> bool) -> bool {
        let Some(index) = state.jobs.iter().position(wanted) else { return false };
        let opening = &mut state.jobs[index];
        opening.joined += 1;
        let (job, place) = (opening.job, opening.joined);
        if place + 1 == job.shares.len() {
            state.jobs.remove(index);
        }
        job.helpers.fetch_add(1, Ordering::Relaxed);
        MutexGuard::unlocked(state, || job.work(place));
        state.close(job);
        // The job may end as soon as this is done.
        if job.helpers.fetch_sub(1, Ordering::Release) == 1 {
            self.job_left.notify_all();
        }
        true
    }
}

impl State {
    fn close(&mut self, job: &Job<'_>) {
        self.jobs.retain(|opening| !ptr::addr_eq(opening.job, job));
    }
}

impl Job<'_> {
    /// Works through one share, and then what is left of the others.
    fn work(&self, place: usize) {
        let start = clock::now();
        for share in self.shares[place..].iter().chain(&self.shares[..place]) {
            let after = |next: u64| (next + ((share.end - next) / BITE).max(self.smallest_piece)).min(share.end);
            let take = |next| (next < share.end).then(|| after(next));
            while let Ok(first) = share.next.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) {
                (self.body)(first..after(first));
            }
        }
        self.busy.fetch_add(clock::now() - start, Ordering::Relaxed);
    }
}

impl Team<'_> {
    /// For a job that is of no task.
    pub fn unowned() -> Self {
        Self { pool: Pool::global(), owner: None }
    }

    pub fn size(self) -> usize {
        self.pool.cores
    }

    /// Calls `body`, which must not panic, on pieces that together make up `range`, on as many cores as are free.
    /// Returns the nanoseconds that they spent.
    pub fn share(self, range: Range<u64>, body: &(dyn Fn(Range<u64>) + Sync)) -> u64 {
        let Self { pool, owner } = self;
        let count = range.end - range.start;
        let parts = count.clamp(1, pool.cores as u64);
        let bound = |part: u64| range.start + (u128::from(count) * u128::from(part) / u128::from(parts)) as u64;
        let job = Job {
            body,
            shares: (0..parts).map(|part| Share { next: AtomicU64::new(bound(part)), end: bound(part + 1) }).collect(),
            smallest_piece: count.div_ceil(parts * PIECES),
            helpers: AtomicUsize::new(0),
            busy: AtomicU64::new(0),
        };
        if parts > 1 {
            // SAFETY: before `job` is dropped, its opening is closed and every thread that took it has let go.
            let shared = unsafe { mem::transmute::<&Job<'_>, &'static Job<'static>>(&job) };
            let mut state = pool.state.lock();
            state.jobs.push(Opening { job: shared, owner: owner.map_or(0, identity), joined: 0 });
            pool.offers.fetch_add(1, Ordering::Relaxed);
            pool.recruit(&mut state);
        }
        job.work(0);
        pool.state.lock().close(&job);
        let alone = || job.helpers.load(Ordering::Acquire) == 0;
        if !spin_until(alone) {
            pool.job_left.wait_while(&mut pool.state.lock(), |_| !alone());
        }
        job.busy.load(Ordering::Relaxed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn concurrent_jobs_each_cover_their_range_exactly_once() {
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for count in (1..3000).step_by(37) {
                        let visits: Vec<_> = (0..count).map(|_| AtomicU64::new(0)).collect();
                        Team::unowned().share(5..5 + count, &|piece| {
                            for index in piece {
                                visits[index as usize - 5].fetch_add(1, Ordering::Relaxed);
                            }
                        });
                        assert!(visits.iter().all(|visits| visits.load(Ordering::Relaxed) == 1));
                    }
                });
            }
        });
    }
}

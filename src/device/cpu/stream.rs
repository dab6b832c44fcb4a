//! Operations in order. Whoever is at hand runs them: the thread that submits one, if it is tiny or about to be waited
//! for; a thread that waits, if nobody has begun; or else one of the pool's.

use std::any::Any;
use std::collections::VecDeque;
use std::convert::Infallible;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};

use ferrule_format::abi::MAX_ALIGN;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::launch::Kernel;
use super::transfer;
use crate::background::Task;
use crate::clock;
use crate::device::pool::{Pool, Team};
use crate::device::recycler::Recycler;
use crate::device::{Edge, Function, Grid, Hints, Op, Place, Stream, Ticket, Timestamp};
use crate::error::{Error, Result};

/// The room for commands that a stream keeps when it is idle.
const KEPT_COMMANDS: usize = 1024;

pub struct CpuStream(Arc<Shared>);

struct Shared {
    pool: &'static Pool,
    state: Mutex<State>,
    completed: AtomicU64,
    /// The first failure. Nothing runs or completes after it.
    failure: OnceLock<Error>,
    progress: Condvar,
}

#[derive(Default)]
struct State {
    commands: VecDeque<Command>,
    submitted: u64,
    /// Whether a thread is running commands.
    driven: bool,
    /// Whether the pool has been offered the stream, and has not yet come to it.
    offered: bool,
    /// The first ticket that a sleeping thread waits for.
    awaited: Option<u64>,
    /// The emptied blocks of launches that have run.
    spare_blocks: Vec<Block>,
    stamps: Recycler<AtomicU64>,
}

/// An operation that owns what it needs.
enum Command {
    Copy { from: Place, to: Place, extent: [usize; 3] },
    Fill { address: usize, size: usize, pattern: [u8; 4] },
    Launch { kernel: Arc<Kernel>, grid: Grid, block: Block },
    Stamp(Arc<AtomicU64>),
    Mark,
}

#[derive(Clone, Copy)]
#[repr(C, align(128))]
struct Line([u8; MAX_ALIGN]);

/// A launch's arguments, aligned for any type.
type Block = Vec<Line>;

fn kernel_of(function: &Arc<dyn Function>) -> Arc<Kernel> {
    let function: Arc<dyn Any + Send + Sync> = function.clone();
    function.downcast().expect("a stream gets only its own device's functions")
}

impl Command {
    fn of(op: Op<'_>, spare_blocks: &mut Vec<Block>) -> Self {
        match op {
            Op::Copy { from, to, extent } => Self::Copy { from, to, extent },
            Op::Fill { address, size, pattern } => Self::Fill { address, size, pattern: transfer::widen(pattern) },
            Op::Launch { function, grid, block, .. } => {
                let lines = block.chunks(MAX_ALIGN).map(|bytes| {
                    let mut line = Line([0; MAX_ALIGN]);
                    line.0[..bytes.len()].copy_from_slice(bytes);
                    line
                });
                let mut block = spare_blocks.pop().unwrap_or_default();
                block.extend(lines);
                Self::Launch { kernel: kernel_of(function), grid, block }
            }
            Op::Prefetch { .. } | Op::Tile(_) | Op::Mark => Self::Mark,
        }
    }

    fn is_tiny(&self) -> bool {
        match self {
            Self::Copy { extent: [width, rows, slices], .. } => width.max(&64) * rows * slices <= transfer::TINY,
            Self::Fill { size, .. } => *size <= transfer::TINY,
            Self::Launch { kernel, grid, .. } => kernel.is_tiny(*grid),
            Self::Stamp(_) | Self::Mark => true,
        }
    }

    fn run(&self, team: Team<'_>) -> Result<()> {
        // SAFETY: whoever submitted the operation keeps all that it touches valid until it completes.
        unsafe {
            match self {
                Self::Copy { from, to, extent } => transfer::copy(*from, *to, *extent, team),
                Self::Fill { address, size, pattern } => transfer::fill(*address, *size, *pattern, team),
                Self::Launch { kernel, grid, block } => kernel.run(*grid, block.as_ptr() as usize, team)?,
                Self::Stamp(time) => time.store(clock::now(), Ordering::Relaxed),
                Self::Mark => {}
            }
        }
        Ok(())
    }
}

impl Shared {
    fn check(&self) -> Result<()> {
        ensure!(!self.pool.is_orphaned(), CL_OUT_OF_RESOURCES, "a queue made before a fork can't be used in the child");
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
    }

    fn has_completed(&self, ticket: u64) -> bool {
        self.completed.load(Ordering::Acquire) >= ticket
    }

    fn add(self: &Arc<Self>, blocking: bool, command: impl FnOnce(&mut State) -> Command) -> Result<Ticket> {
        self.check()?;
        let mut state = self.state.lock();
        let command = command(&mut state);
        state.submitted += 1;
        let ticket = state.submitted;
        if !state.driven && state.commands.is_empty() && (blocking || command.is_tiny()) {
            self.run(&mut state, command);
        } else {
            state.commands.push_back(command);
        }
        self.leave(state);
        Ok(Ticket(ticket))
    }

    /// Runs the next command, unlocked.
    fn run(&self, state: &mut MutexGuard<'_, State>, command: Command) {
        if self.failure.get().is_some() {
            return;
        }
        state.driven = true;
        let result = MutexGuard::unlocked(state, || command.run(Team { pool: self.pool, owner: Some(self) }));
        state.driven = false;
        if let Command::Launch { mut block, .. } = command
            && state.spare_blocks.len() < KEPT_COMMANDS
        {
            block.clear();
            state.spare_blocks.push(block);
        }
        match result {
            Ok(()) => self.completed.store(self.completed.load(Ordering::Relaxed) + 1, Ordering::Release),
            Err(failure) => drop(self.failure.set(failure)),
        }
        if state.awaited.take_if(|&mut ticket| self.is_settled(ticket)).is_some() {
            self.progress.notify_all();
        }
    }

    fn is_settled(&self, ticket: u64) -> bool {
        self.has_completed(ticket) || self.failure.get().is_some()
    }

    /// Runs commands up to `ticket`, unless another thread is running them.
    fn run_until(&self, state: &mut MutexGuard<'_, State>, ticket: u64) {
        while !state.driven
            && !self.has_completed(ticket)
            && let Some(command) = state.commands.pop_front()
        {
            self.run(state, command);
        }
        if state.commands.is_empty() {
            state.commands.shrink_to(KEPT_COMMANDS);
        }
    }

    /// Sees that somebody will run the commands that are left.
    fn leave(self: &Arc<Self>, mut state: MutexGuard<'_, State>) {
        if !state.commands.is_empty() && !state.driven && !state.offered {
            state.offered = true;
            drop(state);
            self.pool.offer(self.clone());
        }
    }
}

impl Task for Shared {
    fn drive(self: Arc<Self>) {
        let mut state = self.state.lock();
        state.offered = false;
        self.run_until(&mut state, u64::MAX);
    }
}

impl CpuStream {
    pub fn new() -> Self {
        Self(Arc::new(Shared {
            pool: Pool::global(),
            state: Mutex::default(),
            completed: AtomicU64::new(0),
            failure: OnceLock::new(),
            progress: Condvar::new(),
        }))
    }
}

impl Stream for CpuStream {
    unsafe fn submit(&self, op: Op<'_>, hints: Hints) -> Result<Ticket> {
        self.0.add(hints.blocking, |state| Command::of(op, &mut state.spare_blocks))
    }

    fn timestamp(&self, _: Edge) -> Result<(Ticket, Arc<dyn Timestamp>)> {
        let mut time = None;
        let ticket = self.0.add(false, |state| {
            let Ok(stamp) = state.stamps.take(|_| (), || Ok::<_, Infallible>(AtomicU64::new(0)));
            Command::Stamp(time.insert(stamp).clone())
        })?;
        Ok((ticket, time.expect("the command was made")))
    }

    fn completed(&self) -> Ticket {
        Ticket(self.0.completed.load(Ordering::Acquire))
    }

    fn poll(&self, Ticket(ticket): Ticket) -> Result<bool> {
        if self.0.has_completed(ticket) { Ok(true) } else { self.0.check().map(|()| false) }
    }

    fn wait(&self, ticket: Ticket) -> Result<()> {
        let shared = &self.0;
        while !self.poll(ticket)? {
            let mut state = shared.state.lock();
            shared.run_until(&mut state, ticket.0);
            shared.leave(state);
            let settled = || shared.is_settled(ticket.0);
            if settled() || shared.pool.help_until(&**shared, settled) {
                continue;
            }
            let mut state = shared.state.lock();
            if !settled() {
                state.awaited = Some(state.awaited.map_or(ticket.0, |first| first.min(ticket.0)));
                shared.progress.wait(&mut state);
            }
        }
        Ok(())
    }
}

impl Timestamp for AtomicU64 {
    fn nanoseconds(&self) -> Result<u64> {
        Ok(self.load(Ordering::Relaxed))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::device::Side;

    #[test]
    fn large_and_small_operations_run_in_order() {
        let stream = CpuStream::new();
        for size in [6, 70_002, 3_000_002] {
            let (mut first, mut second) = (vec![0u16; size / 2], vec![0u16; size / 2]);
            let [from, to] =
                [&mut first, &mut second].map(|data| Place::linear(Side::Device, data.as_mut_ptr() as usize));
            let ops = [
                Op::Fill { address: from.address, size, pattern: &[1, 2] },
                Op::Copy { from, to, extent: [size, 1, 1] },
                Op::Fill { address: from.address, size: size - 2, pattern: &[7] },
            ];
            // SAFETY: the vectors outlive the wait.
            let tickets = ops.map(|op| unsafe { stream.submit(op, Hints::default()) }.unwrap());
            stream.wait(tickets[2]).unwrap();
            assert!(second.iter().all(|&word| word == 0x0201));
            assert_eq!(first.pop(), Some(0x0201));
            assert!(first.iter().all(|&word| word == 0x0707));
        }
    }
}

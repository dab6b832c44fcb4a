//! Timestamps for profiling.
//!
//! A timestamp is a launch of a tiny kernel that writes the GPU's clock to pinned memory. Unlike a CUDA event it can be a
//! node of a batch, which makes it cheaper, and puts it closer to the command that it times.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Acquire;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use ferrule_format::KernelCode;
use parking_lot::Mutex;

use super::call::Call;
use super::channel::Channel;
use super::function::Loaded;
use super::memory::Word;
use super::session::Session;
use crate::clock;
use crate::device::recycler::Recycler;
use crate::device::{Function, Grid, Timestamp};
use crate::error::Result;

/// The two clocks drift apart by some microseconds a second, so they are compared again after this many nanoseconds.
const OFFSET_LIFE: u64 = 1_000_000_000;
/// A comparison that takes longer than this, behind other streams' kernels, is worse than the last one.
const PATIENCE: Duration = Duration::from_micros(100);
/// The first comparison goes on past the usual rounds until one is quick, since other processes may have the GPU.
const ROUNDS: usize = 3;
const MOST_ROUNDS: usize = 16;

#[derive(Default)]
pub struct Timer {
    kernel: OnceLock<Result<Arc<dyn Function>>>,
    /// The host's clock less the GPU's, and when that was last looked into.
    offset: Mutex<Option<(u64, u64)>>,
}

pub struct Stamp {
    time: Word,
    offset: u64,
}

impl Stamp {
    fn new(session: &'static Session, offset: u64) -> Result<Self> {
        Ok(Self { time: Word::take(session)?, offset })
    }

    /// Gives `launch` the call that takes the timestamp. The stamp must live until that has run.
    pub fn call<R>(&self, session: &'static Session, launch: impl FnOnce(Call<'_>) -> Result<R>) -> Result<R> {
        let load = || {
            let image = concat!(include_str!("stamp.ptx"), "\0").into();
            Ok(Arc::new(Loaded::new(session, &KernelCode { image, symbol: "stamp".into(), ..Default::default() })?)
                as _)
        };
        let function = session.timer.kernel.get_or_init(load).as_ref().map_err(Clone::clone)?;
        let block = &(AtomicU64::as_ptr(&self.time) as usize).to_ne_bytes();
        launch(Call { function, grid: Grid { groups: [1; 3], local_size: [1; 3] }, local_size: 0, block })
    }
}

impl Recycler<Stamp> {
    pub fn stamp(&mut self, session: &'static Session, offset: u64) -> Result<Arc<Stamp>> {
        self.take(|unused| unused.offset = offset, || Stamp::new(session, offset))
    }
}

impl Timestamp for Stamp {
    fn nanoseconds(&self) -> Result<u64> {
        Ok(self.time.load(Acquire).wrapping_add(self.offset))
    }
}

/// The host's clock less the GPU's.
pub fn offset(session: &'static Session) -> Result<u64> {
    let mut known = session.timer.offset.lock();
    if let Some((offset, _)) = known.filter(|(_, checked)| clock::now() - checked < OFFSET_LIFE) {
        return Ok(offset);
    }
    let (current, channel) = (session.enter()?, Channel::take(session)?);
    let mut least: Option<i64> = None;
    for round in 1..=MOST_ROUNDS {
        let (stamp, start) = (Stamp::new(session, 0)?, Instant::now());
        // SAFETY: the stamp outlives its launch, or is never given back.
        stamp.call(session, |call| Ok(unsafe { call.launch(&channel, &current) }?))?;
        channel.count(1);
        let ticket = channel.mark(&current)?;
        if !channel.wait_for(ticket, if known.is_some() { PATIENCE } else { Duration::MAX })? {
            std::mem::forget(stamp);
            break;
        }
        // The stamp was taken before it was seen, so the least difference is the truest.
        let difference = clock::now().wrapping_sub(stamp.nanoseconds()?) as i64;
        least = Some(least.map_or(difference, |least| least.min(difference)));
        if round >= ROUNDS && start.elapsed() < PATIENCE {
            break;
        }
    }
    let offset = least.map(|least| least as u64).or(known.map(|(offset, _)| offset)).unwrap_or_default();
    *known = Some((offset, clock::now()));
    Ok(offset)
}

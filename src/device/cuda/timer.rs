//! Timestamps for profiling.
//!
//! CUDA gives only the time between two events, as a float. So each timestamp is measured from an *anchor*: a recent event
//! whose time on the host's clock is known.

use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::channel::Channel;
use super::driver::{CuEvent, CuStream};
use super::session::{Current, Session};
use crate::clock;
use crate::device::Timestamp;
use crate::error::Result;

/// In nanoseconds. A float of milliseconds resolves 60 ns at this distance.
const ANCHOR_LIFE: u64 = 1_000_000_000;

#[derive(Default)]
pub struct Timers {
    idle: Mutex<Vec<CuEvent>>,
    anchor: Mutex<Option<Arc<Anchor>>>,
}

struct Recorded {
    session: &'static Session,
    event: CuEvent,
}

impl Recorded {
    fn on(session: &'static Session, stream: CuStream, _: &Current) -> Result<Self> {
        let idle = session.timers.idle.lock().pop();
        // SAFETY: the context is current, and nothing else has the event.
        unsafe {
            let recorded = Self { session, event: idle.map_or_else(|| cu!(cuEventCreate(out, 0)), Ok)? };
            cu!(cuEventRecord(recorded.event, stream))?;
            Ok(recorded)
        }
    }

    /// Both events must be complete, or all but.
    fn nanoseconds_after(&self, earlier: &Self) -> Result<u64> {
        let _current = self.session.enter()?;
        // SAFETY: the context is current.
        let elapsed = || unsafe { cu!(cuEventElapsedTime(out, earlier.event, self.event)) };
        // SAFETY: likewise.
        let milliseconds: f32 =
            elapsed().or_else(|_| unsafe { cu!(cuEventSynchronize(self.event)) }.and_then(|()| elapsed()))?;
        Ok((f64::from(milliseconds) * 1e6) as u64)
    }
}

impl Drop for Recorded {
    fn drop(&mut self) {
        self.session.timers.idle.lock().push(self.event);
    }
}

struct Anchor {
    recorded: Recorded,
    time: u64,
}

fn anchor(session: &'static Session, current: &Current) -> Result<Arc<Anchor>> {
    let mut latest = session.timers.anchor.lock();
    let age = latest.as_ref().map_or(u64::MAX, |anchor| clock::now().saturating_sub(anchor.time));
    if let Some(anchor) = latest.as_ref().filter(|_| age < ANCHOR_LIFE) {
        return Ok(anchor.clone());
    }
    let channel = Channel::take(session)?;
    let before = clock::now();
    let recorded = Recorded::on(session, channel.stream, current)?;
    // SAFETY: the context is current.
    unsafe { cu!(cuEventSynchronize(recorded.event)) }?;
    // It happened between the two readings. Within that, agreeing with the last anchor keeps neighbouring commands in order.
    let after = clock::now();
    let carried =
        latest.as_ref().map(|last| recorded.nanoseconds_after(&last.recorded).map(|elapsed| last.time + elapsed));
    let time = carried.transpose()?.unwrap_or(after).clamp(before, after);
    Ok(latest.insert(Arc::new(Anchor { recorded, time })).clone())
}

pub struct GpuTimestamp {
    recorded: Recorded,
    anchor: Arc<Anchor>,
    time: OnceLock<u64>,
}

impl GpuTimestamp {
    pub fn take(channel: &Channel, current: &Current) -> Result<Self> {
        let anchor = anchor(channel.session, current)?;
        Ok(Self { recorded: Recorded::on(channel.session, channel.stream, current)?, anchor, time: OnceLock::new() })
    }
}

impl Timestamp for GpuTimestamp {
    fn nanoseconds(&self) -> Result<u64> {
        if let Some(&time) = self.time.get() {
            return Ok(time);
        }
        let time = self.anchor.time + self.recorded.nanoseconds_after(&self.anchor.recorded)?;
        Ok(*self.time.get_or_init(|| time))
    }
}

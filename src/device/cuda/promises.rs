//! The memory that has been promised while a GPU starts.

use std::sync::Arc;

use parking_lot::Mutex;

use super::memory;
use super::session::Session;
use crate::device::{MemoryKind, Promise};
use crate::error::Result;

/// So little that a GPU with room for a context nearly always has room for it too.
const MOST: usize = 256 << 20;

#[derive(Default)]
pub struct Promises(Mutex<State>);

#[derive(Default)]
struct State {
    open: Vec<(usize, Promise)>,
    bytes: usize,
    kept: bool,
}

impl Promises {
    /// The caller sees to it that [`Promises::keep`] follows.
    pub fn make(&self, size: usize) -> Option<Promise> {
        let state = &mut *self.0.lock();
        state.bytes = state.bytes.checked_add(size).filter(|&bytes| bytes <= MOST && !state.kept)?;
        Some(state.open.push_mut((size, Promise::default())).1.clone())
    }

    /// When it returns on any thread, every promise has its memory or its error.
    pub fn keep(&self, session: &Result<&'static Session>) {
        let state = &mut *self.0.lock();
        state.kept = true;
        for (size, promise) in state.open.drain(..).filter(|(_, promise)| Arc::strong_count(promise) > 1) {
            promise.get_or_init(|| Ok(Box::new(memory::allocate(session.clone()?, MemoryKind::Device, size)?)));
        }
    }
}

//! The library's own `event.rs` and `timeline.rs`, on loom's threads and locks, which try the ways in which threads can
//! interleave. A wait that never ends is reported as a deadlock.

// The library's files have more than these tests use, and find loom's locks under the name that they ask for.
#![allow(dead_code)]
extern crate self as parking_lot;

#[macro_use]
#[path = "../../../../src/error.rs"]
mod error;

mod locks;
mod runtime;
mod surroundings;

use locks::{Condvar, Mutex, MutexGuard};
use surroundings::{background, clock, device};

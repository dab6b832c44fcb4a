//! What the runtime needs of a device.
//!
//! Devices get checked commands and validate nothing. All of them share the process's address space, so memory is
//! named by its address.

pub mod cpu;
pub mod cuda;
pub mod texture;

mod op;
mod pool;
mod properties;
mod recycler;

use std::any::Any;
use std::sync::{Arc, OnceLock};

use ferrule_format::KernelCode;

pub use self::op::{Grid, Op, Place, Side};
pub use self::properties::{Gpu, Properties};
use crate::error::Result;

pub trait Device: Send + Sync {
    fn properties(&self) -> &Properties;

    /// Says that a context has begun to use the device, which may start up in the background.
    fn open(&self) {}

    /// Says that a context has gone, so that pooled memory can be given back.
    fn close(&self) {}

    /// Whether [`Device::load`] is best done now, because it would wait for running kernels and there are none.
    fn loads_freely(&self) -> bool {
        false
    }

    /// Promises `size` bytes of the device's memory, if it is still starting and they are not too many.
    fn promise(&self, _size: usize) -> Option<Promise> {
        None
    }

    /// Whether a stream would take the bytes of this write out of the host's memory at once, whatever it may have to run.
    /// It has nothing while its device starts.
    fn takes_at_once(&self, _from: Place, _extent: [usize; 3]) -> bool {
        false
    }

    /// Allocates `size` bytes, more than zero, at a multiple of [`Properties::alignment`].
    fn allocate(&self, kind: MemoryKind, size: usize) -> Result<Box<dyn Allocation>>;

    /// Turns the back end's image into the one that [`Device::load`] takes, or returns the assembler's message.
    fn assemble(&self, image: Vec<u8>) -> Result<Vec<u8>> {
        Ok(image)
    }

    fn load(&self, code: &KernelCode) -> Result<Arc<dyn Function>>;

    fn stream(&self) -> Result<Box<dyn Stream>>;

    /// Only a GPU is asked for one.
    fn texture(&self, _view: &texture::View) -> Result<Box<dyn texture::Texture>> {
        bail!(CL_INVALID_OPERATION, "the device has no texture units")
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryKind {
    /// The device's own. The host can reach it only where [`Properties::unified_memory`] is set.
    Device,
    /// Host memory that the device reaches directly.
    Host,
    /// Memory that moves to whichever side uses it.
    Shared,
}

/// Memory that is freed on drop. The runtime drops it only after every operation on it has completed.
pub trait Allocation: Send + Sync {
    fn address(&self) -> usize;
}

/// Memory that is allocated as soon as its device has started, before any other.
pub type Promise = Arc<OnceLock<Result<Box<dyn Allocation>>>>;

/// A loaded kernel. The runtime drops it only after all its launches have completed.
pub trait Function: Any + Send + Sync {
    fn limits(&self) -> FunctionLimits;
}

#[derive(Clone, Copy, Debug, Default)]
pub struct FunctionLimits {
    pub max_group_size: u32,
    /// The bytes of local memory that a launch can ask for.
    pub max_launch_local: u32,
    pub private_size: u32,
    /// Of each thread of a GPU.
    pub registers: u32,
}

/// A position in a stream: the number of operations submitted up to there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(pub u64);

/// What the runtime says of an operation as it submits it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hints {
    /// Someone may wait for this operation while later ones are in flight. Without it, completion may be seen late.
    pub watched: bool,
    /// The caller is about to wait for it, and may as well do the work itself.
    pub blocking: bool,
    /// Another operation follows at once, so this one need not start before that is submitted.
    pub more: bool,
}

impl Hints {
    pub const BLOCKING: Self = Self { watched: true, blocking: true, more: false };
}

/// Operations that run in order, and start promptly with no further call.
///
/// The runtime calls the methods that add work from one thread at a time, and the others from any thread at any time.
/// It drops a stream only when all its work has completed or failed.
pub trait Stream: Any + Send + Sync {
    /// Adds an operation and returns its ticket.
    ///
    /// # Safety
    ///
    /// All memory that the operation names or its kernel touches must be valid, and its function loaded, until the
    /// ticket completes.
    unsafe fn submit(&self, op: Op<'_>, hints: Hints) -> Result<Ticket>;

    /// Whether [`Stream::submit`] would hold its caller until the operation, or an earlier one, has run.
    fn would_block(&self, _op: &Op<'_>) -> bool {
        false
    }

    /// Whether the operation is a write that a blocking [`Stream::submit`] takes out of the host's memory, and that then
    /// needs only microseconds.
    fn captures(&self, _op: &Op<'_>) -> bool {
        false
    }

    /// Adds an operation that reads the device's clock. The timestamp must be kept until its ticket completes.
    fn timestamp(&self, edge: Edge) -> Result<(Ticket, Arc<dyn Timestamp>)>;

    /// Makes later operations wait for `ticket` of `other` without the host's help, or returns false if it can't.
    fn follow(&self, _other: &dyn Stream, _ticket: Ticket) -> Result<bool> {
        Ok(false)
    }

    /// The latest ticket known to be complete. It costs about a load from memory, and may lag.
    fn completed(&self) -> Ticket;

    /// Whether `ticket` is complete. Repeated polls see it complete, or fail if the device has.
    fn poll(&self, ticket: Ticket) -> Result<bool>;

    /// Returns when `ticket` is complete, and spins only briefly.
    fn wait(&self, ticket: Ticket) -> Result<()>;
}

/// Which end of a command a timestamp is taken at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edge {
    /// It need not run before the command is submitted.
    Start,
    /// It is watched.
    End,
}

pub trait Timestamp: Send + Sync {
    /// When it was taken, on the scale of [`crate::clock::now`]. Its ticket must be complete.
    fn nanoseconds(&self) -> Result<u64>;
}

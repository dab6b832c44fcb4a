//! A small OpenCL client that goes through the system's loader, for the tests, the benchmark and the tools.
//!
//! Objects release themselves, and each gives its handle with `raw`, so that any call in [`sys`] can be mixed in.
//! Kernels are trusted, as any other code that a program runs is: launching one is not `unsafe`.

pub mod loader;
pub mod sys;

mod error;
mod event;
mod image;
mod memory;
mod object;
mod platform;
mod program;
mod queue;

pub use error::{Error, Result, check, create, error_name};
pub use event::Event;
pub use image::{ImageShape, Sampler};
pub use memory::{Buffer, Context};
pub use object::query;
pub use platform::{Device, Platform};
pub use program::{Arg, Kernel, Local, Program};
pub use queue::{Mapping, Queue, Range};

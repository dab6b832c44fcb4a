//! OpenCL's objects, and every rule that holds for all devices.
//!
//! Locks are taken in this order: a queue's order, a buffer's validity, a timeline's flight, an event's state. The
//! application's callbacks run with none of them held.

pub mod buffer;
pub mod built_in;
pub mod command;
pub mod command_buffer;
pub mod context;
pub mod event;
pub mod image;
pub mod kernel;
pub mod ndrange;
pub mod object;
pub mod platform;
pub mod program;
pub mod queue;
pub mod region;
pub mod svm;

mod check;
mod compiled;
mod driver_kernels;
mod landing;
mod launch;
mod mapping;
mod resources;
mod storage;
mod timeline;
mod variants;

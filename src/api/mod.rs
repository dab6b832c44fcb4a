//! The C ABI, one file for each chapter of the specification. An entry point translates and nothing else.
//!
//! The safety contract of every entry point is the specification's: its pointers are null or valid as it describes.
#![allow(non_snake_case, non_upper_case_globals, clippy::too_many_arguments)]

#[macro_use]
mod ffi;
#[macro_use]
mod info;

mod absent;
mod buffer;
mod command_buffer;
mod context;
mod device;
mod dispatch;
mod enqueue;
mod event;
mod extensions;
mod image;
mod image_transfer;
mod kernel;
mod platform;
mod program;
mod queue;
mod recordable;
mod sampler;
mod svm;
mod transfer;
mod usm;

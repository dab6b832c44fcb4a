//! What crosses a process or lands on disk: compile requests, kernel metadata, the kernel ABI and program binaries.
//!
//! The library and the compiler agree on these definitions and on nothing else.

pub mod abi;
pub mod binary;
pub mod cpu;
pub mod features;
pub mod image;
pub mod printf;
pub mod protocol;
pub mod spirv;
pub mod variant;
pub mod wire;

mod digest;
mod module;
mod target;

pub use digest::Digest;
pub use module::*;
pub use target::{CpuLevel, Family, Target};

//! What crosses a process or lands on disk: compile requests, kernel metadata, the kernel ABI and program binaries.
//!
//! The library and the compiler agree on these definitions and on nothing else.

pub mod abi;
pub mod binary;
pub mod cpu;
pub mod features;
pub mod image;
pub mod observed;
pub mod pack;
pub mod printf;
pub mod protocol;
pub mod spirv;
pub mod tools;
pub mod variant;
pub mod wire;

mod architecture;
mod container;
mod digest;
mod module;
mod target;

pub use architecture::{Architecture, Reach};
pub use digest::Digest;
pub use module::*;
pub use target::{CpuLevel, ENTRY_PREFIX, Family, Target, VARIABLES_ALIGN};

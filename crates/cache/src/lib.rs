//! The compile cache, in memory and on disk, and the pool of compiler processes that fills it.
//!
//! The compiler is a pure function, so [`Compiler`] keeps each result under a digest of everything that decided it.

mod compiler;
mod config;
mod disk;
mod executable;
mod flights;
mod host;
mod includes;
mod memory;
mod store;
mod worker;

pub use compiler::{Compiler, KernelKey};
pub use config::Config;
pub use disk::{clear, usage};

//! The cache and the pool, against a mock compiler.

mod disk;
mod host;
mod keys;
mod support;
mod workers;

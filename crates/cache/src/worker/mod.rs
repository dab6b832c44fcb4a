//! Compiler processes: how one is started, watched and spoken to, and the pool that shares them between threads.

mod connection;
mod pool;
mod process;
mod spawn;

pub(crate) use pool::Pool;

//! A simulated CUDA driver, which the tests load as `libcuda.so.1`.
//!
//! It has the asynchrony of the real one, so that the order, staging and batching of Ferrule's GPU device are tested with
//! no GPU: each stream is a thread that runs its operations late, by random amounts. It can't run PTX, and knows the few
//! kernels of those tests by name.
//!
//! Every function's safety contract is that of the driver's function of the same name.
#![allow(non_snake_case, clippy::missing_safety_doc, clippy::too_many_arguments)]

mod device;
mod kernels;
mod memory;
mod stream;

type Status = std::ffi::c_int;

const SUCCESS: Status = 0;
const OUT_OF_MEMORY: Status = 2;
const INVALID_CONTEXT: Status = 201;
const NOT_FOUND: Status = 500;
const NOT_READY: Status = 600;
const ILLEGAL_ADDRESS: Status = 700;

/// Runs a call that needs a current context on a GPU that has not faulted.
fn in_context(body: impl FnOnce()) -> Status {
    let status = device::status();
    if status == SUCCESS {
        body();
    }
    status
}

/// Makes an object whose handle is its address.
fn handle<T>(object: T) -> &'static mut T {
    Box::leak(Box::new(object))
}

//! Ferrule: an OpenCL driver for NVIDIA GPUs and the CPU. `docs/architecture.md` describes its layers.

#[macro_use]
mod error;

mod api;
mod background;
mod clock;
mod device;
mod float_mode;
mod observer;
mod runtime;

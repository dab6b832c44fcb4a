//! The driver's tests. They go through the system's loader as an application would, on every device present.

// Not every helper serves a test on every machine.
#[allow(dead_code, unused_imports)]
mod support;

mod api;
mod barriers;
mod check;
mod cpu;
mod examples;
mod first_run;
mod footprint;
mod gpu;
mod images;
mod language;
mod nvidia;
mod ordering;
mod printf;
mod reliability;
mod simulated;
mod spirv;
mod starting;
mod tools;
mod usm;
mod variants;

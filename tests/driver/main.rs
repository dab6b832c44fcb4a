//! The driver's tests. They go through the system's loader as an application would, on every device present.

// Not every helper serves a test on every machine.
#[allow(dead_code, unused_imports)]
mod support;

mod barriers;
mod examples;
mod first_run;
mod gpu;
mod lanes;
mod ordering;
mod printf;
mod spirv;
mod language;
mod footprint;
mod api;
mod usm;
mod variants;

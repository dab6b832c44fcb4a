//! The builtin library, from source and from SPIR-V.

mod atomics;
mod conversions;
mod groups;
mod integers;
mod loops;
mod math;
mod memory;
mod numbers;
mod vectors;

use bytemuck::Pod;
use ferrule_client::{Program, Range};

use crate::support::{Producer, Rig, each_device};

/// Runs `test` on every device, from source and from SPIR-V. The producer is the one that knows most builtins.
fn everywhere(source: &str, options: &str, test: impl FnMut(&Rig, &Program)) {
    everywhere_with(Producer::Translator15O0, source, options, test);
}

fn everywhere_with(producer: Producer, source: &str, options: &str, mut test: impl FnMut(&Rig, &Program)) {
    let source = format!("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{source}");
    each_device(|d| d.forms(&[producer], &source, options, |program| test(d, program)));
}

/// Runs a kernel that takes its output and its input, and returns the `count` values of the output.
fn apply<I: Pod, O: Pod>(
    d: &Rig,
    program: &Program,
    kernel: &str,
    range: impl Into<Range>,
    input: &[I],
    count: usize,
) -> Vec<O> {
    let output = d.zeroed::<O>(count);
    d.run(program, kernel, range, &[&output, &d.buffer(input)]);
    d.read(&output)
}

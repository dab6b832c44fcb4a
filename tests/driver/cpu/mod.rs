//! What is particular to the CPU device.

mod differential;
mod host;
mod lanes;
mod random;

use crate::support::{Rig, child, each_device};

fn each_cpu(mut test: impl FnMut(&Rig)) {
    each_device(|d| {
        if !d.is_gpu() {
            test(d);
        }
    });
}

/// Runs `test` with the code for SSE, for AVX2 and for AVX-512, as far as the processor has them.
#[track_caller]
fn each_level(test: impl FnMut(&Rig)) {
    let mut child = child(|| each_cpu(test));
    for level in ["2", "3", "4"] {
        child.env("FERRULE_CPU_LEVEL", level).env("FERRULE_DEVICES", "cpu").run();
    }
}

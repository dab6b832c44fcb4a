//! The shortest way from a kernel to its result.

use crate::support::{child, each_device};

pub fn saxpy_is_right() {
    const SOURCE: &str = "kernel void saxpy(global float *y, global const float *x, float a) {
        size_t i = get_global_id(0);
        y[i] += a * x[i];
    }";
    let x: Vec<f32> = (0..1000u16).map(f32::from).collect();
    let expected: Vec<f32> = x.iter().map(|x| 1.0 + 3.0 * x).collect();
    each_device(|d| {
        d.each_form(SOURCE, "", |program| {
            let y = d.buffer(&vec![1.0f32; x.len()]);
            d.run(program, "saxpy", x.len(), &[&y, &d.buffer(&x), &3.0f32]);
            assert_eq!(d.read::<f32>(&y), expected);
        });
    });
}

#[test]
fn a_kernel_runs_from_source_and_from_every_producer() {
    saxpy_is_right();
}

#[test]
fn a_run_that_goes_well_prints_nothing() {
    let output = child(saxpy_is_right).env("FERRULE_LOG", "off").run();
    assert_eq!((output.stdout.as_str(), output.stderr.as_str()), ("", ""));
}

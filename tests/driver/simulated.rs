//! The tests of the GPU device's host logic, on the simulated CUDA driver of `crates/simulator`.

use std::process::Command;

use crate::support::{products, stdout_of};

/// Runs the tests that these arguments select, and gives what they printed.
fn simulate(arguments: &[&str]) -> String {
    let directory = tempfile::tempdir().unwrap();
    let simulator = products().join("libferrule_simulator.so");
    assert!(simulator.exists(), "run `cargo build --release -p ferrule-simulator`");
    std::os::unix::fs::symlink(simulator, directory.path().join("libcuda.so.1")).unwrap();
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(arguments).env("LD_LIBRARY_PATH", directory.path());
    // With no CPU device beside it, nothing passes unless the simulated GPU is found. It can't run variants.
    stdout_of(tests.env("FERRULE_DEVICES", "cuda").env("FERRULE_VARIANTS", "off"))
}

#[test]
fn the_gpu_device_passes_its_tests_on_a_slow_and_uneven_driver() {
    let printed = simulate(&["ordering::", "gpu::", "starting::"]);
    assert!(printed.contains("a_bad_address_on_the_gpu_fails_its_event_and_what_follows ... ok"));
}

#[test]
fn the_gpu_device_leaves_the_host_as_it_found_it() {
    let printed = simulate(&[
        "--include-ignored",
        "reliability::host::",
        "reliability::allocation::",
        "give_back_the_gpus_memory",
    ]);
    assert!(printed.contains("7 passed"), "{printed}");
}

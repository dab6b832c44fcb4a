//! The tests of order, staging, batching and faults, on the simulated CUDA driver of `crates/simulator`.

use std::process::Command;

use crate::support::{products, stdout_of};

#[test]
fn the_gpu_device_passes_its_tests_on_a_slow_and_uneven_driver() {
    let directory = tempfile::tempdir().unwrap();
    let simulator = products().join("libferrule_simulator.so");
    assert!(simulator.exists(), "run `cargo build --release -p ferrule-simulator`");
    std::os::unix::fs::symlink(simulator, directory.path().join("libcuda.so.1")).unwrap();
    let mut tests = Command::new(std::env::current_exe().unwrap());
    tests.args(["ordering::", "gpu::"]).env("LD_LIBRARY_PATH", directory.path());
    // With no CPU device beside it, nothing passes unless the simulated GPU is found. It can't run variants.
    tests.env("FERRULE_DEVICES", "cuda").env("FERRULE_VARIANTS", "off");
    assert!(stdout_of(&mut tests).contains("a_bad_address_on_the_gpu_fails_its_event_and_what_follows ... ok"));
}

//! The `jobs` command and its layer, with this program as the application. They need the workspace to be built.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::UNIX_EPOCH;
use std::{env, fs};

use ferrule_client::sys::*;
use ferrule_client::{Buffer, Context, Platform, Program, Queue};

const RUNNER: &str = env!("CARGO_BIN_EXE_ferrule-conformance");
const APPLICATION: [&str; 4] = ["--exact", "application", "--ignored", "--nocapture"];

fn product(name: &str) -> PathBuf {
    Path::new(RUNNER).with_file_name(name)
}

#[test]
#[ignore = "the other tests run it"]
fn application() {
    let device = Platform::all().unwrap()[0].default_device().unwrap();
    let context = Context::new(&[device]).unwrap();
    let queue = Queue::new(&context, device, 0).unwrap();
    let program = Program::from_source(&context, "kernel void k(global int *p) { ++*p; }").unwrap();
    program.build("").unwrap();
    let (kernel, count) = (program.kernel("k").unwrap(), Buffer::from_slice(&context, 0, &[0]).unwrap());
    kernel.set_args(&[&count]).unwrap();
    let events = [(); 3].map(|()| queue.launch_event(&kernel, 1, &[]).unwrap());
    assert_eq!(queue.read_vec::<i32>(&count).unwrap(), [3]);
    let sum = |name| events.iter().map(|event| event.time(name).unwrap_or(0)).sum::<u64>();
    println!("kernels {};", sum(CL_PROFILING_COMMAND_END) - sum(CL_PROFILING_COMMAND_START));
    println!("depth {};", device.info::<usize>(CL_DEVICE_IMAGE3D_MAX_DEPTH).unwrap());
}

/// Runs the application under the layer, with `variable` naming a file of these words. Gives its output and the words.
fn observe(variable: &str, words: [u64; 3]) -> (String, Vec<u64>) {
    let scratch = tempfile::tempdir().unwrap();
    let (mut command, file) = (Command::new(env::current_exe().unwrap()), scratch.path().join("words"));
    fs::write(&file, words.map(u64::to_ne_bytes).concat()).unwrap();
    ferrule_client::loader::offer_only(&product("libferrule.so"), scratch.path()).unwrap().apply(&mut command);
    command.args(APPLICATION).env("FERRULE_CACHE_DIR", scratch.path().join("cache"));
    command.env("OPENCL_LAYERS", product("libferrule_layer.so")).env(variable, &file);
    let output = command.env("FERRULE_LAYER_KERNELS", "1").env("FERRULE_LAYER_IMAGE_SIDE", "77").output().unwrap();
    let words = fs::read(file).unwrap().as_chunks().0.iter().copied().map(u64::from_ne_bytes).collect();
    (String::from_utf8(output.stdout).unwrap(), words)
}

#[test]
fn a_process_waits_for_the_end_of_anothers_turn_and_then_takes_it() {
    let end = UNIX_EPOCH.elapsed().unwrap().as_micros() as u64 + 500_000;
    let (printed, words) = observe("FERRULE_LAYER_TURNS", [u64::MAX, 0, end]);
    assert!(printed.contains("1 passed") && words[0] != u64::MAX && words[1] > end, "{words:?}: {printed}");
}

#[test]
fn the_layer_lowers_limits_and_sums_up_the_drivers_own_times() {
    let (printed, words) = observe("FERRULE_LAYER_LEDGER", [0; 3]);
    assert!(words.iter().all(|&nanoseconds| nanoseconds > 0), "{words:?}");
    assert!(printed.contains(&format!("kernels {};\ndepth 77;", words[2])), "{words:?}: {printed}");
}

#[test]
fn a_job_that_fails_or_is_absent_gets_no_times() {
    let path = format!("{}/tests/mock/jobs:{}", env!("CARGO_MANIFEST_DIR"), env::var("PATH").unwrap());
    let job = format!("{}\n{}", env::current_exe().unwrap().display(), APPLICATION.join("\n"));
    let mut command = Command::new(RUNNER);
    command.args(["jobs", "--device=cpu", "--other"]).arg(product("libferrule.so")).env("PATH", path).env("JOB", job);
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    let rows = |name| text.lines().filter(|line| line.starts_with(name)).count();
    assert_eq!((output.status.code(), ["works", "fails", "absent"].map(rows)), (Some(1), [2, 0, 0]), "{text}");
    assert!(text.contains("FAILED: fails: on Ferrule: it ended with exit status: 3:\nwrong result"), "{text}");
    assert!(text.contains("leaving out absent"), "{text}");
}

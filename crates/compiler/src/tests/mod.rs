//! Tests of the whole compiler, which need no device, and what they share.

mod front;
mod passes;
mod ptx;
mod variants;

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use ferrule_format::protocol::{Action, Build, Built, Generate, Input, Observed, Reply, Request};
use ferrule_format::{CpuLevel, KernelCode, Module, Target};

use crate::error::Result;
use crate::worker::Worker;

const CPU: Target = Target::Cpu { level: CpuLevel::V3 };
const GPU: Target = gpu(90);

const fn gpu(arch: u32) -> Target {
    Target::Cuda { arch, cuda: 12090, local_memory: 96 << 10 }
}

fn source(text: impl AsRef<[u8]>) -> Input {
    Input::Source { text: text.as_ref().to_vec().into(), headers: Vec::new() }
}

fn request(action: Action, input: Input, options: &str, target: Target, directory: &Path) -> (Result<Built>, Observed) {
    let build =
        Build { action, input, options: options.as_bytes().to_vec().into(), target, directory: directory.into() };
    match Worker::default().answer(Request::Build(build)) {
        Reply::Built { result, observed } => (result, observed),
        other => panic!("{other:?}"),
    }
}

fn front(action: Action, input: Input, options: &str, target: Target) -> Result<Built> {
    request(action, input, options, target, Path::new("/nowhere")).0
}

fn build(text: impl AsRef<[u8]>, options: &str, target: Target) -> Result<Built> {
    front(Action::Build, source(text), options, target)
}

fn generation(module: &Module, kernel: &str, target: Target) -> Generate {
    Generate {
        module: module.digest,
        bitcode: Some(module.bitcode.clone().into()),
        kernel: kernel.into(),
        target,
        forms: Vec::new(),
        variant: None,
    }
}

fn generate(request: Generate) -> KernelCode {
    match Worker::default().answer(Request::Generate(request)) {
        Reply::Generated(code) => code.unwrap_or_else(|failure| panic!("{failure}")),
        other => panic!("{other:?}"),
    }
}

/// Assembles PTX, and returns what the assembler says of its resources.
fn assemble(ptx: &[u8], arch: u32) -> String {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("k.ptx"), ptx).unwrap();
    let ptxas = env::var_os("FERRULE_TEST_PTXAS").expect("FERRULE_TEST_PTXAS names ptxas: `cargo xtask test` sets it");
    let output =
        Command::new(ptxas).current_dir(&directory).args(["-v", "-arch", &format!("sm_{arch}"), "k.ptx"]).output();
    let output = output.unwrap();
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{report}\n{}", String::from_utf8_lossy(ptx));
    report
}

#[test]
fn a_worker_keeps_the_modules_that_it_built_and_asks_for_others() {
    let (mut worker, text) = (Worker::default(), "kernel void k(global int *p) { *p = 1; }");
    let module = build(text, "", GPU).unwrap().module;
    let bare = || Request::Generate(Generate { bitcode: None, ..generation(&module, "k", GPU) });
    assert!(matches!(worker.answer(bare()), Reply::NeedModule));

    let (options, directory) = Default::default();
    worker.answer(Request::Build(Build {
        action: Action::Build,
        input: source(text),
        options,
        target: GPU,
        directory,
    }));
    let Reply::Generated(first) = worker.answer(bare()) else { panic!("the module was dropped") };
    let Reply::Generated(second) = worker.answer(bare()) else { panic!("the module was dropped") };
    assert_eq!(first.unwrap(), second.unwrap());
}

#[test]
fn damaged_bitcode_is_a_failure_and_not_an_exit() {
    let mut module = build("kernel void k() {}", "", GPU).unwrap().module;
    module.bitcode.truncate(40);
    let reply = Worker::default().answer(Request::Generate(generation(&module, "k", GPU)));
    assert!(matches!(reply, Reply::Generated(Err(_))));
    assert!(front(Action::Link, Input::Modules(vec![module.bitcode.into()]), "", GPU).is_err());
}

//! A stand-in for `ferrule-compiler`, whose programs are scripts that say how it should behave.
//!
//! Each reply bears a stamp, `PROCESS/REQUEST`, so a test can tell a cached result from a new one.

use std::collections::HashSet;
use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;
use std::{env, fs, process, thread};

use ferrule_format::protocol::{Build, Built, Cause, Failure, Generate, Input, Observed, Reply, Request};
use ferrule_format::{Digest, KernelCode, Module, ModuleKind, Variables, wire};

#[derive(Default)]
struct Mock {
    requests: u32,
    modules: HashSet<Digest>,
}

fn main() -> std::io::Result<()> {
    match env::current_exe()?.file_name().and_then(|name| name.to_str()) {
        Some("other-version") => println!("ferrule-compiler 0.0.0 (0)"),
        Some("stillborn") => panic!("no room to start"),
        Some("deaf") => return wire::greet(&mut std::io::stdout()),
        _ => {}
    }
    let mut mock = Mock::default();
    wire::serve(|request| {
        mock.requests += 1;
        match request {
            Request::Build(build) => mock.build(build),
            Request::Generate(generate) => mock.generate(generate),
        }
    })
}

impl Mock {
    fn stamp(&self) -> String {
        format!("{}/{}", process::id(), self.requests)
    }

    /// The module's bitcode is the script, followed by the files that it includes.
    fn build(&mut self, build: Build) -> Reply {
        let (Input::Source { text, .. } | Input::Spirv { module: text, .. }) = build.input else {
            panic!("the mock does not link")
        };
        let (mut bitcode, mut observed, mut cause) = (text.to_vec(), Observed::default(), None);
        for line in String::from_utf8_lossy(&text).lines() {
            match line.split_once(' ').unwrap_or((line, "")) {
                ("include", paths) => bitcode.extend(include(build.directory.as_ref(), paths, &mut observed)),
                ("clock", _) => observed.clock = true,
                ("error", _) => cause = Some(Cause::Program),
                ("panic", _) => cause = Some(Cause::Compiler),
                ("forget", _) => self.modules.clear(),
                (command, argument) => misbehave(command, argument),
            }
        }
        let digest = Digest::of_bytes(&bitcode);
        self.modules.insert(digest);
        let (kind, variables) = (ModuleKind::Executable, Variables::default());
        let module = Module { kind, bitcode, digest, kernels: vec![], variables, has_assembly: false };
        let log = self.stamp();
        let result = match cause {
            None => Ok(Built { module, log }),
            Some(cause) => Err(Failure { cause, log }),
        };
        Reply::Built { result, observed }
    }

    /// The image tells whether the module came with the request, and the symbol is the stamp.
    fn generate(&mut self, generate: Generate) -> Reply {
        let image = match generate.bitcode {
            Some(_) => "sent",
            None if self.modules.contains(&generate.module) => "held",
            None => return Reply::NeedModule,
        };
        self.modules.insert(generate.module);
        misbehave(&generate.kernel, "");
        Reply::Generated(Ok(KernelCode { image: image.into(), symbol: self.stamp(), ..KernelCode::default() }))
    }
}

/// The contents of the first of `paths` that exists.
fn include(directory: &Path, paths: &str, observed: &mut Observed) -> Vec<u8> {
    let read = |path| {
        let contents = fs::read(directory.join(path)).ok();
        observed.files.push((OsString::from(path), contents.as_deref().map(Digest::of_bytes)));
        contents
    };
    paths.split(' ').find_map(read).unwrap_or_default()
}

fn misbehave(command: &str, argument: &str) {
    match command {
        "print" => println!("{argument}"),
        "crash" => process::abort(),
        "allocate" => drop(std::hint::black_box(Vec::<u8>::with_capacity(4 << 30))),
        "sleep" => thread::sleep(Duration::from_millis(argument.parse().expect("milliseconds"))),
        // Leaves its id in a file, and carries on when the test removes that.
        "pause" => {
            fs::write(argument, process::id().to_string()).expect("the test's directory is writable");
            while Path::new(argument).exists() {
                thread::sleep(Duration::from_millis(2));
            }
        }
        _ => {}
    }
}

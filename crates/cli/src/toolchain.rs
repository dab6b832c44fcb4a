//! The driver's own compiler, used with no device.

use std::collections::HashSet;
use std::io::{BufReader, Write};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use anyhow::{Context, Result, anyhow, ensure};
use ferrule_cache::{Compiler, Config, KernelKey};
use ferrule_format::protocol::{Action, Build, Failure, Input};
use ferrule_format::tools::{self, Outcome, Task};
use ferrule_format::{Architecture, CpuLevel, KernelCode, KernelInfo, Module, Target, wire};

use crate::source::{BuildOptions, Kind, Source};

/// The front end's output serves every level of CPU.
pub const ANY_CPU: Target = Target::Cpu { level: CpuLevel::V2 };

/// A file that is installed beside this program.
pub fn neighbour(name: &str) -> Result<PathBuf> {
    Ok(std::env::current_exe().context("cannot find this program's own file")?.with_file_name(name))
}

pub struct Toolchain {
    pub config: Config,
    pub compiler: Compiler,
    /// A source is built for each kind of device, and mostly gets the same warnings.
    printed: Mutex<HashSet<String>>,
}

impl Toolchain {
    pub fn new() -> Result<Self> {
        Ok(Self::with(Config::new(neighbour("ferrule-compiler")?, ferrule_settings::get())))
    }

    pub fn with(config: Config) -> Self {
        Self { compiler: Compiler::new(config.clone()), config, printed: Mutex::default() }
    }

    /// Runs the front end, and prints its warnings.
    pub fn front_end(&self, action: Action, input: Input, options: &str, target: Target) -> Result<Module> {
        let directory = std::env::current_dir().context("there is no working directory")?.into();
        let options = options.as_bytes().to_vec().into();
        let built = self.compiler.build(&Build { action, input, options, target, directory })?;
        if self.printed.lock().expect("nothing panics with the lock").insert(built.log.clone()) {
            eprint!("{}", built.log);
        }
        Ok(built.module.clone())
    }

    /// The source as an object for linking. Bitcode is one already.
    pub fn object(&self, source: &Source, options: &BuildOptions, target: Target) -> Result<Vec<u8>> {
        if let Kind::Bitcode = source.kind {
            return Ok(source.bytes.clone());
        }
        let object = self.front_end(Action::Compile, source.input(options)?, &options.text(source), target);
        Ok(object.map_err(|error| failed(&source.name(), &error))?.bitcode)
    }

    pub fn executable(&self, sources: &[Source], options: &BuildOptions, target: Target) -> Result<Module> {
        let objects = sources.iter().map(|source| match source.kind {
            Kind::Bitcode => {
                let keep_lines = options.words.iter().any(|word| word == "-g");
                let adopted = self.perform(&Task::Adopt { bitcode: source.bytes.clone().into(), keep_lines });
                adopted.with_context(|| source.name())?.pop().map(|own| own.bytes).context("the compiler gave nothing")
            }
            _ => Ok(self.object(source, options, target)?.into()),
        });
        let linked = self.front_end(Action::Link, Input::Modules(objects.collect::<Result<_>>()?), "", target);
        linked.map_err(|error| failed(&sources.iter().map(Source::name).collect::<Vec<_>>().join(", "), &error))
    }

    /// Each kernel's PTX, made on all cores.
    pub fn ptx(&self, module: &Module, architecture: Architecture) -> Result<Vec<KernelCode>> {
        ensure!(!module.kernels.is_empty(), "the sources have no kernel");
        let generate = |info: &KernelInfo| {
            let key = KernelKey {
                module,
                kernel: &info.name,
                target: architecture.target(),
                driver: None,
                forms: &[],
                variant: None,
            };
            let code = self.compiler.kernel(&key, &Ok).with_context(|| format!("kernel {:?}", info.name))?;
            // The back end names no suffix, which only inline PTX can need.
            let plain = format!(".target sm_{}\n", architecture.number);
            let image = String::from_utf8_lossy(&code.image).replacen(&plain, &format!(".target {architecture}\n"), 1);
            Ok(KernelCode { image: image.into(), ..KernelCode::clone(&code) })
        };
        let share = module.kernels.len().div_ceil(std::thread::available_parallelism()?.get()).max(1);
        let parts: Result<Vec<Vec<_>>> = std::thread::scope(|scope| {
            let parts = module.kernels.chunks(share);
            let threads: Vec<_> =
                parts.map(|infos| scope.spawn(|| infos.iter().map(generate).collect::<Result<_>>())).collect();
            threads.into_iter().map(|thread| thread.join().map_err(|_| anyhow!("a thread panicked"))?).collect()
        });
        Ok(parts?.concat())
    }

    /// Has a compiler process do one task.
    pub fn perform(&self, task: &Task) -> Result<Outcome> {
        let name = || self.config.compiler.display().to_string();
        let mut command = Command::new(&self.config.compiler);
        let mut child =
            command.arg(tools::FLAG).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().with_context(name)?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).expect("both are piped");
        let reply = converse(input, BufReader::new(output), task);
        let status = child.wait()?;
        let reply = reply.with_context(name)?.with_context(|| format!("{} ended with {status}", name()))?;
        reply.map_err(|failure| anyhow!("{}", failure.log.trim_start_matches("error: ")))
    }
}

fn converse(
    mut input: impl Write,
    mut output: impl std::io::BufRead,
    task: &Task,
) -> Result<Option<Result<Outcome, Failure>>> {
    ensure!(wire::read_greeting(&mut output)? == Some(wire::greeting()), "it is not of this command's version");
    wire::send(&mut input, task)?;
    Ok(wire::receive(&mut output)?)
}

/// A build log is several lines, so it starts on a line of its own.
pub fn failed(name: &str, log: &impl std::fmt::Display) -> anyhow::Error {
    anyhow!("{name}: the build failed\n{log}")
}

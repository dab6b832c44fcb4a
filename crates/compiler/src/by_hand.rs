//! Compiles a file named on the command line, for those who work on the compiler.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::{env, fs};

use ferrule_format::protocol::{Action, Build, Input, Observed};
use ferrule_format::{CpuLevel, Target};

use crate::worker::Program;
use crate::{back, front};

const USAGE: &str = "\
usage: ferrule-compiler FILE TARGET [--kernel=NAME] [--dump] [BUILD OPTION...]

Compiles OpenCL C or SPIR-V (FILE ends in .spv), and writes each kernel's PTX or object to standard output.
TARGET is sm_70, sm_90 and so on, or x86-64-v2, -v3 or -v4. --dump writes the IR after each pass to standard error.
With no arguments it serves libferrule.so, which starts it when needed.";

pub fn run(arguments: &[OsString]) -> Result<(), Box<dyn Error>> {
    let [file, target, rest @ ..] = arguments else { return Err(USAGE.into()) };
    let target = target.to_str().and_then(parse_target).ok_or(USAGE)?;
    let (mut only, mut dump, mut options) = (None, false, String::new());
    for word in rest.iter().map(|word| word.to_string_lossy()) {
        match word.strip_prefix("--kernel=") {
            Some(name) => only = Some(name.to_owned()),
            None if word == "--dump" => dump = true,
            None => options += &format!("{word} "),
        }
    }
    let contents = fs::read(file).map_err(|error| format!("{}: {error}", file.display()))?.into();
    let input = match file.as_encoded_bytes().ends_with(b".spv") {
        true => Input::Spirv { module: contents, constants: Vec::new() },
        false => Input::Source { text: contents, headers: Vec::new() },
    };
    let (options, directory) = (options.into_bytes().into(), env::current_dir()?.into());
    let built =
        front::build(&Build { action: Action::Build, input, options, target, directory }, &mut Observed::default())?;
    eprint!("{}", built.log);

    let names =
        only.map_or_else(|| built.module.kernels.into_iter().map(|kernel| kernel.name).collect(), |name| vec![name]);
    let program = Program::new(built.module.digest, built.module.bitcode);
    for name in names {
        let mut pass = 0;
        let code = back::generate(program.module()?, &name, target, &mut |unit| {
            pass += 1;
            if dump {
                eprintln!("; ---- {name}, after pass {pass}\n{}", unit.module());
                unit.module().verify().unwrap_or_else(|report| eprintln!("; NOT VALID: {report}"));
            }
        })?;
        io::stdout().write_all(&code.image)?;
    }
    Ok(())
}

pub fn parse_target(name: &str) -> Option<Target> {
    let level = match name {
        "x86-64-v2" => CpuLevel::V2,
        "x86-64-v3" => CpuLevel::V3,
        "x86-64-v4" => CpuLevel::V4,
        // CUDA 12.9 is the last that has Volta.
        _ => {
            return Some(Target::Cuda {
                arch: name.strip_prefix("sm_")?.parse().ok()?,
                cuda: 12090,
                local_memory: 227 << 10,
            });
        }
    };
    Some(Target::Cpu { level })
}

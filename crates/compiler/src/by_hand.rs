//! Compiles a file named on the command line, for those who work on the compiler.

use std::error::Error;
use std::ffi::OsString;
use std::io::{self, Write};
use std::{env, fs};

use ferrule_format::protocol::{Action, Build, Input, Observed};
use ferrule_format::variant::{Extent, Fact, Facts, Variant};
use ferrule_format::{ArgumentKind, CpuLevel, KernelInfo, Target};

use crate::worker::Program;
use crate::{back, front};

const USAGE: &str = "\
usage: ferrule-compiler FILE TARGET [--kernel=NAME] [--dump] [--variant=CHOICE:GLOBAL:LOCAL:VALUES] [BUILD OPTION...]

Compiles OpenCL C or SPIR-V (FILE ends in .spv), and writes each kernel's PTX or object to standard output.
TARGET is sm_70, sm_90 and so on, or x86-64-v2, -v3 or -v4. --dump writes the IR after each pass to standard error.
--variant=0:4096,4096:16,16:_,_,4096 makes the first variant for that range and those integer arguments (a size, for a
local one), with buffers that are aligned and distinct.
With no arguments it serves libferrule.so, which starts it when needed.";

pub fn run(arguments: &[OsString]) -> Result<(), Box<dyn Error>> {
    let [file, target, rest @ ..] = arguments else { return Err(USAGE.into()) };
    let target = target.to_str().and_then(parse_target).ok_or(USAGE)?;
    let (mut only, mut dump, mut launch, mut options) = (None, false, None, String::new());
    for word in rest.iter().map(|word| word.to_string_lossy()) {
        match word.strip_prefix("--kernel=") {
            Some(name) => only = Some(name.to_owned()),
            None if word == "--dump" => dump = true,
            None if word.starts_with("--variant=") => launch = word.split_once('=').map(|(_, text)| text.to_owned()),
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

    let program = Program::new(built.module.digest, built.module.bitcode);
    for info in built.module.kernels.iter().filter(|info| only.as_ref().is_none_or(|name| *name == info.name)) {
        let (name, variant) =
            (&info.name, launch.as_ref().map(|text| parse_variant(text, info).ok_or(USAGE)).transpose()?);
        let mut pass = 0;
        let code = back::generate(program.module()?, name, target, &[], variant.as_ref(), &mut |unit| {
            pass += 1;
            if dump {
                eprintln!("; ---- {name}, after pass {pass}\n{}", unit.module());
                unit.module().verify().unwrap_or_else(|report| eprintln!("; NOT VALID: {report}"));
            }
        })?;
        code.mapping.iter().for_each(|mapping| eprintln!("{name}: one of {}: {}", mapping.choices, mapping.summary));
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

pub fn parse_variant(text: &str, kernel: &KernelInfo) -> Option<Variant> {
    let [choice, global, local, values] = text.split(':').collect::<Vec<_>>()[..] else { return None };
    let sizes = |list: &str| {
        list.split(',')
            .chain(["1"; 2])
            .take(3)
            .map(|size| size.parse().ok())
            .collect::<Option<Vec<u32>>>()?
            .try_into()
            .ok()
    };
    let (global_size, local_size): ([u32; 3], _) = (sizes(global)?, sizes(local)?);
    let values = values.split(',').map(|value| value.parse::<u32>().ok()).chain(std::iter::repeat(None));
    let arguments = kernel.arguments.iter().zip(values).map(|(argument, value)| match argument.kind {
        ArgumentKind::Global | ArgumentKind::Constant => Fact::Pointer { aligned: true, distinct: true },
        ArgumentKind::Local { .. } => value.map_or(Fact::Unknown, Fact::LocalSize),
        ArgumentKind::Image { .. } | ArgumentKind::Sampler => Fact::Unknown,
        ArgumentKind::Value { .. } => value.map_or(Fact::Unknown, |value| Fact::Value(value.into())),
    });
    let (work_dim, global_size) = (global.split(',').count() as u32, global_size.map(Extent::Exactly));
    let facts = Facts { work_dim, local_size, global_size, offset_is_zero: true, arguments: arguments.collect() };
    Some(Variant { facts, least_threads: 1 << 14, choice: choice.parse().ok()? })
}

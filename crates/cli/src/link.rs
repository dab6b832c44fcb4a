//! `ferrule link`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};
use ferrule_format::Architecture;
use ferrule_format::tools::{Link, Named, Task};
use object::read::archive::ArchiveFile;

use crate::files;
use crate::source::{BuildOptions, Source, is_bitcode};
use crate::toolchain::Toolchain;

/// Links LLVM bitcode, SPIR-V and OpenCL C into one file of PTX
#[derive(Args)]
#[command(after_help = "Example:\n  ferrule link kernels.bc helpers.cl --arch sm_90 -o kernels.ptx")]
pub struct Options {
    /// Bitcode for nvptx64, archives of it, SPIR-V or OpenCL C
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Such as sm_90 or sm_90a
    #[arg(long)]
    arch: Architecture,
    /// The PTX to write
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
    /// A function or variable to keep [default: the kernels]
    #[arg(long = "export", value_name = "NAME", value_delimiter = ',')]
    exports: Vec<String>,
    /// How much to optimise, from 0 to 3
    #[arg(short = 'O', default_value_t = 3, value_parser = clap::value_parser!(u8).range(0..=3))]
    level: u8,
    /// Keeps source lines, and the other debug information of exported functions
    #[arg(short = 'g')]
    debug: bool,
    /// Also writes the IR between the stages, as OUT.linked.ll and so on
    #[arg(long)]
    save_temps: bool,
    #[arg(long, value_enum, default_value_t)]
    float: Floats,
    #[command(flatten)]
    build: BuildOptions,
}

#[derive(Clone, Copy, Default, PartialEq, ValueEnum)]
enum Floats {
    /// The same bits on every device
    #[default]
    Reproducible,
    /// As the driver computes them by default
    Native,
}

pub fn run(options: &Options) -> Result<()> {
    let mut sources = Vec::new();
    for path in &options.inputs {
        let bytes = files::read(path)?;
        match bytes.starts_with(&object::archive::MAGIC) {
            true => sources.extend(members(path, &bytes).with_context(|| path.display().to_string())?),
            false => sources.push(Source::new(path, bytes)?),
        }
    }
    let (mut build, reproducible) = (options.build.clone(), options.float == Floats::Reproducible);
    build.check(&sources)?;
    build.words.extend(reproducible.then(|| "-cl-ferrule-reproducible".to_owned()));
    build.words.extend(options.debug.then(|| "-g".to_owned()));

    let toolchain = Toolchain::new()?;
    let objects = sources
        .iter()
        .map(|source| Ok(Named::new(source.name(), toolchain.object(source, &build, options.arch.target())?)));
    let task = Task::Link(Link {
        inputs: objects.collect::<Result<_>>()?,
        architecture: options.arch,
        exports: options.exports.clone(),
        level: options.level,
        debug: options.debug,
        reproducible,
        stages: options.save_temps,
    });
    let outcome = toolchain.perform(&task).with_context(|| format!("cannot link {}", options.output.display()))?;
    let path =
        |index, name| if index == 0 { options.output.clone() } else { files::with_suffix(&options.output, name) };
    files::write_all(&Vec::from_iter((0..).zip(outcome).map(|(index, file)| (path(index, file.name), file.bytes))))
}

/// An archive's members that are bitcode. Rust's also hold metadata.
fn members(path: &Path, archive: &[u8]) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for member in ArchiveFile::parse(archive)?.members() {
        let member = member?;
        let (name, bytes) = (String::from_utf8_lossy(member.name()), member.data(archive)?);
        if is_bitcode(bytes) {
            sources.push(Source::new(format!("{}({name})", path.display()).as_ref(), bytes.to_vec())?);
        }
    }
    Ok(sources)
}

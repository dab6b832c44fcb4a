//! `ferrule compile`.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use clap::{ArgGroup, Args, ValueEnum};
use ferrule_client::{Context, Device, Program, sys};
use ferrule_format::Architecture;
use ferrule_format::tools::Task;

use crate::source::{BuildOptions, Kind, Source};
use crate::toolchain::{Toolchain, failed};
use crate::{devices, files, pack};

/// Builds OpenCL C or SPIR-V on any installed platform, and writes the program binary
#[derive(Args)]
#[command(
    group(ArgGroup::new("what").required(true).args(["file", "named_file", "list"])),
    after_help = "Example:\n  ferrule compile blur.cl -o blur.bin -- -DRADIUS=3"
)]
pub struct Options {
    /// OpenCL C or SPIR-V
    file: Option<PathBuf>,
    /// The same as FILE
    #[arg(short = 'c', value_name = "FILE")]
    named_file: Option<PathBuf>,
    /// The binary, with .0, .1 and so on for several devices [default: FILE.clo; standard output with --emit]
    #[arg(short, value_name = "OUT")]
    output: Option<PathBuf>,
    /// A device, or all of a platform's, by index or by part of a name. It may be repeated
    #[arg(short = 'a', value_name = "PLATFORM/DEVICE", conflicts_with = "arch")]
    devices: Vec<String>,
    /// Lists the platforms and devices
    #[arg(short)]
    list: bool,
    /// Builds Ferrule's binary for a GPU that need not be here, such as sm_90
    #[arg(long)]
    arch: Option<Architecture>,
    /// Writes the code as text, in place of the binary
    #[arg(long, requires = "arch")]
    emit: Option<Text>,
    #[command(flatten)]
    build: BuildOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Text {
    /// Each kernel's PTX, one after another
    Ptx,
    /// The front end's LLVM IR
    Llvm,
}

pub fn run(options: &Options) -> Result<()> {
    let Some(path) = options.file.as_ref().or(options.named_file.as_ref()) else { return devices::list() };
    let sources = [Source::read(path)?];
    options.build.check(&sources)?;
    let output = options.output.clone().unwrap_or_else(|| files::with_suffix(path, "clo"));

    let mut binaries = match (options.arch, options.emit) {
        (Some(architecture), Some(text)) => {
            let text = emit(&sources, &options.build, architecture, text)?;
            if options.output.is_none() {
                return files::print(text);
            }
            vec![text]
        }
        (Some(architecture), None) => vec![pack::make(&sources, &options.build, &[architecture], false)?.write()],
        (None, _) => {
            let devices = devices::choose(&options.devices)?.into_iter();
            devices.map(|device| build(&sources[0], &options.build, device)).collect::<Result<_>>()?
        }
    };
    match binaries.len() {
        1 => files::write_all(&[(output, binaries.remove(0))]),
        _ => files::write_all(&Vec::from_iter((0..).map(|index| files::with_suffix(&output, index)).zip(binaries))),
    }
}

fn emit(sources: &[Source], options: &BuildOptions, architecture: Architecture, text: Text) -> Result<Vec<u8>> {
    let toolchain = Toolchain::new()?;
    let module = toolchain.executable(sources, options, architecture.target())?;
    Ok(match text {
        Text::Ptx => toolchain.ptx(&module, architecture)?.into_iter().flat_map(|code| code.image).collect(),
        Text::Llvm => {
            toolchain.perform(&Task::Print(module.bitcode.into()))?.into_iter().flat_map(|text| text.bytes).collect()
        }
    })
}

fn build(source: &Source, options: &BuildOptions, device: Device) -> Result<Vec<u8>> {
    let place = format!("{} on {}", source.name(), device.name()?);
    let program = create(source, options, &Context::new(&[device])?).context(place.clone())?;
    match program.build(&options.text(source)) {
        Ok(()) => eprint!("{}", program.log(device)?),
        Err(error) if error.detail.trim().is_empty() => return Err(error).context(place),
        Err(error) => return Err(failed(&place, &error.detail)),
    }
    // A driver may put off a kernel's code until something needs it, as this query does.
    for name in program.info_string(sys::CL_PROGRAM_KERNEL_NAMES)?.split_terminator(';') {
        let size = program
            .kernel(name)
            .and_then(|kernel| kernel.work_group_info::<usize>(device, sys::CL_KERNEL_WORK_GROUP_SIZE));
        size.with_context(|| format!("{place}: kernel {name:?}"))?;
    }
    program
        .binaries()?
        .pop()
        .filter(|binary| !binary.is_empty())
        .with_context(|| format!("{place}: the driver gives no binary"))
}

fn create(source: &Source, options: &BuildOptions, context: &Context) -> Result<Program> {
    let program = match source.kind {
        Kind::OpenClC => Program::from_source(context, source.text())?,
        Kind::Spirv(_) => Program::from_il(context, &source.bytes)?,
        Kind::Bitcode => bail!("OpenCL takes no LLVM bitcode: use `ferrule link`"),
    };
    for (constant, bits) in options.constants(source)? {
        match constant.size {
            1 => program.specialize(constant.id, bits as u8),
            2 => program.specialize(constant.id, bits as u16),
            4 => program.specialize(constant.id, bits as u32),
            _ => program.specialize(constant.id, bits),
        }?;
    }
    Ok(program)
}

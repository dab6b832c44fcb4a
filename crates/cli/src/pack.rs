//! `ferrule pack`.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use ferrule_format::pack::{ABI, Contents, Pack};
use ferrule_format::{Architecture, Digest, KernelCode};
use lzzzz::lz4_hc;

use crate::files;
use crate::source::{BuildOptions, Source};
use crate::toolchain::{ANY_CPU, Toolchain};

/// As far back as LZ4 can refer.
const DICTIONARY_SIZE: usize = 64 << 10;

/// Makes one program binary for several GPU architectures and the CPU
#[derive(Args)]
#[command(after_help = "Example:\n  ferrule pack blur.cl sharpen.spv --arch sm_70,sm_90 -o filters.pack")]
pub struct Options {
    /// OpenCL C, SPIR-V or LLVM bitcode for nvptx64, which are linked
    #[arg(required = true, value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// The architectures to make PTX for
    #[arg(long, required = true, value_delimiter = ',')]
    arch: Vec<Architecture>,
    /// The pack to write
    #[arg(short, value_name = "OUT")]
    output: PathBuf,
    /// Writes nothing, and fails unless OUT was made of these sources, options and architectures for this kernel ABI
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    build: BuildOptions,
}

pub fn run(options: &Options) -> Result<()> {
    let sources = options.sources.iter().map(|path| Source::read(path)).collect::<Result<Vec<_>>>()?;
    options.build.check(&sources)?;
    let mut architectures = options.arch.clone();
    architectures.sort();
    architectures.dedup();
    if !options.check {
        return files::write_all(&[(
            options.output.clone(),
            make(&sources, &options.build, &architectures, true)?.write(),
        )]);
    }
    let module = Toolchain::new()?.executable(&sources, &options.build, architectures[0].target())?;
    let is_current = |pack: Pack| pack.abi == ABI && pack.inputs == inputs(module.digest, &architectures);
    ensure!(
        Pack::read(&files::read(&options.output)?).is_ok_and(is_current),
        "{} is out of date",
        options.output.display()
    );
    Ok(())
}

/// The front end's output stands for the sources, with their headers and options.
fn inputs(module: Digest, architectures: &[Architecture]) -> Digest {
    Digest::of(&(module, architectures))
}

pub fn make(sources: &[Source], options: &BuildOptions, architectures: &[Architecture], for_cpu: bool) -> Result<Pack> {
    let toolchain = Toolchain::new()?;
    let gpu = &toolchain.executable(sources, options, architectures[0].target())?;
    let cpu = match for_cpu.then(|| toolchain.executable(sources, options, ANY_CPU)) {
        // Sources with inline PTX may have nothing in its place.
        Some(Err(_)) if gpu.has_assembly => None,
        built => built.transpose()?,
    };
    let code = architectures.iter().map(|&architecture| Ok((architecture, toolchain.ptx(gpu, architecture)?)));
    let code = code.collect::<Result<Vec<_>>>()?;
    let dictionary = &dictionary(&code[0].1);
    let (inputs, compiler) = (inputs(gpu.digest, architectures), toolchain.compiler.build_id());
    Ok(Pack::new(Contents { inputs, compiler, gpu, cpu: cpu.as_ref(), code, dictionary }, compress))
}

/// An equal share from the start of each kernel, since a kernel differs little between architectures.
fn dictionary(kernels: &[KernelCode]) -> Vec<u8> {
    let mut images: Vec<_> = kernels.iter().map(|code| &code.image).collect();
    // The short ones first, so that what they leave goes to the long ones.
    images.sort_by_key(|image| image.len());
    let mut dictionary = Vec::new();
    for (index, image) in images.iter().enumerate() {
        let share = (DICTIONARY_SIZE - dictionary.len()) / (images.len() - index);
        dictionary.extend_from_slice(&image[..image.len().min(share)]);
    }
    dictionary
}

fn compress(bytes: &[u8], dictionary: &[u8]) -> Vec<u8> {
    let mut compressor =
        lz4_hc::Compressor::with_dict(dictionary, lz4_hc::CLEVEL_MAX).expect("there is memory for its state");
    let mut block = Vec::new();
    compressor.next_to_vec(bytes, &mut block).expect("no input is as large as LZ4's limit of 2 GB");
    block
}

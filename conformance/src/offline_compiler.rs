//! The program that the CTS calls, in its SPIR-V mode, to translate each OpenCL C source.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use ferrule_producers::Producer;

#[derive(Args)]
pub struct Options {
    #[arg(long, value_parser = ["spir-v"])]
    mode: String,
    #[arg(long)]
    source: PathBuf,
    #[arg(long)]
    output: PathBuf,
    #[arg(long)]
    cl_device_info: PathBuf,
    #[arg(last = true)]
    build_options: Vec<String>,
}

pub fn compile(options: &Options) -> Result<()> {
    let source = fs::read_to_string(&options.source)?;
    // No packaged clang knows OpenCL C 3.1, which adds to 3.0 only what it has as extensions.
    let build_options = options.build_options.join(" ").replace("-cl-std=CL3.1", "-cl-std=CL3.0");
    // Unoptimised, because this clang merges like sub-group calls from the two sides of a divergent branch.
    let module =
        Producer::Translator15O0.compile(&source, &(build_options + " --spirv-ext=+SPV_KHR_subgroup_rotate"))?;
    Ok(fs::write(&options.output, module)?)
}

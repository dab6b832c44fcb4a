//! `ferrule run`.

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use clap::Args;

use crate::toolchain::neighbour;

/// Debian's loader takes a library in the first. The Khronos loader finds no directory there, and takes the second.
pub const LOADER_VARIABLES: [&str; 2] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];

/// Runs a program with Ferrule as its only OpenCL platform
#[derive(Args)]
#[command(after_help = "Example:\n  ferrule run -- clinfo --list")]
pub struct Options {
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM")]
    command: Vec<OsString>,
}

/// The driver that was installed with this program.
pub fn library() -> Result<PathBuf> {
    let path = neighbour("libferrule.so")?;
    ensure!(path.is_file(), "{} is missing: install Ferrule again", path.display());
    let has_colon = path.as_os_str().as_encoded_bytes().contains(&b':');
    ensure!(!has_colon, "{}: the loader cannot be given a path with a colon", path.display());
    Ok(path)
}

/// Returns only if the program cannot be started.
pub fn run(options: &Options) -> Result<()> {
    let (library, program) = (library()?, &options.command[0]);
    let error =
        Command::new(program).args(&options.command[1..]).envs(LOADER_VARIABLES.map(|name| (name, &library))).exec();
    Err(error).with_context(|| program.display().to_string())
}

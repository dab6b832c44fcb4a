//! Every developer command: `cargo xtask COMMAND`.

mod bundle;
mod cargo;
mod check;
mod process;
mod system;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Result, bail};

use process::Run;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  demo                    Build, then run a SPIR-V kernel on the default device, cold and warm
  test                    Check formatting and lints, then run every test
  build                   Make the release build
  bench [OPTION...]       Build, then run ferrule-bench (see `cargo xtask bench --help`)
  bundle [--skip-tests]   Pack the tests and the benchmark for a machine without Rust or LLVM

Each command first installs the Debian 12 packages that it needs and that are missing.";

fn main() -> ExitCode {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    match dispatch(&arguments.iter().map(String::as_str).collect::<Vec<_>>()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn dispatch(arguments: &[&str]) -> Result<()> {
    std::env::set_current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(".."))?;
    match arguments {
        ["demo"] => demo(),
        ["test"] => check::run(),
        ["build"] => {
            system::require(&[system::BUILD])?;
            println!("Built in {}", cargo::build(&[])?.directory()?.display());
            Ok(())
        }
        ["bench", options @ ..] => {
            system::require(&[system::BUILD, system::PRODUCERS])?;
            Command::new(cargo::build(&[])?.program("ferrule-bench")?).args(options).run()
        }
        ["bundle"] => bundle::run(true),
        ["bundle", "--skip-tests"] => bundle::run(false),
        [] | ["help" | "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!("`{}` is not a command\n\n{USAGE}", arguments.join(" ")),
    }
}

/// Runs the Rust example twice over a new cache, with the library just built as the loader's only platform.
fn demo() -> Result<()> {
    system::require(&[system::BUILD, system::ASSEMBLER])?;
    let built = cargo::build(&["--lib", "--bins", "--examples"])?;
    let scratch = tempfile::tempdir()?;
    let module = scratch.path().join("scale.spv");
    Command::new("spirv-as").args(["--target-env", "spv1.2", "examples/scale.spvasm", "-o"]).arg(&module).run()?;

    for cache in ["Cold", "Warm"] {
        println!("\n{cache} cache:");
        let mut example = Command::new(built.program("specialize")?);
        example.arg(&module).env("FERRULE_CACHE_DIR", scratch.path().join("cache"));
        ferrule_client::loader::offer_only(&built.directory()?.join("libferrule.so"), scratch.path())?
            .apply(&mut example);
        example.run()?;
    }
    Ok(())
}

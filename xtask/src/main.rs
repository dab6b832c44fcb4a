//! Every developer command: `cargo xtask COMMAND`.

mod bundle;
mod cargo;
mod check;
mod dist;
mod install;
mod layout;
mod licenses;
mod process;
mod system;
#[cfg(test)]
mod tests;

use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::{Context, Result, bail};

use install::Destination;
use process::Run;

const USAGE: &str = "\
Usage: cargo xtask COMMAND

  demo                    Build, then run a SPIR-V kernel on the default device, cold and warm
  test                    Check formatting and lints, then run every test
  build                   Make the release build
  bench [OPTION...]       Build, then run ferrule-bench (see `cargo xtask bench --help`)
  bundle [--skip-tests]   Pack the tests and the benchmark for a machine without Rust or LLVM
  install [--prefix DIR]  Install for the whole system, in /usr/local, or only under DIR
  uninstall [--prefix DIR]
  dist                    Make a Debian package and a relocatable tarball in target/dist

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

/// The top of the source tree. Paths on the command line are relative to wherever the user is.
fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("this package is inside the workspace")
}

fn dispatch(arguments: &[&str]) -> Result<()> {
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
        ["install", options @ ..] => {
            let destination = destination(options)?;
            system::require(&[system::BUILD])?;
            destination.install(cargo::build(&[])?.directory()?)
        }
        ["uninstall", options @ ..] => destination(options)?.uninstall(),
        ["dist"] => distribute(),
        [] | ["help" | "-h" | "--help"] => {
            println!("{USAGE}");
            Ok(())
        }
        _ => bail!("`{}` is not a command\n\n{USAGE}", arguments.join(" ")),
    }
}

fn destination(options: &[&str]) -> Result<Destination> {
    let prefix = match options {
        [] => return Ok(Destination::system()),
        ["--prefix", prefix] => Some(*prefix),
        [option] => option.strip_prefix("--prefix="),
        _ => None,
    };
    let prefix = prefix.filter(|prefix| !prefix.is_empty()).context("the one option is `--prefix DIR`")?;
    Ok(Destination::private(std::path::absolute(prefix)?))
}

fn distribute() -> Result<()> {
    const LEVEL: u32 = 6;
    system::require(&[system::BUILD, system::PACKING])?;
    let built = cargo::build(&[])?;
    let products = built.directory()?;
    for pack in [dist::tarball, dist::deb] {
        println!("{}", pack(products, &products.with_file_name("dist"), LEVEL)?.display());
    }
    Ok(())
}

/// Runs the Rust example twice over a new cache, with the library just built as the loader's only platform.
fn demo() -> Result<()> {
    system::require(&[system::BUILD, system::ASSEMBLER])?;
    let built = cargo::build(&["--lib", "--bins", "--examples"])?;
    let scratch = tempfile::tempdir()?;
    let module = scratch.path().join("scale.spv");
    Command::new("spirv-as")
        .args(["--target-env", "spv1.2", "-o"])
        .arg(&module)
        .arg(root().join("examples/scale.spvasm"))
        .run()?;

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

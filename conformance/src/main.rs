//! `ferrule-conformance`: runs outside test suites on Ferrule, and compares the outcome with checked-in baselines.

mod baseline;
mod driver;
mod jobs;
mod notes;
mod offline_compiler;
mod plan;
mod process;
mod programs;
mod report;
mod results;
mod run;
mod suite;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, Parser, Subcommand};

use baseline::Baselines;
use notes::Notes;
use results::Results;

/// Runs the Khronos conformance suite (CTS) and piglit on Ferrule.
#[derive(Parser)]
#[command(
    after_help = "Example:\n  ferrule-conformance run --cts ~/cts/test_conformance --device cpu api 'basic/vload*'"
)]
struct Options {
    #[command(subcommand)]
    command: Command,
    /// The directory of the baselines and their notes
    #[arg(long, global = true, default_value = "conformance/baselines", value_name = "DIR")]
    baselines: PathBuf,
}

#[derive(Subcommand)]
enum Command {
    /// Runs tests, and fails if one does worse than its baseline
    Run(run::Options),
    /// Compares results with the baselines, and fails if a test did worse
    Compare(Files),
    /// Merges results into the baselines
    Record {
        #[command(flatten)]
        files: Files,
        /// Drops the other tests of the results' programs, as when a suite has renamed or removed some
        #[arg(long)]
        replace: bool,
    },
    /// Prints the output of the failed tests among results
    Logs {
        #[command(flatten)]
        files: Files,
        /// Only these tests, named as for `run`
        #[arg(long, value_name = "TESTS")]
        only: Vec<String>,
    },
    /// Sums up the baselines
    Status,
    /// Times a whole job of each application, beside another driver
    Jobs(jobs::Options),
    /// Prints the name of the device that a test would get
    #[command(hide = true)]
    Probe,
    /// What the CTS calls in its SPIR-V mode
    #[command(hide = true)]
    OfflineCompiler(offline_compiler::Options),
}

#[derive(Args)]
struct Files {
    /// Files that `run` wrote, here or on other machines. A later result of a test replaces an earlier one
    #[arg(required = true)]
    results: Vec<PathBuf>,
}

fn main() -> ExitCode {
    match execute(Options::parse()) {
        Ok(true) => ExitCode::SUCCESS,
        Ok(false) => ExitCode::FAILURE,
        Err(error) => {
            eprintln!("error: {error:#}");
            ExitCode::from(2)
        }
    }
}

/// Tells whether no test did worse than its baseline.
fn execute(Options { command, baselines }: Options) -> Result<bool> {
    let (baselines, notes) = (Baselines::new(&baselines), || Notes::read(&baselines));
    match command {
        Command::Run(options) => {
            let (before, notes) = (baselines.read()?, notes()?);
            return Ok(report::compare(&run::run(&options, &before)?, &before, &notes));
        }
        Command::Compare(files) => {
            return Ok(report::compare(&Results::read(&files.results)?, &baselines.read()?, &notes()?));
        }
        Command::Record { files, replace } => {
            let (mut all, new) = (baselines.read()?, Results::read(&files.results)?);
            if replace {
                all.drop_programs_of(&new);
            }
            all.extend(new);
            baselines.write(&all)?;
            report::status(&all, &notes()?);
        }
        Command::Logs { files, only } => report::logs(&Results::read(&files.results)?, &plan::Selection::new(&only)?),
        Command::Status => report::status(&baselines.read()?, &notes()?),
        Command::Jobs(options) => return jobs::run(&options),
        Command::Probe => driver::print_device()?,
        Command::OfflineCompiler(options) => offline_compiler::compile(&options)?,
    }
    Ok(true)
}

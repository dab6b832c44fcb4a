//! `ferrule`: tools for people who ship kernels, and for those who run them.

mod bindgen;
mod cache;
mod compile;
mod devices;
mod doctor;
mod files;
mod inspect;
mod link;
mod pack;
mod run;
mod source;
mod toolchain;

use std::io;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};

/// Tools for OpenCL kernels, and for the Ferrule driver.
#[derive(Parser)]
#[command(name = "ferrule", version, after_help = "Example:\n  ferrule run -- clinfo --list")]
enum Command {
    Compile(compile::Options),
    Inspect(inspect::Options),
    Link(link::Options),
    Pack(pack::Options),
    Bindgen(bindgen::Options),
    Run(run::Options),
    /// Checks the installation, runs a kernel, and says how to mend what is wrong
    #[command(after_help = "Example:\n  ferrule doctor")]
    Doctor,
    /// Shows or empties the compile cache
    #[command(subcommand, after_help = "Example:\n  ferrule cache stats")]
    Cache(cache::Command),
    /// Prints a shell's completions for this command
    #[command(after_help = "Example:\n  source <(ferrule completions bash)")]
    Completions {
        shell: clap_complete::Shell,
    },
    /// Prints the manual page
    #[command(after_help = "Example:\n  ferrule manual | man -l -")]
    Manual,
}

fn main() -> ExitCode {
    ferrule_settings::init_logging();
    let mut code = ExitCode::SUCCESS;
    let outcome = match Command::parse() {
        Command::Compile(options) => compile::run(&options),
        Command::Inspect(options) => inspect::run(&options),
        Command::Link(options) => link::run(&options),
        Command::Pack(options) => pack::run(&options),
        Command::Bindgen(options) => bindgen::run(&options),
        Command::Run(options) => run::run(&options).map(|status| code = status),
        Command::Doctor => doctor::run(),
        Command::Cache(command) => cache::run(&command),
        Command::Completions { shell } => completions(shell),
        Command::Manual => manual(),
    };
    match outcome {
        Ok(()) => code,
        // Whoever read the output has had enough of it.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::FAILURE
        }
        Err(error) => {
            eprintln!("ferrule: {}", format!("{error:#}").trim_end());
            ExitCode::FAILURE
        }
    }
}

fn completions(shell: clap_complete::Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Command::command(), "ferrule", &mut script);
    files::print(script)
}

/// One page, with a part for each command.
fn manual() -> Result<()> {
    let (mut command, mut page) = (Command::command().disable_help_subcommand(true), Vec::new());
    command.build();
    let whole = clap_mangen::Man::new(command.clone());
    whole.render_title(&mut page)?;
    whole.render_name_section(&mut page)?;
    whole.render_synopsis_section(&mut page)?;
    for part in command.get_subcommands_mut() {
        let help = part.render_long_help().to_string();
        let mut roff = clap_mangen::roff::Roff::new();
        roff.control("SH", [&*part.get_name().to_uppercase()]).control("nf", []);
        help.lines().for_each(|line| _ = roff.text([clap_mangen::roff::roman(line)]));
        roff.control("fi", []).to_writer(&mut page)?;
    }
    files::print(page)
}

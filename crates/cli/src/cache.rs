//! `ferrule cache`.

use anyhow::{Context, Result};
use clap::Subcommand;
use ferrule_cache::Config;

use crate::files;
use crate::toolchain::Toolchain;

#[derive(Subcommand)]
pub enum Command {
    /// Prints the cache's directory, its size and its limit
    Stats,
    /// Removes every entry. Programs may be running meanwhile
    Clear,
}

pub fn run(command: &Command) -> Result<()> {
    let config = Toolchain::new()?.config;
    match command {
        Command::Stats => files::print(summary(&config)? + "\n"),
        Command::Clear => ferrule_cache::clear(&config).context("cannot clear the cache"),
    }
}

pub fn summary(config: &Config) -> Result<String> {
    let Some(directory) = &config.directory else { return Ok("nothing is kept on disk".to_owned()) };
    let (entries, bytes) = ferrule_cache::usage(config).with_context(|| directory.display().to_string())?;
    let mebibytes = |bytes: u64| bytes as f64 / f64::from(1 << 20);
    let (used, limit) = (mebibytes(bytes), mebibytes(config.disk_size));
    Ok(format!("{}: {entries} entries, {used:.1} MiB of {limit:.0} MiB", directory.display()))
}

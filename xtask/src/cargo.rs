//! Cargo's builds. Every command takes the whole workspace in the release profile, so nothing is compiled twice.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;

use crate::process::Run;

pub fn command() -> Command {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(crate::root());
    // `cargo run` describes this package in the environment. Build scripts that watch those variables would run again.
    for (name, _) in std::env::vars_os() {
        if name.to_str().is_some_and(|name| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_")) {
            cargo.env_remove(name);
        }
    }
    cargo
}

pub fn on_workspace(subcommand: &str) -> Command {
    let mut cargo = command();
    cargo.args([subcommand, "--release", "--workspace"]);
    cargo
}

/// The programs that a build made or found fresh, by the names of their targets.
pub struct Built(HashMap<String, PathBuf>);

/// Builds the targets that `selection` names: the libraries and programs if it is empty.
pub fn build(selection: &[&str]) -> Result<Built> {
    let messages = on_workspace("build").args(selection).arg("--message-format=json-render-diagnostics").text()?;
    let mut programs = HashMap::new();
    for line in messages.lines() {
        let message: Value = serde_json::from_str(line)?;
        // A program's unit tests have the program's name.
        let is_unit_test = message["profile"]["test"] == true && message["target"]["kind"][0] != "test";
        if let (Some(name), Some(path)) = (message["target"]["name"].as_str(), message["executable"].as_str())
            && !is_unit_test
        {
            programs.insert(name.to_owned(), path.into());
        }
    }
    Ok(Built(programs))
}

impl Built {
    pub fn program(&self, name: &str) -> Result<&Path> {
        self.0.get(name).map(PathBuf::as_path).with_context(|| format!("the build made no program named {name}"))
    }

    /// The directory of the library and the programs, wherever Cargo is set to put it.
    pub fn directory(&self) -> Result<&Path> {
        self.program("ferrule-compiler")?.parent().context("the compiler is in no directory")
    }
}

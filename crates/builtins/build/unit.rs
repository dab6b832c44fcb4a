//! Where the library's code comes from: our sources through clang, and libclc.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::Cache;
use crate::split::{Piece, split};

const CLANG: &str = "clang-22";

pub const LIBCLC: &str = "/usr/lib/clc/nvptx64--.bc";

/// The pieces of one source for one device. A source that does not tell the devices apart is compiled once.
pub fn compile(source: &Path, device: &str, cache: &Cache) -> Result<Vec<Piece>> {
    let clang = |action: &[&str]| {
        let mut command = Command::new(CLANG);
        command.arg("@cl/compile_flags.txt").args(["-Icl", "-D", device, "-o", "-"]).args(action).arg(source);
        let output = command.output().with_context(|| format!("cannot run {CLANG}"))?;
        ensure!(output.status.success(), "for {device}:\n{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    };
    let input = (clang(&["-E", "-P"])?, fs::read("cl/compile_flags.txt")?);
    cache.pieces(input, || split(&clang(&["-c", "-emit-llvm", "-DDECLARE_BUILTINS"])?, |_| true))
}

/// The pieces of libclc, which serve both devices.
pub fn libclc(cache: &Cache) -> Result<Vec<Piece>> {
    let bitcode = fs::read(LIBCLC).with_context(|| format!("cannot read {LIBCLC}, of the package libclc-22"))?;
    cache.pieces(&bitcode, || split(&bitcode, |_| true))
}

//! Runs clang on one source.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::cache::Cache;
use crate::split::{Piece, split};

const CLANG: &str = "clang-22";
const TARGET: &str = "--target=nvptx64-unknown-unknown";

/// The pieces of one source for one device. A source that does not tell the devices apart is compiled once.
pub fn compile(source: &Path, device: &str, cache: &Cache) -> Result<Vec<Piece>> {
    let clang = |action: &[&str]| {
        let mut command = Command::new(CLANG);
        if source.extension().is_some_and(|extension| extension == "cl") {
            command.arg("@cl/compile_flags.txt");
        }
        // The other sources compile sooner without the declarations for images.
        if source.starts_with("cl/image") {
            command.args(["-Xclang", "-cl-ext=+all"]);
        }
        command
            .args([TARGET, "-O2", "-fomit-frame-pointer", "-fno-ident", "-Icl", "-D", device, "-o", "-"])
            .args(action)
            .arg(source);
        let output = command.output().with_context(|| format!("cannot run {CLANG}"))?;
        ensure!(output.status.success(), "for {device}:\n{}", String::from_utf8_lossy(&output.stderr));
        Ok(output.stdout)
    };
    let input = (clang(&["-E", "-P"])?, fs::read("cl/compile_flags.txt")?);
    cache.pieces(input, || split(&clang(&["-c", "-emit-llvm", "-DDECLARE_BUILTINS"])?))
}

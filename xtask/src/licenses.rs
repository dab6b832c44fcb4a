//! The licences of the code that is linked into the library, the compiler and the command.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::cargo;
use crate::process::Run;

/// The compiler's static libraries, each with the package that holds its notice.
const STATIC_LIBRARIES: [(&str, &str); 4] = [
    ("LLVM and clang", "llvm-22-dev"),
    ("libstdc++", "libstdc++6"),
    ("zlib", "zlib1g-dev"),
    ("Zstandard", "libzstd-dev"),
];

pub fn of_what_is_linked() -> Result<String> {
    let mut text = section("Rust's standard library", "Copyright The Rust Project Contributors. MIT OR Apache-2.0.");
    for (name, package) in STATIC_LIBRARIES {
        let path = format!("/usr/share/doc/{package}/copyright");
        text += &section(name, &fs::read_to_string(&path).with_context(|| format!("cannot read {path}"))?);
    }

    let roots = ["--package=ferrule", "--package=ferrule-compiler", "--package=ferrule-cli"];
    let tree = cargo::command().args(["tree", "--edges=normal,no-proc-macro", "--prefix=none"]).args(roots).text()?;
    let linked: BTreeSet<_> = tree.lines().map(|line| line.trim_end_matches(" (*)")).collect();
    let metadata = cargo::command().args(["metadata", "--format-version=1", "--filter-platform=host-tuple"]).text()?;
    let metadata: Value = serde_json::from_str(&metadata)?;
    for package in metadata["packages"].as_array().context("Cargo lists no packages")? {
        let field = |name: &str| package[name].as_str().unwrap_or_default();
        // The tree follows the workspace's own packages with their paths, so they never match.
        let name = format!("{} v{}", field("name"), field("version"));
        if linked.contains(name.as_str()) {
            let mut notices = notices(&Path::new(field("manifest_path")).with_file_name(""))?;
            if notices.is_empty() {
                ensure!(field("license").contains("Apache-2.0"), "{name} ships no text of its licence");
                notices = "Used under the Apache License 2.0, whose text is in LICENSE-APACHE.".into();
            }
            text += &section(&format!("{name} ({}) {}", field("license"), field("repository")), &notices);
        }
    }
    Ok(text)
}

/// The licence files of a package, and of any C library that it carries.
fn notices(directory: &Path) -> Result<String> {
    let names = ["(", "-iname", "LICENSE*", "-o", "-iname", "COPYING*", "-o", "-iname", "NOTICE*", ")"];
    let found = Command::new("find").args([".", "-type", "f"]).args(names).current_dir(directory).text()?;
    let texts = BTreeSet::from_iter(found.lines()).into_iter().map(|path| fs::read_to_string(directory.join(path)));
    Ok(texts.collect::<Result<Vec<_>, _>>()?.join("\n"))
}

fn section(title: &str, body: &str) -> String {
    format!("{rule}\n{title}\n{rule}\n\n{}\n\n", body.trim_end(), rule = "=".repeat(80))
}

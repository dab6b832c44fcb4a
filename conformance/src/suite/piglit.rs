//! piglit's `cl` tests. Each is a program, or a file for the program `cl-program-tester`, and its last word is a line
//! such as `PIGLIT: {"result": "pass" }`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use super::{Job, cut_short, told};
use crate::process::Ending;
use crate::programs::Program;
use crate::results::{Outcome, Verdict};

const TESTER: &str = "bin/cl-program-tester";

pub fn list(program: &Program, directory: &Path) -> Result<Option<Vec<String>>> {
    let tests = find(program, directory)?;
    Ok((!tests.is_empty()).then(|| tests.into_keys().collect()))
}

/// Each test's file, by its name: what follows the prefix in the table, without an extension.
fn find(program: &Program, directory: &Path) -> Result<BTreeMap<String, PathBuf>> {
    let mut tests = BTreeMap::new();
    for prefix in program.path.split(' ').map(|pattern| pattern.trim_end_matches('*')) {
        let mut pending = vec![directory.join(prefix.rsplit_once('/').map_or("", |(parent, _)| parent))];
        while let Some(path) = pending.pop() {
            if path.is_dir() {
                pending.extend(fs::read_dir(&path)?.map(|file| Ok(file?.path())).collect::<Result<Vec<_>>>()?);
                continue;
            }
            let relative = path.strip_prefix(directory)?.to_string_lossy();
            let Some(rest) = relative.strip_prefix(prefix).filter(|_| relative != TESTER) else { continue };
            let name = rest.strip_suffix(".cl").or(rest.strip_suffix(".program_test"));
            if let Some(name) = name.or(prefix.starts_with("bin/").then_some(rest)) {
                tests.insert(name.to_owned(), path.clone());
            }
        }
    }
    Ok(tests)
}

pub fn run(job: &Job<'_>) -> Result<Vec<(String, Verdict)>> {
    let test = &job.batch.tests[0];
    let path = find(job.batch.program, job.directory)?.remove(test).with_context(|| format!("{test} is gone"))?;
    let is_program = path.starts_with(job.directory.join("bin"));
    let mut command = Command::new(if is_program { path.clone() } else { job.directory.join(TESTER) });
    command.args((!is_program).then_some(path)).current_dir(job.directory);

    let transcript = job.execute(command, |_| None)?;
    let section = &transcript.sections[0];
    let word = section.lines().rev().find_map(|line| line.split_once(r#"PIGLIT: {"result": ""#)?.1.split('"').next());
    let verdict = match (transcript.ending, word) {
        (Ending::Exited(status), Some(word)) if status.code().is_some() => Some(match word {
            "pass" => told(Outcome::Passed, section),
            "skip" => told(Outcome::Skipped, section),
            _ => told(Outcome::Failed, section),
        }),
        (ending, _) => cut_short(ending, section),
    };
    Ok(verdict.map(|verdict| (test.clone(), verdict)).into_iter().collect())
}

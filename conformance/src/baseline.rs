//! The checked-in results: a file `SUITE-DEVICE.toml` with a table for each program, laid out so that a new run
//! changes few lines.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use crate::programs::Program;
use crate::results::{Outcome, Results, TestId, Verdict};

pub struct Baselines<'a> {
    directory: &'a Path,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Table {
    /// What its tests last ran on, but for those in `other_commits`.
    commit: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    passed: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    not_run: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    failed: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    skipped: BTreeMap<String, String>,
    /// Of the tests that take a second or more, to the nearest power of two. Slow tests start first.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    seconds: BTreeMap<String, u64>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    other_commits: BTreeMap<String, String>,
}

impl<'a> Baselines<'a> {
    pub fn new(directory: &'a Path) -> Self {
        Self { directory }
    }

    pub fn read(&self) -> Result<Results> {
        let mut results = Results::default();
        let files = fs::read_dir(self.directory);
        for file in files.with_context(|| format!("no baselines in {}: pass --baselines", self.directory.display()))? {
            let file = file?;
            let (name, path) = (file.file_name(), file.path());
            let Some((_, device)) = name.to_str().and_then(|name| name.strip_suffix(".toml")?.split_once('-')) else {
                continue;
            };
            let place = || path.display().to_string();
            let tables: BTreeMap<String, Table> = toml::from_str(&fs::read_to_string(&path)?).with_context(place)?;
            for (program, table) in tables {
                for (test, verdict) in table.verdicts() {
                    results.add(TestId { device: device.into(), program: program.clone(), test }, verdict);
                }
            }
        }
        Ok(results)
    }

    pub fn write(&self, results: &Results) -> Result<()> {
        let mut files: BTreeMap<String, BTreeMap<&str, Table>> = BTreeMap::new();
        for ((device, program), tests) in results.by_program() {
            let suite = Program::named(program).with_context(|| format!("no program is called {program:?}"))?;
            let file = files.entry(format!("{}-{device}.toml", suite.kind.suite())).or_default();
            file.insert(program, Table::of(&tests));
        }
        for (name, tables) in files {
            let text = format!("# Written by `ferrule-conformance record`.\n\n{}", toml::to_string_pretty(&tables)?);
            fs::write(self.directory.join(&name), text).with_context(|| format!("cannot write {name}"))?;
        }
        Ok(())
    }
}

/// The commits that tests ran on, the most frequent first.
pub fn commits<'a>(tests: &[(&TestId, &'a Verdict)]) -> Vec<&'a str> {
    let mut counts = BTreeMap::new();
    for (_, verdict) in tests.iter().filter(|(_, verdict)| verdict.outcome != Outcome::NotRun) {
        *counts.entry(&*verdict.commit).or_insert(0) += 1;
    }
    let mut commits: Vec<_> = counts.keys().copied().collect();
    commits.sort_by_key(|commit| -counts[commit]);
    commits
}

impl Table {
    fn of(tests: &[(&TestId, &Verdict)]) -> Self {
        let mut table = Self { commit: commits(tests).first().copied().unwrap_or_default().into(), ..Self::default() };
        for (TestId { test, .. }, verdict) in tests {
            match verdict.outcome {
                Outcome::Passed => table.passed.push(test.clone()),
                Outcome::Failed => _ = table.failed.insert(test.clone(), verdict.reason.clone()),
                Outcome::Skipped => _ = table.skipped.insert(test.clone(), verdict.reason.clone()),
                Outcome::NotRun => table.not_run.push(test.clone()),
            }
            if verdict.seconds >= 1.0 {
                table.seconds.insert(test.clone(), verdict.seconds.log2().round().exp2() as u64);
            }
            if verdict.outcome != Outcome::NotRun && verdict.commit != table.commit {
                table.other_commits.insert(test.clone(), verdict.commit.clone());
            }
        }
        table
    }

    fn verdicts(self) -> impl Iterator<Item = (String, Verdict)> {
        let Self { commit, passed, not_run, failed, skipped, seconds, other_commits } = self;
        let tests = (passed.into_iter().map(|test| (test, Verdict::new(Outcome::Passed, ""))))
            .chain(not_run.into_iter().map(|test| (test, Verdict::new(Outcome::NotRun, ""))))
            .chain(failed.into_iter().map(|(test, reason)| (test, Verdict::new(Outcome::Failed, reason))))
            .chain(skipped.into_iter().map(|(test, reason)| (test, Verdict::new(Outcome::Skipped, reason))));
        tests.map(move |(test, verdict)| {
            let seconds = seconds.get(&test).map_or(0.0, |&seconds| seconds as f64);
            let commit = other_commits.get(&test).unwrap_or(&commit).clone();
            (test, Verdict { seconds, commit, ..verdict })
        })
    }
}

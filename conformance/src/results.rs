//! What became of each test, and the file in which a run keeps that.
//!
//! The file has one line of JSON for each result, appended as it comes, so that a run that is killed loses nothing.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::{fmt, ops};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use crate::programs::Program;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct TestId {
    /// A value of `FERRULE_DEVICES`.
    pub device: String,
    pub program: String,
    pub test: String,
}

impl fmt::Display for TestId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}/{}", self.device, self.program, self.test)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Passed,
    Failed,
    Skipped,
    NotRun,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub outcome: Outcome,
    /// Why it failed or was skipped, in the test's words where it has any.
    pub reason: String,
    pub seconds: f64,
    /// The output of a test that failed.
    pub log: String,
    pub commit: String,
}

impl Verdict {
    pub fn new(outcome: Outcome, reason: impl Into<String>) -> Self {
        Self { outcome, reason: reason.into(), seconds: 0.0, log: String::new(), commit: String::new() }
    }
}

#[derive(Debug, Default, PartialEq)]
pub struct Results(BTreeMap<TestId, Verdict>);

impl Results {
    pub fn read(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut results = Self::default();
        for path in paths.iter().map(AsRef::as_ref) {
            let text = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            for (number, line) in (1..).zip(whole_lines(&text).split_inclusive(|&byte| byte == b'\n')) {
                let place = || format!("{}:{number}", path.display());
                let (id, verdict): (TestId, _) = serde_json::from_slice(line).with_context(place)?;
                ensure!(Program::named(&id.program).is_some(), "{}: no program is called {:?}", place(), id.program);
                check_device(&id.device).with_context(place)?;
                results.add(id, verdict);
            }
        }
        Ok(results)
    }

    /// Not running a test says nothing against an earlier result.
    pub fn add(&mut self, id: TestId, verdict: Verdict) {
        if verdict.outcome != Outcome::NotRun || !self.contains_key(&id) {
            self.0.insert(id, verdict);
        }
    }

    pub fn extend(&mut self, later: Self) {
        later.0.into_iter().for_each(|(id, verdict)| self.add(id, verdict));
    }

    /// Only on the devices on which `other` has them.
    pub fn drop_programs_of(&mut self, other: &Self) {
        let programs = other.by_program();
        self.0.retain(|id, _| !programs.contains_key(&(&*id.device, &*id.program)));
    }

    pub fn outcome(&self, id: &TestId) -> Outcome {
        self.get(id).map_or(Outcome::NotRun, |verdict| verdict.outcome)
    }

    /// By device, then by program.
    pub fn by_program(&self) -> BTreeMap<(&str, &str), Vec<(&TestId, &Verdict)>> {
        let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (id, verdict) in self.iter() {
            groups.entry((&*id.device, &*id.program)).or_default().push((id, verdict));
        }
        groups
    }
}

impl ops::Deref for Results {
    type Target = BTreeMap<TestId, Verdict>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

/// A device is part of its baselines' file names.
pub fn check_device(device: &str) -> Result<()> {
    ensure!(device.split(',').all(|name| matches!(name, "cpu" | "cuda")), "{device:?} is not a list of cpu and cuda");
    Ok(())
}

/// Without a last line that was cut short.
fn whole_lines(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte == b'\n').map_or(0, |end| end + 1)]
}

/// A file of results, open for more.
pub struct Journal(File);

impl Journal {
    /// Also gives what an earlier run left in it.
    pub fn open(path: &Path) -> Result<(Self, Results)> {
        let open = || {
            path.parent().map_or(Ok(()), fs::create_dir_all)?;
            File::options().append(true).create(true).open(path)
        };
        let file = open().with_context(|| format!("cannot write {}", path.display()))?;
        let earlier = Results::read(&[path])?;
        file.set_len(whole_lines(&fs::read(path)?).len() as u64)?;
        Ok((Self(file), earlier))
    }

    pub fn append(&mut self, id: &TestId, verdict: &Verdict) -> Result<()> {
        Ok(self.0.write_all((serde_json::to_string(&(id, verdict))? + "\n").as_bytes())?)
    }
}

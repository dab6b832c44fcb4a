//! What differs between suites: how their tests are listed and started, and how they tell their outcome.

mod cts;
mod piglit;
pub mod pytest;

use std::path::Path;
use std::process::Command;

use anyhow::Result;

use crate::driver::{Driver, add_layer};
use crate::plan::Batch;
use crate::process::{self, Ending, Limits, Section, Transcript};
use crate::programs::Program;
use crate::results::{Outcome, Verdict};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Cts,
    /// The CTS, with every source translated to SPIR-V first.
    CtsSpirv,
    /// To the CTS, all conversions are one test. Here they are 33, by their types.
    CtsConversions,
    /// The CTS's image programs. On a GPU they run at a few sizes, and elsewhere at every small one.
    CtsImages,
    Piglit,
    Pytest,
}

pub struct Job<'a> {
    pub batch: &'a Batch,
    /// The suite's, as an absolute path.
    pub directory: &'a Path,
    pub driver: &'a Driver,
    pub limits: Limits,
    pub takes_turns: bool,
}

impl Kind {
    pub fn suite(self) -> &'static str {
        match self {
            Self::Piglit => "piglit",
            Self::Pytest => "applications",
            _ => "cts",
        }
    }

    pub fn shares_processes(self) -> bool {
        matches!(self, Self::Cts | Self::CtsSpirv | Self::CtsImages | Self::Pytest)
    }

    /// `None` if the directory lacks the program.
    pub fn list(
        self,
        program: &Program,
        directory: &Path,
        driver: &Driver,
        device: &str,
    ) -> Result<Option<Vec<String>>> {
        match self {
            Self::Piglit => piglit::list(program, directory),
            Self::Pytest => pytest::list(program, directory, driver, device),
            _ => cts::list(program, directory),
        }
    }

    /// Gives a verdict on at least one test, unless the deadline came. The others are to be run again.
    pub fn run(self, job: &Job<'_>) -> Result<Vec<(String, Verdict)>> {
        match self {
            Self::Piglit => piglit::run(job),
            Self::Pytest => pytest::run(job),
            _ => cts::run(job),
        }
    }
}

impl Job<'_> {
    fn execute(&self, mut command: Command, announced: impl FnMut(&str) -> Option<String>) -> Result<Transcript> {
        self.driver.offer(&self.batch.device, &mut command);
        if self.takes_turns {
            add_layer(&mut command)?.env("FERRULE_LAYER_TURNS", self.driver.turns());
        }
        Ok(process::run(command, self.limits, announced)?)
    }
}

/// The verdict on a test that told its own outcome. The reason is the first of its lines that sounds like one.
fn told(outcome: Outcome, section: &Section) -> Verdict {
    let words: &[&str] = match outcome {
        Outcome::Failed => &["error", "fail", "mismatch", "expect", "unable", "could not"],
        Outcome::Skipped => &["skip", "not support", "unsupported", "requires"],
        Outcome::Passed | Outcome::NotRun => &[],
    };
    let sounds_like_reason = |line: &&str| {
        // A test's own name may have any word in it.
        let line = line.replace(&section.test, "").to_lowercase();
        words.iter().any(|word| line.contains(word))
    };
    let reason = section.lines().find(sounds_like_reason).map(tidy);
    let log = if outcome == Outcome::Failed { section.text() } else { String::new() };
    let unexplained = if outcome == Outcome::Passed { "" } else { "it gave no reason" };
    Verdict { seconds: section.seconds, log, ..Verdict::new(outcome, reason.unwrap_or(unexplained.into())) }
}

/// The verdict on the test that was running when its process ended without an outcome. `None` at the deadline.
fn cut_short(ending: Ending, section: &Section) -> Option<Verdict> {
    let reason = match ending {
        Ending::Exited(status) => format!("the process ended with {status}"),
        Ending::TimedOut(limit) => format!("timed out after {limit:?}"),
        Ending::Deadline => return None,
    };
    Some(Verdict { reason, ..told(Outcome::Failed, section) })
}

/// A short line, without the directories of the machine that built the suite.
fn tidy(line: &str) -> String {
    let words = line.split_whitespace().map(|word| match word.strip_prefix('/') {
        Some(path) => path.rsplit('/').next().unwrap_or(path),
        None => word,
    });
    words.collect::<Vec<_>>().join(" ").chars().take(200).collect()
}

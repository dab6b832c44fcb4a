//! Applications, whose tests run under pytest: their own suites, and the `try_*.py` that are built in for those that
//! ship none. The plugin `announce.py` tells what happens in lines such as `@start NAME` and `@failed REASON`.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::{Job, cut_short, tidy, told};
use crate::driver::Driver;
use crate::process::{Ending, Section};
use crate::programs::Program;
use crate::results::{Outcome, Verdict};

macro_rules! files {
    ($($name:literal)*) => { &[$(($name, include_str!(concat!("../../applications/", $name)))),*] };
}

const FILES: &[(&str, &str)] = files! {
    "announce.py" "algorithms.cpp" "try_boost.py" "try_clblast.py" "try_clesperanto.py" "try_darktable.py" "try_dpnp.py"
    "try_ffmpeg.py" "try_hashcat.py" "try_opencv.py" "try_openmm.py" "try_tinygrad.py" "try_vkfft.py"
    "jobs.py" "sorting.cpp" "training.py"
};

pub fn write_files(directory: &Path) -> Result<()> {
    Ok(FILES.iter().try_for_each(|(name, text)| fs::write(directory.join(name), text))?)
}

/// Applications keep binaries of their own.
pub fn keep_files_in(directory: &Path, command: &mut Command) {
    command.env("XDG_CACHE_HOME", directory).env("XDG_DATA_HOME", directory);
}

/// pytest for `program`, with the built-in files in `scratch`.
fn pytest(program: &Program, directory: &Path, scratch: &TempDir) -> Result<Command> {
    write_files(scratch.path())?;
    let is_built_in = FILES.iter().any(|file| file.0 == program.path);
    let inherited = env::var_os("PYTHONPATH").unwrap_or_default();
    let search_path = env::join_paths([scratch.path().to_owned()].into_iter().chain(env::split_paths(&inherited)))?;

    let mut command = Command::new("python3");
    command.args(["-m", "pytest", "-p", "announce", "-p", "no:cacheprovider", "-qq", "--tb=short", "--no-summary"]);
    command.args(program.arguments).arg(program.path).current_dir(if is_built_in { scratch.path() } else { directory });
    command.env("PYTHONPATH", search_path).env("DEV", "CL").env("PYOPENCL_TEST", "0");
    keep_files_in(scratch.path(), &mut command);
    Ok(command)
}

pub fn list(program: &Program, directory: &Path, driver: &Driver, device: &str) -> Result<Option<Vec<String>>> {
    /// pytest's statuses for a path that is not there, and for finding no test.
    const ABSENT: [Option<i32>; 2] = [Some(4), Some(5)];
    let scratch = driver.scratch()?;
    let mut command = pytest(program, directory, &scratch)?;
    // Some suites make a test for each device that they find.
    driver.offer(device, command.arg("--collect-only"));
    let output = command.output().context("cannot run python3")?;
    if ABSENT.contains(&output.status.code()) {
        return Ok(None);
    }
    let [listing, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    ensure!(output.status.success(), "pytest cannot list the tests of {}:\n{listing}{errors}", program.name);
    Ok(Some(listing.lines().filter_map(|line| line.strip_prefix("@test ")).map(String::from).collect()))
}

pub fn run(job: &Job<'_>) -> Result<Vec<(String, Verdict)>> {
    let (tests, scratch) = (&job.batch.tests, job.driver.scratch()?);
    let mut command = pytest(job.batch.program, job.directory, &scratch)?;
    command.env("FERRULE_TEST_NAMES", tests.join("\n"));
    // A function is announced once for each of its parameters.
    let mut current = String::new();
    let transcript = job.execute(command, |line| {
        current = line.strip_prefix("@start ").filter(|&test| test != current)?.to_owned();
        Some(current.clone())
    })?;

    let (opening, started) = transcript.sections.split_first().expect("a transcript has an opening");
    let Some((last, earlier)) = started.split_last() else {
        return Ok(tests
            .iter()
            .filter_map(|test| Some((test.clone(), cut_short(transcript.ending, opening)?)))
            .collect());
    };
    let has_ended = matches!(transcript.ending, Ending::Exited(status) if matches!(status.code(), Some(0 | 1)))
        && last.lines().any(|line| line == "@end");
    let last_verdict = if has_ended { Some(judge(last)) } else { cut_short(transcript.ending, last) };
    let verdicts = earlier.iter().map(|section| (section.test.clone(), judge(section)));
    Ok(verdicts.chain(last_verdict.map(|verdict| (last.test.clone(), verdict))).collect())
}

/// A function fails if any of its parameters does, and is skipped only if all are.
fn judge(section: &Section) -> Verdict {
    let words = [("@failed", Outcome::Failed), ("@passed", Outcome::Passed), ("@skipped", Outcome::Skipped)];
    let said = words
        .iter()
        .find_map(|(word, outcome)| Some((*outcome, section.lines().find_map(|line| line.strip_prefix(word))?)));
    let (outcome, reason) = said.unwrap_or((Outcome::Failed, "it told no outcome"));
    Verdict { reason: tidy(reason), ..told(outcome, section) }
}

//! The Khronos conformance suite. A program runs the tests that it is given, announces each as `NAME...`, and writes
//! their outcomes to a JSON file at its end.

use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;

use super::{Job, Kind, cut_short, told};
use crate::driver::add_layer;
use crate::process::{Ending, Transcript};
use crate::programs::Program;
use crate::results::{Outcome, Verdict};

/// With `small_images` a test waits for the device millions of times, and a GPU that processes share takes a time slice
/// for each. Without, it draws three sizes up to a 32nd of the device's limits, which are lowered to this.
const GPU_IMAGE_SIDE: &str = "672";

/// At the full limits `imagedim_*` spend minutes on making random bytes. Only `basic/imagedim_pow2` keeps those.
const IMAGEDIM_SIDE: &str = "8192";

pub fn list(program: &Program, directory: &Path) -> Result<Option<Vec<String>>> {
    let path = directory.join(program.path);
    if !path.is_file() {
        return Ok(None);
    }
    if program.kind == Kind::CtsConversions {
        return Ok(Some(conversions().map(|(name, _)| name).collect()));
    }
    let output =
        Command::new(&path).arg("--list").output().with_context(|| format!("cannot run {}", path.display()))?;
    ensure!(output.status.success(), "{} --list failed: {}", path.display(), String::from_utf8_lossy(&output.stderr));
    let listing = String::from_utf8(output.stdout)?;
    Ok(Some(listing.lines().filter_map(|line| line.strip_prefix('\t')).map(String::from).collect()))
}

/// Each type of result with a few types of source, the number of their first conversion, and how many they have: five
/// roundings for each source, and for an integer result the same again with saturation.
fn conversions() -> impl Iterator<Item = (String, [usize; 2])> {
    const TYPES: &[&str] =
        &["uchar", "char", "ushort", "short", "uint", "int", "half", "float", "double", "ulong", "long"];
    TYPES.iter().flat_map(|&to| TYPES.chunks(4).map(move |sources| (to, sources))).scan(0, |next, (to, sources)| {
        let count = sources.len() * if matches!(to, "half" | "float" | "double") { 5 } else { 10 };
        *next += count;
        Some((format!("{to}_from_{}", sources.join("_")), [*next - count, count]))
    })
}

/// Reads only the outcomes, because the report also has the program's arguments, which it does not escape.
fn read_report(path: &Path) -> Option<HashMap<String, String>> {
    let text = fs::read_to_string(path).ok()?;
    HashMap::deserialize(&mut serde_json::Deserializer::from_str(text.rsplit_once("\"results\":")?.1)).ok()
}

pub fn run(job: &Job<'_>) -> Result<Vec<(String, Verdict)>> {
    let (program, tests, scratch) = (job.batch.program, &job.batch.tests, job.driver.scratch()?);
    let (path, report) = (job.directory.join(program.path), scratch.path().join("report.json"));
    let mut command = Command::new(&path);
    command.current_dir(path.parent().unwrap_or(job.directory)).env("CL_CONFORMANCE_RESULTS_FILENAME", &report);
    command.args(program.arguments);
    if program.kind == Kind::CtsImages && job.batch.is_for_gpu() {
        add_layer(&mut command)?.env("FERRULE_LAYER_IMAGE_SIDE", GPU_IMAGE_SIDE);
    } else if program.kind == Kind::CtsImages {
        command.arg("small_images");
    }
    let is_shortened =
        |test: &String| test == "imagedim_non_pow2" || (test == "imagedim_pow2" && program.kind == Kind::CtsSpirv);
    if tests.iter().any(is_shortened) {
        add_layer(&mut command)?.env("FERRULE_LAYER_IMAGE_SIDE", IMAGEDIM_SIDE);
    }
    if program.kind == Kind::CtsSpirv {
        // The CTS hands this text to a shell, so the path goes in a variable.
        command.env("RUNNER", std::env::current_exe()?).args(["--compilation-program", "\"$RUNNER\" offline-compiler"]);
        command.args(["--compilation-mode", "spir-v", "--disable-spirv-validation", "--compilation-cache-path"]);
        command.arg(scratch.path());
    }

    // By the names that the program uses.
    let mut waiting: HashMap<_, _> = tests.iter().map(|test| (test.as_str(), test)).collect();
    match conversions().find(|(name, _)| program.kind == Kind::CtsConversions && *name == tests[0]) {
        Some((_, range)) => {
            waiting = HashMap::from([("conversions", &tests[0])]);
            command.args(range.map(|number| number.to_string()))
        }
        None => command.args(tests),
    };
    let names = waiting.clone();
    let transcript = job.execute(command, |line| waiting.remove(line.strip_suffix("...")?).cloned())?;

    let outcomes = read_report(&report).into_iter().flatten().filter_map(|(name, word)| {
        let outcome = match &*word {
            "pass" => Outcome::Passed,
            "skip" => Outcome::Skipped,
            _ => Outcome::Failed,
        };
        Some((names.get(&*name)?.as_str(), outcome))
    });
    Ok(judge(tests, &transcript, &outcomes.collect()))
}

fn judge(tests: &[String], transcript: &Transcript, outcomes: &HashMap<&str, Outcome>) -> Vec<(String, Verdict)> {
    let Transcript { sections, ending } = transcript;
    let (opening, started) = sections.split_first().expect("a transcript has an opening");
    if started.is_empty() {
        // The program's own check of the device decided for all its tests, or it never came that far.
        let verdict = |test: &String| match outcomes.get(&**test) {
            Some(&outcome) => Some(told(outcome, opening)),
            None => cut_short(*ending, opening),
        };
        return tests.iter().filter_map(|test| Some((test.clone(), verdict(test)?))).collect();
    }

    let clean_end = match ending {
        Ending::Exited(status) if outcomes.values().any(|&outcome| outcome == Outcome::Failed) => {
            status.code().is_some()
        }
        Ending::Exited(status) => status.success(),
        Ending::TimedOut(_) | Ending::Deadline => false,
    };
    let mut verdicts: Vec<(String, Verdict)> = Vec::new();
    for (index, section) in started.iter().enumerate() {
        let (test, is_last) = (&section.test, index + 1 == started.len());
        let said = |word| section.lines().next_back().is_some_and(|line| line.ends_with(&format!("{test} {word}")));
        let verdict = match outcomes.get(&**test) {
            Some(&outcome) if clean_end || !is_last => Some(told(outcome, section)),
            Some(_) => cut_short(*ending, section)
                .map(|verdict| Verdict { reason: format!("after its last test, {}", verdict.reason), ..verdict }),
            _ if is_last => cut_short(*ending, section),
            _ if said("passed") => Some(told(Outcome::Passed, section)),
            _ if said("FAILED") => Some(told(Outcome::Failed, section)),
            _ => None,
        };
        // One test's fault can spoil the device for those after it, so they get another process unless they passed.
        let spoilt = verdicts.iter().any(|(_, earlier)| earlier.outcome == Outcome::Failed);
        let verdict = verdict.filter(|verdict| !spoilt || verdict.outcome == Outcome::Passed);
        verdicts.extend(verdict.map(|verdict| (test.clone(), verdict)));
    }
    verdicts
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_parts_cover_every_conversion_once() {
        let mut next = 0;
        for (_, [first, count]) in conversions() {
            assert_eq!(first, next);
            next += count;
        }
        assert_eq!(next, 11 * 5 * (8 * 2 + 3));
    }
}

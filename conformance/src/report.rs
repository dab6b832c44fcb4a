//! What the commands print.

use std::collections::BTreeMap;

use crate::baseline::commits;
use crate::notes::Notes;
use crate::plan::Selection;
use crate::results::Outcome::{Failed, NotRun, Passed, Skipped};
use crate::results::{Results, TestId, Verdict};

/// Prints how `results` differ from `baseline`, and tells whether none is worse.
pub fn compare(results: &Results, baseline: &Results, notes: &Notes) -> bool {
    table(results, notes);
    let (mut worse, mut better) = (0, 0);
    for (id, verdict) in results.iter() {
        let excuse = notes.excuse(id, verdict.outcome);
        let (label, is_worse) = match (baseline.outcome(id), verdict.outcome) {
            (Passed, Failed) => ("REGRESSED", true),
            (Passed, Skipped) => ("NO LONGER RUNS", true),
            (Skipped | NotRun, Failed) if excuse.is_none() => ("FAILED", true),
            (_, Failed) => ("known failure", false),
            (Failed | Skipped, Passed) => {
                better += 1;
                continue;
            }
            _ => continue,
        };
        worse += usize::from(is_worse);
        let excuse = excuse.map(|excuse| format!(" [{excuse}]")).unwrap_or_default();
        println!("{label}: {id}: {}{excuse}", verdict.reason);
    }
    println!("{worse} worse than the baseline, {better} better");
    worse == 0
}

/// Prints the counts, then every failure and skip that has no note, then how many tests each note covers.
pub fn status(results: &Results, notes: &Notes) {
    table(results, notes);
    let mut excused = BTreeMap::new();
    for (id, verdict) in results.iter().filter(|(_, verdict)| matches!(verdict.outcome, Failed | Skipped)) {
        match notes.excuse(id, verdict.outcome) {
            Some(excuse) => *excused.entry((&id.device, excuse.to_string())).or_insert(0) += 1,
            None => println!("{:?} with no note: {id}: {}", verdict.outcome, verdict.reason),
        }
    }
    for ((device, excuse), count) in excused {
        println!("{device}, {count}: {excuse}");
    }
}

pub fn logs(results: &Results, selection: &Selection) {
    for (id, verdict) in results.iter().filter(|(id, verdict)| verdict.outcome == Failed && selection.contains(id)) {
        println!("==== {id} on {}: {}\n{}", verdict.commit, verdict.reason, verdict.log);
    }
}

fn table(results: &Results, notes: &Notes) {
    let row = |device: &str, program: &str, tests: &[(&TestId, &Verdict)], commits: &[&str]| {
        let count = |outcome| tests.iter().filter(|(_, verdict)| verdict.outcome == outcome).count();
        let [passed, failed, skipped, not_run] = [Passed, Failed, Skipped, NotRun].map(count);
        let noted = tests.iter().filter_map(|(id, verdict)| notes.excuse(id, verdict.outcome)).count();
        let commits = commits.join(" ");
        println!("{device:6} {program:24} {passed:6} {failed:6} {skipped:7} {not_run:7} {noted:5}  {commits}");
    };
    println!("{:6} {:24} passed failed skipped not run noted  commits", "device", "program");
    for ((device, program), tests) in results.by_program() {
        row(device, program, &tests, &commits(&tests));
    }
    row("", "total", &results.iter().collect::<Vec<_>>(), &[]);
}

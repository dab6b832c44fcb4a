//! The `run` command.

use std::collections::{BTreeSet, VecDeque};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Mutex;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::{Args, ValueEnum};

use crate::driver::{self, Driver};
use crate::plan::{self, Batch, Selection, Shard};
use crate::process::Limits;
use crate::programs::{PROGRAMS, Program};
use crate::results::{Journal, Outcome, Results, TestId, Verdict, check_device};
use crate::suite::{Job, Kind};

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// Groups (host, language, images, spirv_mode, applications), programs or PROGRAM/TEST, with * and ? as wildcards
    /// [default: all]
    tests: Vec<String>,
    /// The CTS's build directory `test_conformance`
    #[arg(long, value_name = "DIR", required_unless_present_any = ["piglit", "applications"])]
    cts: Option<PathBuf>,
    /// piglit's directory, which holds `bin` and `tests`
    #[arg(long, value_name = "DIR")]
    piglit: Option<PathBuf>,
    /// The directory of the sources of pyopencl and tinygrad. The applications are those that `python3` and `PATH` have
    #[arg(long, value_name = "DIR")]
    applications: Option<PathBuf>,
    /// cpu, cuda, or a list such as cpu,cpu. Given twice, it runs the tests on each
    #[arg(long, required = true)]
    device: Vec<String>,
    /// The driver [default: libferrule.so beside this program]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// What the driver was built from [default: what git says of the current directory]
    #[arg(long)]
    commit: Option<String>,
    /// Where results are kept. Tests that it already has are not run again
    #[arg(long, value_name = "FILE", default_value = "target/conformance.jsonl")]
    results: PathBuf,
    /// Runs these tests even if the results have them
    #[arg(long, value_name = "WHICH")]
    again: Option<Again>,
    /// Leaves out the tests that passed in the baseline
    #[arg(long)]
    unproven: bool,
    /// Leaves out these tests
    #[arg(long, value_name = "TESTS")]
    except: Vec<String>,
    /// Runs one part of the tests, such as 2/5
    #[arg(long, default_value = "1/1")]
    shard: Shard,
    /// Processes at once [default: one on each core]
    #[arg(long, short)]
    jobs: Option<NonZeroUsize>,
    /// Fails a test that takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
    /// Stops the whole run after this long. Unfinished tests count as not run
    #[arg(long, value_name = "SECONDS")]
    deadline: Option<u32>,
    /// Starts the quickest tests first, which finishes more of them before a tight deadline
    #[arg(long)]
    quickest_first: bool,
    /// Has processes use the GPU in turns, which speeds up tests that wait for it often
    #[arg(long)]
    take_turns: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Again {
    Failed,
    All,
}

impl Options {
    fn directory(&self, kind: Kind) -> Option<&Path> {
        match kind {
            Kind::Piglit => self.piglit.as_deref(),
            Kind::Pytest => self.applications.as_deref(),
            _ => self.cts.as_deref(),
        }
    }

    fn selected(&self, driver: &Driver) -> Result<Vec<(&'static Program, TestId)>> {
        let (selection, except) = (Selection::new(&self.tests)?, Selection::new(&self.except)?);
        let mut tests = Vec::new();
        for program in PROGRAMS.iter().filter(|program| selection.touches(program)) {
            let Some(directory) = self.directory(program.kind) else { continue };
            let Some(mut names) = program.kind.list(program, directory, driver, &self.device[0])? else {
                eprintln!("leaving out {}, which is not in {}", program.name, directory.display());
                continue;
            };
            names.retain(|test| program.runs(test));
            for (device, test) in self.device.iter().flat_map(|device| names.iter().map(move |test| (device, test))) {
                let id = TestId { device: device.clone(), program: program.name.into(), test: test.clone() };
                if selection.contains(&id) && (self.except.is_empty() || !except.contains(&id)) {
                    tests.push((program, id));
                }
            }
        }
        ensure!(!tests.is_empty(), "no test is selected");
        tests.retain(|(_, id)| self.shard.contains(id));
        Ok(tests)
    }

    fn commit(&self) -> Result<String> {
        if let Some(commit) = &self.commit {
            return Ok(commit.clone());
        }
        match Command::new("git").args(["describe", "--always", "--dirty", "--exclude=*"]).output() {
            Ok(output) if output.status.success() => Ok(String::from_utf8(output.stdout)?.trim().into()),
            _ => bail!("git cannot tell which commit is being tested: pass --commit"),
        }
    }
}

/// What the threads of a run share.
struct Progress {
    queue: VecDeque<Batch>,
    journal: Journal,
    results: Results,
    commit: String,
}

impl Progress {
    fn add(&mut self, id: TestId, verdict: Verdict) -> Result<()> {
        let verdict = Verdict { commit: self.commit.clone(), ..verdict };
        self.journal.append(&id, &verdict)?;
        self.results.add(id, verdict);
        Ok(())
    }
}

/// Gives the results of the selected tests, whether from this run or from the one that it resumes.
pub fn run(options: &Options, baseline: &Results) -> Result<Results> {
    let start = Instant::now();
    let seconds = |count: u32| Duration::from_secs(count.into());
    let limits = Limits { each_test: seconds(options.timeout), deadline: options.deadline.map(|d| start + seconds(d)) };
    let (driver, commit) = (Driver::new(&driver::library(options.library.as_deref())?)?, options.commit()?);
    for device in BTreeSet::from_iter(&options.device) {
        check_device(device)?;
        println!("{device} is {}, at {commit}", driver.describe(device)?);
    }

    let (journal, earlier) = Journal::open(&options.results)?;
    let mut tests = options.selected(&driver)?;
    tests.retain(|(_, id)| !options.unproven || baseline.outcome(id) != Outcome::Passed);
    let (due, done): (Vec<_>, Vec<_>) = tests.into_iter().partition(|(_, id)| match earlier.outcome(id) {
        Outcome::NotRun => true,
        Outcome::Failed => options.again.is_some(),
        Outcome::Passed | Outcome::Skipped => options.again == Some(Again::All),
    });
    println!("running {} tests; {} are in {} already", due.len(), done.len(), options.results.display());
    let batches = plan::batches(due, baseline, options.quickest_first);
    let mut progress = Progress { queue: batches.into(), journal, results: Results::default(), commit };
    done.into_iter().for_each(|(_, id)| progress.results.add(id.clone(), earlier[&id].clone()));

    let progress = Mutex::new(progress);
    let jobs = options.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    thread::scope(|scope| {
        let threads: Vec<_> = (0..jobs).map(|_| scope.spawn(|| work(options, &driver, limits, &progress))).collect();
        threads.into_iter().try_for_each(|thread| thread.join().expect("no job panics"))
    })?;

    let mut progress = progress.into_inner().expect("no job panics");
    for batch in std::mem::take(&mut progress.queue) {
        batch.tests.iter().try_for_each(|test| progress.add(batch.id(test), Verdict::new(Outcome::NotRun, "")))?;
    }
    println!("took {:.0?}", start.elapsed());
    Ok(progress.results)
}

/// Runs batches until there are none, or time is up.
fn work(options: &Options, driver: &Driver, limits: Limits, progress: &Mutex<Progress>) -> Result<()> {
    let progress = || progress.lock().expect("no job panics");
    while limits.deadline.is_none_or(|deadline| Instant::now() < deadline) {
        let Some(mut batch) = progress().queue.pop_front() else { break };
        let Program { kind, name, .. } = *batch.program;
        let directory = &std::path::absolute(options.directory(kind).expect("its tests were listed"))?;
        let takes_turns = options.take_turns && batch.is_for_gpu();
        let verdicts = kind.run(&Job { batch: &batch, directory, driver, limits, takes_turns });
        let mut progress = progress();
        for (test, verdict) in verdicts.with_context(|| format!("cannot run {name}"))? {
            batch.tests.retain(|other| *other != test);
            if verdict.outcome == Outcome::Failed {
                eprintln!("failed: {}", batch.id(&test));
            }
            progress.add(batch.id(&test), verdict)?;
        }
        if !batch.tests.is_empty() {
            progress.queue.push_front(batch);
        }
    }
    Ok(())
}

//! The `jobs` command: times a typical job of each application on Ferrule and on another driver, from start to exit.
//!
//! `conformance/applications/jobs.py` has the jobs. The layer measures both drivers alike, from outside.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;

use crate::driver::{self, Driver, add_layer};
use crate::process::{self, Ending, Limits};
use crate::suite::pytest;

#[derive(Args)]
#[group(skip)]
pub struct Options {
    /// The applications [default: all that are installed]
    jobs: Vec<String>,
    /// The other driver's library, as its ICD file names it
    #[arg(long, value_name = "FILE", default_value = "libnvidia-opencl.so.1")]
    other: PathBuf,
    /// Ferrule's device: cuda or cpu
    #[arg(long, default_value = "cuda")]
    device: String,
    /// The driver [default: libferrule.so beside this program]
    #[arg(long, value_name = "FILE")]
    library: Option<PathBuf>,
    /// Runs everything this often, and takes the quickest cold and warm runs
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    rounds: u32,
    /// Saves the third run of each job, which times its kernels
    #[arg(long)]
    without_kernels: bool,
    /// Fails a run that takes longer
    #[arg(long, value_name = "SECONDS", default_value_t = 600)]
    timeout: u32,
}

/// The seconds of one run.
#[derive(Clone, Copy)]
struct Run {
    total: f64,
    building: f64,
    waiting: f64,
    kernels: f64,
}

/// A job on one driver.
struct Times {
    /// Cold, and then warm.
    totals: [f64; 2],
    builds: [f64; 2],
    kernels: Option<f64>,
}

impl Times {
    /// A driver may put part of a build off until a kernel is launched or awaited. So the time by which the cold run
    /// waits longer than the warm one counts as building.
    fn new(cold: Run, warm: Run, kernels: Option<f64>) -> Self {
        let put_off = (cold.waiting - warm.waiting).max(0.0);
        Self { totals: [cold.total, warm.total], builds: [cold.building + put_off, warm.building], kernels }
    }

    /// Builds and kernels can overlap, and so leave no rest.
    fn cells(&self, state: usize) -> String {
        let (total, builds) = (self.totals[state], self.builds[state]);
        let rest = self.kernels.map(|kernels| (total - builds - kernels).max(0.0));
        let cell = |seconds: Option<f64>| seconds.map_or(format!("{:>8}", "-"), |seconds| format!("{seconds:8.2}"));
        [Some(total), Some(builds), self.kernels, rest].map(cell).concat()
    }
}

struct Job {
    name: String,
    command: Vec<String>,
}

/// Tells whether every job ran and gave the right result.
pub fn run(options: &Options) -> Result<bool> {
    let drivers = [Driver::new(&driver::library(options.library.as_deref())?)?, Driver::new(&options.other)?];
    let [ours, theirs] = drivers.each_ref().map(|driver| driver.describe(&options.device));
    println!("{}, beside {}, in seconds", ours?, theirs?);
    let scratch = drivers[0].scratch()?;
    let jobs = prepare(&options.jobs, scratch.path())?;

    let heading = |first| [first, "builds", "kernels", "rest"].map(|word| format!("{word:>8}")).concat();
    println!("{:19}{}  {}{:>8}{:>8}", "", heading("Ferrule"), heading("other"), "ratio", "builds");
    let mut ratios = Vec::new();
    for job in &jobs {
        match measure(job, &drivers, options) {
            Ok([ours, theirs]) => ratios.push([0, 1].map(|state| {
                let ratio = [theirs.totals[state] / ours.totals[state], theirs.builds[state] / ours.builds[state]];
                print_row(&job.name, state, &format!("{}  {}", ours.cells(state), theirs.cells(state)), ratio);
                ratio
            })),
            Err(error) => println!("FAILED: {}: {error:#}", job.name),
        }
    }
    for state in (0..2).filter(|_| !ratios.is_empty()) {
        let logarithms = |column: usize| ratios.iter().map(|ratio| ratio[state][column].ln()).sum::<f64>();
        print_row("geometric mean", state, "", [0, 1].map(|column| (logarithms(column) / ratios.len() as f64).exp()));
    }
    Ok(ratios.len() == jobs.len())
}

fn print_row(name: &str, state: usize, cells: &str, [total, builds]: [f64; 2]) {
    println!("{name:15}{}{cells:66}{total:8.2}{builds:8.2}", ["cold", "warm"][state]);
}

/// Gives the jobs whose applications are installed, and leaves what they need in `directory`.
fn prepare(names: &[String], directory: &Path) -> Result<Vec<Job>> {
    pytest::write_files(directory)?;
    let ask = |arguments: &[&str]| -> Result<Vec<String>> {
        let output = Command::new("python3").arg(directory.join("jobs.py")).args(arguments).output();
        let output = output.context("cannot run python3")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.lines().map(String::from).collect())
    };
    let all = ask(&["list"])?;
    if let Some(unknown) = names.iter().find(|name| !all.contains(name)) {
        bail!("no job is called {unknown:?}; the jobs are {}", all.join(", "));
    }
    let names = if names.is_empty() { &all } else { names };
    let mut jobs: Vec<Job> = thread::scope(|scope| {
        let job = |name: &String| Ok(Job { name: name.clone(), command: ask(&["prepare", name])? });
        let threads = Vec::from_iter(names.iter().map(|name| scope.spawn(move || job(name))));
        threads.into_iter().map(|thread| thread.join().expect("no job panics")).collect::<Result<_>>()
    })?;
    for absent in jobs.extract_if(.., |job| job.command.is_empty()) {
        eprintln!("leaving out {}, which is not installed", absent.name);
    }
    ensure!(!jobs.is_empty(), "no application is installed");
    Ok(jobs)
}

/// The drivers take turns, and turns at going first, because a host's speed drifts by more than they may differ.
fn measure(job: &Job, drivers: &[Driver; 2], options: &Options) -> Result<[Times; 2]> {
    let ([mut cold, mut warm], mut kernels) = (<[[Vec<Run>; 2]; 2]>::default(), [None; 2]);
    for round in 0..options.rounds {
        let homes = [drivers[0].scratch()?, drivers[1].scratch()?];
        let run = |side: usize, with_kernels| {
            run_once(job, &drivers[side], options, homes[side].path(), with_kernels)
                .context(["on Ferrule", "on the other driver"][side])
        };
        let sides = if round % 2 == 0 { [0, 1] } else { [1, 0] };
        for runs in [&mut cold, &mut warm] {
            for side in sides {
                runs[side].push(run(side, false)?);
            }
        }
        if round == 0 && !options.without_kernels {
            kernels = [Some(run(0, true)?.kernels), Some(run(1, true)?.kernels)];
        }
    }
    let quickest = |runs: &[Run]| *runs.iter().min_by(|a, b| a.total.total_cmp(&b.total)).expect("one ran");
    Ok([0, 1].map(|side| Times::new(quickest(&cold[side]), quickest(&warm[side]), kernels[side])))
}

/// Every cache, the driver's or the application's, is under `home`.
fn run_once(job: &Job, driver: &Driver, options: &Options, home: &Path, with_kernels: bool) -> Result<Run> {
    let (mut command, ledger) = (Command::new(&job.command[0]), home.join("ledger"));
    driver.offer(&options.device, command.args(&job.command[1..]).current_dir(home));
    pytest::keep_files_in(home, &mut command);
    command.env("FERRULE_CACHE_DIR", home.join("ferrule")).env("CUDA_CACHE_PATH", home.join("nvidia"));
    add_layer(&mut command)?.env("FERRULE_LAYER_LEDGER", &ledger);
    command.envs(with_kernels.then_some(("FERRULE_LAYER_KERNELS", "1")));

    let (limits, start) =
        (Limits { each_test: Duration::from_secs(options.timeout.into()), deadline: None }, Instant::now());
    let transcript = process::run(command, limits, |_| None)?;
    let (total, output) = (start.elapsed().as_secs_f64(), transcript.sections[0].text());
    match transcript.ending {
        Ending::Exited(status) => ensure!(status.success(), "it ended with {status}:\n{output}"),
        _ => bail!("it timed out:\n{output}"),
    }
    let bytes = fs::read(&ledger).context("its loader did not load the layer")?;
    fs::remove_file(ledger)?;
    let [building, waiting, kernels] =
        std::array::from_fn(|word| u64::from_ne_bytes(bytes.as_chunks().0[word]) as f64 / 1e9);
    Ok(Run { total, building, waiting, kernels })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_that_is_put_off_until_a_wait_counts_as_a_build() {
        let run = |total, building, waiting| Run { total, building, waiting, kernels: 0.0 };
        let times = Times::new(run(9.0, 1.0, 5.0), run(4.0, 0.5, 2.0), Some(1.5));
        let cells = |state| Vec::from_iter(times.cells(state).split_whitespace().map(|cell| cell.parse().unwrap()));
        assert_eq!([cells(0), cells(1)] as [Vec<f64>; 2], [[9.0, 4.0, 1.5, 3.5], [4.0, 0.5, 1.5, 2.0]]);
    }
}

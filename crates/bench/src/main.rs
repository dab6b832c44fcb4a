//! `ferrule-bench`: times two OpenCL platforms side by side.
//!
//! This process only conducts. Each platform is driven by a worker process of its own, and the two take turns.

mod bound;
mod case;
mod chart;
mod conductor;
mod data;
mod options;
mod plain;
mod recording;
mod report;
mod rows;
mod session;
mod side;
mod statistics;
mod worker;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use clap::Parser;

use conductor::Conductor;
use options::Options;
use report::{Line, Outcome, Report};
use rows::Row;
use session::Role;
use side::Side;

/// A driver that has hung this often is not worth more of the machine's time.
const MOST_HANGS: u32 = 3;

fn main() -> ExitCode {
    let options = Options::parse();
    let result = match &options {
        Options { worker: true, .. } => worker::serve(),
        Options { errand: Some(errand), .. } => rows::start::run_errand(errand),
        Options { store_spirv: true, .. } => rows::store_spirv(),
        Options { list: true, .. } => list(&options),
        Options { chart: Some(reports), .. } => print_chart(reports),
        _ => run(&options),
    };
    result.map(|()| ExitCode::SUCCESS).unwrap_or_else(|error| {
        eprintln!("ferrule-bench: {error:#}");
        ExitCode::FAILURE
    })
}

fn selected(options: &Options, reduced: bool) -> Result<Vec<Row>> {
    let rows: Vec<_> = rows::all(reduced).into_iter().filter(|row| options.selects(row)).collect();
    ensure!(!rows.is_empty(), "no row matches: `--list --full` names them all");
    Ok(rows)
}

fn list(options: &Options) -> Result<()> {
    Ok(selected(options, false)?.iter().try_for_each(|row| writeln!(io::stdout(), "{}", row.name))?)
}

fn print_chart(paths: &[PathBuf]) -> Result<()> {
    let read = |path: &PathBuf| {
        let parse = || anyhow::Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        parse().with_context(|| format!("cannot read the report {}", path.display()))
    };
    Ok(write!(io::stdout(), "{}", chart::draw(&paths.iter().map(read).collect::<Result<Vec<_>>>()?)?)?)
}

fn sides(options: &Options) -> Result<Vec<Side>> {
    let beside = ferrule_producers::products()?.join("libferrule.so");
    let default = if beside.exists() { beside.to_string_lossy() } else { "Ferrule".into() };
    let subject = options.subject.clone().unwrap_or(default.into_owned());
    let timeout = Duration::from_secs(options.timeout.into());
    let mut sides = vec![Side::new(Role::Subject, subject, options.subject_env.clone(), timeout)];
    if !options.check {
        sides.push(Side::new(Role::Baseline, options.baseline.clone(), options.baseline_env.clone(), timeout));
    }
    Ok(sides)
}

fn run(options: &Options) -> Result<()> {
    let (start, mut out) = (Instant::now(), io::stdout());
    let mut sides = sides(options)?;
    let identities = sides.iter_mut().map(Side::start).collect::<Result<Vec<_>>>()?;
    let reduced = !identities.iter().all(|identity| identity.is_gpu);
    let rows = selected(options, reduced)?;
    let budget = options
        .budget
        .map_or(Duration::from_millis(200) * rows.len() as u32, |seconds| Duration::from_secs(seconds.into()));

    let warm_up = options.warm_up.map(|time| Duration::from_millis(time.into()));
    let mut conductor = Conductor { sides, reduced, warm_up, peaks: None };
    if !options.check && rows.iter().any(|row| row.has_bound) {
        conductor.find_peaks().context("cannot find the device's peaks")?;
    }
    let mut report = Report {
        subject: identities[0].clone(),
        baseline: identities.get(1).cloned(),
        peaks: conductor.peaks,
        rows: Vec::new(),
        means: Vec::new(),
    };
    writeln!(out, "{}", report.heading())?;
    if options.prepare_ahead {
        conductor.prepare_ahead(&rows)?;
    }
    for (index, row) in rows.iter().enumerate() {
        // Half of a row's share is left for its check, and for the rows that cannot keep to theirs.
        let share = budget.saturating_sub(start.elapsed()) / (2 * (rows.len() - index) as u32);
        let failed = |error: anyhow::Error| Outcome::Failed { reason: format!("{error:#}") };
        let outcome = if conductor.sides.iter().any(|side| side.hangs >= MOST_HANGS) {
            Outcome::Skipped { reason: "too many hangs".into() }
        } else if row.needs_spirv && !report.subject.takes_spirv {
            Outcome::Skipped { reason: "the subject takes no SPIR-V".into() }
        } else if options.check {
            conductor.check(row).map_or_else(failed, |()| Outcome::Checked)
        } else {
            conductor.measure(row, Instant::now() + share).map_or_else(failed, Outcome::Measured)
        };
        let line = Line { name: row.name.clone(), group: row.group.clone(), target: row.target, outcome };
        writeln!(out, "{line}")?;
        report.add(line);
        if let Some(path) = &options.json {
            std::fs::write(path, serde_json::to_vec_pretty(&report)?)
                .with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    writeln!(out, "\n{}, in {:.0?}", report.summary(), start.elapsed())?;
    ensure!(!report.rows.iter().any(Line::has_failed), "some rows failed");
    Ok(())
}

//! The rows of the benchmark, in four families. The conductor and the workers all make the same list.

mod build;
mod builtins;
mod image_transfers;
mod images;
mod kernels;
mod launch;
mod memory;
mod overlap;
mod packaged;
pub mod peaks;
pub mod start;

use std::time::{Duration, Instant};

use anyhow::Result;
use ferrule_producers::Producer;
use serde::{Deserialize, Serialize};

use crate::plain::CATEGORIES;
use crate::session::Session;

/// One platform's side of a row, ready to run.
pub trait Workload {
    /// Does the work `repeats` times, and gives what that cost in all.
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64>;

    /// Does the work once more from a known state, and checks its results.
    fn check(&mut self, session: &Session) -> Result<()>;

    /// The bytes that one repeat moves.
    fn traffic(&self) -> Option<usize> {
        None
    }

    /// See [`Demand::operations`](crate::bound::Demand::operations).
    fn operations(&self) -> usize {
        0
    }
}

/// How long the subject runs a large kernel before it is timed, which is what specialising takes.
const WARM_UP: Duration = Duration::from_millis(750);

/// A run takes the rows of one set.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// Builds, launches, transfers, the plain kernels and the math functions
    Main,
    /// Work done through pyopencl, tinygrad, CLBlast, VkFFT and clpeak, which must be installed for `python3`
    Packaged,
    /// Ten plain kernels that are kept out of tuning
    Unseen,
    #[value(skip)]
    Peaks,
}

/// The runs that include a row: each includes the rows of those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Tier {
    Quick,
    Default,
    Full,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Unit {
    Seconds,
    /// Busy cores, on average.
    Cores,
}

type Prepare = Box<dyn Fn(&Session) -> Result<Box<dyn Workload>>>;

pub struct Row {
    /// The family, and then parts that are separated by slashes.
    pub name: String,
    /// The geometric mean that the row counts in, if any.
    pub group: Option<String>,
    pub set: Set,
    pub tier: Tier,
    pub unit: Unit,
    /// The ratio that Ferrule aims at, beside NVIDIA's driver.
    pub target: f64,
    /// How many things one repeat does. The report gives the cost of one.
    pub batch: u32,
    /// For a kernel that may be specialised, how long the subject runs it before it is measured.
    pub warm_up: Option<Duration>,
    pub needs_spirv: bool,
    /// Whether the report sets it beside the least time that the device allows.
    pub has_bound: bool,
    pub prepare: Prepare,
}

impl Row {
    fn new<W: Workload + 'static>(name: String, prepare: impl Fn(&Session) -> Result<W> + 'static) -> Self {
        Self {
            group: name.split('/').next().map(str::to_owned),
            name,
            set: Set::Main,
            tier: Tier::Default,
            unit: Unit::Seconds,
            target: 0.97,
            batch: 1,
            warm_up: None,
            needs_spirv: false,
            has_bound: false,
            prepare: Box::new(move |session| Ok(Box::new(prepare(session)?))),
        }
    }

    fn target(self, target: f64) -> Self {
        Self { target, ..self }
    }

    fn tier(self, tier: Tier) -> Self {
        Self { tier, ..self }
    }

    fn quick_if(self, is_quick: bool) -> Self {
        if is_quick { self.tier(Tier::Quick) } else { self }
    }
}

/// Every row. `reduced` is for devices that are not GPUs: less work in each row, and none that only suits a GPU.
pub fn all(reduced: bool) -> Vec<Row> {
    let families = [
        launch::rows(reduced),
        overlap::rows(reduced),
        memory::rows(reduced),
        kernels::rows(reduced),
        builtins::rows(reduced),
        images::rows(reduced),
        image_transfers::rows(reduced),
        packaged::rows(reduced),
        peaks::rows(reduced),
        build::rows(),
        start::rows(),
    ];
    families.into_iter().flatten().collect()
}

/// Puts every module that a row can ask for into the store.
pub fn store_spirv() -> Result<()> {
    for producer in Producer::ALL {
        CATEGORIES.iter().try_for_each(|category| producer.compile(category.source, "").map(drop))?;
    }
    build::store_spirv()
}

/// The seconds that `work` takes.
fn timed(work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let start = Instant::now();
    work()?;
    Ok(start.elapsed().as_secs_f64())
}

/// The seconds from the first of `repeats` calls of `work` until the session's queue is empty.
fn timed_repeats(session: &Session, repeats: u32, mut work: impl FnMut() -> Result<()>) -> Result<f64> {
    timed(|| {
        (0..repeats).try_for_each(|_| work())?;
        Ok(session.queue.finish()?)
    })
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    #[test]
    fn rows_have_names_of_their_own() {
        let rows = super::all(false);
        assert_eq!(rows.iter().map(|row| &row.name).collect::<HashSet<_>>().len(), rows.len());
    }
}

//! Which tests a run takes, in which processes, and in which order.

use std::str::FromStr;

use anyhow::{Context, Error, Result, ensure};
use serde::Deserialize;
use wildmatch::WildMatch;

use crate::programs::{PROGRAMS, Program};
use crate::results::{Outcome, Results, TestId};
use crate::suite::Kind;

/// Quick tests share a process, up to about this many seconds.
const BATCH_SECONDS: f64 = 3.0;
/// The same on a GPU, whose driver starts only about five processes a second, however many cores there are.
const GPU_BATCH_SECONDS: f64 = 20.0;
/// For a test that a baseline has as taking under a second.
const QUICK_SECONDS: f64 = 0.2;

/// Tests named as `GROUP`, `PROGRAM` or `PROGRAM/TEST`, with `*` and `?` as wildcards. No names means all.
#[derive(Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct Selection(Vec<(WildMatch, WildMatch)>);

impl Selection {
    pub fn new(names: &[String]) -> Result<Self> {
        let parse = |name: &String| {
            let (program, test) = name.split_once('/').unwrap_or((name, "*"));
            let pattern = WildMatch::new(program);
            let known = PROGRAMS.iter().any(|program| fits(&pattern, program));
            let all = || PROGRAMS.iter().map(|program| program.name).collect::<Vec<_>>().join(", ");
            ensure!(known, "no group or program is called {program:?}; the programs are {}", all());
            Ok((pattern, WildMatch::new(test)))
        };
        names.iter().map(parse).collect::<Result<_>>().map(Self)
    }

    pub fn touches(&self, program: &Program) -> bool {
        self.0.is_empty() || self.0.iter().any(|(pattern, _)| fits(pattern, program))
    }

    pub fn contains(&self, id: &TestId) -> bool {
        let names = |program| self.0.iter().any(|(pattern, test)| fits(pattern, program) && test.matches(&id.test));
        self.0.is_empty() || Program::named(&id.program).is_some_and(names)
    }
}

fn fits(pattern: &WildMatch, program: &Program) -> bool {
    pattern.matches(program.name) || pattern.matches(program.group)
}

impl TryFrom<Vec<String>> for Selection {
    type Error = Error;

    fn try_from(names: Vec<String>) -> Result<Self> {
        ensure!(!names.is_empty(), "a note must name its tests");
        Self::new(&names)
    }
}

/// One of several disjoint parts of the tests. A test's part depends only on its name.
#[derive(Clone, Copy)]
pub struct Shard {
    index: u32,
    count: u32,
}

impl Shard {
    pub fn contains(self, id: &TestId) -> bool {
        let name = id.program.bytes().chain(id.test.bytes());
        let hash = name.fold(0_u32, |hash, byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193));
        (hash >> 8) % self.count == self.index - 1
    }
}

impl FromStr for Shard {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (index, count) = text.split_once('/').context("expected a part and a count, such as 2/5")?;
        let (index, count) = (index.parse()?, count.parse()?);
        ensure!((1..=count).contains(&index), "the parts are numbered from 1 to {count}");
        Ok(Self { index, count })
    }
}

/// Tests of one program on one device, for one process.
#[derive(Debug)]
pub struct Batch {
    pub program: &'static Program,
    pub device: String,
    pub tests: Vec<String>,
    /// As expected.
    pub seconds: f64,
}

impl Batch {
    pub fn is_for_gpu(&self) -> bool {
        self.device.contains("cuda")
    }

    pub fn id(&self, test: &str) -> TestId {
        TestId { device: self.device.clone(), program: self.program.name.into(), test: test.into() }
    }
}

/// In the order in which they are to start.
pub fn batches(tests: Vec<(&'static Program, TestId)>, baseline: &Results, quickest_first: bool) -> Vec<Batch> {
    let timed = tests.into_iter().map(|(program, id)| {
        // A test that failed or was skipped may take much longer once it works.
        let seconds = match baseline.get(&id) {
            Some(known) if known.outcome == Outcome::Passed => known.seconds.max(QUICK_SECONDS),
            known => known.map_or(0.0, |known| known.seconds).max(program.cost(&id.test)),
        };
        (program, id, seconds)
    });
    let mut batches: Vec<Batch> = Vec::new();
    for (program, TestId { device, test, .. }, seconds) in timed {
        let has_room = |batch: &&mut Batch| {
            let most = if batch.is_for_gpu() { GPU_BATCH_SECONDS } else { BATCH_SECONDS };
            (batch.program.name, &batch.device) == (program.name, &device) && batch.seconds + seconds <= most
        };
        match batches.iter_mut().find(has_room).filter(|_| program.kind.shares_processes()) {
            Some(batch) => {
                batch.tests.push(test);
                batch.seconds += seconds;
            }
            None => batches.push(Batch { program, device, tests: vec![test], seconds }),
        }
    }
    batches.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
    if !quickest_first {
        batches.reverse();
    }
    // Each of piglit's tests needs a process, so they are the least that a deadline can cost.
    batches.sort_by_key(|batch| batch.program.kind == Kind::Piglit);
    batches
}

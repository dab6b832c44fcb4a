//! From a new program to its first result, with cold caches and with warm ones.
//!
//! Each worker starts with empty caches. After that a program is made new by renaming its kernels: the names are in
//! the source, the SPIR-V and the PTX, so no cache at any stage of either driver can have seen it. A warm cache is
//! met by a new process, so that only what a driver keeps on disk can help it.

use std::time::Instant;

use anyhow::Result;
use ferrule_producers::Producer;
use serde::{Deserialize, Serialize};

use super::start::Process;
use super::{Row, Tier, Workload};
use crate::case::Staged;
use crate::plain::{CATEGORIES, Entry, Size};
use crate::session::{Code, Session};

const PRODUCER: Producer = Producer::Clang22O2;
/// Ends every kernel's name, until it is overwritten with a number.
const BLANK: &str = "_SERIAL0";

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Subject {
    /// A program that is one short kernel.
    Small,
    /// The whole plain set as one program, of which one kernel is used.
    LargeOneUsed,
    LargeAllUsed,
    /// So many variations on the small program's kernel, of which one is used.
    Many(u32),
}

/// What is built, and how far the timing goes.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Job {
    subject: Subject,
    from_spirv: bool,
    /// Whether the timing stops when `clBuildProgram` returns.
    build_only: bool,
}

impl Job {
    pub const SMALL: Self = Self { subject: Subject::Small, from_spirv: false, build_only: false };
}

pub fn rows() -> Vec<Row> {
    let subjects = [
        ("small", Subject::Small, 2.5),
        ("large-one-used", Subject::LargeOneUsed, 10.0),
        ("large-all-used", Subject::LargeAllUsed, 3.0),
    ];
    let mut rows = Vec::new();
    for (form, from_spirv) in [("source", false), ("spirv", true)] {
        for (name, subject, cold_target) in subjects {
            let (job, is_small) = (Job { subject, from_spirv, build_only: false }, subject == Subject::Small);
            let name = |caches| format!("build/{name}/{form}/{caches}");
            let cold = Row::new(name("cold"), move |session| FirstResult::new(session, job, true));
            let warm = |label, job| Row::new(name(label), move |session| Process::warm_build(session, job)).target(3.0);
            // Every sample of a warm row takes a process, which makes these the slowest rows.
            let tier = if from_spirv && !is_small { Tier::Full } else { Tier::Default };
            let mut own = vec![cold.target(cold_target).quick_if(is_small), warm("warm", job).tier(tier)];
            if subject == Subject::LargeOneUsed {
                // These two would flatter the mean: one is part of another row, and few programs do the other.
                let again = Row::new(name("again"), move |session| FirstResult::new(session, job, false));
                let build_only = warm("warm-build-only", Job { build_only: true, ..job }).tier(tier);
                own.extend([build_only, again].map(|row| Row { group: None, ..row }));
            }
            rows.extend(own.into_iter().map(|row| Row { needs_spirv: from_spirv, ..row }));
        }
    }
    // These two show whether a build takes time in proportion to its size.
    for count in [1000, 10_000] {
        let job = Job { subject: Subject::Many(count), ..Job::SMALL };
        let row =
            Row::new(format!("build/{count}-kernels/source/cold"), move |session| FirstResult::new(session, job, true));
        rows.push(Row { group: None, ..row.tier(Tier::Full) });
    }
    rows
}

pub fn store_spirv() -> Result<()> {
    [Subject::Small, Subject::LargeAllUsed]
        .iter()
        .try_for_each(|subject| PRODUCER.compile(&subject.source(), "").map(drop))
}

impl Subject {
    const SMALL_KERNEL: &str = "saxpy";

    fn source(self) -> String {
        let all: String = CATEGORIES.iter().map(|category| category.source).collect();
        let source = match self {
            Self::Small => {
                let kernel =
                    &all[all.find(&format!("kernel void {}(", Self::SMALL_KERNEL)).expect("it is in the set")..];
                kernel.split_inclusive("\n}\n").next().expect("there is a first part").to_owned()
            }
            Self::Many(count) => {
                let small = Self::Small.source();
                let variation =
                    |index| small.replace(BLANK, &format!("_{index}")).replace("a * x", &format!("{index} * x"));
                return (1..count).map(variation).collect::<String>() + &small;
            }
            Self::LargeOneUsed | Self::LargeAllUsed => all,
        };
        let blanked = |source: String, entry: &Entry| {
            source.replace(&format!("kernel void {}(", entry.0), &format!("kernel void {}{BLANK}(", entry.0))
        };
        Self::LargeAllUsed.used().fold(source, blanked)
    }

    fn used(self) -> impl Iterator<Item = &'static Entry> {
        let all = CATEGORIES.into_iter().flat_map(|category| category.kernels);
        all.filter(move |entry| self == Self::LargeAllUsed || entry.0 == Self::SMALL_KERNEL)
    }
}

pub struct FirstResult {
    job: Job,
    /// Whether each build is of a new program.
    is_cold: bool,
    code: Code,
    cases: Vec<(&'static str, Staged)>,
}

impl FirstResult {
    pub fn new(session: &Session, job: Job, is_cold: bool) -> Result<Self> {
        let stage = |&(name, case): &Entry| Ok((name, case(Size::SMALL).stage(session)?));
        let cases = job.subject.used().map(stage).collect::<Result<_>>()?;
        Ok(Self { job, is_cold, code: session.code(&job.subject.source(), job.from_spirv.then_some(PRODUCER))?, cases })
    }

    /// The seconds that one build and its launches take. Releasing the program is no part of that.
    pub fn once(&self, session: &Session) -> Result<f64> {
        // Number 0 is the program that the caches get to know.
        let suffix = format!("_{:07}", if self.is_cold { session.serial() + 1 } else { 0 });
        let mut code = self.code.clone();
        let (Code::Source(bytes) | Code::Spirv(bytes)) = &mut code;
        overwrite(bytes, BLANK.as_bytes(), suffix.as_bytes());

        let start = Instant::now();
        let program = session.build(&code, "")?;
        let built = start.elapsed();
        let kernels = self.cases.iter().map(|(name, _)| program.kernel(&format!("{name}{suffix}")));
        let kernels = kernels.collect::<Result<Vec<_>, _>>()?;
        for (kernel, (_, staged)) in kernels.iter().zip(&self.cases) {
            staged.bind(kernel)?;
            session.queue.launch(kernel, staged.range())?;
        }
        session.queue.finish()?;
        Ok(if self.job.build_only { built } else { start.elapsed() }.as_secs_f64())
    }

    pub fn verify(&self, session: &Session) -> Result<()> {
        self.cases.iter().try_for_each(|(name, staged)| staged.verify(session).map_err(|error| error.context(*name)))
    }
}

impl Workload for FirstResult {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        (0..repeats).map(|_| self.once(session)).sum()
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        self.cases.iter().try_for_each(|(_, staged)| staged.reset(session))?;
        self.once(session)?;
        self.verify(session)
    }
}

/// Replaces every `old` in `bytes` with `new`, which is as long.
fn overwrite(bytes: &mut [u8], old: &[u8], new: &[u8]) {
    for start in 0..bytes.len() {
        if bytes[start..].starts_with(old) {
            bytes[start..start + old.len()].copy_from_slice(new);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_of_a_program_gets_a_new_name() {
        for (subject, kernels) in [(Subject::Small, 1), (Subject::LargeOneUsed, Subject::LargeAllUsed.used().count())] {
            let mut source = subject.source().into_bytes();
            overwrite(&mut source, BLANK.as_bytes(), b"_0000042");
            let source = String::from_utf8(source).unwrap();
            assert_eq!([source.matches("kernel void ").count(), source.matches("_0000042(").count()], [kernels; 2]);
        }
    }
}

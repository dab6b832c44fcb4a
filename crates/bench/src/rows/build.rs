//! From a new program to its first result, with cold caches and with warm ones.
//!
//! Each worker starts with empty caches. After that a program is made new by renaming its kernels: the names are in
//! the source, the SPIR-V and the PTX, so no cache at any stage of either driver can have seen it.

use anyhow::Result;
use ferrule_client::Program;
use ferrule_producers::Producer;

use super::{Row, Tier, Workload, timed};
use crate::case::Staged;
use crate::plain::{CATEGORIES, Entry, Size};
use crate::session::{Code, Session};

const PRODUCER: Producer = Producer::Clang22O2;
/// Ends every kernel's name, until it is overwritten with a number.
const BLANK: &str = "_SERIAL0";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Subject {
    /// A program that is one short kernel.
    Small,
    /// The whole plain set as one program, of which one kernel is used.
    LargeOneUsed,
    LargeAllUsed,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Caches {
    Cold,
    Warm,
    /// Warm, and only creating and building the program is timed.
    WarmBuildOnly,
}

pub fn rows() -> Vec<Row> {
    let subjects = [
        ("small", Subject::Small, 2.5),
        ("large-one-used", Subject::LargeOneUsed, 10.0),
        ("large-all-used", Subject::LargeAllUsed, 3.0),
    ];
    let mut rows = Vec::new();
    for (form, producer) in [("source", None), ("spirv", Some(PRODUCER))] {
        for (name, subject, cold_target) in subjects {
            let caches = [
                ("cold", Caches::Cold, cold_target),
                ("warm", Caches::Warm, 3.0),
                ("warm-build-only", Caches::WarmBuildOnly, 3.0),
            ];
            for (label, caches, target) in caches {
                if caches == Caches::WarmBuildOnly && subject == Subject::LargeAllUsed {
                    continue;
                }
                let prepare = move |session: &Session| FirstResult::new(session, subject, caches, producer);
                let row = Row::new(format!("build/{name}/{form}/{label}"), prepare).target(target);
                let row = Row { needs_spirv: producer.is_some(), ..row.quick_if(subject == Subject::Small) };
                // Here the baseline would only repeat its slowest rows.
                let is_costly = producer.is_some() && subject == Subject::LargeOneUsed && caches == Caches::Cold;
                rows.push(if is_costly { row.tier(Tier::Full) } else { row });
            }
        }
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
            _ => all,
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
    caches: Caches,
    code: Code,
    cases: Vec<(&'static str, Staged)>,
}

impl FirstResult {
    pub fn new(session: &Session, subject: Subject, caches: Caches, producer: Option<Producer>) -> Result<Self> {
        let stage = |&(name, case): &Entry| Ok((name, case(Size::SMALL).stage(session)?));
        let cases = subject.used().map(stage).collect::<Result<_>>()?;
        Ok(Self { caches, code: session.code(&subject.source(), producer)?, cases })
    }

    /// The seconds that one build and its launches take. Releasing the program is no part of that.
    pub fn once(&self, session: &Session, caches: Caches) -> Result<f64> {
        // Number 0 is the program that the caches get to know.
        let suffix = format!("_{:07}", if caches == Caches::Cold { session.serial() + 1 } else { 0 });
        let mut code = self.code.clone();
        let (Code::Source(bytes) | Code::Spirv(bytes)) = &mut code;
        overwrite(bytes, BLANK.as_bytes(), suffix.as_bytes());

        let mut kept: Option<(Program, Vec<_>)> = None;
        timed(|| {
            let (program, kernels) = kept.insert((session.build(&code, "")?, Vec::new()));
            if caches == Caches::WarmBuildOnly {
                return Ok(());
            }
            for (name, _) in &self.cases {
                kernels.push(program.kernel(&format!("{name}{suffix}"))?);
            }
            for (kernel, (_, staged)) in kernels.iter().zip(&self.cases) {
                staged.bind(kernel)?;
                session.queue.launch(kernel, staged.range())?;
            }
            Ok(session.queue.finish()?)
        })
    }

    pub fn verify(&self, session: &Session) -> Result<()> {
        self.cases.iter().try_for_each(|(name, staged)| staged.verify(session).map_err(|error| error.context(*name)))
    }
}

impl Workload for FirstResult {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        (0..repeats).map(|_| self.once(session, self.caches)).sum()
    }

    fn check(&mut self, session: &Session) -> Result<()> {
        self.cases.iter().try_for_each(|(_, staged)| staged.reset(session))?;
        self.once(session, if self.caches == Caches::Cold { Caches::Cold } else { Caches::Warm })?;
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

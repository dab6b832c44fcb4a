//! The launches of a kernel that have some facts in common, and their way to the fastest code.

use std::sync::Arc;

use ferrule_format::KernelCode;
use ferrule_format::variant::{Extent, Facts, Verdict, Winner};
use parking_lot::Mutex;

use super::making::{self, Loaded};
use super::race::Race;
use crate::background::{self, Line};
use crate::device::{Edge, Ticket};
use crate::error::Result;
use crate::runtime::command::Submission;
use crate::runtime::compiled::{Executable, WeakExecutable};

/// Most of a launch that takes fewer nanoseconds is not the kernel's.
const SHORT: f64 = 7e3;
/// The nanoseconds that a case must have taken in all, to be worth compiling for. Its variants take up to seconds of
/// other cores, which costs the application's own thread about a fortieth as much, and they save about a third.
const HOT: f64 = 50e6;
/// A launch that takes this many is worth it even if it is the only one, for the next run.
const LONG: f64 = 100e6;
/// The launches that are timed to find that out.
const WEIGHINGS: u32 = 3;
/// If so many variants in a row can't be made, neither can the rest.
const MAX_FAILURES: u32 = 4;

/// Half the cores stay the application's.
static COMPILES: Line = Line::new(|| (background::cores() / 2).clamp(1, 8));

pub(super) struct Case(Mutex<Progress>);

struct Progress {
    /// They may be weakened only while the case is being weighed.
    facts: Facts,
    stage: Stage,
    /// All that were loaded. They stay, since launches may be using them.
    variants: Vec<Arc<Loaded>>,
}

enum Stage {
    /// With the least time of the launches that have been timed.
    Weighing {
        launches: u32,
        timed: u32,
        least: f64,
    },
    /// From an earlier run, and not launched in this one.
    Recalled(Winner),
    Compiling {
        left: u32,
        made: Vec<(u32, Arc<KernelCode>)>,
    },
    /// Contender `n` is variant `n - 1`.
    Racing(Race),
    Decided(Winner),
    /// With the launches so far, and the number of variants if that is known.
    Forced {
        launches: u32,
        choices: Option<u32>,
    },
}

/// What to launch.
#[derive(Default)]
pub struct Pick {
    /// `None` for the generic code.
    pub variant: Option<Arc<Loaded>>,
    /// Present if the launch is to be timed.
    pub trial: Option<Trial>,
}

pub struct Trial {
    case: Arc<Case>,
    kernel: WeakExecutable,
    /// `None` while weighing.
    contender: Option<usize>,
    items: u64,
}

impl Case {
    pub fn new(facts: Facts) -> Arc<Self> {
        Self::at(facts, Stage::Weighing { launches: 0, timed: 0, least: f64::INFINITY })
    }

    pub fn recalled(verdict: &Verdict) -> Arc<Self> {
        Self::at(verdict.facts.clone(), Stage::Recalled(verdict.winner))
    }

    fn at(facts: Facts, stage: Stage) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Progress { facts, stage, variants: Vec::new() })))
    }

    pub fn facts(&self) -> Facts {
        self.0.lock().facts.clone()
    }

    pub fn covers(&self, launch: &Facts) -> bool {
        self.0.lock().facts.cover(launch)
    }

    /// Weakens the facts to cover a launch, if they are still open and it has their range.
    pub fn admit(&self, launch: &Facts) -> bool {
        let Progress { facts, stage, .. } = &mut *self.0.lock();
        let any_range = facts.global_size.iter().any(|size| matches!(size, Extent::AtMost(_)));
        let admits = matches!(stage, Stage::Weighing { .. })
            && facts.is_like(launch)
            && (any_range || facts.global_size == launch.global_size);
        if admits {
            facts.weaken(launch);
        }
        admits
    }

    /// Ends a case that has no code, and says whether it did.
    pub fn give_up(&self) -> bool {
        let mut progress = self.0.lock();
        let idle = matches!(progress.stage, Stage::Weighing { .. } | Stage::Recalled(_));
        if idle {
            progress.stage = Stage::Decided(Winner::Generic);
        }
        idle
    }

    #[cfg(test)]
    pub fn freeze(&self) {
        self.0.lock().stage = Stage::Decided(Winner::Generic);
    }

    pub fn verdict(&self) -> Option<Verdict> {
        let Progress { facts, stage, .. } = &*self.0.lock();
        let winner = match *stage {
            Stage::Weighing { .. } | Stage::Forced { .. } => return None,
            Stage::Compiling { .. } | Stage::Racing(_) => Winner::Undecided,
            Stage::Recalled(winner) | Stage::Decided(winner) => winner,
        };
        Some(Verdict { facts: facts.clone(), winner })
    }

    pub fn pick(self: &Arc<Self>, kernel: &Executable, items: u64) -> Option<Pick> {
        let progress = &mut *self.0.lock();
        let trial = |contender| Some(Trial { case: self.clone(), kernel: kernel.downgrade(), contender, items });
        if let Stage::Recalled(winner) = progress.stage {
            self.resume(progress, kernel, winner);
        }
        match &mut progress.stage {
            Stage::Weighing { launches, .. } => {
                *launches = launches.saturating_add(1);
                // A short kernel may yet get long arguments, so it is looked at again ever more rarely.
                let is_timed = *launches <= WEIGHINGS || launches.is_power_of_two() && *launches >= 4096;
                self.start_if_hot(progress, kernel);
                is_timed.then(|| Pick { variant: None, trial: trial(None) })
            }
            Stage::Racing(race) => {
                let (contender, trial) = race.next().map_or((race.leader(), None), |next| (next, trial(Some(next))));
                Some(Pick { variant: contender.checked_sub(1).map(|index| progress.variants[index].clone()), trial })
            }
            &mut Stage::Decided(Winner::Choice(choice)) => {
                Some(Pick { variant: progress.variant(choice), trial: None })
            }
            _ => None,
        }
    }

    /// Takes up where an earlier run left off.
    fn resume(self: &Arc<Self>, progress: &mut Progress, kernel: &Executable, winner: Winner) {
        if let Winner::Choice(choice) = winner {
            let variant =
                making::cached(kernel, &progress.facts, choice).and_then(|code| making::load(kernel, &code, choice));
            variant.iter().for_each(|variant| making::announce(kernel, variant, ", as in an earlier run"));
            progress.variants.extend(variant);
        }
        match winner == Winner::Generic || !progress.variants.is_empty() {
            true => progress.stage = Stage::Decided(winner),
            false => self.start(progress, kernel),
        }
    }

    fn start_if_hot(self: &Arc<Self>, progress: &mut Progress, kernel: &Executable) {
        if let Stage::Weighing { launches, timed: timed @ 1.., least } = progress.stage
            && (least >= LONG || timed > 1 && least >= SHORT && least * f64::from(launches) >= HOT)
        {
            self.start(progress, kernel);
        }
    }

    /// The first variant that is made tells how many more there are.
    fn start(self: &Arc<Self>, progress: &mut Progress, kernel: &Executable) {
        log::debug!("{}: making variants for {:?}", kernel.info().name, progress.facts);
        progress.stage = Stage::Compiling { left: 1, made: Vec::new() };
        self.in_background(kernel, |case, kernel| {
            super::keep_verdicts(kernel);
            let facts = case.facts();
            let first = (0..MAX_FAILURES).find_map(|choice| Some((choice, making::compile(kernel, &facts, choice)?)));
            let rest = first
                .as_ref()
                .and_then(|(choice, code)| Some(choice + 1..code.mapping.as_ref()?.choices))
                .unwrap_or(0..0);
            if let Stage::Compiling { left, .. } = &mut case.0.lock().stage {
                *left += rest.len() as u32;
            }
            for choice in rest {
                case.in_background(kernel, move |case, kernel| {
                    case.add(kernel, making::compile(kernel, &case.facts(), choice).map(|code| (choice, code)));
                });
            }
            case.add(kernel, first);
        });
    }

    /// Does nothing if the program has been released by then.
    fn in_background(
        self: &Arc<Self>,
        kernel: &Executable,
        task: impl FnOnce(&Arc<Self>, &Executable) + Send + 'static,
    ) {
        let (case, kernel) = (self.clone(), kernel.downgrade());
        COMPILES.push(move || {
            if let Some(kernel) = kernel.upgrade() {
                task(&case, &kernel);
            }
        });
    }

    /// Loading waits for the GPU to be idle, so the last variant to be made loads them all.
    fn add(&self, kernel: &Executable, variant: Option<(u32, Arc<KernelCode>)>) {
        let made = {
            let Stage::Compiling { left, made } = &mut self.0.lock().stage else { return };
            made.extend(variant);
            *left -= 1;
            if *left > 0 {
                return;
            }
            std::mem::take(made)
        };
        let variants: Vec<_> = made.iter().filter_map(|(choice, code)| making::load(kernel, code, *choice)).collect();
        let progress = &mut *self.0.lock();
        progress.stage = Stage::Racing(Race::new(variants.len() + 1));
        progress.variants = variants;
    }

    /// For tests: compiles at once, and gives each launch the next variant.
    pub fn force(&self, kernel: &Executable) -> Option<Pick> {
        let progress = &mut *self.0.lock();
        let (launches, choices) = match progress.stage {
            Stage::Forced { launches, choices } => (launches, choices),
            _ => (0, making::compile(kernel, &progress.facts, 0).and_then(|code| Some(code.mapping.as_ref()?.choices))),
        };
        progress.stage = Stage::Forced { launches: launches.wrapping_add(1), choices };
        // Kernels that are launched only once should not all get the first.
        let choice = launches.wrapping_add(kernel.key().module.digest.0[0].into()) % choices?;
        if launches < choices? {
            let variant =
                making::compile(kernel, &progress.facts, choice).and_then(|code| making::load(kernel, &code, choice));
            variant.iter().for_each(|variant| making::announce(kernel, variant, ""));
            progress.variants.extend(variant);
        }
        Some(Pick { variant: progress.variant(choice), trial: None })
    }
}

impl Progress {
    fn variant(&self, choice: u32) -> Option<Arc<Loaded>> {
        self.variants.iter().find(|variant| variant.choice == choice).cloned()
    }
}

impl Trial {
    /// Submits a launch between two timestamps, which are read when it has run.
    pub fn time(
        self,
        submission: &mut Submission<'_>,
        launch: impl FnOnce(&mut Submission<'_>) -> Result<Ticket>,
    ) -> Result<Ticket> {
        let (_, start) = submission.stamp(Edge::Start)?;
        let ticket = launch(submission)?;
        let (after, end) = submission.stamp(Edge::End)?;
        submission.queue.timeline.watch(after, move |outcome| {
            let nanoseconds = outcome.and_then(|()| Ok(end.nanoseconds()?.saturating_sub(start.nanoseconds()?)));
            self.finish(nanoseconds.map_or(f64::INFINITY, |nanoseconds| nanoseconds as f64));
        });
        Ok(ticket)
    }

    fn finish(self, nanoseconds: f64) {
        let Some(kernel) = self.kernel.upgrade() else { return };
        let mut guard = self.case.0.lock();
        let progress = &mut *guard;
        match (&mut progress.stage, self.contender) {
            (Stage::Weighing { timed, least, .. }, None) => {
                *least = if *timed < WEIGHINGS { least.min(nanoseconds) } else { nanoseconds };
                *timed += 1;
                if least.is_finite() {
                    self.case.start_if_hot(progress, &kernel);
                }
            }
            (Stage::Racing(race), Some(contender)) => {
                // The ranges of a case may differ.
                race.record(contender, nanoseconds / self.items as f64);
                if race.is_over() {
                    progress.stage = Stage::Decided(report(&kernel, race, &progress.variants, self.items));
                    drop(guard);
                    super::keep_verdicts(&kernel);
                }
            }
            _ => {}
        }
    }
}

fn report(kernel: &Executable, race: &Race, variants: &[Arc<Loaded>], items: u64) -> Winner {
    let name = &kernel.info().name;
    let summaries = ["the generic code"].into_iter().chain(variants.iter().map(|variant| &*variant.mapping.summary));
    for (contender, summary) in summaries.enumerate() {
        log::debug!("{name}: {:.1} µs with {summary}", race.time(contender) * items as f64 / 1e3);
    }
    let Some(index) = race.leader().checked_sub(1) else {
        log::info!("{name}: none of {} variants is faster than the generic code", variants.len());
        return Winner::Generic;
    };
    making::announce(kernel, &variants[index], &format!(": {:.2} times as fast", race.time(0) / race.time(index + 1)));
    Winner::Choice(variants[index].choice)
}

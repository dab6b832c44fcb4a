//! Chooses, for each launch of a kernel, between its generic code and its variants.
//!
//! Launches with facts in common make a [`Case`]. A case that takes enough of the device's time gets variants, made in
//! the background, and then the application's own launches time them all and the fastest stays.

mod case;
mod facts;
mod making;
mod race;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use ferrule_cache::Compiler;
use ferrule_format::variant::{Facts, Leeway};
use ferrule_settings::Variants as Mode;
use parking_lot::Mutex;

use self::case::Case;
pub(super) use self::case::Pick;
pub(super) use self::facts::Sight;
use super::compiled::Executable;

/// Of one kernel. With their few variants each, this bounds the memory that they take.
const MAX_CASES: usize = 8;
/// So many ranges get cases of their own, and the others share one that leaves the range open.
const MAX_RANGES: usize = 3;
/// So many sets of arguments for one range get cases of their own. The next leaves open what differed.
const MAX_SETS: usize = 2;
/// A launch of fewer work-items is over too soon to gain anything.
const FEW_ITEMS: u64 = 256;
/// With fewer work-items, a kernel's first launch is not looked at: it may be the only one.
const MANY_ITEMS: u64 = 1 << 16;

#[derive(Default)]
pub(super) struct Variants {
    state: Mutex<State>,
    /// The time that making them has taken.
    compiling: Mutex<Duration>,
    /// Whether the log has counted the kernel as such.
    specialised: AtomicBool,
    coarsened: AtomicBool,
}

#[derive(Default)]
struct State {
    launched: bool,
    /// Whether the verdicts of earlier runs have been read.
    recalled: bool,
    cases: Vec<Arc<Case>>,
    /// Those of the current launch, kept for their allocation.
    facts: Facts,
}

impl Variants {
    /// `None` stands for the generic code, not timed.
    pub fn pick(&self, kernel: &Executable, leeway: &Leeway, sight: &Sight<'_>) -> Option<Pick> {
        let (mode, items) = (ferrule_settings::get().variants, sight.items());
        if mode == Mode::Off || mode == Mode::On && items < FEW_ITEMS {
            return None;
        }
        let mut state = self.state.lock();
        if mode == Mode::On {
            if !std::mem::replace(&mut state.launched, true) && items < MANY_ITEMS {
                return None;
            }
            if !std::mem::replace(&mut state.recalled, true) {
                state.cases =
                    Compiler::global().verdicts(&kernel.key()).iter().take(MAX_CASES).map(Case::recalled).collect();
            }
        }
        sight.describe(kernel, leeway, &mut state.facts)?;
        let case = state.case()?;
        drop(state);
        if mode == Mode::Force { case.force(kernel) } else { case.pick(kernel, items) }
    }
}

/// Saves what is known for later runs. The caller must not hold a case's lock, which is taken after the kernel's.
fn keep_verdicts(kernel: &Executable) {
    let verdicts = kernel.variants().state.lock().cases.iter().filter_map(|case| case.verdict()).collect();
    Compiler::global().keep_verdicts(&kernel.key(), verdicts);
}

impl State {
    /// The case of the current launch, which may be new, or may be weakened to cover it.
    fn case(&mut self) -> Option<Arc<Case>> {
        let launch = &self.facts;
        if let Some(case) = self
            .cases
            .iter()
            .find(|case| case.covers(launch))
            .or_else(|| self.cases.iter().find(|case| case.admit(launch)))
        {
            return Some(case.clone());
        }
        let like: Vec<_> = self.cases.iter().map(|case| case.facts()).filter(|facts| facts.is_like(launch)).collect();
        let (same_range, other_ranges): (Vec<_>, Vec<_>) =
            like.iter().partition(|facts| facts.global_size == launch.global_size);
        let mut facts = launch.clone();
        if same_range.len() >= MAX_SETS {
            same_range.into_iter().for_each(|other| facts.weaken(other));
        } else if other_ranges.len() >= MAX_RANGES {
            other_ranges.into_iter().for_each(|other| facts.weaken(other));
        }
        if self.cases.len() == MAX_CASES {
            // Only a case without code can go, since launches may be using that.
            self.cases.remove(self.cases.iter().position(|case| case.give_up())?);
        }
        self.cases.push(Case::new(facts));
        self.cases.last().cloned()
    }
}

#[cfg(test)]
mod tests {
    use ferrule_format::variant::{Extent, Fact};

    use super::*;

    /// The facts of the case that a launch gets, which are then fixed as compiling would fix them.
    fn launch(state: &mut State, size: u32, values: [u64; 2]) -> Option<Facts> {
        let global_size = [Extent::Exactly(size), Extent::default(), Extent::default()];
        let arguments = values.map(Fact::Value).into();
        state.facts = Facts { work_dim: 1, local_size: [1; 3], global_size, offset_is_zero: true, arguments };
        let case = state.case()?;
        case.freeze();
        assert!(case.covers(&state.facts));
        Some(case.facts())
    }

    #[test]
    fn an_argument_that_keeps_changing_stops_being_a_fact() {
        let mut state = State::default();
        let last = (0..100).map(|step| launch(&mut state, 64, [7, step])).last().flatten();
        assert_eq!(last.unwrap().arguments, [Fact::Value(7), Fact::Unknown]);
        assert_eq!(state.cases.len(), MAX_SETS + 1);
    }

    #[test]
    fn a_range_that_keeps_changing_becomes_a_bound() {
        let mut state = State::default();
        let last = (100..200).map(|size| launch(&mut state, size, [7, size.into()])).last().flatten().unwrap();
        assert_eq!((last.global_size[0], last.arguments[0]), (Extent::AtMost(512), Fact::Value(7)));
        assert_eq!(state.cases.len(), MAX_RANGES + 1);
    }

    #[test]
    fn cases_are_bounded() {
        let mut state = State::default();
        let with_case = (0..30).filter(|power| launch(&mut state, 1 << power, [0; 2]).is_some()).count();
        assert!(with_case < 30 && state.cases.len() == MAX_CASES);
    }
}

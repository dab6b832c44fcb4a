//! Variants: a kernel's code for launches that have certain facts in common, and that computes the same bits.

use serde::{Deserialize, Serialize};

/// The most work-items in one dimension of a variant's launch, so that ids fit 32 bits with room to spare.
pub const MAX_EXTENT: u32 = 1 << 30;

/// The alignment that [`Fact::Pointer`] speaks of: that of the widest access.
pub const ALIGN: u64 = 16;

/// What the generic code of a kernel says of the variants that it could have.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Leeway {
    /// One for each argument.
    pub roles: Vec<Role>,
    /// Whether all its accesses to buffers can be traced to arguments.
    pub traceable: bool,
    /// Whether nothing that it does depends on how its work-items are grouped.
    pub ignores_groups: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    /// Knowing it would gain nothing.
    Data,
    /// An integer that decides an address, a branch or a division.
    Steering,
    /// A pointer that is only read through.
    Input,
    Output,
    Local,
}

/// What holds of a launch's first grid, which has all its whole groups. A variant runs only where its facts hold.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Facts {
    pub work_dim: u32,
    pub local_size: [u32; 3],
    pub global_size: [Extent; 3],
    pub offset_is_zero: bool,
    pub arguments: Vec<Fact>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Extent {
    Exactly(u32),
    AtMost(u32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Fact {
    Unknown,
    /// An integer's bits, zero-extended.
    Value(u64),
    Pointer {
        aligned: bool,
        /// No other argument reaches the same memory, unless both are only read.
        distinct: bool,
    },
    LocalSize(u32),
}

/// A request for one variant.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Variant {
    pub facts: Facts,
    /// The fewest threads that keep the device busy.
    pub least_threads: u32,
    /// Which way of laying work-items on threads: less than [`Mapping::choices`].
    pub choice: u32,
}

/// How a variant is launched.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mapping {
    /// The work-items that one block runs. The grid has as many blocks as cover them all.
    pub tile: [u32; 3],
    /// The threads of a block.
    pub block: [u32; 3],
    /// Whether the code has its own memory for `local` arguments.
    pub owns_locals: bool,
    /// How many variants there are for these facts.
    pub choices: u32,
    /// What was done and what prevented more, for the log.
    pub summary: String,
}

/// What the trials of the variants for some facts have shown, kept for later runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    pub facts: Facts,
    pub winner: Winner,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Winner {
    /// The run ended before the trials did.
    Undecided,
    Generic,
    Choice(u32),
}

impl Default for Extent {
    fn default() -> Self {
        Self::Exactly(1)
    }
}

impl Extent {
    pub fn bound(self) -> u32 {
        let (Self::Exactly(bound) | Self::AtMost(bound)) = self;
        bound
    }

    pub fn exact(self) -> Option<u32> {
        matches!(self, Self::Exactly(_)).then_some(self.bound())
    }

    fn common(self, other: Self) -> Self {
        match self {
            Self::AtMost(bound) if other.bound() <= bound => self,
            _ if self == other => self,
            // With room to grow.
            _ => Self::AtMost(self.bound().max(other.bound()).next_power_of_two().saturating_mul(4).min(MAX_EXTENT)),
        }
    }
}

impl Fact {
    fn common(self, other: Self) -> Self {
        match (self, other) {
            (Self::Pointer { aligned, distinct }, Self::Pointer { aligned: also_aligned, distinct: also_distinct }) => {
                Self::Pointer { aligned: aligned && also_aligned, distinct: distinct && also_distinct }
            }
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

impl Facts {
    /// Whether the two can have facts in common at all.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.work_dim, self.local_size, self.arguments.len())
            == (other.work_dim, other.local_size, other.arguments.len())
    }

    /// The guard: whether these facts hold wherever those of `launch` do.
    pub fn cover(&self, launch: &Self) -> bool {
        self.is_like(launch)
            && (launch.offset_is_zero || !self.offset_is_zero)
            && self.global_size.iter().zip(launch.global_size).all(|(own, other)| own.common(other) == *own)
            && self.arguments.iter().zip(&launch.arguments).all(|(own, other)| own.common(*other) == *own)
    }

    /// Keeps what also holds of `other`, which [is like](Self::is_like) these.
    pub fn weaken(&mut self, other: &Self) {
        self.offset_is_zero &= other.offset_is_zero;
        self.global_size.iter_mut().zip(other.global_size).for_each(|(own, other)| *own = own.common(other));
        self.arguments.iter_mut().zip(&other.arguments).for_each(|(own, other)| *own = own.common(*other));
    }

    /// The work-items of the grid in one dimension: those of the range, without a last smaller group.
    pub fn extent(&self, axis: usize) -> Extent {
        match self.global_size[axis] {
            Extent::Exactly(size) => Extent::Exactly(size - size % self.local_size[axis]),
            bounded => bounded,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch(size: u32, value: u64, distinct: bool) -> Facts {
        let global_size = [Extent::Exactly(size), Extent::default(), Extent::default()];
        let arguments = vec![Fact::Value(value), Fact::Pointer { aligned: true, distinct }];
        Facts { work_dim: 1, local_size: [8, 1, 1], global_size, offset_is_zero: true, arguments }
    }

    #[test]
    fn any_fact_that_fails_fails_the_guard() {
        let facts = launch(64, 7, true);
        assert!(facts.cover(&facts));
        let (shifted, regrouped) =
            (Facts { offset_is_zero: false, ..facts.clone() }, Facts { local_size: [4, 1, 1], ..facts.clone() });
        for other in [launch(32, 7, true), launch(64, 8, true), launch(64, 7, false), shifted, regrouped] {
            assert!(!facts.cover(&other), "{other:?}");
        }
    }

    #[test]
    fn weakened_facts_cover_both_launches_and_keep_the_rest() {
        let mut facts = launch(64, 7, true);
        facts.weaken(&launch(104, 8, true));
        assert!(facts.cover(&launch(64, 7, true)) && facts.cover(&launch(512, 9, true)));
        assert!(!facts.cover(&launch(520, 7, true)) && !facts.cover(&launch(64, 7, false)));
    }
}

//! The facts of one launch.

use std::ops::Range;

use ferrule_format::abi;
use ferrule_format::variant::{ALIGN, Extent, Fact, Facts, Leeway, MAX_EXTENT, Role};
use smallvec::SmallVec;

use crate::device::Grid;
use crate::runtime::compiled::Executable;

/// One grid of a launch, as it is about to be submitted.
pub struct Sight<'a> {
    pub grid: Grid,
    pub launch: &'a abi::Launch,
    pub block: &'a [u8],
    /// The addresses of each argument that is a buffer, by its index.
    pub buffers: &'a [(usize, Range<usize>)],
    /// The index, size and alignment of each `local` argument.
    pub locals: &'a [(usize, usize, usize)],
}

impl Sight<'_> {
    pub fn extents(&self) -> [u64; 3] {
        [0, 1, 2].map(|axis| u64::from(self.grid.groups[axis]) * u64::from(self.grid.local_size[axis]))
    }

    pub fn items(&self) -> u64 {
        self.extents().into_iter().fold(1, u64::saturating_mul)
    }

    /// `None` if no variant could run the grid.
    pub(super) fn describe(&self, kernel: &Executable, leeway: &Leeway, facts: &mut Facts) -> Option<()> {
        let (launch, extents) = (self.launch, self.extents());
        let is_whole = |axis: usize| {
            let (size, local) = (launch.global_size[axis], u64::from(launch.enqueued_local_size[axis]));
            launch.group_base[axis] == 0 && size <= MAX_EXTENT.into() && extents[axis] == size - size % local
        };
        (0..3).all(is_whole).then_some(())?;
        facts.work_dim = launch.work_dim;
        facts.local_size = self.grid.local_size;
        facts.global_size = launch.global_size.map(|size| Extent::Exactly(size as u32));
        facts.offset_is_zero = launch.global_offset == [0; 3];

        let bits = |index: usize| {
            let (mut bytes, size) = ([0; 8], kernel.info().arguments[index].kind.slot().0);
            bytes[..size].copy_from_slice(&self.block[kernel.layout().offsets[index]..][..size]);
            u64::from_le_bytes(bytes)
        };
        let pointers = leeway.roles.iter().enumerate().filter(|(_, role)| matches!(role, Role::Input | Role::Output));
        let reach = |index: usize| match self.buffers.iter().find(|(argument, _)| *argument == index) {
            Some((_, addresses)) => addresses.clone(),
            None if bits(index) == 0 => 0..0,
            // A bare pointer could lead anywhere.
            None => 0..usize::MAX,
        };
        let pointers: SmallVec<[_; 16]> = pointers.map(|(index, &role)| (index, role, reach(index))).collect();
        let is_distinct = |index: usize, role: Role, own: Range<usize>| {
            let rivals =
                pointers.iter().filter(|other| other.0 != index && (role == Role::Output || other.1 == Role::Output));
            leeway.traceable
                && own.end != usize::MAX
                && rivals.into_iter().all(|(.., other)| own.end <= other.start || other.end <= own.start)
        };

        facts.arguments.clear();
        facts.arguments.extend(leeway.roles.iter().enumerate().map(|(index, &role)| match role {
            Role::Data => Fact::Unknown,
            Role::Steering => Fact::Value(bits(index)),
            Role::Input | Role::Output => Fact::Pointer {
                aligned: bits(index).is_multiple_of(ALIGN),
                distinct: is_distinct(index, role, reach(index)),
            },
            Role::Local => {
                let size = self.locals.iter().find(|local| local.0 == index).map(|local| local.1 as u32);
                size.map_or(Fact::Unknown, Fact::LocalSize)
            }
        }));
        // Only a checked kernel's block goes on, with its bounds.
        let (bounds, _) = self.block.get(kernel.layout().bounds(0)..).unwrap_or_default().as_chunks();
        facts.arguments.extend(bounds.iter().map(|word| Fact::Value(u64::from_le_bytes(*word))));
        Some(())
    }
}

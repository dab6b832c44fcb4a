//! How the CPU device calls a kernel.
//!
//! A kernel's image is a position-independent ELF object with no writable data. It defines an [`Entry`] under the
//! kernel's symbol and a [`Descriptor`] under [`DESCRIPTOR`].

use bytemuck::{Pod, Zeroable};

pub const DESCRIPTOR: &str = "ferrule_descriptor";

/// The sub-group sizes that a kernel may require.
pub const SUB_GROUP_SIZES: [u32; 3] = [8, 16, 32];

/// Runs some work-groups, one after another, with the launch's [block](crate::abi) of arguments.
///
/// The groups use `local` and `private` in turn. Both are aligned to a page, and the second has
/// [`Descriptor::private_bytes`].
pub type Entry = unsafe extern "C" fn(block: *const u8, work: *const Work, local: *mut u8, private: *mut u8);

/// The most work-items in a tile.
pub const MAX_TILE: u32 = 4096;

/// A run of consecutive work-groups of a grid, which are numbered with x changing fastest.
///
/// A kernel that can't tell what group it is in runs *tiles* in their place: boxes of work-items of a size that the
/// device chooses. Those at the far edges of the grid are cut short.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub struct Work {
    /// Of the whole grid.
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
    pub tile: [u32; 3],
    /// The work-items of the whole grid: fewer than 2^31 in each dimension.
    pub extent: [u32; 3],
    /// The place in the grid of the first group to run.
    pub first: [u32; 3],
    /// How many to run: at least one.
    pub count: u32,
    /// The start and size of the memory that holds the stack, local memory and private memory, and no global memory.
    pub scratch: [usize; 2],
}

/// What the device must know of a kernel's code.
///
/// The code runs a group as *packs* of work-items, each in the lanes of the processor's vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Descriptor {
    /// The bytes of private memory for each pack of a group: what lives across barriers.
    pub private_each: u64,
    /// The bytes of private memory that the packs of a group use in turn.
    pub private_once: u64,
    /// The most work-items in a pack.
    pub lanes: u32,
    /// The most instructions that a pack can run, or [`Descriptor::UNBOUNDED`].
    pub cost: u32,
    /// The best width for tiles of several rows, or zero if the kernel needs its groups.
    pub tile_width: u64,
}

impl Descriptor {
    /// The cost of a kernel that has loops.
    pub const UNBOUNDED: u32 = u32::MAX;

    /// The most packs in a group: each row begins a new one.
    pub fn packs(&self, [x, y, z]: [u32; 3]) -> u64 {
        (u64::from(x.div_ceil(self.lanes)) * u64::from(y)).saturating_mul(z.into())
    }

    pub fn private_bytes(&self, local_size: [u32; 3]) -> u64 {
        self.private_each.saturating_mul(self.packs(local_size)).saturating_add(self.private_once)
    }
}

impl crate::CpuLevel {
    /// The size of a vector register.
    pub fn vector_bytes(self) -> u32 {
        match self {
            Self::V2 => 16,
            Self::V3 => 32,
            Self::V4 => 64,
        }
    }
}

//! The kernel ABI of both devices.
//!
//! A launch hands its kernel one block of bytes: a [`Launch`], then each argument where [`Layout`] puts it. On the GPU
//! the block is the kernel's parameter space, unless it is [spilled](Layout::spilled). On the CPU the kernel gets its
//! address.

use bytemuck::{Pod, Zeroable};

use crate::image::Descriptor;
use crate::{Argument, ArgumentKind, KernelCode};

/// The most bytes of arguments that a kernel can take: `CL_DEVICE_MAX_PARAMETER_SIZE`.
pub const MAX_ARGUMENT_BYTES: usize = 32764;

/// The most work-items in a work-group.
pub const MAX_GROUP_SIZE: u32 = 1024;

/// The alignment of `long16`, the most that a type asks for. Blocks, buffers and local memory all have it.
pub const MAX_ALIGN: usize = 128;

/// The hidden start of every block.
///
/// A device runs *grids*: boxes of work-groups of one size. An NDRange is several grids where its groups are not
/// uniform, or are more than the device takes at once. Unused dimensions have sizes of one and offsets of zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Launch {
    /// The global id of the grid's first work-item, so that a global id is
    /// `global_base + group within the grid * the grid's local size + local id`.
    pub global_base: [u64; 3],
    /// The id of the grid's first work-group.
    pub group_base: [u64; 3],
    pub global_offset: [u64; 3],
    pub global_size: [u64; 3],
    /// Of the whole NDRange.
    pub num_groups: [u64; 3],
    pub enqueued_local_size: [u32; 3],
    pub work_dim: u32,
    /// The address of the [`printf`](crate::printf) buffer, if the kernel prints.
    pub printf: u64,
    /// The address of the program's [`Variables`](crate::Variables), if it has any.
    pub variables: u64,
    /// Whether a [variant](crate::variant) is to run its blocks from last to first: 0 or 1. A launch that starts where
    /// the one before ended finds that one's data still in the cache.
    pub backwards: u64,
}

/// Where a kernel's arguments lie in its block.
///
/// Pointers to global and constant memory are 64-bit addresses. A pointer to local memory is a 32-bit offset into the
/// launch's local memory, which on the GPU is its dynamic shared memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    pub offsets: Vec<usize>,
    /// The end of the last argument, with no padding after it.
    pub size: usize,
}

impl Layout {
    pub fn of(arguments: &[Argument]) -> Self {
        let mut size = size_of::<Launch>();
        let offsets = arguments.iter().map(|argument| {
            let (bytes, align) = argument.kind.slot();
            let offset = size.next_multiple_of(align);
            size = offset + bytes;
            offset
        });
        Self { offsets: offsets.collect(), size }
    }

    /// Whether the block is too large for the parameter space of every GPU driver. The kernel's only parameter is then
    /// the block's address in global memory.
    pub fn spilled(size: usize) -> bool {
        size > 4096
    }
}

/// The object that a pointer argument of a [checked](crate::Checks) kernel points into.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
pub struct Bounds {
    /// The bytes of the object before the pointer.
    pub offset: u64,
    pub size: u64,
}

impl Bounds {
    /// Of a pointer into nothing known: no access through it is refused.
    pub const UNKNOWN: Self = Self { offset: 1 << 61, size: 1 << 62 };
}

/// An access that a checked kernel has skipped.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Fault {
    /// Zero until a work-item has taken this record.
    pub taken: u32,
    /// One more than `site * objects + object`, which number those of the kernel's [`Checks`](crate::Checks).
    pub code: u32,
    /// From the start of the object, in bytes.
    pub offset: i64,
    pub global_id: [u64; 3],
}

impl Fault {
    /// The records that a launch has. A site's is its number modulo this.
    pub const RECORDS: usize = 64;
}

impl Layout {
    /// Where a checked kernel's block goes on with the address of the launch's [`Fault`]s.
    pub fn faults(&self) -> usize {
        self.size.next_multiple_of(8)
    }

    /// After that come [`Bounds`] for each argument among the kernel's objects. This is the end of the first `count`.
    pub fn bounds(&self, count: usize) -> usize {
        self.faults() + 8 + count * size_of::<Bounds>()
    }

    /// The size of the block that this code takes.
    pub fn size_for(&self, code: &KernelCode) -> usize {
        code.checks.as_ref().map_or(self.size, |checks| self.bounds(checks.arguments().count()))
    }
}

impl ArgumentKind {
    /// The size and alignment of the argument in a block.
    pub fn slot(self) -> (usize, usize) {
        match self {
            Self::Value { size, align } => (size as usize, align as usize),
            Self::Global | Self::Constant => (8, 8),
            Self::Local { .. } | Self::Sampler => (4, 4),
            Self::Image { .. } => (size_of::<Descriptor>(), align_of::<Descriptor>()),
        }
    }
}

//! The operations that a stream runs.

use std::sync::Arc;

use super::Function;
use super::texture::Texture;

#[derive(Clone, Copy)]
pub enum Op<'a> {
    /// Copies a box of `extent[0]` bytes by `extent[1]` rows by `extent[2]` slices between places that don't overlap.
    Copy { from: Place, to: Place, extent: [usize; 3] },
    /// Repeats a pattern of one, two or four bytes, whose size divides the address and `size`.
    Fill { address: usize, size: usize, pattern: &'a [u8] },
    /// Runs one grid of a kernel, with the block of [`ferrule_format::abi`] and `local_size` bytes of local memory.
    Launch { function: &'a Arc<dyn Function>, grid: Grid, block: &'a [u8], local_size: u32 },
    /// Moves shared memory to where it will be used next. It is only advice.
    Prefetch { address: usize, size: usize, to: Side },
    /// Copies the pixels of a volume into the tiles of its texture.
    Tile(&'a dyn Texture),
    /// Does nothing, but has a ticket.
    Mark,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// Memory of the stream's device, or shared memory.
    Device,
    /// Any other memory of the process.
    Host,
}

/// One end of a copy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Place {
    pub side: Side,
    pub address: usize,
    /// The bytes from one row to the next, and from one slice to the next.
    pub pitches: [usize; 2],
}

impl Place {
    /// The end of a copy of one row.
    pub fn linear(side: Side, address: usize) -> Self {
        Self { side, address, pitches: [0; 2] }
    }

    /// The address of a row of a slice.
    pub fn row(&self, row: usize, slice: usize) -> usize {
        self.address + row * self.pitches[0] + slice * self.pitches[1]
    }

    /// The place of a smaller box within this one.
    pub fn at(&self, [x, row, slice]: [usize; 3]) -> Self {
        Self { address: self.row(row, slice) + x, ..*self }
    }

    /// Copies a box on this thread.
    ///
    /// # Safety
    ///
    /// Both boxes must be valid on the host, and must not overlap.
    pub unsafe fn copy_to(self, to: Self, [width, rows, slices]: [usize; 3]) {
        for slice in 0..slices {
            for row in 0..rows {
                // SAFETY: as the caller promises.
                unsafe { (to.row(row, slice) as *mut u8).copy_from_nonoverlapping(self.row(row, slice) as _, width) };
            }
        }
    }
}

/// A box of work-groups of one size. No size is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
}

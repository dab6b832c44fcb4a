//! The operations that a stream runs.

use std::arch::x86_64::{__m128i, _mm_sfence, _mm_stream_si128};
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
    pub unsafe fn copy_to(self, to: Self, extent: [usize; 3]) {
        // SAFETY: as the caller promises.
        self.rows(to, extent).for_each(|(from, to)| unsafe { to.copy_from_nonoverlapping(from, extent[0]) });
    }

    /// The same, with stores that leave nothing in this core's cache.
    ///
    /// # Safety
    ///
    /// As for [`Place::copy_to`].
    pub unsafe fn stream_to(self, to: Self, extent: [usize; 3]) {
        // Such stores are quick only when they fill a line.
        const LINE: usize = 64;
        let width = extent[0];
        // SAFETY: all accesses are within a row, the wide stores are aligned, and the fence follows them.
        unsafe {
            for (from, to) in self.rows(to, extent) {
                let start = to.align_offset(LINE).min(width);
                let end = width - (width - start) % LINE;
                to.copy_from_nonoverlapping(from, start);
                for at in (start..end).step_by(LINE) {
                    let line = from.add(at).cast::<[__m128i; LINE / 16]>().read_unaligned();
                    (0..line.len()).for_each(|part| _mm_stream_si128(to.add(at + 16 * part).cast(), line[part]));
                }
                to.add(end).copy_from_nonoverlapping(from.add(end), width - end);
            }
            _mm_sfence();
        }
    }

    fn rows(self, to: Self, [_, rows, slices]: [usize; 3]) -> impl Iterator<Item = (*const u8, *mut u8)> {
        let ends = move |row, slice| (self.row(row, slice) as _, to.row(row, slice) as _);
        (0..slices).flat_map(move |slice| (0..rows).map(move |row| ends(row, slice)))
    }
}

/// A box of work-groups of one size. No size is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Grid {
    pub groups: [u32; 3],
    pub local_size: [u32; 3],
}

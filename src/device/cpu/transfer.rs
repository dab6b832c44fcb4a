//! Copies and fills. Large ones are shared among the cores, since one core can't keep the memory busy.

use std::ops::Range;

use crate::device::Place;
use crate::device::pool::Team;

/// Cores share a transfer in pieces of this many bytes.
const PIECE: usize = 64 << 10;

/// A transfer of fewer bytes is done sooner than another core could be brought to it.
const WORTH_SHARING: usize = 512 << 10;

/// A transfer of at most this many bytes costs less than handing it to another thread.
pub const TINY: usize = 64 << 10;

fn in_pieces(size: usize, team: Team<'_>, body: &(dyn Fn(Range<usize>) + Sync)) {
    if size < WORTH_SHARING {
        return body(0..size);
    }
    let pieces = 0..size.div_ceil(PIECE) as u64;
    team.share(pieces, &|pieces| body(pieces.start as usize * PIECE..size.min(pieces.end as usize * PIECE)));
}

/// # Safety
///
/// Both boxes must be valid, and must not overlap.
pub unsafe fn copy(from: Place, to: Place, [width, rows, slices]: [usize; 3], team: Team<'_>) {
    in_pieces(width * rows * slices, team, &|mut bytes| {
        while !bytes.is_empty() {
            let (line, column) = (bytes.start / width, bytes.start % width);
            let size = bytes.len().min(width - column);
            let [from, to] = [from, to].map(|place| place.row(line % rows, line / rows) + column);
            // SAFETY: these bytes are in one row of each box, and in no other thread's pieces.
            unsafe { (to as *mut u8).copy_from_nonoverlapping(from as *const u8, size) };
            bytes.start += size;
        }
    });
}

/// Repeats a pattern of one, two or four bytes to four.
pub fn widen(pattern: &[u8]) -> [u8; 4] {
    std::array::from_fn(|index| pattern[index % pattern.len()])
}

/// # Safety
///
/// The `size` bytes at `address` must be valid for writing.
pub unsafe fn fill(address: usize, size: usize, pattern: [u8; 4], team: Team<'_>) {
    in_pieces(size, team, &|bytes| {
        // SAFETY: these bytes are in no other thread's pieces.
        let bytes = unsafe { std::slice::from_raw_parts_mut((address + bytes.start) as *mut u8, bytes.len()) };
        if pattern == [pattern[0]; 4] {
            return bytes.fill(pattern[0]);
        }
        let (words, rest) = bytes.as_chunks_mut();
        words.fill(pattern);
        rest.copy_from_slice(&pattern[..rest.len()]);
    });
}

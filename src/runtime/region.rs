//! The memory that a command reads or writes.

use std::ops::Range;
use std::sync::Arc;

use super::buffer::Buffer;
use super::queue::Queue;
use super::storage::Access;
use super::timeline::Held;
use crate::device::{Place, Side};
use crate::error::Result;

/// Where a box of bytes lies: its first byte, and the distances between its rows and between its slices.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    pub offset: usize,
    pub pitches: [usize; 2],
}

impl Shape {
    pub fn linear(offset: usize) -> Self {
        Self { offset, pitches: [0; 2] }
    }

    /// From the arguments of a rectangular command, in which a pitch of zero means no gaps.
    pub fn rectangle(origin: [usize; 3], pitches: [usize; 2], extent: [usize; 3]) -> Result<Self> {
        ensure!(!extent.contains(&0), CL_INVALID_VALUE, "the region {extent:?} is empty");
        let row = if pitches[0] == 0 { extent[0] } else { pitches[0] };
        ensure!(row >= extent[0], CL_INVALID_VALUE, "the row pitch {row} is less than the width {}", extent[0]);
        let rows = checked(row.checked_mul(extent[1]))?;
        let slice = if pitches[1] == 0 { rows } else { pitches[1] };
        ensure!(slice >= rows, CL_INVALID_VALUE, "the slice pitch {slice} is less than the {rows} bytes of its rows");
        ensure!(slice % row == 0, CL_INVALID_VALUE, "the slice pitch {slice} is no multiple of the row pitch {row}");
        let pitches = [row, slice];
        Ok(Self { offset: Self { offset: 0, pitches }.at(origin)?, pitches })
    }

    fn at(&self, [x, row, slice]: [usize; 3]) -> Result<usize> {
        let terms = [Some(x), row.checked_mul(self.pitches[0]), slice.checked_mul(self.pitches[1])];
        checked(terms.into_iter().try_fold(self.offset, |sum, term| sum.checked_add(term?)))
    }

    /// From the first byte of a box to just past its last.
    pub fn span(&self, extent: [usize; 3]) -> Result<Range<usize>> {
        Ok(self.offset..self.at([extent[0], extent[1] - 1, extent[2] - 1])?)
    }

    /// Whether two boxes of one extent share a byte. Their spans must be known not to overflow.
    pub fn overlaps(&self, other: &Self, extent: [usize; 3]) -> bool {
        let rows = |shape: Self| {
            let slices = (0..extent[2]).map(move |slice| shape.offset + slice * shape.pitches[1]);
            slices.flat_map(move |slice| (0..extent[1]).map(move |row| slice + row * shape.pitches[0])).peekable()
        };
        let (mut ours, mut theirs) = (rows(*self), rows(*other));
        while let (Some(&our), Some(&their)) = (ours.peek(), theirs.peek()) {
            if our.abs_diff(their) < extent[0] {
                return true;
            }
            if our < their {
                ours.next()
            } else {
                theirs.next()
            };
        }
        false
    }
}

/// No memory reaches into the upper half of the addresses.
fn checked(size: Option<usize>) -> Result<usize> {
    size.filter(|&size| size <= isize::MAX as usize)
        .ok_or_else(|| error!(CL_INVALID_VALUE, "the region's offset or size overflows"))
}

/// A box in a buffer or at an address.
#[derive(Clone)]
pub struct Region {
    memory: Memory,
    pub(super) shape: Shape,
}

#[derive(Clone)]
enum Memory {
    Buffer(Arc<Buffer>),
    /// The shape's offset is an address. If the memory is the runtime's, this keeps it alive.
    Address(Side, Option<Held>),
}

impl Region {
    pub fn buffer(queue: &Queue, buffer: &Arc<Buffer>, shape: Shape, extent: [usize; 3]) -> Result<Self> {
        buffer.check_is_plain()?;
        Self::memory(queue, buffer, shape, extent)
    }

    /// A box in a buffer or an image.
    pub(super) fn memory(queue: &Queue, buffer: &Arc<Buffer>, shape: Shape, extent: [usize; 3]) -> Result<Self> {
        queue.context.owns(&buffer.context, "buffer")?;
        buffer.check_alignment(queue.device())?;
        let (span, size) = (shape.span(extent)?, buffer.size);
        ensure!(span.end <= size, CL_INVALID_VALUE, "bytes {span:?} are outside the buffer of {size} bytes");
        Ok(Self { memory: Memory::Buffer(buffer.clone()), shape })
    }

    /// A box in the application's memory, or in shared or unified memory.
    ///
    /// # Safety
    ///
    /// The box must be valid until the command that it is given to has ended.
    pub unsafe fn pointer(queue: &Queue, address: usize, shape: Shape, extent: [usize; 3]) -> Result<Self> {
        ensure!(address != 0, CL_INVALID_VALUE, "the pointer is null");
        let shape = Shape { offset: checked(address.checked_add(shape.offset))?, ..shape };
        let span = shape.span(extent)?;
        let Some(block) = queue.context.pointers.find(address) else {
            return Ok(Self::host(shape, None));
        };
        let inside = span.end <= block.address() + block.size;
        ensure!(inside, CL_INVALID_VALUE, "{} bytes at {address:#x} run past the end of their allocation", span.len());
        Ok(Self { memory: Memory::Address(block.side(queue.device())?, Some(block)), shape })
    }

    pub(super) fn host(shape: Shape, owner: Option<Held>) -> Self {
        Self { memory: Memory::Address(Side::Host, owner), shape }
    }

    /// Puts a copy of the box in its place, if the device would take these bytes of the application's at once.
    pub(super) fn detach(&mut self, queue: &Queue, extent: [usize; 3]) {
        let from = self.place(0);
        if matches!(self.memory, Memory::Address(Side::Host, None))
            && queue.device().backend.takes_at_once(from, extent)
        {
            let mut bytes = vec![0_u8; extent.iter().product()];
            let shape = Shape { offset: bytes.as_mut_ptr() as usize, pitches: [extent[0], extent[0] * extent[1]] };
            *self = Self::host(shape, Some(Arc::new(bytes)));
            // SAFETY: a region is valid until its command has ended, and the new one has the box's size.
            unsafe { from.copy_to(self.place(0), extent) };
        }
    }

    pub(super) fn side(&self) -> Side {
        match self.memory {
            Memory::Buffer(_) => Side::Device,
            Memory::Address(side, _) => side,
        }
    }

    pub(super) fn is_shared_with_host(&self) -> bool {
        !matches!(&self.memory, Memory::Buffer(buffer) if !buffer.storage.is_shared_with_host())
    }

    /// Whether a copy between the two would read a byte that it writes.
    pub(super) fn overlaps(&self, other: &Self, extent: [usize; 3]) -> Result<bool> {
        let within = |region: &Self| match &region.memory {
            Memory::Buffer(buffer) => (Some(Arc::as_ptr(&buffer.storage)), buffer.offset),
            Memory::Address(..) => (None, 0),
        };
        let ((ours, our_base), (theirs, their_base)) = (within(self), within(other));
        let our_shape = Shape { offset: our_base + self.shape.offset, ..self.shape };
        let their_shape = Shape { offset: their_base + other.shape.offset, ..other.shape };
        let (our_span, their_span) = (our_shape.span(extent)?, their_shape.span(extent)?);
        let spans_meet = our_span.start < their_span.end && their_span.start < our_span.end;
        Ok(ours == theirs && spans_meet && our_shape.overlaps(&their_shape, extent))
    }

    /// The place on the queue's device, if that has the box's current bytes.
    pub(super) fn resident(&self, queue: &Queue, extent: [usize; 3]) -> Result<Option<Place>> {
        Ok(match &self.memory {
            Memory::Buffer(buffer) => {
                buffer.resident(queue.slot, self.shape.span(extent)?).map(|base| self.place(base))
            }
            Memory::Address(..) => Some(self.place(0)),
        })
    }

    /// Brings the box to the queue's device, and returns its place there.
    pub(super) fn acquire(&self, queue: &Queue, extent: [usize; 3], access: Access) -> Result<Place> {
        let Memory::Buffer(buffer) = &self.memory else { return Ok(self.place(0)) };
        let span = self.shape.span(extent)?;
        let has_gaps = span.len() != extent.iter().product();
        let access = if access == Access::Overwrite && has_gaps { Access::Write } else { access };
        Ok(self.place(buffer.acquire(queue.slot, span, access)?))
    }

    fn place(&self, base: usize) -> Place {
        Place { side: self.side(), address: base + self.shape.offset, pitches: self.shape.pitches }
    }

    pub(super) fn into_held(self) -> Option<Held> {
        match self.memory {
            Memory::Buffer(buffer) => Some(buffer),
            Memory::Address(_, owner) => owner,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_overlap_only_where_they_share_a_byte() {
        let extent = [3, 2, 2];
        let bytes = |shape: Shape| -> Vec<usize> {
            (0..12).map(|index| shape.at([index % 3, index / 3 % 2, index / 6]).unwrap()).collect()
        };
        for pitches in [[3, 6], [6, 12], [7, 28], [4, 24]] {
            for offset in 0..60 {
                let (ours, theirs) = (Shape { offset: 20, pitches: [7, 28] }, Shape { offset, pitches });
                let shared = bytes(ours).iter().any(|byte| bytes(theirs).contains(byte));
                assert_eq!(ours.overlaps(&theirs, extent), shared, "{theirs:?}");
            }
        }
    }
}

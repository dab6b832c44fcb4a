//! The device's memory. Small blocks are the allocator's. Large ones are huge pages, which are kept for a while after
//! they are freed, because faulting them in costs more than most kernels that use them.

use std::alloc::{self, Layout};
use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use ferrule_format::abi::MAX_ALIGN;
use parking_lot::Mutex;

use super::mapping::Mapping;
use crate::device::Allocation;
use crate::error::Result;

const HUGE_PAGE: usize = 2 << 20;

/// Blocks up to this size start as zeros. Programs get away on GPUs with indexing by a small buffer that they never set.
const ZEROED: usize = 16 << 10;

/// The most freed blocks that are kept, and the most of the device's memory that they take, as a divisor.
const KEPT_BLOCKS: usize = 32;
const KEPT_SHARE: usize = 16;

pub struct Heap {
    capacity: usize,
    /// The system grants more than it has and kills the process that touches it, so the heap keeps its own count.
    used: AtomicUsize,
    /// Oldest first. Nobody waits for this lock, which a thread that did not survive a fork may hold.
    kept: Mutex<VecDeque<Mapping>>,
}

pub struct Block {
    heap: Arc<Heap>,
    address: usize,
    layout: Layout,
    pages: Option<Mapping>,
}

impl Heap {
    pub fn new(capacity: usize) -> Self {
        Self { capacity, used: AtomicUsize::new(0), kept: Mutex::default() }
    }

    pub fn allocate(self: &Arc<Self>, size: usize) -> Result<Block> {
        assert!(size > 0);
        let take = |used: usize| used.checked_add(size).filter(|&total| total <= self.capacity);
        if let Err(used) = self.used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, take) {
            let capacity = self.capacity;
            bail!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{size} bytes don't fit: {used} of {capacity} are in use");
        }
        let layout = Layout::from_size_align(size, MAX_ALIGN).expect("the capacity is below `isize::MAX`");
        let pages = if size >= HUGE_PAGE { self.pages(size) } else { None };
        let address = match &pages {
            Some(pages) => pages.address().next_multiple_of(HUGE_PAGE),
            // SAFETY: the layout's size is not zero.
            None => unsafe { (if size <= ZEROED { alloc::alloc_zeroed } else { alloc::alloc })(layout) as usize },
        };
        if address == 0 {
            self.used.fetch_sub(size, Ordering::Relaxed);
            bail!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "the system refused {size} bytes");
        }
        Ok(Block { heap: self.clone(), address, layout, pages })
    }

    /// A mapping with `size` bytes after its first huge page boundary.
    fn pages(&self, size: usize) -> Option<Mapping> {
        let size = size.next_multiple_of(HUGE_PAGE) + HUGE_PAGE;
        if let Some(mut kept) = self.kept.try_lock()
            && let Some(index) = kept.iter().rposition(|pages| (size..=size + size / 8).contains(&pages.size()))
        {
            return kept.remove(index);
        }
        let pages = Mapping::new(size).or_else(|_| {
            self.trim();
            Mapping::new(size)
        });
        pages.inspect(Mapping::prefer_huge_pages).ok()
    }

    fn keep(&self, pages: Mapping) {
        let Some(mut kept) = self.kept.try_lock() else { return };
        let room = (self.capacity / KEPT_SHARE).min(self.capacity - self.used.load(Ordering::Relaxed));
        kept.push_back(pages);
        while kept.len() > KEPT_BLOCKS || kept.iter().map(Mapping::size).sum::<usize>() > room {
            kept.pop_front();
        }
    }

    /// Gives the kept blocks back to the system.
    pub fn trim(&self) {
        if let Some(mut kept) = self.kept.try_lock() {
            kept.clear();
        }
    }
}

impl Allocation for Block {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        self.heap.used.fetch_sub(self.layout.size(), Ordering::Relaxed);
        match self.pages.take() {
            Some(pages) => self.heap.keep(pages),
            // SAFETY: a block without pages came from the allocator, with this layout.
            None => unsafe { alloc::dealloc(self.address as *mut u8, self.layout) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_heap_refuses_until_a_block_is_freed() {
        let heap = Arc::new(Heap::new(8 << 20));
        let first = heap.allocate(6 << 20).unwrap();
        assert_eq!(heap.allocate(3 << 20).err().unwrap().code, opencl_sys::CL_MEM_OBJECT_ALLOCATION_FAILURE);
        assert!(heap.allocate(usize::MAX).is_err());
        drop(first);
        assert_eq!(heap.allocate(3 << 20).unwrap().address() % MAX_ALIGN, 0);
    }
}

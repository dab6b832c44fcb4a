//! Anonymous pages.

use std::io;
use std::ops::Range;

pub const PAGE: usize = 4096;

/// Pages that start as readable, writable zeros, and are unmapped on drop.
pub struct Mapping {
    address: usize,
    size: usize,
}

impl Mapping {
    pub fn new(size: usize) -> io::Result<Self> {
        Self::with_flags(size, 0)
    }

    /// Pages of which few are likely to be touched, and which the system is not asked to set aside.
    pub fn sparse(size: usize) -> io::Result<Self> {
        Self::with_flags(size, libc::MAP_NORESERVE)
    }

    fn with_flags(size: usize, flags: libc::c_int) -> io::Result<Self> {
        let flags = flags | libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: a mapping at an address of the system's choosing disturbs no other.
        let address =
            unsafe { libc::mmap(std::ptr::null_mut(), size, libc::PROT_READ | libc::PROT_WRITE, flags, -1, 0) };
        if address == libc::MAP_FAILED {
            return Err(io::Error::last_os_error());
        }
        Ok(Self { address: address as usize, size })
    }

    pub fn address(&self) -> usize {
        self.address
    }

    pub fn size(&self) -> usize {
        self.size
    }

    /// Sets the `PROT_*` rights of the pages at these offsets.
    pub fn protect(&mut self, range: Range<usize>, rights: libc::c_int) -> io::Result<()> {
        assert!(range.end <= self.size);
        // SAFETY: the pages are this mapping's, which lends out no references.
        match unsafe { libc::mprotect((self.address + range.start) as _, range.len(), rights) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }

    /// Asks for huge pages, which the system may not have.
    pub fn prefer_huge_pages(&self) {
        // SAFETY: the advice changes no contents.
        unsafe { libc::madvise(self.address as _, self.size, libc::MADV_HUGEPAGE) };
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the pages are this mapping's.
        unsafe { libc::munmap(self.address as _, self.size) };
    }
}

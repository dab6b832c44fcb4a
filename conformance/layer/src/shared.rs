//! Words that processes share, in a file that is mapped, so that nothing is left to do at exit.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::atomic::AtomicU64;

pub type Words = [AtomicU64; 3];

/// Those of the file that an environment variable names, if it is set. A new file has zeros.
pub fn words(variable: &str) -> Option<&'static Words> {
    let file = File::options().read(true).append(true).create(true).open(std::env::var_os(variable)?);
    let file = file.and_then(|file| file.set_len(size_of::<Words>() as u64).map(|()| file)).expect(variable);
    let (size, access) = (size_of::<Words>(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: a new mapping changes no memory that is in use.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
    assert_ne!(address, libc::MAP_FAILED, "{variable} cannot be mapped");
    // SAFETY: the page is aligned and never unmapped, and any bytes are valid words.
    Some(unsafe { &*address.cast() })
}

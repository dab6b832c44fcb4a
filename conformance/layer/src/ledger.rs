//! The file `FERRULE_LAYER_LEDGER`, in which processes sum up nanoseconds. It is mapped, so nothing is left to do at exit.

use std::fs::File;
use std::os::fd::AsRawFd;
use std::sync::LazyLock;
use std::sync::atomic::AtomicU64;

/// The words of the file, in order.
pub const BUILDING: usize = 0;
pub const WAITING: usize = 1;
pub const KERNELS: usize = 2;

type Ledger = [AtomicU64; 3];

pub static LEDGER: LazyLock<Option<&Ledger>> = LazyLock::new(|| {
    let path = std::env::var_os("FERRULE_LAYER_LEDGER")?;
    let file = File::options().read(true).append(true).create(true).open(path).expect("the ledger can be opened");
    file.set_len(size_of::<Ledger>() as u64).expect("the ledger can be written");
    let (size, access) = (size_of::<Ledger>(), libc::PROT_READ | libc::PROT_WRITE);
    // SAFETY: a new mapping changes no memory that is in use.
    let address = unsafe { libc::mmap(std::ptr::null_mut(), size, access, libc::MAP_SHARED, file.as_raw_fd(), 0) };
    assert_ne!(address, libc::MAP_FAILED, "the ledger can be mapped");
    // SAFETY: the page is aligned and never unmapped, and any bytes are valid counts.
    Some(unsafe { &*address.cast() })
});

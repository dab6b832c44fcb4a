//! Starts a program that inherits nothing from the application.
//!
//! `std::process::Command` can close the application's descriptors only by forking, which takes time in proportion
//! to the application's memory and runs its `atfork` handlers.

use std::ffi::{CString, c_int, c_short};
use std::io;
use std::mem::MaybeUninit;
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};

use crate::host::signals;

/// The process gets `streams`, which must be above 2, as its only descriptors. It has no environment, default signal
/// handling, the root as its directory, and a process group of its own, which a terminal's Ctrl-C does not reach.
pub(super) fn spawn(program: &Path, streams: [BorrowedFd<'_>; 3]) -> io::Result<libc::pid_t> {
    let program = CString::new(std::path::absolute(program)?.as_os_str().as_bytes())?;
    let (arguments, environment) = ([program.as_ptr().cast_mut(), null_mut()], [null_mut()]);
    let flags = libc::POSIX_SPAWN_SETSIGMASK | libc::POSIX_SPAWN_SETSIGDEF | libc::POSIX_SPAWN_SETPGROUP;
    let check = |code: c_int| if code == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(code)) };
    let (mut actions, mut attributes) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    let (actions, attributes) = (actions.as_mut_ptr(), attributes.as_mut_ptr());
    // SAFETY: both objects are initialised first, which cannot fail in glibc, and destroyed last. The strings, the
    // null-terminated lists and the descriptors outlive `posix_spawn`.
    unsafe {
        libc::posix_spawn_file_actions_init(actions);
        libc::posix_spawnattr_init(attributes);
        let start = || {
            for (target, stream) in (0..).zip(streams) {
                check(libc::posix_spawn_file_actions_adddup2(actions, stream.as_raw_fd(), target))?;
            }
            check(libc::posix_spawn_file_actions_addclosefrom_np(actions, 3))?;
            check(libc::posix_spawn_file_actions_addchdir_np(actions, c"/".as_ptr()))?;
            check(libc::posix_spawnattr_setsigmask(attributes, &signals(libc::sigemptyset)))?;
            check(libc::posix_spawnattr_setsigdefault(attributes, &signals(libc::sigfillset)))?;
            check(libc::posix_spawnattr_setflags(attributes, flags as c_short))?;
            let (mut id, path) = (0, program.as_ptr());
            check(libc::posix_spawn(&mut id, path, actions, attributes, arguments.as_ptr(), environment.as_ptr()))?;
            Ok(id)
        };
        let started = start();
        libc::posix_spawnattr_destroy(attributes);
        libc::posix_spawn_file_actions_destroy(actions);
        started
    }
}

/// Lowers a limit of another process. One that is lower already stays.
pub(super) fn limit(process: libc::pid_t, resource: libc::__rlimit_resource_t, most: u64) -> io::Result<()> {
    let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
    // SAFETY: the pointers are null or to a live `rlimit`.
    let failed = unsafe {
        libc::prlimit(process, resource, null(), &mut limit) != 0 || {
            limit.rlim_cur = limit.rlim_cur.min(most);
            libc::prlimit(process, resource, &limit, null_mut()) != 0
        }
    };
    if failed { Err(io::Error::last_os_error()) } else { Ok(()) }
}

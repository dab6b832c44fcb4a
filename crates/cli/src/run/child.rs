//! Runs a program as a child, which gets the signals that are meant for it, so that this process lives to report.

use std::io;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Command};
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

use anyhow::{Context, Result};

const PASSED_ON: [libc::c_int; 6] =
    [libc::SIGHUP, libc::SIGINT, libc::SIGQUIT, libc::SIGTERM, libc::SIGUSR1, libc::SIGUSR2];

/// Zero once it has ended.
static CHILD: AtomicI32 = AtomicI32::new(0);

pub fn start(mut command: Command) -> Result<Child> {
    extern "C" fn pass_on(signal: libc::c_int, info: *mut libc::siginfo_t, _: *mut libc::c_void) {
        let child = CHILD.load(Relaxed);
        // SAFETY: the kernel passes the signal's information, and `kill` may be called in a handler.
        unsafe {
            // A terminal's signals have reached the child too.
            if child != 0 && (*info).si_code != libc::SI_KERNEL {
                libc::kill(child, signal);
            }
        }
    }
    let child = command.spawn().with_context(|| command.get_program().display().to_string())?;
    CHILD.store(child.id() as i32, Relaxed);
    // SAFETY: zeros are a valid `sigaction`, and the handler has the form that `SA_SIGINFO` asks for.
    unsafe {
        let mut action: libc::sigaction = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (pass_on as *const () as usize, libc::SA_SIGINFO | libc::SA_RESTART);
        PASSED_ON.into_iter().for_each(|signal| _ = libc::sigaction(signal, &action, std::ptr::null_mut()));
    }
    Ok(child)
}

/// Its status as a shell gives it.
pub fn wait(mut child: Child) -> io::Result<u8> {
    let status = child.wait()?;
    CHILD.store(0, Relaxed);
    if status.signal().is_some_and(|signal| ![libc::SIGINT, libc::SIGPIPE].contains(&signal)) {
        ferrule_settings::print("the program ended", &status);
    }
    Ok(status.code().or(status.signal().map(|signal| 128 + signal)).unwrap_or(1) as u8)
}

//! A child process, and the thread that watches it.
//!
//! The thread starts the process, sleeps until it ends, and reaps it. A worker asks to be killed when the thread that
//! started it is gone, which is therefore when the application is.

use std::fs::File;
use std::io::{self, ErrorKind, Seek};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::os::fd::{AsFd, FromRawFd};
use std::os::unix::fs::FileExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::ExitStatus;
use std::sync::{Arc, Condvar, Mutex, mpsc};

use super::spawn::{limit, spawn};
use crate::host::{background, lock, wait_while};

/// How much of a process's standard error is reported.
const LAST_WORDS: u64 = 4096;

/// Dropping it ends the process.
pub(super) struct Process {
    id: libc::pid_t,
    shared: Arc<Shared>,
}

struct Shared {
    /// The other end is the process's standard input and output. Unlike a pipe's, its writes raise no `SIGPIPE`.
    socket: UnixStream,
    /// The process's standard error: a file in memory, which nobody has to drain.
    errors: File,
    life: Mutex<Life>,
    ended: Condvar,
}

#[derive(Clone, Copy, PartialEq)]
enum Life {
    Running,
    /// With no status if the application ignores `SIGCHLD` or has reaped the process itself.
    Ended(Option<ExitStatus>),
}

impl Process {
    /// `on_end` runs on the watching thread, once the process has ended.
    pub fn start(program: PathBuf, memory: u64, on_end: impl FnOnce() + Send + 'static) -> io::Result<Self> {
        // A copy is numbered above 2, even where the application has closed its standard streams.
        let (socket, theirs) = UnixStream::pair()?;
        let (socket, theirs, errors) = (socket.try_clone()?, theirs.try_clone()?, memory_file()?.try_clone()?);
        let shared = Arc::new(Shared { socket, errors, life: Mutex::new(Life::Running), ended: Condvar::new() });

        let (report, started) = mpsc::sync_channel(1);
        let watched = Arc::clone(&shared);
        background("ferrule-watch", move || {
            let spawned = spawn(&program, [theirs.as_fd(), theirs.as_fd(), watched.errors.as_fd()]);
            drop(theirs);
            let id = spawned.as_ref().ok().copied();
            let _ = report.send(spawned);
            if let Some(id) = id {
                watched.watch(id);
                on_end();
            }
        })?;
        let process = Self { id: started.recv().map_err(io::Error::other)??, shared };

        let limited = limit(process.id, libc::RLIMIT_AS, memory).and(limit(process.id, libc::RLIMIT_CORE, 0));
        match limited {
            // A process that has ended already is reported with its last words.
            Err(error) if error.raw_os_error() != Some(libc::ESRCH) => Err(error),
            _ => Ok(process),
        }
    }

    pub fn socket(&self) -> &UnixStream {
        &self.shared.socket
    }

    pub fn is_running(&self) -> bool {
        *lock(&self.shared.life) == Life::Running
    }

    /// Kills the process if it still runs, and tells how it ended.
    pub fn end(&self) -> Option<ExitStatus> {
        self.kill();
        match *wait_while(&self.shared.ended, &self.shared.life, |life| *life == Life::Running) {
            Life::Ended(status) => status,
            Life::Running => None,
        }
    }

    fn kill(&self) {
        let life = lock(&self.shared.life);
        if *life == Life::Running {
            // SAFETY: `kill` takes no pointer. The watcher reaps under this lock, so the id is still this process's.
            unsafe { libc::kill(self.id, libc::SIGKILL) };
        }
    }

    /// The end of what the process has written to its standard error since the last call.
    pub fn take_errors(&self) -> io::Result<String> {
        let mut errors = &self.shared.errors;
        let length = errors.stream_position()?;
        let mut text = vec![0; length.min(LAST_WORDS) as usize];
        if length > 0 {
            errors.read_exact_at(&mut text, length.saturating_sub(LAST_WORDS))?;
            errors.set_len(0)?;
            errors.rewind()?;
        }
        Ok(String::from_utf8_lossy(text.trim_ascii()).into_owned())
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.kill();
    }
}

impl Shared {
    fn watch(&self, id: libc::pid_t) {
        let mut info = MaybeUninit::uninit();
        // SAFETY: `info` has room for what `waitid` writes.
        while unsafe { libc::waitid(libc::P_PID, id as _, info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) } != 0
            && io::Error::last_os_error().kind() == ErrorKind::Interrupted
        {}
        let (mut life, mut status) = (lock(&self.life), 0);
        // SAFETY: `status` is a live integer.
        let reaped = unsafe { libc::waitpid(id, &mut status, libc::WNOHANG) } == id;
        *life = Life::Ended(reaped.then(|| ExitStatus::from_raw(status)));
        self.ended.notify_all();
        // A forked child of the application may hold a copy of the process's end, and then no end of file would come.
        let _ = self.socket.shutdown(Shutdown::Both);
    }
}

fn memory_file() -> io::Result<File> {
    // SAFETY: the name is a C string, and the new descriptor has no other owner.
    unsafe {
        match libc::memfd_create(c"ferrule-compiler-errors".as_ptr(), libc::MFD_CLOEXEC) {
            -1 => Err(io::Error::last_os_error()),
            descriptor => Ok(File::from_raw_fd(descriptor)),
        }
    }
}

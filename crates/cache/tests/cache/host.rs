//! Workers neither disturb the application nor depend on its habits.

use std::os::fd::AsRawFd;
use std::process::Stdio;
use std::{fs, thread};

use ferrule_cache::Compiler;

use crate::support::*;

#[test]
fn a_worker_inherits_no_descriptor_variable_or_directory() {
    in_own_process(|| {
        let rig = Rig::new();
        let private = fs::File::create(rig.path("private")).unwrap();
        // SAFETY: this only clears close-on-exec, as a C program's files have it.
        assert_eq!(unsafe { libc::fcntl(private.as_raw_fd(), libc::F_SETFD, 0) }, 0);
        let compiler = rig.compiler();
        let worker = format!("/proc/{}", worker(&stamp(&compiler, "program")));
        for descriptor in fs::read_dir(format!("{worker}/fd")).unwrap() {
            assert_ne!(fs::read_link(descriptor.unwrap().path()).unwrap(), rig.path("private"));
        }
        assert_eq!(fs::read(format!("{worker}/environ")).unwrap(), b"");
        assert_eq!(fs::read_link(format!("{worker}/cwd")).unwrap().as_os_str(), "/");
    });
}

#[test]
fn a_worker_that_goes_away_raises_no_sigpipe() {
    in_own_process(|| {
        // SAFETY: the default action installs no handler.
        unsafe { libc::signal(libc::SIGPIPE, libc::SIG_DFL) };
        let mut rig = Rig::new();
        rig.rename_compiler("deaf");
        assert!(breakdown(&rig.compiler(), &"x".repeat(1 << 22)).contains("crashed"));
    });
}

#[test]
fn an_application_may_ignore_sigchld() {
    in_own_process(|| {
        // SAFETY: ignoring a signal installs no handler.
        unsafe { libc::signal(libc::SIGCHLD, libc::SIG_IGN) };
        let rig = Rig::new();
        let compiler = rig.compiler();
        assert!(breakdown(&compiler, "crash").contains("crashed"));
        stamp(&compiler, "program");
    });
}

/// Runs `body` in a forked child, and tells whether it returned true.
fn in_fork(body: impl FnOnce() -> bool) -> bool {
    // SAFETY: the child relies on glibc's allocator, which survives `fork`, and never returns to the test harness.
    unsafe {
        let child = libc::fork();
        if child == 0 {
            libc::alarm(120);
            libc::_exit(if body() { 0 } else { 1 });
        }
        let mut status = -1;
        libc::waitpid(child, &mut status, 0);
        status == 0
    }
}

#[test]
fn an_application_may_close_its_standard_streams() {
    in_own_process(|| {
        let rig = Rig::new();
        let compiler = rig.compiler();
        assert!(in_fork(|| {
            // SAFETY: nothing in the child uses these descriptors again.
            let closed = (0..3).all(|stream| unsafe { libc::close(stream) } == 0);
            let failure = compiler.build(&request("print last words\ncrash"));
            closed && failure.is_err_and(|failure| failure.log.contains("last words"))
        }));
    });
}

#[test]
fn a_child_forked_in_mid_build_compiles_and_the_parent_is_unharmed() {
    in_own_process(|| {
        let rig = Rig::with(|config| config.workers = Some(1));
        let (compiler, gate) = (rig.compiler(), rig.path("gate"));
        let script = format!("pause {}", gate.display());
        thread::scope(|scope| {
            let parents_build = scope.spawn(|| stamp(&compiler, &script));
            let parents_worker = paused_worker(&gate);
            assert!(in_fork(|| compiler.build(&request("child")).is_ok()));
            fs::remove_file(&gate).unwrap();
            assert_eq!(parents_build.join().unwrap(), format!("{parents_worker}/1"));
        });
    });
}

#[test]
fn a_worker_outlives_the_thread_that_asked_for_it() {
    let compiler = Rig::with(|config| config.directory = None).compiler();
    let first = thread::scope(|scope| scope.spawn(|| stamp(&compiler, "one")).join().unwrap());
    assert_eq!(worker(&stamp(&compiler, "sleep 20")), worker(&first));
}

#[test]
fn a_busy_worker_dies_with_its_application() {
    if let Some(gate) = role() {
        stamp(&Compiler::new(config(&gate.with_file_name("cache"))), &format!("pause {}", gate.display()));
        return;
    }
    let rig = Rig::new();
    let mut application = again(&rig.path("gate")).stdout(Stdio::null()).spawn().unwrap();
    let worker = paused_worker(&rig.path("gate"));
    application.kill().unwrap();
    application.wait().unwrap();
    // Whoever adopts the worker need not reap it, but a process that has ended has no program.
    eventually("the worker ends", || fs::read_link(format!("/proc/{worker}/exe")).is_err());
}

//! The pool, and compilers that break.

use std::collections::HashSet;
use std::path::Path;
use std::time::Duration;
use std::{fs, thread};

use ferrule_format::Digest;
use ferrule_format::protocol::Cause;

use crate::support::*;

fn is_reaped(process: i32) -> bool {
    !Path::new(&format!("/proc/{process}")).exists()
}

#[test]
fn threads_that_want_the_same_result_compile_it_once() {
    let rig = Rig::with(|config| config.workers = Some(8));
    let compiler = rig.compiler();
    let both_stages = || {
        let built = compiler.build(&request("sleep 50")).unwrap();
        let slowly = |image| {
            thread::sleep(Duration::from_millis(50));
            Ok(image)
        };
        (built.log.clone(), compiler.kernel(&kernel(&built.module, "k"), &slowly).unwrap().symbol.clone())
    };
    let stamps = thread::scope(|scope| [(); 8].map(|()| scope.spawn(both_stages)).map(|run| run.join().unwrap()));
    assert_eq!(HashSet::from(stamps).len(), 1);
}

#[test]
fn threads_share_a_bounded_number_of_workers() {
    let rig = Rig::with(|config| config.workers = Some(3));
    let compiler = &rig.compiler();
    let workers: HashSet<_> = thread::scope(|scope| {
        let start = |number| scope.spawn(move || worker(&stamp(compiler, &format!("sleep 20\n{number}"))));
        let runs: Vec<_> = (0..12).map(start).collect();
        runs.into_iter().map(|run| run.join().unwrap()).collect()
    });
    assert!(workers.len() <= 3, "{workers:?}");
}

#[test]
fn builds_run_in_parallel_and_a_kernel_goes_to_the_worker_that_holds_its_module() {
    let rig = Rig::with(|config| config.workers = Some(2));
    let compiler = rig.compiler();
    let gate = rig.path("gate");
    let builds = thread::scope(|scope| {
        let slow = scope.spawn(|| compiler.build(&request(&format!("pause {}", gate.display()))).unwrap());
        paused_worker(&gate);
        let quick = compiler.build(&request("quick")).unwrap();
        fs::remove_file(&gate).unwrap();
        [quick, slow.join().unwrap()]
    });
    for built in builds {
        let code = compiler.kernel(&kernel(&built.module, "k"), &Ok).unwrap();
        assert_eq!((worker(&code.symbol), &code.image[..]), (worker(&built.log), &b"held"[..]));
    }
}

#[test]
fn a_module_is_sent_only_to_a_worker_that_lacks_it() {
    let rig = Rig::new();
    let built = rig.compiler().build(&request("program")).unwrap();
    let compiler = rig.compiler();
    let image = |name| compiler.kernel(&kernel(&built.module, name), &Ok).unwrap().image.clone();
    assert_eq!(["a", "b"].map(image), [b"sent", b"held"]);
    stamp(&compiler, "forget");
    assert_eq!(["c", "d"].map(image), [b"sent", b"held"]);
}

#[test]
fn a_crash_fails_the_build_with_the_compilers_last_words_and_the_next_works() {
    let rig = Rig::with(|config| config.workers = Some(1));
    let compiler = rig.compiler();
    stamp(&compiler, "print old news");
    let log = breakdown(&compiler, "print LLVM ERROR: cannot select\ncrash");
    assert!(log.contains("crashed") && log.contains("SIGABRT") && log.contains("cannot select"), "{log}");
    assert!(!log.contains("old news"), "{log}");

    let built = compiler.build(&request("program")).unwrap();
    assert_eq!(compiler.kernel(&kernel(&built.module, "crash"), &Ok).unwrap_err().cause, Cause::Compiler);
    assert!(compiler.kernel(&kernel(&built.module, "k"), &Ok).is_ok());
}

#[test]
fn a_killed_compiler_fails_the_build_and_the_next_works() {
    let rig = Rig::new();
    let compiler = rig.compiler();
    let log = thread::scope(|scope| {
        scope.spawn(|| kill(paused_worker(&rig.path("gate"))));
        breakdown(&compiler, &format!("pause {}", rig.path("gate").display()))
    });
    assert!(log.contains("killed") && log.contains("SIGKILL"), "{log}");
    stamp(&compiler, "program");
}

#[test]
fn a_worker_killed_between_builds_fails_none() {
    let compiler = Rig::with(|config| config.directory = None).compiler();
    let kill_after_build = |number: u32| {
        let worker = worker(&stamp(&compiler, &number.to_string()));
        kill(worker);
        worker
    };
    assert_eq!((0..50).map(kill_after_build).collect::<HashSet<_>>().len(), 50);
}

#[test]
fn a_missing_compiler_fails_builds_until_it_is_there() {
    let mut rig = Rig::new();
    rig.config.compiler = rig.path("compiler");
    let compiler = rig.compiler();
    let log = breakdown(&compiler, "program");
    assert!(log.contains(&format!("{} is missing", rig.path("compiler").display())), "{log}");
    assert_eq!(compiler.build_id(), Digest::default());

    fs::write(rig.path("compiler"), "text").unwrap();
    assert!(breakdown(&compiler, "program").contains("not an ELF program"));
    fs::remove_file(rig.path("compiler")).unwrap();
    rig.rename_compiler("compiler");
    stamp(&compiler, "program");
}

#[test]
fn a_compiler_of_another_version_is_named_as_such() {
    let mut rig = Rig::new();
    rig.rename_compiler("other-version");
    let log = breakdown(&rig.compiler(), "program");
    assert!(log.contains("another version") && log.contains("ferrule-compiler 0.0.0"), "{log}");
}

#[test]
fn a_compiler_past_its_memory_fails_the_build() {
    let compiler = Rig::with(|config| (config.compiler_memory, config.directory) = (1 << 30, None)).compiler();
    let log = breakdown(&compiler, "allocate");
    assert!(log.contains("FERRULE_COMPILER_MEMORY"), "{log}");
    stamp(&compiler, "program");
}

#[test]
fn a_compiler_past_its_time_is_stopped() {
    let rig = Rig::with(|config| config.compiler_timeout = Duration::from_secs(3));
    let compiler = rig.compiler();
    let stuck = worker(&stamp(&compiler, "program"));
    let log = breakdown(&compiler, "sleep 1000000");
    assert!(log.contains("FERRULE_COMPILER_TIMEOUT"), "{log}");
    assert!(is_reaped(stuck));
    stamp(&compiler, "another program");
}

#[test]
fn an_idle_worker_leaves_nothing_behind() {
    in_own_process(|| {
        let counts = || ["/proc/self/fd", "/proc/self/task"].map(|list| fs::read_dir(list).unwrap().count());
        let rig = Rig::new();
        let (compiler, before) = (rig.compiler(), counts());
        let idle = worker(&stamp(&compiler, "program"));
        assert_ne!(counts(), before);
        eventually("the worker, its thread and its descriptors are gone", || is_reaped(idle) && counts() == before);
        assert_ne!(worker(&stamp(&compiler, "another program")), idle);
    });
}

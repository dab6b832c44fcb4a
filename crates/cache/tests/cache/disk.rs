//! The directory: damage, trust, its bound, and sharing.

use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::fs::{self, File, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, SystemTime};

use ferrule_cache::{Compiler, Config, clear, usage};

use crate::support::*;

const BLOCK: u64 = 4096;

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

#[test]
fn nothing_is_made_before_the_first_compile_and_then_it_is_private() {
    let rig = Rig::new();
    rig.compiler().build_id();
    assert!(!rig.path("cache").exists());
    rig.run("program");
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    assert_eq!((mode(&rig.path("cache")), mode(&rig.entries()[0])), (0o700, 0o600));
}

#[test]
fn a_truncated_or_altered_entry_is_rebuilt() {
    let rig = Rig::new();
    let mut last = rig.run("program");
    let entry = &rig.entries()[0];
    let damages: [fn(&mut Vec<u8>); 5] = [
        |bytes| bytes.clear(),
        |bytes| bytes.truncate(bytes.len() - 1),
        |bytes| bytes.push(0),
        |bytes| bytes[5] ^= 1,
        |bytes| bytes.fill(0),
    ];
    for damage in damages {
        let mut bytes = fs::read(entry).unwrap();
        damage(&mut bytes);
        fs::write(entry, bytes).unwrap();
        let rebuilt = rig.run("program");
        assert_ne!(rebuilt, last);
        assert_eq!(rig.run("program"), rebuilt);
        last = rebuilt;
    }
}

#[test]
fn an_entry_under_anothers_name_is_not_served() {
    let rig = Rig::new();
    rig.run("one");
    let one = rig.entries().remove(0);
    let other_stamp = rig.run("other");
    fs::copy(rig.entries().into_iter().find(|path| *path != one).unwrap(), one).unwrap();
    assert_ne!(rig.run("one"), other_stamp);
}

#[test]
fn a_directory_that_others_can_write_is_neither_read_nor_written() {
    for mode in [0o770, 0o1707] {
        let rig = Rig::new();
        let cached = rig.run("program");
        set_mode(&rig.path("cache"), mode);
        assert_ne!(rig.run("program"), cached);
        set_mode(&rig.path("cache"), 0o755);
        assert_eq!(rig.run("program"), cached);
    }
}

#[test]
fn an_entry_that_others_can_write_is_not_served() {
    let rig = Rig::new();
    let cached = rig.run("program");
    set_mode(&rig.entries()[0], 0o606);
    assert_ne!(rig.run("program"), cached);
}

#[test]
fn a_directory_that_cannot_be_made_or_is_removed_costs_only_time() {
    let mut rig = Rig::new();
    let compiler = rig.compiler();
    stamp(&compiler, "one");
    fs::remove_dir_all(rig.path("cache")).unwrap();
    assert_eq!(stamp(&compiler, "other"), rig.run("other"));

    fs::write(rig.path("file"), "").unwrap();
    rig.config.directory = Some(rig.path("file/cache"));
    assert_ne!(rig.run("program"), rig.run("program"));
}

#[test]
fn another_users_directory_is_not_trusted() {
    let mut rig = Rig::new();
    let cached = rig.run("program");
    // Only root can give a directory away, and for anyone else root's own will do.
    if std::os::unix::fs::chown(rig.path("cache"), Some(65534), None).is_err() {
        rig.config.directory = Some("/usr".into());
    }
    assert_ne!(rig.run("program"), cached);
    assert!(usage(&rig.config).unwrap_err().to_string().contains("not trusted"));
}

#[test]
fn a_read_only_directory_serves_what_it_has_and_costs_only_time() {
    in_own_process(|| {
        let rig = Rig::new();
        let cached = rig.run("old");
        fs::read_dir(rig.path("cache")).unwrap().for_each(|file| set_mode(&file.unwrap().path(), 0o400));
        set_mode(&rig.path("cache"), 0o500);
        // Without its capabilities, even root is bound by those modes.
        let (header, none) = ([0x2008_0522_u32, 0], [0_u32; 6]);
        // SAFETY: the arrays are the header and the two sets of version 3 of `capset`.
        assert_eq!(unsafe { libc::syscall(libc::SYS_capset, &header, &none) }, 0);
        assert_ne!(rig.run("new"), rig.run("new"));
        assert_eq!(rig.run("old"), cached);
        set_mode(&rig.path("cache"), 0o700);
    });
}

/// The program's `write`, which finds the disk full after a few bytes if this thread's is.
#[unsafe(no_mangle)]
unsafe extern "C" fn write(descriptor: c_int, bytes: *const c_void, size: usize) -> isize {
    // SAFETY: the arguments are those of `write`, and `errno` is this thread's.
    unsafe {
        let Some(room) = ROOM.get() else { return libc::syscall(libc::SYS_write, descriptor, bytes, size) as isize };
        if room == 0 {
            *libc::__errno_location() = libc::ENOSPC;
            return -1;
        }
        ROOM.set(Some(room - size.min(room)));
        libc::syscall(libc::SYS_write, descriptor, bytes, size.min(room)) as isize
    }
}

thread_local!(static ROOM: Cell<Option<usize>> = const { Cell::new(None) });

#[test]
fn a_full_disk_costs_only_time_and_leaves_no_partial_entry() {
    let rig = Rig::new();
    let cached = rig.run("old");
    ROOM.set(Some(16));
    let stamps = ["new", "new", "old"].map(|script| rig.run(script));
    assert_eq!(ROOM.take(), Some(0));
    assert_ne!(stamps[0], stamps[1]);
    assert_eq!((&stamps[2], rig.entries().len()), (&cached, 1));
}

#[test]
fn a_limit_on_the_size_of_files_raises_no_signal() {
    in_own_process(|| {
        let rig = Rig::new();
        // SAFETY: the limit is a live `rlimit`.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: 16, rlim_max: 16 }) }, 0);
        assert_ne!(rig.run("new"), rig.run("new"));
    });
}

#[test]
fn the_least_recently_used_entries_go_and_the_users_files_stay() {
    let rig = Rig::with(|config| config.disk_size = 8 * BLOCK);
    let pass_an_hour = || {
        for file in rig.entries().iter().map(|path| File::open(path).unwrap()) {
            file.set_modified(file.metadata().unwrap().modified().unwrap() - Duration::from_secs(3600)).unwrap();
        }
    };
    let build = |number: usize| {
        let stamp = rig.run(&number.to_string());
        pass_an_hour();
        stamp
    };
    let stamps: Vec<_> = (0..8).map(build).collect();
    let notes = rig.path("cache").join("0".repeat(64));
    File::create(&notes).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    assert_eq!(build(0), stamps[0]);

    build(8);
    assert_eq!(rig.entries().len(), 6);
    for kept in [0, 4, 5, 6, 7] {
        assert_eq!(build(kept), stamps[kept]);
    }
    assert!(notes.exists());
}

#[test]
fn clearing_removes_what_usage_counts_and_nothing_else() {
    let rig = Rig::new();
    assert_eq!(usage(&rig.config).unwrap(), (0, 0));
    let cached = rig.run("one");
    rig.run(&"x".repeat(5000));
    fs::write(rig.path("cache/notes"), "").unwrap();
    assert_eq!(usage(&rig.config).unwrap(), (2, 3 * BLOCK));
    clear(&rig.config).unwrap();
    assert_eq!(fs::read_dir(rig.path("cache")).unwrap().count(), 1);
    assert_ne!(rig.run("one"), cached);
    set_mode(&rig.path("cache"), 0o777);
    assert!(usage(&rig.config).unwrap_err().to_string().contains("not trusted"));
}

#[test]
fn a_nearly_full_cache_is_swept_in_the_background() {
    let rig = Rig::with(|config| config.disk_size = 64 * BLOCK);
    let compiler = rig.compiler();
    for number in 0..60 {
        stamp(&compiler, &number.to_string());
    }
    assert_eq!(rig.entries().len(), 60);
    stamp(&compiler, "one more");
    eventually("a quarter is free", || rig.entries().len() == 48);
}

#[test]
fn sixteen_processes_share_a_small_cache_while_some_are_killed() {
    const LIMIT: u64 = 64;
    if let Some(cache) = role() {
        let compiler = Compiler::new(Config { disk_size: LIMIT * BLOCK, memory_size: 0, ..config(&cache) });
        for step in 0..150 {
            let number = (std::process::id() as usize + step * 7) % 100;
            let script = format!("{number} {}", "x".repeat(number * 100));
            assert_eq!(compiler.build(&request(&script)).unwrap().module.bitcode, script.as_bytes());
        }
        return;
    }
    let rig = Rig::new();
    let start = |_| again(&rig.path("cache")).stdout(Stdio::null()).spawn().unwrap();
    let mut processes: Vec<_> = (0..16).map(start).collect();
    eventually("the cache is in use", || rig.path("cache").exists());
    for victim in (0..24).map(|turn| turn % 8) {
        std::thread::sleep(Duration::from_millis(5));
        let mut killed = std::mem::replace(&mut processes[victim], start(0));
        killed.kill().unwrap();
        assert_ne!(killed.wait().unwrap().code(), Some(101), "a process got a wrong result");
    }
    for mut process in processes {
        assert!(process.wait().unwrap().success());
    }
    // Sweeps that overlap can each miss the few entries being written.
    let blocks: u64 = rig.entries().iter().map(|path| fs::metadata(path).unwrap().len().div_ceil(BLOCK)).sum();
    assert!((1..=LIMIT + 16 * 3).contains(&blocks), "{blocks} blocks");
}

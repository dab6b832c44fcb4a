//! What the driver brings into an application: which libraries, and which processes.

use std::fs;
use std::process::Command;

use tempfile::TempDir;

use crate::first_run::saxpy_is_right;
use crate::support::{child, products, stdout_of};

#[test]
fn the_library_and_the_compiler_need_only_the_c_runtime() {
    const ALLOWED: [&str; 5] = ["linux-vdso.so", "ld-linux-x86-64.so", "libc.so", "libm.so", "libgcc_s.so"];
    for file in ["libferrule.so", "ferrule-compiler"] {
        let needed = stdout_of(Command::new("ldd").arg(products().join(file)));
        assert!(needed.contains("libc.so"), "{needed}");
        for line in needed.lines() {
            assert!(ALLOWED.iter().any(|name| line.contains(name)), "{file} needs {line}");
        }
    }
}

#[test]
fn a_warm_run_starts_no_compiler() {
    let mut run = child(|| {
        saxpy_is_right();
        print!("{}", has_had_a_child());
    });
    // The SPIR-V is made now, so that no producer becomes a child of the runs below.
    saxpy_is_right();
    let cache = TempDir::new().unwrap();
    run.env("FERRULE_CACHE_DIR", cache.path().join("cache"));
    assert_eq!(run.run().stdout, "true");
    assert_eq!(run.run().stdout, "false");
}

/// Whether this process has a child now, or has waited for one.
fn has_had_a_child() -> bool {
    // The fields of `stat` after the name, which ends in a parenthesis, start with the third.
    let field = |stat: String, number: usize| stat.rsplit_once(") ")?.1.split(' ').nth(number - 3)?.parse::<u32>().ok();
    let parents = fs::read_dir("/proc")
        .unwrap()
        .filter_map(|entry| field(fs::read_to_string(entry.ok()?.path().join("stat")).ok()?, 4));
    let has_one = parents.into_iter().any(|parent| parent == std::process::id());
    let faults_of_children = field(fs::read_to_string("/proc/self/stat").unwrap(), 11).unwrap();
    has_one || faults_of_children > 0
}

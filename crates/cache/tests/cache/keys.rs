//! What hits, and what must miss.

use std::fs;
use std::process::Command;

use ferrule_cache::KernelKey;
use ferrule_format::protocol::{Action, Build, Cause, Header, Input};
use ferrule_format::variant::{Facts, Variant};
use ferrule_format::{CpuLevel, Target};
use object::elf::{ELF_NOTE_GNU, NT_GNU_BUILD_ID};

use crate::support::*;

const OTHER_TARGET: Target = Target::Cpu { level: CpuLevel::V2 };

#[test]
fn a_warm_run_starts_no_compiler() {
    let mut rig = Rig::new();
    let cold = rig.compiler();
    let built = cold.build(&request("program")).unwrap();
    let code = cold.kernel(&kernel(&built.module, "k"), &Ok).unwrap();

    rig.rename_compiler("stillborn");
    let warm = rig.compiler();
    assert_eq!(warm.build(&request("program")).unwrap(), built);
    assert_eq!(warm.kernel(&kernel(&built.module, "k"), &|_| panic!("assembled again")).unwrap(), code);
    assert!(breakdown(&warm, "another program").contains("no room to start"));
}

#[test]
fn memory_serves_without_a_disk() {
    let rig = Rig::with(|config| config.directory = None);
    let compiler = rig.compiler();
    assert_eq!(stamp(&compiler, "program"), stamp(&compiler, "program"));
    assert_ne!(stamp(&compiler, "program"), rig.run("program"));
}

#[test]
fn every_part_of_a_request_is_in_the_key() {
    let compiler = Rig::with(|config| config.directory = None).compiler();
    let header = Header { name: b"a.h".to_vec().into(), text: Default::default() };
    let spirv =
        |constants| Build { input: Input::Spirv { module: b"program".to_vec().into(), constants }, ..request("") };
    let builds = [
        spirv(vec![]),
        spirv(vec![(1, 2)]),
        spirv(vec![(1, 3)]),
        spirv(vec![(2, 3)]),
        request("program"),
        request("program "),
        Build { action: Action::Compile, ..request("program") },
        Build { options: b"-DA".to_vec().into(), ..request("program") },
        Build { target: OTHER_TARGET, ..request("program") },
        Build { input: Input::Source { text: b"program".to_vec().into(), headers: vec![header] }, ..request("") },
    ];
    for (count, build) in (1..).zip(&builds) {
        assert!(compiler.build(build).unwrap().log.ends_with(&format!("/{count}")), "{build:?} was a hit");
    }
}

#[test]
fn every_part_of_a_kernel_key_is_in_the_key() {
    let compiler = Rig::with(|config| config.directory = None).compiler();
    let [one, other] = ["one", "other"].map(|script| compiler.build(&request(script)).unwrap());
    let key = KernelKey { driver: Some("580"), ..kernel(&one.module, "k") };
    assert_eq!(compiler.cached_kernel(&key), None);
    let code = compiler.kernel(&key, &|_| Ok(b"machine code".into())).unwrap();
    assert_eq!(code.image, b"machine code");
    assert_eq!(compiler.cached_kernel(&key), Some(code));
    let variant = Variant { facts: Facts::default(), least_threads: 1, choice: 0 };
    for changed in [
        KernelKey { variant: Some(&variant), ..key },
        KernelKey { module: &other.module, ..key },
        KernelKey { kernel: "j", ..key },
        KernelKey { target: OTHER_TARGET, ..key },
        KernelKey { driver: Some("581"), ..key },
        KernelKey { driver: None, ..key },
        KernelKey { forms: &[1], ..key },
    ] {
        assert_eq!(compiler.cached_kernel(&changed), None, "{changed:?}");
    }
}

#[test]
fn an_assemblers_error_is_reported_and_not_kept() {
    let rig = Rig::new();
    let compiler = rig.compiler();
    let built = compiler.build(&request("program")).unwrap();
    let key = kernel(&built.module, "k");
    assert_eq!(compiler.kernel(&key, &|_| Err("bad PTX".into())).unwrap_err().log, "bad PTX");
    assert!(compiler.kernel(&key, &Ok).is_ok());
}

#[test]
fn a_changed_header_misses_the_cache_and_each_version_stays() {
    let rig = Rig::new();
    let compiler = rig.compiler();
    let build_with = |text: &str| {
        fs::write(rig.path("a.h"), text).unwrap();
        let built = compiler.build(&rig.request("include a.h")).unwrap();
        assert!(built.module.bitcode.ends_with(text.as_bytes()));
        assert_eq!(rig.run("include a.h"), built.log);
        built
    };
    let [first, second, third] = ["one", "two", "one"].map(build_with);
    assert_ne!(first, second);
    assert_eq!(first, third);
}

#[test]
fn an_added_shadowing_or_removed_header_misses_the_cache() {
    let rig = Rig::new();
    let script = "include near/a.h far.h";
    let included = || rig.compiler().build(&rig.request(script)).unwrap().module.bitcode[script.len()..].to_vec();
    assert_eq!(included(), b"");
    fs::write(rig.path("far.h"), "far").unwrap();
    assert_eq!(included(), b"far");
    fs::create_dir(rig.path("near")).unwrap();
    fs::write(rig.path("near/a.h"), "near").unwrap();
    assert_eq!(included(), b"near");
    fs::remove_file(rig.path("near/a.h")).unwrap();
    assert_eq!(included(), b"far");
}

#[test]
fn the_working_directory_matters_through_its_files() {
    let rig = Rig::new();
    let compiler = rig.compiler();
    let build_in = |(name, text)| {
        fs::create_dir(rig.path(name)).unwrap();
        fs::write(rig.path(name).join("a.h"), text).unwrap();
        compiler.build(&Build { directory: rig.path(name).into(), ..request("include a.h") }).unwrap()
    };
    let [first, copy, other] = [("first", "same"), ("copy", "same"), ("other", "different")].map(build_in);
    assert_eq!(first, copy);
    assert!(other.module.bitcode.ends_with(b"different"));
}

#[test]
fn a_build_that_read_the_clock_or_a_device_is_never_reused() {
    let rig = Rig::new();
    let compiler = rig.compiler();
    for script in ["clock", "include /dev/null"] {
        assert_ne!(stamp(&compiler, script), stamp(&compiler, script));
    }
}

#[test]
fn a_programs_error_is_kept_and_the_compilers_is_not() {
    let rig = Rig::new();
    let failure = |script| rig.compiler().build(&request(script)).unwrap_err();
    assert_eq!(failure("error").cause, Cause::Program);
    assert_eq!(failure("error"), failure("error"));
    assert_ne!(failure("panic"), failure("panic"));
}

/// Replaces the rig's compiler by one that differs in its build id.
fn upgrade(rig: &Rig) {
    let mut program = fs::read(MOCK).unwrap();
    let note = [&NT_GNU_BUILD_ID.0.to_le_bytes()[..], ELF_NOTE_GNU, b"\0"].concat();
    let id = program.windows(note.len()).position(|bytes| bytes == note).unwrap() + note.len();
    program[id] ^= 1;
    fs::write(rig.path("upgrade"), program).unwrap();
    // A file that this process wrote may still be open in another test's child, and could then not be run.
    let installed = Command::new("install").arg(rig.path("upgrade")).arg(&rig.config.compiler).status();
    assert!(installed.unwrap().success());
}

#[test]
fn another_compiler_misses_the_cache() {
    let mut rig = Rig::new();
    rig.rename_compiler("compiler");
    let old = rig.compiler();
    let built = old.build(&request("program")).unwrap();
    old.kernel(&kernel(&built.module, "k"), &Ok).unwrap();
    upgrade(&rig);
    assert_ne!(rig.compiler().build_id(), old.build_id());
    assert_ne!(rig.run("program"), built.log);
    assert_eq!(rig.compiler().cached_kernel(&kernel(&built.module, "k")), None);
}

#[test]
fn after_an_upgrade_in_mid_run_results_belong_to_the_compiler_that_made_them() {
    let mut rig = Rig::new();
    rig.rename_compiler("compiler");
    let running = rig.compiler();
    let old_id = running.build_id();
    upgrade(&rig);
    let by_new_compiler = stamp(&running, "program");
    assert_ne!(running.build_id(), old_id);
    assert_eq!(rig.run("program"), by_new_compiler);
    rig.config.compiler = MOCK.into();
    assert_ne!(rig.run("program"), by_new_compiler);
}

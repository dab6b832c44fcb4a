//! `ferrule run`, `doctor` and `cache`.

use std::fs;

use super::Desk;
use crate::support::{products, stdout_of};

#[test]
fn run_offers_only_ferrule_and_ends_as_its_program_does() {
    let desk = Desk::with(&[]);
    let mut command = desk.command("run --");
    command.arg(products().join("ferrule")).args(["compile", "-l"]).env("OCL_ICD_VENDORS", "/nowhere/");
    let listed = stdout_of(&mut command);
    assert!(listed.starts_with("0    Ferrule\n") && !listed.contains("\n1 "), "{listed}");
    assert_eq!(desk.command("run sh -c").arg("exit 7").status().unwrap().code(), Some(7));
    desk.refuses("run -- no-such-program", "no-such-program: No such file");
}

#[test]
fn the_doctor_runs_a_kernel_and_says_what_is_wrong() {
    let desk = Desk::with(&[("file", b"")]);
    let healthy = desk.ferrule("doctor");
    assert!(healthy.contains("ran a kernel") && healthy.contains("ok     vendor file"), "{healthy}");

    let mut command = desk.command("doctor");
    let report =
        stdout_of(command.env("OCL_ICD_VENDORS", desk.path("")).env("FERRULE_CACHE_DIR", desk.path("file/in")));
    assert!(report.contains("names Ferrule") && report.contains("Set FERRULE_CACHE_DIR"), "{report}");

    for name in ["ferrule", "libferrule.so"] {
        stdout_of(std::process::Command::new("cp").arg(products().join(name)).arg(desk.path(name)));
    }
    let output = std::process::Command::new(desk.path("ferrule")).arg("doctor").output().unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(!output.status.success() && report.contains("FAULT  compiler"), "{report}");
}

#[test]
fn clearing_the_cache_removes_its_entries_and_nothing_else() {
    let desk = Desk::with(&[("k.cl", b"kernel void k() {}")]);
    let ferrule = |words| stdout_of(desk.command(words).env("FERRULE_CACHE_DIR", desk.path("cache")));
    ferrule("pack k.cl --arch sm_90 -o k.pack");
    fs::write(desk.path("cache/mine"), "").unwrap();
    assert!(!ferrule("cache stats").contains(": 0 entries"));
    ferrule("cache clear");
    assert!(ferrule("cache stats").contains(": 0 entries") && desk.path("cache/mine").exists());
}

#[test]
fn every_command_has_an_example_and_a_part_in_the_manual_page() {
    let desk = Desk::with(&[]);
    let (page, completions) = (desk.ferrule("manual"), desk.ferrule("completions bash"));
    for name in ["compile", "inspect", "link", "pack", "bindgen", "run", "doctor", "cache"] {
        assert!(desk.ferrule(&format!("{name} --help")).contains(&format!("\n  ferrule {name}")), "{name}");
        assert!(page.contains(&format!(".SH {}", name.to_uppercase())) && completions.contains(name), "{name}");
    }
}

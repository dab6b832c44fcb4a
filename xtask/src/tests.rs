//! Each way of installing, tried with the build that these tests are part of.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::dist;
use crate::install::Destination;
use crate::layout::VENDOR_FILE;
use crate::process::Run;

fn products() -> PathBuf {
    ferrule_producers::products().unwrap()
}

/// Runs the Rust example from another directory, with a cold cache and only the given variables to find a driver by.
fn assert_runs_spirv(variables: &[(&str, PathBuf)]) {
    let scratch = TempDir::new().unwrap();
    let module = ferrule_producers::assemble(include_str!("../../examples/scale.spvasm"), "spv1.2").unwrap();
    fs::write(scratch.path().join("scale.spv"), module).unwrap();
    let mut example = Command::new(products().join("examples/specialize"));
    example
        .arg("scale.spv")
        .current_dir(&scratch)
        .env_clear()
        .env("HOME", scratch.path())
        .env("FERRULE_DEVICES", "cpu");
    assert!(example.envs(variables.iter().cloned()).text().unwrap().contains("all 1024 are right"));
}

fn files_in(tree: &Path) -> String {
    Command::new("find").args([".", "-not", "-type", "d"]).current_dir(tree).text().unwrap()
}

#[test]
fn a_prefix_works_once_installed_and_keeps_only_its_own_files_afterwards() {
    let scratch = TempDir::new().unwrap();
    let prefix = scratch.path().join("a prefix");
    fs::create_dir_all(prefix.join("lib")).unwrap();
    fs::write(prefix.join("lib/libother.so"), "").unwrap();
    let destination = Destination::private(prefix.clone());

    destination.install(&products()).unwrap();
    destination.install(&products()).unwrap();
    assert_runs_spirv(&[("OCL_ICD_VENDORS", prefix.join("etc/OpenCL/vendors/"))]);
    let mut command = Command::new(prefix.join("bin/ferrule"));
    assert!(command.args(["run", "--", "clinfo", "--list"]).text().unwrap().contains("Ferrule"));
    let licenses = fs::read_to_string(prefix.join("share/doc/ferrule/THIRD-PARTY-LICENSES")).unwrap();
    assert!(["LLVM Exceptions", "\nparking_lot v", "\ninkwell v"].iter().all(|part| licenses.contains(part)));

    destination.uninstall().unwrap();
    assert_eq!(files_in(&prefix), "./lib/libother.so\n");
    assert!(destination.uninstall().unwrap_err().to_string().contains("not installed"));
}

#[test]
fn the_vendor_file_of_another_installation_is_left_alone() {
    let prefix = TempDir::new().unwrap();
    crate::layout::register(prefix.path(), Path::new("/elsewhere/libferrule.so")).unwrap();
    let error = Destination::private(prefix.path().into()).install(&products()).unwrap_err();
    assert!(error.to_string().contains("another installation"), "{error}");
    assert_eq!(files_in(prefix.path()), format!("./{VENDOR_FILE}\n"));
}

#[test]
fn the_tarball_works_wherever_it_is_unpacked() {
    let place = TempDir::new().unwrap();
    let archive = dist::tarball(&products(), place.path(), 0).unwrap();
    Command::new("tar").args(["--strip-components=1", "-xf"]).arg(archive).current_dir(&place).run().unwrap();
    let under = |path| place.path().join(path);
    assert_runs_spirv(&[("OCL_ICD_VENDORS", under("etc/OpenCL/vendors/")), ("LD_LIBRARY_PATH", under("lib"))]);
}

#[test]
fn the_package_registers_a_library_that_works() {
    let place = TempDir::new().unwrap();
    let package = dist::deb(&products(), place.path(), 0).unwrap();
    Command::new("dpkg-deb").arg("--extract").arg(package).arg(place.path()).run().unwrap();
    let registered = fs::read_to_string(place.path().join(VENDOR_FILE)).unwrap();
    assert_runs_spirv(&[("OCL_ICD_VENDORS", place.path().join(registered.trim_end().strip_prefix('/').unwrap()))]);
}

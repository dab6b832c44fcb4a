//! The programs in `examples/`, and `clinfo`, run as their users would run them. They need the source tree.

use std::path::{Path, PathBuf};
use std::process::Command;

use ferrule_client::sys;
use tempfile::{NamedTempFile, TempDir};

use crate::support::{assemble, platform, products, python, stdout_of};

fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)
}

fn scale_module() -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, assemble(include_str!("../../examples/scale.spvasm"), "spv1.2")).unwrap();
    file
}

/// The command that runs the C example, once it has been linked with `libraries`.
fn c_example(scratch: &TempDir, libraries: &[&str]) -> Command {
    let program = scratch.path().join("saxpy");
    let mut compiler = Command::new("cc");
    stdout_of(compiler.args(["-Wall", "-Werror"]).arg(example("saxpy.c")).args(libraries).arg("-o").arg(&program));
    Command::new(program)
}

const C_RESULT: &str = "Ferrule: 1024 of 1024 results are right\n";

#[test]
fn a_c_program_runs_through_the_loader() {
    let scratch = TempDir::new().unwrap();
    assert_eq!(stdout_of(&mut c_example(&scratch, &["-lOpenCL"])), C_RESULT);
}

#[test]
fn a_c_program_can_link_the_library_instead_of_a_loader() {
    let (scratch, directory) = (TempDir::new().unwrap(), products().display().to_string());
    let mut program =
        c_example(&scratch, &["-L", &directory, "-lferrule", "-Xlinker", "-rpath", "-Xlinker", &directory]);
    // Cargo's library path leads to a copy of the library that has no compiler beside it.
    program.env_remove("LD_LIBRARY_PATH").env("OCL_ICD_VENDORS", scratch.path());
    assert_eq!(stdout_of(&mut program), C_RESULT);
}

#[test]
fn the_rust_example_specialises_a_spirv_kernel() {
    let module = scale_module();
    let printed = stdout_of(Command::new(products().join("examples/specialize")).arg(module.path()));
    assert!(printed.contains("[0, 7, 14, 21]...: all 1024 are right"), "{printed}");
}

#[test]
fn the_python_example_is_right_on_every_device() {
    let (module, caches) = (scale_module(), TempDir::new().unwrap());
    let mut script = Command::new(python());
    let printed = stdout_of(script.arg(example("arrays.py")).arg(module.path()).env("XDG_CACHE_HOME", caches.path()));
    let devices = platform().devices(sys::CL_DEVICE_TYPE_ALL).unwrap();
    assert_eq!(printed.matches("all results are right").count(), devices.len(), "{printed}");
}

#[test]
fn clinfo_meets_no_error() {
    let printed = stdout_of(&mut Command::new("clinfo"));
    assert!(printed.contains("Ferrule") && printed.contains("Max work group size"), "{printed}");
    let errors: Vec<_> =
        printed.lines().filter(|line| line.contains(": error") || line.contains("size mismatch")).collect();
    assert!(errors.is_empty(), "{errors:#?}");
}

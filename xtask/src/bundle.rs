//! `cargo xtask bundle`: the tests and the benchmark in one archive, for a machine with a GPU but no Rust or LLVM.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};

use crate::check::Tools;
use crate::process::Run;
use crate::{cargo, dist, layout, system};

const NAME: &str = "ferrule-bundle";
const LIMIT: u64 = 45 << 20;
/// Higher levels of xz save a few MiB and take several times as long.
const LEVEL: u32 = 1;

/// The bundle carries the SPIR-V that the tests have asked for so far. Running them first makes that all of it.
pub fn run(run_tests: bool) -> Result<()> {
    system::require(&[system::BUILD, system::PRODUCERS, system::PACKING])?;
    let built = cargo::build(&["--lib", "--bins", "--examples", "--test", "driver"])?;
    let products = built.directory()?;
    if run_tests {
        Tools::install()?.test(&["--test", "driver"])?;
    }
    Command::new(built.program("ferrule-bench")?).arg("--store-spirv").run()?;

    let scratch = tempfile::tempdir()?;
    let stage = scratch.path().join(NAME);
    fs::create_dir(&stage)?;
    for (file, name) in [
        (&*products.join("libferrule.so"), "libferrule.so"),
        (&*products.join("libferrule_layer.so"), "libferrule_layer.so"),
        (built.program("ferrule-compiler")?, "ferrule-compiler"),
        (built.program("ferrule")?, "ferrule"),
        (built.program("ferrule-bench")?, "ferrule-bench"),
        (built.program("ferrule-conformance")?, "ferrule-conformance"),
        (built.program("driver")?, "driver-tests"),
    ] {
        layout::strip(file, &stage.join(name))?;
    }
    fs::copy(crate::root().join("xtask/bundle/run.sh"), stage.join("run.sh"))?;
    Command::new("cp").arg("-R").arg(products.join("spirv-store")).arg(&stage).run()?;

    let archive = dist::pack(&stage, &products.with_file_name(""), LEVEL)?;
    let size = archive.metadata()?.len();
    println!("{} ({:.1} MiB): unpack it, and run {NAME}/run.sh", archive.display(), size as f64 / f64::from(1 << 20));
    ensure!(size < LIMIT, "the bundle is over {} MiB", LIMIT >> 20);
    Ok(())
}

//! `cargo xtask test`: the quick checks first, then the tests.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::process::Run;
use crate::{cargo, system};

pub fn run() -> Result<()> {
    let tools = Tools::install()?;
    cargo::command().args(["fmt", "--all", "--check"]).run()?;
    tools.command("ruff").args(["format", "--check"]).run()?;
    tools.command("ruff").arg("check").run()?;
    tools.command("mypy").run()?;
    cargo::on_workspace("clippy")
        .args(["--all-targets", "--features=ferrule-fuzz/mains", "--", "--deny", "warnings"])
        .run()?;
    // The driver's tests load the library and start the compiler, and `cargo test` knows of neither.
    cargo::build(&["--all-targets"])?;
    tools.test(&[])
}

/// A Python environment with what PyPI supplies: linters, ptxas and pyopencl.
pub struct Tools(PathBuf);

impl Tools {
    /// Installs everything that the tests need, unless it is there.
    pub fn install() -> Result<Self> {
        let requirements = crate::root().join("xtask/requirements.txt");
        system::require(&[system::BUILD, system::ASSEMBLER, system::PRODUCERS, system::PACKING, system::TESTS])?;
        let tools = Self(crate::root().join("target/tools"));
        let installed = tools.0.join("requirements.txt");
        if fs::read(&installed).ok() != Some(fs::read(&requirements)?) {
            eprintln!("Installing {} into {}", requirements.display(), tools.0.display());
            Command::new("python3").args(["-m", "venv"]).arg(&tools.0).run()?;
            tools.command("pip").args(["install", "--quiet", "--requirement"]).arg(&requirements).run()?;
            fs::copy(requirements, installed)?;
        }
        Ok(tools)
    }

    /// Runs the tests that `selection` names: all of them if it is empty.
    pub fn test(&self, selection: &[&str]) -> Result<()> {
        let packages = self.command("python").args(["-c", "import site; print(site.getsitepackages()[0])"]).text()?;
        cargo::on_workspace("test")
            .arg("--no-fail-fast")
            .args(selection)
            .env("FERRULE_TEST_PTXAS", Path::new(packages.trim_end()).join("nvidia/cuda_nvcc/bin/ptxas"))
            .env("FERRULE_TEST_PYTHON", self.0.join("bin/python"))
            .run()
    }

    fn command(&self, name: &str) -> Command {
        let mut command = Command::new(self.0.join("bin").join(name));
        command.current_dir(crate::root());
        command
    }
}

//! The environment in which a test finds the driver under test, and nothing else.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use ferrule_client::Platform;
use ferrule_client::loader::{Vendors, offer_only};
use tempfile::TempDir;

pub struct Driver {
    vendors: Vendors,
    scratch: TempDir,
}

impl Driver {
    pub fn new(library: &Path) -> Result<Self> {
        let scratch = tempfile::Builder::new().prefix("ferrule-conformance-").tempdir()?;
        Ok(Self { vendors: offer_only(library, scratch.path())?, scratch })
    }

    /// A directory for one process's files.
    pub fn scratch(&self) -> Result<TempDir> {
        Ok(TempDir::new_in(&self.scratch)?)
    }

    /// The file by which its processes take turns.
    pub fn turns(&self) -> PathBuf {
        self.scratch.path().join("turns")
    }

    pub fn offer(&self, device: &str, command: &mut Command) {
        self.vendors.apply(command);
        command.env("FERRULE_DEVICES", device).env("FERRULE_CACHE_DIR", self.scratch.path().join("cache"));
    }

    /// Fails without the device, where piglit would skip every test and report success.
    pub fn describe(&self, device: &str) -> Result<String> {
        let mut command = Command::new(std::env::current_exe()?);
        self.offer(device, command.arg("probe"));
        let output = command.output()?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        ensure!(output.status.success(), "the driver offers no {device} device: {}", text(&output.stderr));
        Ok(text(&output.stdout))
    }
}

/// Ferrule's: the one that is given, or else the one beside this program.
pub fn library(given: Option<&Path>) -> Result<PathBuf> {
    let library = given.map_or(std::env::current_exe()?.with_file_name("libferrule.so"), Path::to_owned);
    ensure!(library.is_file(), "there is no {}: run `cargo xtask build`, or pass --library", library.display());
    Ok(std::path::absolute(library)?)
}

/// Has the loader put `conformance/layer` between a program and its driver.
pub fn add_layer(command: &mut Command) -> Result<&mut Command> {
    let layer = std::env::current_exe()?.with_file_name("libferrule_layer.so");
    ensure!(layer.is_file(), "there is no {}: run `cargo xtask build`", layer.display());
    Ok(command.env("OPENCL_LAYERS", layer))
}

pub fn print_device() -> Result<()> {
    let platform = *Platform::all()?.first().context("the loader lists no platform")?;
    println!("{} on {}", platform.default_device()?.name()?, platform.name()?);
    Ok(())
}

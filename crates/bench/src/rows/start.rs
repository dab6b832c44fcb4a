//! From the start of a process to its first result, with only one driver installed.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Result, ensure};
use ferrule_client::loader::{self, Vendors};
use tempfile::TempDir;

use super::build::{Caches, FirstResult, Subject};
use super::{Row, Workload, timed};
use crate::session::{Role, Session};

pub fn rows() -> Vec<Row> {
    let row =
        |(label, is_cold)| Row::new(format!("build/process/{label}"), move |session| Start::new(session, is_cold));
    [("cold", true), ("warm", false)].map(|kind| row(kind).target(1.0)).into()
}

/// Keeps every known driver's compile cache under `directory`.
pub fn confine_caches(command: &mut Command, directory: &Path) {
    for name in ["FERRULE_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"] {
        command.env(name, directory.join(name));
    }
    command.env_remove("CUDA_CACHE_DISABLE");
}

/// The whole life of the process that is timed. It prints a line once it has a right result.
pub fn first_result() -> Result<()> {
    let session = Session::open(None, Role::Subject)?;
    let program = FirstResult::new(&session, Subject::Small, Caches::Warm, None)?;
    program.once(&session, Caches::Warm)?;
    program.verify(&session)?;
    println!("right");
    Ok(())
}

struct Start {
    is_cold: bool,
    vendors: Vendors,
    scratch: TempDir,
}

impl Start {
    fn new(session: &Session, is_cold: bool) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        Ok(Self { is_cold, vendors: loader::offer_only(&session.library()?, scratch.path())?, scratch })
    }

    fn once(&self, session: &Session) -> Result<f64> {
        let mut command = Command::new(std::env::current_exe()?);
        command.arg("--first-result").stdin(Stdio::null()).stdout(Stdio::piped());
        self.vendors.apply(&mut command);
        let caches = if self.is_cold { format!("cold-{}", session.serial()) } else { "warm".into() };
        confine_caches(&mut command, &self.scratch.path().join(caches));

        let mut child = None;
        let seconds = timed(|| {
            let stdout = child.insert(command.spawn()?).stdout.as_mut().expect("it is piped");
            Ok(BufReader::new(stdout).read_line(&mut String::new()).map(drop)?)
        });
        if let Some(status) = child.map(|mut child| child.wait()).transpose()? {
            ensure!(status.success(), "the process failed ({status})");
        }
        seconds
    }
}

impl Workload for Start {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        (0..repeats).map(|_| self.once(session)).sum()
    }

    /// Every process has checked its own result.
    fn check(&mut self, _: &Session) -> Result<()> {
        Ok(())
    }
}

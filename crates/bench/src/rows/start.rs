//! Rows whose samples are new processes, each with only one driver installed.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use ferrule_client::loader::{self, Vendors};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::build::{FirstResult, Job};
use super::{Row, Workload};
use crate::session::{Role, Session};

pub fn rows() -> Vec<Row> {
    let row = |(label, is_cold)| {
        let prepare =
            move |session: &Session| Ok(Process { is_cold, whole: true, ..Process::warm_build(session, Job::SMALL)? });
        Row::new(format!("build/process/{label}"), prepare).target(1.0)
    };
    [("cold", true), ("warm", false)].map(row).into()
}

/// Keeps every known driver's compile cache under `directory`.
pub fn confine_caches(command: &mut Command, directory: &Path) {
    for name in ["FERRULE_CACHE_DIR", "CUDA_CACHE_PATH", "POCL_CACHE_DIR", "XDG_CACHE_HOME"] {
        command.env(name, directory.join(name));
    }
    command.env_remove("CUDA_CACHE_DISABLE");
}

/// What a new process is to do. It gets this as JSON.
#[derive(Serialize, Deserialize)]
struct Errand(Role, Job);

/// The whole life of such a process. Once it has a right result, it prints the seconds that its job took.
pub fn run_errand(errand: &str) -> Result<()> {
    let Errand(role, job) = serde_json::from_str(errand)?;
    let session = Session::open(None, role)?;
    let program = FirstResult::new(&session, job, false)?;
    let seconds = program.once(&session)?;
    program.verify(&session)?;
    println!("{seconds}");
    Ok(())
}

pub struct Process {
    errand: String,
    is_cold: bool,
    /// Whether the process is timed from its start, or only its job is.
    whole: bool,
    vendors: Vendors,
    scratch: TempDir,
}

impl Process {
    /// A job as the first build of a process, which finds what earlier processes have cached.
    pub fn warm_build(session: &Session, job: Job) -> Result<Self> {
        let scratch = tempfile::tempdir()?;
        let vendors = loader::offer_only(&session.library()?, scratch.path())?;
        let errand = serde_json::to_string(&Errand(session.role, job))?;
        Ok(Self { errand, is_cold: false, whole: false, vendors, scratch })
    }

    fn once(&self, session: &Session) -> Result<f64> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["--errand", &self.errand]).stdin(Stdio::null()).stdout(Stdio::piped());
        self.vendors.apply(&mut command);
        let caches = if self.is_cold { format!("cold-{}", session.serial()) } else { "warm".into() };
        confine_caches(&mut command, &self.scratch.path().join(caches));

        let (start, mut line) = (Instant::now(), String::new());
        let mut child = command.spawn()?;
        let read = BufReader::new(child.stdout.as_mut().expect("it is piped")).read_line(&mut line);
        let elapsed = start.elapsed();
        let status = child.wait()?;
        ensure!(status.success(), "the process failed ({status})");
        read?;
        Ok(if self.whole { elapsed.as_secs_f64() } else { line.trim_end().parse()? })
    }
}

impl Workload for Process {
    fn run(&mut self, session: &Session, repeats: u32) -> Result<f64> {
        (0..repeats).map(|_| self.once(session)).sum()
    }

    /// Every process has checked its own result.
    fn check(&mut self, _: &Session) -> Result<()> {
        Ok(())
    }
}

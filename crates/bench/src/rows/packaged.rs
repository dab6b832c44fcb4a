//! The packaged set, whose kernels are launched by the projects that they belong to. `packaged.py` drives those.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use ferrule_client::loader;
use tempfile::TempDir;

use super::{Row, Set, Tier, WARM_UP, Workload};
use crate::bound::Demand;
use crate::session::Session;

const SCRIPT: &str = include_str!("../../packaged.py");

const PROJECTS: [(&str, &[&str]); 5] = [
    ("pyopencl", &["elementwise", "dot", "scan", "random"]),
    ("tinygrad", &["matmul", "conv", "softmax", "layernorm"]),
    ("clblast", &["gemm", "gemv", "axpy", "transpose"]),
    ("vkfft", &["batch", "plane"]),
    ("clpeak", &["global-bandwidth", "compute-sp"]),
];

/// The driver's own work as a Python program meets it: the family, the name, and the calls in one repeat.
const CALLS: [(&str, &str, u32); 5] = [
    ("launch", "chain", 500),
    ("launch", "and-wait", 100),
    ("memory", "write", 1),
    ("memory", "read", 1),
    ("memory", "create-from-host", 1),
];

pub fn rows(reduced: bool) -> Vec<Row> {
    let row = |project, name| {
        let work = format!("{project}/{name}");
        let row = Row::new(format!("kernels/packaged/{work}"), move |session| Script::start(session, &work, reduced));
        // Each of clpeak's samples is a whole run of it.
        let warm_up = Some(if project == "clpeak" { Duration::ZERO } else { WARM_UP });
        Row { set: Set::Packaged, group: Some("kernels/packaged".into()), warm_up, has_bound: true, ..row }
    };
    let kernels = PROJECTS.iter().flat_map(|&(project, names)| names.iter().map(move |name| row(project, name)));
    let calls = CALLS.map(|(family, name, batch)| {
        let work = format!("calls/{name}");
        let row = Row::new(format!("{family}/pyopencl/{name}"), move |session| Script::start(session, &work, reduced));
        Row { set: Set::Packaged, group: Some(format!("{family}/pyopencl")), tier: Tier::Full, batch, ..row }
    });
    kernels.chain(calls).collect()
}

struct Script {
    process: Child,
    answers: BufReader<ChildStdout>,
    /// Known after the first run.
    demand: Option<Demand>,
    _vendors: TempDir,
}

impl Script {
    fn start(session: &Session, work: &str, reduced: bool) -> Result<Self> {
        let vendors = tempfile::tempdir()?;
        let mut command = Command::new("python3");
        command
            .args(["-c", SCRIPT, work, if reduced { "8" } else { "1" }])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        loader::offer_only(&session.library()?, vendors.path())?.apply(&mut command);
        // The threads of NumPy's BLAS spin, and would disturb the other side's samples.
        command.env("OPENBLAS_NUM_THREADS", "1");
        // SAFETY: `prctl` is safe between `fork` and `exec`. It ends a script that hangs when its worker is ended.
        unsafe {
            command.pre_exec(|| match libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL) {
                0 => Ok(()),
                _ => Err(io::Error::last_os_error()),
            })
        };
        let mut process = command.spawn().context("cannot run python3")?;
        let answers = BufReader::new(process.stdout.take().expect("it is piped"));
        Ok(Self { process, answers, demand: None, _vendors: vendors })
    }

    fn ask(&mut self, request: &str) -> Result<f64> {
        // If the script has ended, its last answer or its status says why.
        let _ = self.process.stdin.as_mut().expect("it is piped").write_all(format!("{request}\n").as_bytes());
        let mut answer = String::new();
        if self.answers.read_line(&mut answer)? == 0 {
            bail!("python3 ended ({})", self.process.wait()?);
        }
        answer.trim_end().parse().map_err(|_| anyhow!("{}", answer.trim_end()))
    }
}

impl Workload for Script {
    fn run(&mut self, _: &Session, repeats: u32) -> Result<f64> {
        if self.demand.is_none() {
            let (traffic, operations) = (self.ask("traffic")? as usize, self.ask("operations")? as usize);
            self.demand = Some(Demand { traffic: Some(traffic), operations });
        }
        self.ask(&repeats.to_string())
    }

    fn traffic(&self) -> Option<usize> {
        self.demand?.traffic.filter(|&traffic| traffic > 0 || self.operations() > 0)
    }

    fn operations(&self) -> usize {
        self.demand.map_or(0, |demand| demand.operations)
    }

    fn check(&mut self, _: &Session) -> Result<()> {
        self.ask("check").map(drop)
    }
}

impl Drop for Script {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        let _ = self.process.wait();
    }
}

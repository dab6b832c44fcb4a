//! `ferrule run`.

mod child;
mod profile;
mod trace;

use std::ffi::OsString;
use std::io::{self, ErrorKind, Write};
use std::os::unix::net::UnixDatagram;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::{Command, ExitCode};
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use clap::Args;
use ferrule_format::observed::{self, MAX_DATAGRAM, Record};

use self::profile::Profile;
use self::trace::Trace;
use crate::toolchain::neighbour;

/// Debian's loader takes a library in the first. The Khronos loader finds no directory there, and takes the second.
pub const LOADER_VARIABLES: [&str; 2] = ["OCL_ICD_VENDORS", "OCL_ICD_FILENAMES"];

/// Runs a program with Ferrule as its only OpenCL platform, and can show what it does
#[derive(Args)]
#[command(after_help = "Examples:\n  ferrule run -- clinfo --list\n  ferrule run --profile --trace run.json -- clpeak")]
pub struct Options {
    /// Prints the time by kernel, transfer, build and call on standard error, when the program has ended
    #[arg(long)]
    profile: bool,
    /// Writes a timeline of every thread and queue, for ui.perfetto.dev
    #[arg(long, value_name = "FILE", value_hint = clap::ValueHint::FilePath)]
    trace: Option<PathBuf>,
    /// Reports and skips each kernel's accesses outside a buffer or an array, and then fails
    #[arg(long)]
    check: bool,
    /// The program and its arguments
    #[arg(required = true, trailing_var_arg = true, value_name = "PROGRAM", value_hint = clap::ValueHint::CommandWithArguments)]
    command: Vec<OsString>,
}

/// The driver that was installed with this program.
pub fn library() -> Result<PathBuf> {
    let path = neighbour("libferrule.so")?;
    ensure!(path.is_file(), "{} is missing: install Ferrule again", path.display());
    let has_colon = path.as_os_str().as_encoded_bytes().contains(&b':');
    ensure!(!has_colon, "{}: the loader cannot be given a path with a colon", path.display());
    Ok(path)
}

pub fn run(options: &Options) -> Result<ExitCode> {
    let (library, mut command) = (library()?, Command::new(&options.command[0]));
    command.args(&options.command[1..]).envs(LOADER_VARIABLES.map(|name| (name, &library)));
    let timing = options.profile || options.trace.is_some();
    if !timing && !options.check {
        return Err(command.exec()).with_context(|| options.command[0].display().to_string());
    }

    // Only this user can reach a socket in that directory.
    let directory = tempfile::Builder::new().prefix("ferrule-").tempdir().context("no temporary directory")?;
    let address = directory.path().join("socket");
    let socket = UnixDatagram::bind(&address).with_context(|| format!("{} (see TMPDIR)", address.display()))?;
    command.env("FERRULE_OBSERVER", &address);
    command.envs(timing.then_some(("FERRULE_TIMING", "on"))).envs(options.check.then_some(("FERRULE_CHECK", "on")));
    let trace = options.trace.as_deref().map(|path| Trace::create(path, &options.command)).transpose()?;
    let mut findings = Findings { profile: options.profile.then(Profile::default), trace, faults: 0, foreign: false };

    let start = Instant::now();
    let program = child::start(command).inspect_err(|_| findings.trace.take().into_iter().for_each(Trace::discard))?;
    let status = thread::scope(|scope| {
        let listener = scope.spawn(|| findings.listen(socket));
        let status = child::wait(program);
        // It follows all that the program has sent. It fails only if the listener has.
        let _ = UnixDatagram::unbound().and_then(|socket| socket.send_to(&[], &address));
        listener.join().expect("the listener does not panic").and(status)
    })?;

    let Findings { profile, trace, faults, foreign } = findings;
    let mut report = profile.map(|profile| profile.report(start.elapsed())).unwrap_or_default();
    if foreign {
        report += "ferrule: a process used another release of Ferrule, and is left out\n";
    }
    if faults != 0 {
        report += &format!("ferrule: {} went out of bounds\n", profile::counted(faults, "launch", "launches"));
    }
    // With no standard error there is nobody to tell, and the status still counts.
    let _ = io::stderr().write_all(report.as_bytes());
    trace.map_or(Ok(()), Trace::finish)?;
    Ok(if status == 0 && faults != 0 { ExitCode::FAILURE } else { status.into() })
}

/// What is made of the program's records.
struct Findings {
    profile: Option<Profile>,
    trace: Option<Trace>,
    faults: u64,
    /// Whether a datagram could not be read.
    foreign: bool,
}

impl Findings {
    /// Takes records until an empty datagram comes. Processes that outlive that find the socket closed, and carry on.
    fn listen(&mut self, socket: UnixDatagram) -> io::Result<()> {
        let mut datagram = vec![0; MAX_DATAGRAM];
        loop {
            let length = match socket.recv(&mut datagram) {
                Err(error) if error.kind() == ErrorKind::Interrupted => continue,
                Ok(0) => return Ok(()),
                length => length?,
            };
            let Some((process, records)) = observed::read(&datagram[..length]) else {
                self.foreign = true;
                continue;
            };
            for record in &records {
                self.faults += u64::from(*record == Record::Fault);
                self.profile.iter_mut().for_each(|profile| profile.add(record));
                self.trace.iter_mut().for_each(|trace| trace.add(process, record));
            }
        }
    }
}

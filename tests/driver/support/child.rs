//! Runs part of a test in a process of its own: for other settings, a cold start, or to see what it prints.

use std::ffi::OsStr;
use std::panic::Location;
use std::process::{Command, ExitStatus};
use std::{env, thread};

/// Holds the place of the call to `child` whose body this process is to run.
const BODY: &str = "FERRULE_TEST_CHILD";
/// Separates the test runner's own output from the body's.
const MARK: &str = "\n--- child ---\n";

pub(super) fn is_child() -> bool {
    env::var_os(BODY).is_some()
}

/// Declares a body to run in a child process, any number of times.
///
/// The child runs the same test from its start, and exits after the body. So declare a test's children first, and pass
/// them values in the environment. A child shares this process's cache unless it is given a `FERRULE_CACHE_DIR`.
#[track_caller]
pub fn child(body: impl FnOnce()) -> Child {
    let place = Location::caller().to_string();
    if env::var(BODY).is_ok_and(|wanted| wanted == place) {
        print!("{MARK}");
        body();
        std::process::exit(0);
    }
    let test = thread::current().name().expect("the test runner names a test's thread after it").to_owned();
    let mut command = Command::new(env::current_exe().unwrap());
    command.args([&test, "--exact", "--nocapture", "--include-ignored"]).env(BODY, place);
    Child(command)
}

#[must_use = "a child does nothing until it is run"]
pub struct Child(Command);

/// What a child's body printed, and how the process ended.
#[derive(Debug)]
pub struct Output {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

impl Child {
    /// Sets a variable for the runs that follow.
    pub fn env(&mut self, name: &str, value: impl AsRef<OsStr>) -> &mut Self {
        self.0.env(name, value);
        self
    }

    /// The command, for other changes such as a working directory.
    pub fn command(&mut self) -> &mut Command {
        &mut self.0
    }

    /// Runs the body, which must succeed.
    #[track_caller]
    pub fn run(&mut self) -> Output {
        let output = self.try_run();
        assert!(output.status.success(), "the child failed ({}):\n{}\n{}", output.status, output.stdout, output.stderr);
        output
    }

    /// Runs the body, which must succeed, through the variants of its kernels. Gives the driver's account of them.
    #[track_caller]
    pub fn log_with_variants_forced(&mut self) -> String {
        self.env("FERRULE_VARIANTS", "force").env("FERRULE_LOG", "info").run().stderr
    }

    /// Runs the body, which may fail.
    #[track_caller]
    pub fn try_run(&mut self) -> Output {
        assert!(!is_child(), "a test must declare all of its children before it runs one");
        let output = self.0.output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
        let Some((_, printed)) = stdout.split_once(MARK) else {
            panic!("the child did not reach its body:\n{stdout}\n{stderr}");
        };
        Output { status: output.status, stdout: printed.to_owned(), stderr }
    }
}

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use ferrule_cache::{Compiler, Config, KernelKey};
use ferrule_format::protocol::{Action, Build, Cause, Input};
use ferrule_format::{CpuLevel, Module, Target};
use ferrule_settings::Settings;
use tempfile::TempDir;

pub const MOCK: &str = env!("CARGO_BIN_EXE_ferrule-mock-compiler");
pub const TARGET: Target = Target::Cpu { level: CpuLevel::V3 };

/// A working directory with a cache in it.
pub struct Rig {
    pub config: Config,
    root: TempDir,
}

impl Rig {
    pub fn new() -> Self {
        let root = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        Self { config: config(&root.path().join("cache")), root }
    }

    pub fn with(change: impl FnOnce(&mut Config)) -> Self {
        let mut rig = Self::new();
        change(&mut rig.config);
        rig
    }

    /// What a new run of an application has: no workers, and nothing in memory.
    pub fn compiler(&self) -> Compiler {
        Compiler::new(self.config.clone())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.root.path().join(name)
    }

    pub fn request(&self, script: &str) -> Build {
        Build { directory: self.root.path().into(), ..request(script) }
    }

    /// The stamp of a build in a new run.
    pub fn run(&self, script: &str) -> String {
        self.compiler().build(&self.request(script)).unwrap().log.clone()
    }

    pub fn entries(&self) -> Vec<PathBuf> {
        let paths = fs::read_dir(self.path("cache")).unwrap().map(|file| file.unwrap().path());
        paths.filter(|path| path.extension().is_some_and(|extension| extension == "ferrule")).collect()
    }

    /// Uses the mock under another name, by which it picks its behaviour.
    pub fn rename_compiler(&mut self, name: &str) {
        self.config.compiler = self.path(name);
        fs::hard_link(MOCK, &self.config.compiler).unwrap();
    }
}

pub fn config(cache: &Path) -> Config {
    Config::new(MOCK.into(), &Settings { cache_dir: Some(cache.into()), ..Settings::default() })
}

pub fn request(script: &str) -> Build {
    let input = Input::Source { text: script.as_bytes().to_vec().into(), headers: vec![] };
    Build { action: Action::Build, input, options: Default::default(), target: TARGET, directory: "/".into() }
}

pub fn kernel<'a>(module: &'a Module, kernel: &'a str) -> KernelKey<'a> {
    KernelKey { module, kernel, target: TARGET, driver: None, forms: &[], variant: None }
}

pub fn stamp(compiler: &Compiler, script: &str) -> String {
    compiler.build(&request(script)).unwrap().log.clone()
}

/// The log of a build that must fail through the compiler's fault.
pub fn breakdown(compiler: &Compiler, script: &str) -> String {
    let failure = compiler.build(&request(script)).unwrap_err();
    assert_eq!(failure.cause, Cause::Compiler, "{failure}");
    failure.log
}

/// The worker that made a stamp.
pub fn worker(stamp: &str) -> i32 {
    stamp.split('/').next().unwrap().parse().unwrap()
}

/// The worker that has reached the command `pause PATH`.
pub fn paused_worker(path: &Path) -> i32 {
    let read = || fs::read_to_string(path).ok()?.parse().ok();
    eventually("a worker pauses", || read().is_some());
    read().unwrap()
}

pub fn kill(process: i32) {
    // SAFETY: `kill` takes no pointer.
    assert_eq!(unsafe { libc::kill(process, libc::SIGKILL) }, 0);
}

pub fn eventually(what: &str, mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120), "waited in vain until {what}");
        std::thread::sleep(Duration::from_millis(2));
    }
}

const ROLE: &str = "FERRULE_TEST_ROLE";

/// Runs the calling test again in a process of its own, where [`role`] gives `argument`.
pub fn again(argument: &Path) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", "--nocapture", std::thread::current().name().unwrap()]).env(ROLE, argument);
    command
}

pub fn role() -> Option<PathBuf> {
    std::env::var_os(ROLE).map(PathBuf::from)
}

/// For a test that changes the state of its whole process.
pub fn in_own_process(body: impl FnOnce()) {
    if role().is_some() {
        return body();
    }
    let output = again("alone".as_ref()).output().unwrap();
    assert!(output.status.success() && String::from_utf8_lossy(&output.stdout).contains("1 passed"), "{output:?}");
}

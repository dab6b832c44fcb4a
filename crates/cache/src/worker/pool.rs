//! Lends workers to threads. A worker is started only when all others are busy, and leaves by itself when idle.

use std::collections::VecDeque;
use std::fmt::Display;
use std::sync::{Arc, Condvar, Mutex, OnceLock};

use ferrule_format::protocol::{Build, Built, Cause, Failure, Generate, Observed, Reply, Request};
use ferrule_format::{Digest, KernelCode};
use serde_bytes::ByteBuf;

use super::connection::{Broken, Connection};
use super::process::Process;
use crate::executable::Executable;
use crate::host::{lock, wait_while};
use crate::{Config, KernelKey};

/// How many modules a worker is presumed to keep. A wrong guess costs one short exchange.
const MODULES_KEPT: usize = 8;

pub(crate) struct Pool {
    config: Config,
    executable: Executable,
    workers: Mutex<Workers>,
    freed: Condvar,
    capacity: OnceLock<usize>,
}

#[derive(Default)]
struct Workers {
    /// The most recently used comes last and is preferred, so that the others time out.
    idle: Vec<Worker>,
    busy: usize,
}

struct Worker {
    connection: Connection,
    /// The build of the compiler that it runs.
    build_id: Digest,
    /// The modules that it used last, newest first.
    modules: VecDeque<Digest>,
}

/// The right to use one worker, which may be yet to start.
struct Lease<'a> {
    pool: &'a Pool,
    worker: Option<Worker>,
}

impl Pool {
    pub fn new(config: &Config) -> Arc<Self> {
        Arc::new(Self {
            config: config.clone(),
            executable: Executable::new(config.compiler.clone()),
            workers: Mutex::default(),
            freed: Condvar::new(),
            capacity: OnceLock::new(),
        })
    }

    pub fn build_id(&self) -> Result<Digest, Failure> {
        self.executable.id().map_err(|error| self.failure(Broken::from(error).reason))
    }

    /// Also gives the build of the compiler that answered.
    pub fn build(self: &Arc<Self>, build: &Build) -> Result<(Digest, Result<Built, Failure>, Observed), Failure> {
        let request = Request::Build(build.clone());
        self.with_worker(None, |worker| match worker.connection.ask(&request)? {
            Reply::Built { result, observed } => {
                if let Ok(built) = &result {
                    worker.remember(built.module.digest);
                }
                Ok((worker.build_id, result, observed))
            }
            _ => Err(Broken::by_wrong_reply()),
        })
    }

    /// Also gives the build of the compiler that answered.
    pub fn generate(self: &Arc<Self>, key: &KernelKey<'_>) -> Result<(Digest, KernelCode), Failure> {
        let module = key.module.digest;
        let request = |with_module: bool| {
            let bitcode = with_module.then(|| ByteBuf::from(key.module.bitcode.clone()));
            let (kernel, variant) = (key.kernel.into(), key.variant.cloned());
            Request::Generate(Generate {
                module,
                bitcode,
                kernel,
                target: key.target,
                forms: key.forms.into(),
                variant,
            })
        };
        self.with_worker(Some(module), |worker| {
            let mut reply = worker.connection.ask(&request(!worker.modules.contains(&module)))?;
            if let Reply::NeedModule = reply {
                reply = worker.connection.ask(&request(true))?;
            }
            let Reply::Generated(result) = reply else { return Err(Broken::by_wrong_reply()) };
            worker.remember(module);
            Ok(result.map(|code| (worker.build_id, code)))
        })?
    }

    /// Runs `exchange` with a worker, preferably one that holds `module`.
    fn with_worker<T>(
        self: &Arc<Self>,
        module: Option<Digest>,
        exchange: impl Fn(&mut Worker) -> Result<T, Broken>,
    ) -> Result<T, Failure> {
        let mut lease = self.lease(module);
        let mut attempt = || {
            let mut worker = lease.worker.take().map_or_else(|| self.start(), Ok)?;
            let answer = exchange(&mut worker)?;
            lease.worker = Some(worker);
            Ok(answer)
        };
        let answer = attempt().or_else(|broken: Broken| if broken.unread { attempt() } else { Err(broken) });
        answer.map_err(|broken| self.failure(broken.reason))
    }

    fn lease(&self, module: Option<Digest>) -> Lease<'_> {
        // Counting cores reads several files, so the first compile does without.
        let all_busy = |workers: &mut Workers| workers.busy > 0 && workers.busy >= self.capacity();
        let mut workers = wait_while(&self.freed, &self.workers, all_busy);
        workers.busy += 1;
        let holder = module.and_then(|module| workers.idle.iter().rposition(|worker| worker.modules.contains(&module)));
        let worker = holder.map(|index| workers.idle.remove(index)).or_else(|| workers.idle.pop());
        Lease { pool: self, worker }
    }

    fn capacity(&self) -> usize {
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        *self.capacity.get_or_init(|| self.config.workers.unwrap_or_else(cores))
    }

    fn start(self: &Arc<Self>) -> Result<Worker, Broken> {
        let build_id = self.executable.id()?;
        let pool = Arc::downgrade(self);
        let forget_ended = move || {
            if let Some(pool) = pool.upgrade() {
                lock(&pool.workers).idle.retain(|worker| worker.connection.process.is_running());
            }
        };
        let process = Process::start(self.executable.path.clone(), self.config.compiler_memory, forget_ended)?;
        if self.executable.read_id()? != build_id {
            // Either build may be the one that started. The next attempt expects the new one.
            return Err(Broken { reason: "is being replaced".into(), unread: true });
        }
        let connection = Connection::open(process, self.config.compiler_timeout)?;
        Ok(Worker { connection, build_id, modules: VecDeque::new() })
    }

    fn failure(&self, reason: impl Display) -> Failure {
        let log = format!("error: the compiler {} {reason}\n", self.executable.path.display());
        Failure { cause: Cause::Compiler, log }
    }
}

impl Worker {
    fn remember(&mut self, module: Digest) {
        self.modules.retain(|other| *other != module);
        self.modules.push_front(module);
        self.modules.truncate(MODULES_KEPT);
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let mut workers = lock(&self.pool.workers);
        workers.busy -= 1;
        workers.idle.extend(self.worker.take());
        self.pool.freed.notify_one();
    }
}

//! One of the two platforms, as the conductor sees it: a worker that is replaced when it dies.

use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use ferrule_client::loader;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tempfile::TempDir;

use crate::rows::start::confine_caches;
use crate::session::{Identity, Role};
use crate::worker::{Channel, Fault, Open};

pub struct Side {
    role: Role,
    /// Part of a platform's name, or the path of a driver's library.
    choice: String,
    environment: Vec<(String, String)>,
    timeout: Duration,
    worker: Option<Worker>,
    /// How many workers have been lost by hanging.
    pub hangs: u32,
}

struct Worker {
    process: Child,
    channel: Channel,
    /// Holds the caches, which are empty for each new worker.
    _scratch: TempDir,
}

impl Drop for Worker {
    fn drop(&mut self) {
        // It may have ended already, and then there is nothing to do.
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}

impl Side {
    pub fn new(role: Role, choice: String, environment: Vec<(String, String)>, timeout: Duration) -> Self {
        Self { role, choice, environment, timeout, worker: None, hangs: 0 }
    }

    pub fn start(&mut self) -> Result<Identity> {
        let scratch = tempfile::tempdir()?;
        let (ours, theirs) = UnixStream::pair()?;
        ours.set_read_timeout(Some(self.timeout))?;
        let mut command = Command::new(std::env::current_exe()?);
        // Whatever a driver prints stays out of the table.
        command.arg("--worker").stdin(OwnedFd::from(theirs)).stdout(io::stderr());
        confine_caches(&mut command, scratch.path());
        let is_library = self.choice.contains('/');
        if is_library {
            let library =
                Path::new(&self.choice).canonicalize().with_context(|| format!("cannot find {}", self.choice))?;
            loader::offer_only(&library, scratch.path())?.apply(&mut command);
        }
        let process = command.envs(self.environment.iter().cloned()).spawn()?;
        // The command holds the worker's end of the socket, which would hide the worker's death.
        drop(command);
        self.worker = Some(Worker { process, channel: Channel::new(ours), _scratch: scratch });
        self.ask(&Open { platform: (!is_library).then(|| self.choice.clone()), role: self.role })
    }

    pub fn ask<T: DeserializeOwned>(&mut self, request: &impl Serialize) -> Result<T> {
        self.send(request)?;
        self.receive()
    }

    pub fn send(&mut self, request: &impl Serialize) -> Result<()> {
        if self.worker.is_none() {
            self.start()?;
        }
        // If the worker has died, the answer says how.
        let _ = self.worker.as_mut().expect("it has been started").channel.send(request);
        Ok(())
    }

    pub fn receive<T: DeserializeOwned>(&mut self) -> Result<T> {
        let worker = self.worker.as_mut().expect("a request has been sent");
        let (message, is_survived) = match worker.channel.receive::<Result<T, Fault>>() {
            Ok(Some(Ok(answer))) => return Ok(answer),
            Ok(Some(Err(fault))) => (fault.message, fault.is_survived),
            Err(error) if error.kind() == ErrorKind::WouldBlock => {
                self.hangs += 1;
                (format!("no answer in {:?}", self.timeout), false)
            }
            Err(error) if error.kind() != ErrorKind::ConnectionReset => (error.to_string(), false),
            Ok(None) | Err(_) => (format!("the process ended ({})", worker.process.wait()?), false),
        };
        if !is_survived {
            self.worker = None;
        }
        Err(anyhow!("{}: {message}", if self.role == Role::Subject { "subject" } else { "baseline" }))
    }
}

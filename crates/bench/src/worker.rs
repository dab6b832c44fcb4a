//! The process that drives one platform. A crash, a hang or a poisoned GPU context ends only this, and one row.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use anyhow::{Context, Result};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::bound::Demand;
use crate::rows::{self, Workload};
use crate::session::{Role, Session};

/// The first message. Its answer is the platform's `Identity`.
#[derive(Serialize, Deserialize)]
pub struct Open {
    pub platform: Option<String>,
    pub role: Role,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Does the work of `Prepare` for several rows now. Those that start a process then get ready side by side.
    PrepareAhead { rows: Vec<String>, reduced: bool },
    /// Sets a row up and runs it once, so that nothing is left to do for the first time. The answer is a `Demand`.
    Prepare { row: String, reduced: bool },
    /// The answer is a `Sample`.
    Sample { repeats: u32 },
    /// Checks the row's results, and ends it.
    Check,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Sample {
    /// Of one repeat, in the row's unit.
    pub cost: f64,
    /// How long one repeat kept the worker busy, measured or not.
    pub seconds: f64,
}

/// What goes back instead of an answer.
#[derive(Serialize, Deserialize)]
pub struct Fault {
    pub message: String,
    /// Whether the device still works.
    pub is_survived: bool,
}

/// One end of a socket that carries a line of JSON for each message.
pub struct Channel(BufReader<UnixStream>);

impl Channel {
    pub fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub fn send(&mut self, message: &impl Serialize) -> io::Result<()> {
        self.0.get_mut().write_all((serde_json::to_string(message)? + "\n").as_bytes())
    }

    /// The next message, or none if the other end has gone.
    pub fn receive<T: DeserializeOwned>(&mut self) -> io::Result<Option<T>> {
        let mut line = String::new();
        if self.0.read_line(&mut line)? == 0 { Ok(None) } else { Ok(Some(serde_json::from_str(&line)?)) }
    }
}

/// Answers the conductor, whose socket is standard input, until it goes.
pub fn serve() -> Result<()> {
    let mut channel = Channel::new(io::stdin().as_fd().try_clone_to_owned()?.into());
    let Some(Open { platform, role }) = channel.receive()? else { return Ok(()) };
    let fault = |error: anyhow::Error, is_survived| Fault { message: format!("{error:#}"), is_survived };
    let session = match Session::open(platform.as_deref(), role) {
        Ok(session) => session,
        Err(error) => return Ok(channel.send(&Err::<(), _>(fault(error, false)))?),
    };
    channel.send(&session.identity().map_err(|error| fault(error, false)))?;

    let mut workloads = Workloads::default();
    while let Some(request) = channel.receive()? {
        let answer = answer(&session, &mut workloads, request);
        channel.send(&answer.map_err(|error| fault(error, session.wake().is_ok())))?;
    }
    Ok(())
}

#[derive(Default)]
struct Workloads {
    current: Option<Box<dyn Workload>>,
    ahead: HashMap<String, Box<dyn Workload>>,
}

fn answer(
    session: &Session,
    Workloads { current, ahead }: &mut Workloads,
    request: Request,
) -> Result<serde_json::Value> {
    const NONE: &str = "no row has been prepared";
    Ok(match request {
        Request::PrepareAhead { rows: names, reduced } => {
            // A row that fails here is tried again in its turn, and reported then.
            let rows = rows::all(reduced).into_iter().filter(|row| names.contains(&row.name));
            ahead.extend(rows.filter_map(|row| Some((row.name, (row.prepare)(session).ok()?))));
            ahead.retain(|_, workload| workload.run(session, 1).is_ok());
            ().into()
        }
        Request::Prepare { row: name, reduced } => {
            *current = None;
            let row = rows::all(reduced).into_iter().find(|row| row.name == name).context("there is no such row")?;
            let workload = current.insert(ahead.remove(&name).map_or_else(|| (row.prepare)(session), Ok)?);
            workload.run(session, 1)?;
            serde_json::to_value(Demand { traffic: workload.traffic(), operations: workload.operations() })?
        }
        Request::Sample { repeats } => {
            let workload = current.as_mut().context(NONE)?;
            session.wake()?;
            let start = Instant::now();
            let cost = workload.run(session, repeats)?;
            let [cost, seconds] = [cost, start.elapsed().as_secs_f64()].map(|total| total / f64::from(repeats));
            serde_json::to_value(Sample { cost, seconds })?
        }
        Request::Check => current.take().context(NONE)?.check(session)?.into(),
    })
}

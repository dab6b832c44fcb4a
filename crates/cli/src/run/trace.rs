//! `ferrule run --trace`: writes the records as they come, in the JSON array form of Chrome's trace events.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use ferrule_format::observed::{Record, Work};
use serde::Serialize;

/// A queue's track is that of a thread with its number plus this, which is more than any of Linux's threads has.
const QUEUES: u32 = 1 << 23;

pub struct Trace {
    path: PathBuf,
    /// Or the first error, which must not stop the program.
    file: io::Result<BufWriter<File>>,
    events: u64,
}

/// Times are in microseconds.
#[derive(Default, Serialize)]
struct Event<'a> {
    name: &'a str,
    cat: &'a str,
    ph: &'a str,
    pid: u32,
    tid: u32,
    ts: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    dur: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    id: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    bp: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    args: Option<serde_json::Value>,
}

impl Trace {
    /// It does not replace the program, nor a file that is named in its arguments.
    pub fn create(path: &Path, command: &[OsString]) -> Result<Self> {
        let (named, own) = (|| path.display().to_string(), fs::canonicalize(path).ok().filter(|path| path.is_file()));
        let is_used = own.is_some() && command.iter().any(|word| fs::canonicalize(word).ok() == own);
        ensure!(!is_used, "{}: it is the program or one of its arguments too", named());
        let mut file = BufWriter::new(File::create(path).with_context(named)?);
        Ok(Self { path: path.into(), file: file.write_all(b"[").map(|()| file), events: 0 })
    }

    pub fn add(&mut self, pid: u32, record: &Record<'_>) {
        let label = |name, tid, text: &str| {
            let args = Some(serde_json::json!({ "name": text }));
            Event { name, cat: "__metadata", ph: "M", pid, tid, args, ..Event::default() }
        };
        match record {
            Record::Process { name } => self.write(&label("process_name", pid, name)),
            Record::Thread { thread, name } => self.write(&label("thread_name", *thread, name)),
            Record::Queue { queue, device } => {
                self.write(&label("thread_name", QUEUES.wrapping_add(*queue), &format!("queue {queue} on {device}")));
            }
            Record::Span { thread, time, work } => self.slice([pid, *thread], time, work),
            Record::Command { queue, enqueued, time, work } => {
                let track = QUEUES.wrapping_add(*queue);
                self.slice([pid, track], time, work);
                // An arrow from the call to its command.
                let arrow = Event { name: "enqueue", cat: "enqueue", pid, id: Some(self.events), ..Event::default() };
                let (from, to) = (microseconds(enqueued.time.min(time.start)), microseconds(time.start));
                self.write(&Event { ph: "s", tid: enqueued.thread, ts: from, args: None, ..arrow });
                self.write(&Event { ph: "f", tid: track, ts: to, bp: Some("e"), ..arrow });
            }
            Record::Unfinished(_) | Record::Fault => {}
        }
    }

    fn slice(&mut self, [pid, tid]: [u32; 2], time: &Range<u64>, work: &Work<'_>) {
        let (cat, name, args) = match *work {
            Work::Call(name) => ("call", name.into(), None),
            Work::Build { stage, name } => ("build", format!("build {} {name}", stage.name()), None),
            Work::Transfer { route, bytes } => {
                ("transfer", route.name().into(), Some(serde_json::json!({ "bytes": bytes })))
            }
            Work::Kernel { name, run, .. } => ("kernel", String::from(name), serde_json::to_value(run).ok()),
        };
        let (ts, dur) = (microseconds(time.start), Some(microseconds(time.end.saturating_sub(time.start))));
        self.write(&Event { name: &name, cat, ph: "X", pid, tid, ts, dur, args, ..Event::default() });
    }

    fn write(&mut self, event: &Event<'_>) {
        let Ok(file) = &mut self.file else { return };
        let separator: &[u8] = if self.events == 0 { b"\n" } else { b",\n" };
        self.events += 1;
        if let Err(error) = file.write_all(separator).and_then(|()| Ok(serde_json::to_writer(&mut *file, event)?)) {
            self.file = Err(error);
        }
    }

    /// Leaves no empty trace behind, and no device missing.
    pub fn discard(self) {
        if fs::symlink_metadata(&self.path).is_ok_and(|found| found.is_file()) {
            let _ = fs::remove_file(&self.path);
        }
    }

    pub fn finish(self) -> Result<()> {
        let finished = self.file.and_then(|mut file| file.write_all(b"\n]\n").and_then(|()| file.flush()));
        finished.with_context(|| self.path.display().to_string())
    }
}

fn microseconds(nanoseconds: u64) -> f64 {
    nanoseconds as f64 / 1000.0
}

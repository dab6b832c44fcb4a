//! Runs one process under time limits, and divides its output among the tests that it announces.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::{Duration, Instant};

/// How many lines are kept of each end of a test's output.
const LINES_KEPT: usize = 150;
const LONGEST_LINE: u64 = 2000;

#[derive(Clone, Copy)]
pub struct Limits {
    pub each_test: Duration,
    pub deadline: Option<Instant>,
}

pub struct Transcript {
    /// What came before the first test, then one for each test that started.
    pub sections: Vec<Section>,
    pub ending: Ending,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Exited(ExitStatus),
    TimedOut(Duration),
    Deadline,
}

#[derive(Default)]
pub struct Section {
    pub test: String,
    pub seconds: f64,
    first: Vec<String>,
    last: VecDeque<String>,
}

impl Section {
    fn push(&mut self, line: String) {
        if self.first.len() < LINES_KEPT {
            return self.first.push(line);
        }
        self.last.push_back(line);
        if self.last.len() > LINES_KEPT {
            self.last.pop_front();
            self.last[0] = "[lines left out]".into();
        }
    }

    pub fn lines(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.first.iter().chain(&self.last).map(String::as_str)
    }

    pub fn text(&self) -> String {
        self.lines().flat_map(|line| [line, "\n"]).collect()
    }
}

/// `announced` gives the test whose start a line marks.
pub fn run(
    mut command: Command,
    limits: Limits,
    mut announced: impl FnMut(&str) -> Option<String>,
) -> io::Result<Transcript> {
    let (reader, writer) = io::pipe()?;
    let mut child = command.stdin(Stdio::null()).stdout(writer.try_clone()?).stderr(writer).spawn()?;
    drop(command);
    let (sender, lines) = mpsc::sync_channel(256);
    thread::spawn(move || {
        let (mut reader, mut line) = (BufReader::new(reader), Vec::new());
        while (&mut reader).take(LONGEST_LINE).read_until(b'\n', &mut line).is_ok_and(|count| count > 0)
            && sender.send(String::from_utf8_lossy(line.trim_ascii_end()).into_owned()).is_ok()
        {
            line.clear();
        }
    });

    let (mut sections, mut section, mut start) = (Vec::new(), Section::default(), Instant::now());
    let ending = loop {
        let (now, limit) = (Instant::now(), start + limits.each_test);
        if now >= limit {
            break Ending::TimedOut(limits.each_test);
        }
        if limits.deadline.is_some_and(|deadline| now >= deadline) {
            break Ending::Deadline;
        }
        match lines.recv_timeout(limits.deadline.map_or(limit, |deadline| deadline.min(limit)) - now) {
            Ok(line) => {
                if let Some(test) = announced(&line) {
                    section.seconds = std::mem::replace(&mut start, Instant::now()).elapsed().as_secs_f64();
                    sections.push(std::mem::replace(&mut section, Section { test, ..Section::default() }));
                }
                section.push(line);
            }
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => match child.try_wait()? {
                Some(status) => break Ending::Exited(status),
                None => thread::sleep(Duration::from_millis(1)),
            },
        }
    };
    child.kill()?;
    child.wait()?;
    sections.push(Section { seconds: start.elapsed().as_secs_f64(), ..section });
    Ok(Transcript { sections, ending })
}

//! The conversation with one worker, and words for the ways in which it can break off.

use std::io::{self, BufReader, ErrorKind, Read, Write};
use std::os::unix::net::UnixStream;
use std::time::{Duration, Instant};

use ferrule_format::protocol::{Reply, Request};
use ferrule_format::wire;

use super::process::Process;

pub(super) struct Connection {
    pub process: Process,
    timeout: Duration,
}

/// Why a worker gave no answer.
pub(super) struct Broken {
    /// Completes a sentence that starts with "the compiler".
    pub reason: String,
    /// Whether it went without reading the request, as an idle worker may at any moment.
    pub unread: bool,
}

impl Broken {
    pub fn by_wrong_reply() -> Self {
        Self { reason: "gave a reply that does not fit the request".into(), unread: false }
    }
}

impl From<io::Error> for Broken {
    fn from(error: io::Error) -> Self {
        let reason = match error.kind() {
            ErrorKind::NotFound => "is missing: it belongs in the same directory as libferrule.so".into(),
            _ => format!("cannot be started: {error}"),
        };
        Self { reason, unread: false }
    }
}

impl Connection {
    /// Waits for the worker's greeting.
    pub fn open(process: Process, timeout: Duration) -> Result<Self, Broken> {
        let connection = Self { process, timeout };
        let greeting = wire::read_greeting(&mut BufReader::new(connection.stream()));
        let (theirs, ours) = (connection.expect(greeting)?, wire::greeting());
        if theirs != ours {
            let reason = format!("is of another version: it says {theirs:?}, and this library needs {ours:?}");
            return Err(Broken { reason, unread: false });
        }
        Ok(connection)
    }

    pub fn ask(&self, request: &Request) -> Result<Reply, Broken> {
        let mut stream = self.stream();
        let reply = self.expect(wire::send(&mut stream, request).and_then(|()| wire::receive(&mut stream)))?;
        if let Some(text) = self.last_words() {
            log::debug!("the compiler printed: {text}");
        }
        Ok(reply)
    }

    fn stream(&self) -> Stream<'_> {
        Stream { socket: self.process.socket(), deadline: Instant::now() + self.timeout }
    }

    fn last_words(&self) -> Option<String> {
        self.process.take_errors().ok().filter(|text| !text.is_empty())
    }

    fn expect<T>(&self, received: io::Result<Option<T>>) -> Result<T, Broken> {
        let error = match received {
            Ok(Some(message)) => return Ok(message),
            Ok(None) => ErrorKind::UnexpectedEof.into(),
            Err(error) => error,
        };
        let status = self.process.end();
        let mut reason = match (error.kind(), status) {
            (ErrorKind::WouldBlock, _) => {
                format!("was stopped after {:?}, the limit that FERRULE_COMPILER_TIMEOUT sets", self.timeout)
            }
            (ErrorKind::InvalidData, _) => format!("sent a reply that cannot be read ({error})"),
            (_, Some(status)) => format!("crashed or was killed ({status})"),
            (_, None) => "crashed or was killed".to_owned(),
        };
        if let Some(text) = self.last_words() {
            // In the words of Rust's allocator, LLVM's and C++'s.
            if ["memory allocation of", "out of memory", "bad_alloc"].iter().any(|words| text.contains(words)) {
                reason += " for lack of memory, which FERRULE_COMPILER_MEMORY limits";
            }
            reason += &format!(":\n{text}");
        }
        let refused = matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
        Err(Broken { reason, unread: refused || status.is_some_and(|status| status.success()) })
    }
}

/// A socket with one deadline for all its calls, however often the application's signals interrupt them.
struct Stream<'a> {
    socket: &'a UnixStream,
    deadline: Instant,
}

impl Stream<'_> {
    /// Never zero, so that a reply that came while the application was suspended is still read.
    fn time_left(&self) -> Option<Duration> {
        Some(self.deadline.saturating_duration_since(Instant::now()).max(Duration::from_millis(1)))
    }
}

impl Read for Stream<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.socket.set_read_timeout(self.time_left())?;
        self.socket.read(buffer)
    }
}

impl Write for Stream<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.socket.set_write_timeout(self.time_left())?;
        self.socket.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

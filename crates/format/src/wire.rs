//! How requests and replies travel between the library and a worker.
//!
//! The worker first writes one line of text, the greeting, whose form never changes. After that each message is its
//! length, as eight little-endian bytes, and its postcard encoding.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Write};
use std::os::fd::{AsFd, AsRawFd};
use std::time::Duration;

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::protocol::{Reply, Request};

/// How long a worker waits for a request before it exits.
pub const IDLE_TIME: Duration = Duration::from_secs(5);

const LENGTH_SIZE: usize = size_of::<u64>();

/// Tells apart two builds of one release whose messages or kernel ABI differ.
const DEFINITIONS: u64 = fingerprint(&[
    include_bytes!("abi.rs"),
    include_bytes!("module.rs"),
    include_bytes!("protocol.rs"),
    include_bytes!("target.rs"),
    include_bytes!("variant.rs"),
]);

/// FNV-1a of Rust sources, without their comments and white space.
pub const fn fingerprint(mut sources: &[&[u8]]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325_u64;
    while let [source, others @ ..] = sources {
        let (mut text, mut in_comment) = (*source, false);
        while let [byte, rest @ ..] = text {
            in_comment = *byte != b'\n' && (in_comment || matches!(text, [b'/', b'/', ..]));
            if !in_comment && !byte.is_ascii_whitespace() {
                hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
            }
            text = rest;
        }
        sources = others;
    }
    hash
}

/// What a worker that suits this library says first.
pub fn greeting() -> String {
    format!("ferrule-compiler {} ({DEFINITIONS:016x})", env!("CARGO_PKG_VERSION"))
}

pub fn greet(output: &mut impl Write) -> io::Result<()> {
    output.write_all((greeting() + "\n").as_bytes())?;
    output.flush()
}

/// Reads what the other side said first, to be compared with [`greeting`]. `None` if it said nothing.
pub fn read_greeting(input: &mut impl BufRead) -> io::Result<Option<String>> {
    let mut line = Vec::new();
    let count = input.take(256).read_until(b'\n', &mut line)?;
    Ok((count > 0).then(|| String::from_utf8_lossy(line.trim_ascii_end()).into_owned()))
}

/// Writes one message, and flushes.
pub fn send(output: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    let mut frame = postcard::to_extend(message, vec![0; LENGTH_SIZE]).map_err(io::Error::other)?;
    let length = (frame.len() - LENGTH_SIZE) as u64;
    frame[..LENGTH_SIZE].copy_from_slice(&length.to_le_bytes());
    output.write_all(&frame)?;
    output.flush()
}

/// Reads one message. `None` if the input ends between messages.
pub fn receive<T: DeserializeOwned>(input: &mut impl Read) -> io::Result<Option<T>> {
    let length = match <[u8; LENGTH_SIZE]>::try_from(read_up_to(input, LENGTH_SIZE as u64)?) {
        Ok(bytes) => u64::from_le_bytes(bytes),
        Err(bytes) if bytes.is_empty() => return Ok(None),
        Err(_) => return Err(ErrorKind::UnexpectedEof.into()),
    };
    let body = read_up_to(input, length)?;
    if (body.len() as u64) < length {
        return Err(ErrorKind::UnexpectedEof.into());
    }
    postcard::from_bytes(&body).map(Some).map_err(|error| io::Error::new(ErrorKind::InvalidData, error))
}

/// A damaged length costs no more memory than the bytes that really arrive.
fn read_up_to(input: &mut impl Read, length: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length.min(1 << 20) as usize);
    input.take(length).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A worker's whole life: greets, then answers the requests on standard input until that ends or stays idle.
///
/// Whatever else the process prints goes to standard error, where it cannot damage a reply. The process is killed
/// when the thread that started it ends, so that a compile does not outlive its application.
pub fn serve(mut answer: impl FnMut(Request) -> Reply) -> io::Result<()> {
    let mut input = BufReader::new(File::from(io::stdin().as_fd().try_clone_to_owned()?));
    let mut output = File::from(io::stdout().as_fd().try_clone_to_owned()?);
    // SAFETY: neither call takes a pointer, and standard output remains an open descriptor.
    let failed = unsafe {
        libc::dup2(libc::STDERR_FILENO, libc::STDOUT_FILENO) < 0
            || libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong) < 0
    };
    if failed {
        return Err(io::Error::last_os_error());
    }
    greet(&mut output)?;
    while has_input_soon(&input)
        && let Some(request) = receive(&mut input)?
    {
        send(&mut output, &answer(request))?;
    }
    Ok(())
}

fn has_input_soon(input: &BufReader<File>) -> bool {
    let mut descriptor = libc::pollfd { fd: input.get_ref().as_raw_fd(), events: libc::POLLIN, revents: 0 };
    // SAFETY: the list is one live `pollfd`.
    !input.buffer().is_empty() || unsafe { libc::poll(&mut descriptor, 1, IDLE_TIME.as_millis() as _) } != 0
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_follow_the_greeting_until_the_input_ends() {
        let mut stream = Vec::new();
        greet(&mut stream).unwrap();
        send(&mut stream, &"first").unwrap();
        send(&mut stream, &vec![7_u32; 1000]).unwrap();
        let mut input = &stream[..];
        assert_eq!(read_greeting(&mut input).unwrap(), Some(greeting()));
        assert_eq!(receive::<String>(&mut input).unwrap().unwrap(), "first");
        assert_eq!(receive::<Vec<u32>>(&mut input).unwrap().unwrap(), [7; 1000]);
        assert_eq!(receive::<String>(&mut input).unwrap(), None);
    }

    #[test]
    fn a_cut_or_damaged_message_is_an_error() {
        let mut stream = Vec::new();
        send(&mut stream, &"message").unwrap();
        for length in 1..stream.len() {
            assert_eq!(receive::<String>(&mut &stream[..length]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        }
        assert_eq!(receive::<String>(&mut &[0xff; 20][..]).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        assert_eq!(receive::<bool>(&mut &stream[..]).unwrap_err().kind(), ErrorKind::InvalidData);
    }

    #[test]
    fn the_fingerprint_follows_code_and_not_comments() {
        let original = fingerprint(&[b"struct A { a: u32 }"]);
        assert_eq!(fingerprint(&[b"/// Words.\nstruct A {\n    a: u32 // More.\n}"]), original);
        assert_ne!(fingerprint(&[b"// Words.\nstruct A { a: u64 }"]), original);
    }
}

//! What the library tells `ferrule run` of a program, as datagrams to the socket that `FERRULE_OBSERVER` names.
//!
//! A datagram is a [`Greeting`] and then [`Record`]s, each in postcard's encoding. Times are nanoseconds on
//! `CLOCK_MONOTONIC`, which all processes share.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::wire::fingerprint;

/// No datagram is longer.
pub const MAX_DATAGRAM: usize = 64 << 10;

const VERSION: u64 = fingerprint(&[include_bytes!("observed.rs")]);

#[derive(Serialize, Deserialize)]
struct Greeting {
    version: u64,
    process: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Record<'a> {
    /// It comes before the process's other records.
    Process { name: &'a str },
    /// It comes before the thread's other records.
    Thread { thread: u32, name: &'a str },
    /// It comes before the queue's other records.
    Queue { queue: u32, device: &'a str },
    /// Something that a thread did. Those of one thread nest.
    Span { thread: u32, time: Range<u64>, work: Work<'a> },
    /// A command that a device has completed.
    Command { queue: u32, enqueued: Origin, time: Range<u64>, work: Work<'a> },
    /// So many commands had not completed when their process exited.
    Unfinished(u64),
    /// A launch has accessed memory out of bounds.
    Fault,
}

/// Where and when a command was enqueued.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub thread: u32,
    pub time: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Work<'a> {
    /// An entry point of OpenCL.
    Call(&'a str),
    /// `name` is a kernel's, or lists a program's kernels.
    Build {
        stage: Stage,
        name: &'a str,
    },
    Transfer {
        route: Route,
        bytes: u64,
    },
    Kernel {
        name: &'a str,
        device: &'a str,
        run: Run,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stage {
    /// The front end.
    Program,
    /// A kernel's generic code.
    Kernel,
    Variant,
}

impl Stage {
    pub fn name(self) -> &'static str {
        match self {
            Self::Program => "program",
            Self::Kernel => "kernel",
            Self::Variant => "variant of",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Route {
    ToDevice,
    ToHost,
    WithinDevice,
    WithinHost,
    Fill,
}

impl Route {
    pub fn name(self) -> &'static str {
        match self {
            Self::ToDevice => "host to device",
            Self::ToHost => "device to host",
            Self::WithinDevice => "device to device",
            Self::WithinHost => "host to host",
            Self::Fill => "fill",
        }
    }
}

/// How a kernel was run.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub global_size: [u64; 3],
    pub local_size: [u32; 3],
    pub variant: bool,
    /// Only a GPU's code says what it has.
    pub registers: Option<Registers>,
    /// The bytes for each work-group.
    pub local_memory: u32,
}

/// Of one of a GPU's threads.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Registers {
    pub used: u32,
    /// The bytes of private variables that are in memory.
    pub private: u32,
    /// The bytes of memory that the assembler has added to those.
    pub spilled: u32,
}

/// The start of a datagram.
pub fn begin(process: u32) -> Vec<u8> {
    crate::container::encode(&Greeting { version: VERSION, process })
}

pub fn append(datagram: &mut Vec<u8>, record: &Record<'_>) {
    *datagram = postcard::to_extend(record, std::mem::take(datagram)).expect("plain data serialises");
}

/// The process and its records, unless the datagram is not from this release's library.
pub fn read(datagram: &[u8]) -> Option<(u32, Vec<Record<'_>>)> {
    let (Greeting { version: VERSION, process }, mut rest) = postcard::take_from_bytes(datagram).ok()? else {
        return None;
    };
    let mut records = Vec::new();
    while !rest.is_empty() {
        let record;
        (record, rest) = postcard::take_from_bytes(rest).ok()?;
        records.push(record);
    }
    Some((process, records))
}

/// As much of a name as a record takes.
pub fn shorten(name: &str) -> &str {
    &name[..name.floor_char_boundary(1000)]
}

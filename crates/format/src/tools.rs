//! What the `ferrule` command asks of the compiler beyond a driver's needs.
//!
//! `ferrule-compiler --tool` greets as a worker does, reads one [`Task`], writes `Result<Outcome, Failure>`, and exits.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::Architecture;

pub const FLAG: &str = "--tool";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Task {
    /// Gives the text of some bitcode.
    Print(ByteBuf),
    /// Gives another compiler's bitcode as the front end would have made it.
    Adopt { bitcode: ByteBuf, keep_lines: bool },
    /// Gives PTX, and then any stages.
    Link(Link),
    /// Gives a module for each function that a library exports, named after it.
    Split(ByteBuf),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Link {
    /// Bitcode, named for errors.
    pub inputs: Vec<Named>,
    pub architecture: Architecture,
    /// Empty for every kernel.
    pub exports: Vec<String>,
    /// 0 to 3.
    pub level: u8,
    pub debug: bool,
    pub reproducible: bool,
    /// Whether to give the IR between the stages too.
    pub stages: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Named {
    pub name: String,
    pub bytes: ByteBuf,
}

impl Named {
    pub fn new(name: impl Into<String>, bytes: impl Into<Vec<u8>>) -> Self {
        Self { name: name.into(), bytes: ByteBuf::from(bytes) }
    }
}

pub type Outcome = Vec<Named>;

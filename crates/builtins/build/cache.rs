//! Keeps pieces between builds, under a hash of what they were made from.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{fs, process};

use anyhow::{Context, Result};

use crate::split::Piece;

pub struct Cache {
    directory: PathBuf,
}

impl Cache {
    pub fn open(directory: PathBuf) -> Result<Self> {
        fs::create_dir_all(&directory)?;
        Ok(Self { directory })
    }

    /// The pieces kept for `input`, or else those of `make`.
    pub fn pieces(&self, input: impl Hash, make: impl FnOnce() -> Result<Vec<Piece>>) -> Result<Vec<Piece>> {
        let mut hasher = DefaultHasher::new();
        (input, include_str!("split.rs"), inkwell::support::get_llvm_version()).hash(&mut hasher);
        let path = self.directory.join(format!("{:016x}", hasher.finish()));
        if let Ok(bytes) = fs::read(&path) {
            return decode(&bytes).with_context(|| format!("{} is damaged: delete it", path.display()));
        }
        let pieces = make()?;
        // Builds of other profiles may be reading the cache.
        let draft = path.with_extension(process::id().to_string());
        fs::write(&draft, encode(&pieces))?;
        fs::rename(draft, path)?;
        Ok(pieces)
    }
}

/// For each piece: a line with its length and its symbols, then its bitcode.
fn encode(pieces: &[Piece]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Piece { symbols, bitcode } in pieces {
        bytes.extend_from_slice(format!("{} {}\n", bitcode.len(), symbols.join(" ")).as_bytes());
        bytes.extend_from_slice(bitcode);
    }
    bytes
}

fn decode(mut bytes: &[u8]) -> Option<Vec<Piece>> {
    let mut pieces = Vec::new();
    while !bytes.is_empty() {
        let line = bytes.split_off(..=bytes.iter().position(|&byte| byte == b'\n')?)?;
        let mut words = str::from_utf8(line).ok()?.trim_end().split(' ');
        let bitcode = bytes.split_off(..words.next()?.parse().ok()?)?.to_vec();
        pieces.push(Piece { symbols: words.map(String::from).collect(), bitcode });
    }
    Some(pieces)
}

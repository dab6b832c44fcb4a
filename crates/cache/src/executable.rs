//! The compiler's file, and which build it is.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use ferrule_format::{Digest, wire};
use object::elf::{ELF_NOTE_GNU, FileHeader64, NT_GNU_BUILD_ID};
use object::read::elf::{FileHeader, ProgramHeader};
use object::{LittleEndian, ReadCache};

use crate::host::lock;

pub(crate) struct Executable {
    pub path: PathBuf,
    /// As last read.
    id: Mutex<Option<Digest>>,
}

impl Executable {
    pub fn new(path: PathBuf) -> Self {
        Self { path, id: Mutex::new(None) }
    }

    pub fn id(&self) -> io::Result<Digest> {
        let known = *lock(&self.id);
        known.map_or_else(|| self.read_id(), Ok)
    }

    /// Reads the file again, since an upgrade may have replaced it while the application runs.
    pub fn read_id(&self) -> io::Result<Digest> {
        // The greeting stands for the form in which this library stores results.
        let id = Digest::of(&(build_id(&self.path)?, wire::greeting()));
        *lock(&self.id) = Some(id);
        Ok(id)
    }
}

/// The linker's hash of the whole program, which takes a few small reads of a large file.
fn build_id(path: &Path) -> io::Result<Vec<u8>> {
    let file = ReadCache::new(File::open(path)?);
    let find = || {
        for segment in FileHeader64::<LittleEndian>::parse(&file).ok()?.program_headers(LittleEndian, &file).ok()? {
            let Some(mut notes) = segment.notes(LittleEndian, &file).ok()? else { continue };
            while let Some(note) = notes.next().ok()? {
                if note.name() == ELF_NOTE_GNU && note.n_type(LittleEndian) == NT_GNU_BUILD_ID {
                    return Some(note.desc().to_vec());
                }
            }
        }
        None
    };
    find().ok_or_else(|| io::Error::other("it is not an ELF program with a build id"))
}

//! The files that a build sees: its source, its embedded headers, the language's header, and then the disk.

use std::collections::HashMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::rc::Rc;

use ferrule_format::Digest;
use ferrule_format::protocol::{Header, Observed};

/// The source's name in logs.
pub const SOURCE: &str = ferrule_format::Line::SOURCE;
/// The types and constants of OpenCL C. clang declares the functions itself, as they are used.
pub const LANGUAGE_HEADER: &str = "/<opencl-c-base.h>";
/// The builtins that clang does not declare.
pub const EXTENSIONS_HEADER: &str = "/<ferrule-extensions.h>";
const LANGUAGE: &[u8] = include_bytes!(concat!(env!("CLANG_HEADERS"), "/opencl-c-base.h"));
/// The same bits as clang's, which are not a constant expression.
const NAN: &[u8] = b"#undef NAN\n#define NAN __builtin_nanf(\"0x3fffff\")\n";

#[derive(Clone)]
pub struct Entry {
    /// With a final NUL. `None` if there is no such file.
    pub text: Option<Rc<[u8]>>,
    /// The same for two paths to one file, as `#pragma once` needs.
    pub identity: u64,
}

pub struct Files<'a> {
    directory: &'a Path,
    /// They overlay the working directory.
    embedded: HashMap<PathBuf, Entry>,
    /// Each path is read once, so that what is observed is what was compiled.
    looked_up: HashMap<OsString, Entry>,
    inodes: HashMap<(u64, u64), u64>,
    pub has_headers: bool,
    pub observed: &'a mut Observed,
}

impl<'a> Files<'a> {
    pub fn new(source: &[u8], headers: &[Header], directory: &'a OsStr, observed: &'a mut Observed) -> Self {
        let extensions = (EXTENSIONS_HEADER.as_bytes(), ferrule_builtins::DECLARATIONS.as_bytes());
        let language = [LANGUAGE, NAN].concat();
        let own = [(SOURCE.as_bytes(), source), (LANGUAGE_HEADER.as_bytes(), &language[..]), extensions];
        let all = own.into_iter().chain(headers.iter().map(|header| (&header.name[..], &header.text[..])));
        let mut embedded = HashMap::new();
        for (index, (name, text)) in all.enumerate() {
            // Of two headers with one name, the specification takes the first.
            let entry = Entry { text: Some(terminated(text)), identity: !(index as u64) };
            embedded.entry(normalize(OsStr::from_bytes(name))).or_insert(entry);
        }
        let (looked_up, inodes) = Default::default();
        Self {
            directory: Path::new(directory),
            embedded,
            looked_up,
            inodes,
            has_headers: !headers.is_empty(),
            observed,
        }
    }

    pub fn open(&mut self, path: &OsStr) -> Entry {
        if let Some(entry) = self.embedded.get(&normalize(path)).or_else(|| self.looked_up.get(path)) {
            return entry.clone();
        }
        let mut entry = Entry { text: None, identity: self.looked_up.len() as u64 };
        // clang asks about the directories of the embedded files, which decide nothing.
        if path != "." && path != "/" {
            let full = self.directory.join(path);
            let digest = match fs::metadata(&full) {
                Ok(metadata) if metadata.is_dir() => Some(Digest::default()),
                Ok(metadata) => {
                    entry.identity = *self.inodes.entry((metadata.dev(), metadata.ino())).or_insert(entry.identity);
                    let contents = metadata.is_file().then(|| fs::read(&full).ok()).flatten();
                    // Nothing says that a file which cannot be read now will stay so.
                    self.observed.clock |= contents.is_none();
                    entry.text = contents.as_deref().map(terminated);
                    contents.as_deref().map(Digest::of_bytes)
                }
                Err(_) => None,
            };
            self.observed.files.push((path.to_owned(), digest));
        }
        self.looked_up.insert(path.to_owned(), entry.clone());
        entry
    }
}

/// Drops what programs and editors leave at the ends of a text, and adds the NUL that clang needs.
///
/// A source is often several files joined, so a byte-order mark goes wherever no string can have begun on its line.
fn terminated(text: &[u8]) -> Rc<[u8]> {
    let end = text.iter().rposition(|byte| !b"\0\x1a".contains(byte)).map_or(0, |last| last + 1);
    let mut clean = Vec::with_capacity(end + 1);
    for line in text[..end].split_inclusive(|&byte| byte == b'\n') {
        let (code, rest) = line.split_at(line.iter().position(|&byte| byte == b'"').unwrap_or(line.len()));
        for chunk in code.utf8_chunks() {
            chunk.valid().split('\u{feff}').for_each(|part| clean.extend(part.as_bytes()));
            clean.extend(chunk.invalid());
        }
        clean.extend(rest);
    }
    clean.push(0);
    clean.into()
}

fn normalize(path: &OsStr) -> PathBuf {
    let mut normal = PathBuf::new();
    for component in Path::new(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => drop(normal.pop()),
            _ => normal.push(component),
        }
    }
    normal
}

//! The present state of the files that a build looked at.

use std::ffi::OsString;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use ferrule_format::Digest;

/// What the compiler would observe of `paths` now. `None` if that cannot be known.
pub(crate) fn observe(directory: &Path, paths: &[OsString]) -> Option<Vec<(OsString, Option<Digest>)>> {
    let observe = |path: &Path| match fs::metadata(path) {
        Ok(metadata) if metadata.is_file() => Some(Some(Digest::of_bytes(&fs::read(path).ok()?))),
        Ok(metadata) if metadata.is_dir() => Some(Some(Digest::default())),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Some(None),
        // Reading a pipe or a device would take its contents from the compiler.
        _ => None,
    };
    paths.iter().map(|path| Some((path.clone(), observe(&directory.join(path))?))).collect()
}

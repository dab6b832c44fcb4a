//! Reading inputs, and writing outputs so that a failure leaves none of them.

use std::ffi::OsString;
use std::fs::{self, Permissions};
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, ensure};

/// The files that the command has read, which it must not replace.
static INPUTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

pub fn read(path: &Path) -> Result<Vec<u8>> {
    INPUTS.lock().expect("nothing panics with the lock").push(resolved(path));
    fs::read(path).with_context(|| path.display().to_string())
}

pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    Ok(io::stdout().write_all(text.as_ref())?)
}

/// Writes every file under another name, and renames them only when all are whole.
pub fn write_all(files: &[(PathBuf, impl AsRef<[u8]>)]) -> Result<()> {
    let named = |path: &Path| path.display().to_string();
    let (special, ordinary): (Vec<_>, Vec<_>) =
        files.iter().partition(|(path, _)| fs::metadata(path).is_ok_and(|found| !found.is_file()));
    let (mut drafts, mut taken) = (Vec::new(), INPUTS.lock().expect("nothing panics with the lock").clone());
    for (path, contents) in ordinary {
        ensure!(!taken.contains(&resolved(path)), "{}: it is an input or another output too", named(path));
        taken.push(resolved(path));
        drafts.push((draft(path, contents.as_ref()).with_context(|| named(path))?, path));
    }
    // Such as /dev/stdout, which must not be replaced.
    special.into_iter().try_for_each(|(path, contents)| fs::write(path, contents).with_context(|| named(path)))?;
    drafts.into_iter().try_for_each(|(draft, path)| draft.persist(resolved(path)).with_context(|| named(path)))
}

fn draft(path: &Path, contents: &[u8]) -> io::Result<tempfile::TempPath> {
    let path = resolved(path);
    let directory = path.parent().filter(|parent| *parent != Path::new("")).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(directory)
        .map_err(|error| error.kind())?;
    file.write_all(contents)?;
    Ok(file.into_temp_path())
}

/// The file that a link leads to, so that the link stays.
fn resolved(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

/// `path`, with a full stop and `suffix` after its whole name.
pub fn with_suffix(path: &Path, suffix: impl ToString) -> PathBuf {
    OsString::from_iter([path.as_os_str(), ".".as_ref(), suffix.to_string().as_ref()]).into()
}

//! Where the compiler and the cache are, and their limits.

use std::ffi::{CStr, OsStr, OsString};
use std::mem::MaybeUninit;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use ferrule_settings::Settings;

#[derive(Clone, Debug)]
pub struct Config {
    /// The file of `ferrule-compiler`.
    pub compiler: PathBuf,
    /// The bytes of address space for each compiler process.
    pub compiler_memory: u64,
    /// The time for each request.
    pub compiler_timeout: Duration,
    /// The most compiler processes at once. `None` for one on each core.
    pub workers: Option<usize>,
    /// `None` keeps nothing on disk.
    pub directory: Option<PathBuf>,
    pub disk_size: u64,
    pub memory_size: usize,
}

impl Config {
    pub fn new(compiler: PathBuf, settings: &Settings) -> Self {
        let directory = settings.cache_dir.clone().or_else(|| default_directory(|name| std::env::var_os(name)));
        Self {
            compiler,
            compiler_memory: settings.compiler_memory.0,
            compiler_timeout: settings.compiler_timeout,
            workers: None,
            directory: directory.filter(|_| settings.cache_size.0 > 0),
            disk_size: settings.cache_size.0,
            memory_size: 64 << 20,
        }
    }
}

/// By the XDG base directory specification, which has relative paths ignored.
fn default_directory(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let absolute = |name| variable(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let base = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")))?;
    Some(base.join("ferrule"))
}

/// `ferrule-compiler` in the directory that really holds this library, which may have been loaded through a link.
pub(crate) fn compiler_beside_library() -> PathBuf {
    let mut info = MaybeUninit::<libc::Dl_info>::uninit();
    // SAFETY: `dladdr` fills `info` when it succeeds, with a name that lasts as long as this code is loaded.
    let library = unsafe {
        assert_ne!(libc::dladdr(compiler_beside_library as *const _, info.as_mut_ptr()), 0, "this code is loaded");
        PathBuf::from(OsStr::from_bytes(CStr::from_ptr(info.assume_init().dli_fname).to_bytes()))
    };
    // If the library has been deleted, builds will report that the compiler is missing from where it was.
    library.canonicalize().unwrap_or(library).with_file_name("ferrule-compiler")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_default_directory_follows_xdg() {
        let directory =
            |xdg: &str, home: &str| default_directory(|name| Some(if name == "HOME" { home } else { xdg }.into()));
        assert_eq!(directory("/x", "/h"), Some("/x/ferrule".into()));
        assert_eq!(directory("", "/h"), Some("/h/.cache/ferrule".into()));
        assert_eq!(directory("relative", "/h"), Some("/h/.cache/ferrule".into()));
        assert_eq!(directory("", ""), None);
    }
}

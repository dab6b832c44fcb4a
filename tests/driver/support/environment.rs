//! Points the loader at the library under test, and that library at a cache of its own.
//!
//! `CONTRIBUTING.md` lists the variables that change this.

use std::env;
use std::fs;
use std::path::PathBuf;
use std::sync::OnceLock;

use ferrule_client::{Platform, loader};

use super::child::is_child;

const OTHER_PLATFORM: &str = "FERRULE_TEST_PLATFORM";

/// The directory that holds `libferrule.so` and `ferrule-compiler`.
pub fn products() -> PathBuf {
    ferrule_producers::products().unwrap()
}

/// The platform under test.
pub fn platform() -> Platform {
    if let Ok(name) = env::var(OTHER_PLATFORM) {
        return Platform::named(&name).unwrap();
    }
    // It is the only one listed, and a test may have given it another name.
    let listed = Platform::all().unwrap();
    *listed.first().unwrap_or_else(|| panic!("the loader refused {:?}: run `cargo xtask build`", library()))
}

/// NVIDIA's PTX assembler.
pub fn ptxas() -> PathBuf {
    env::var_os("FERRULE_TEST_PTXAS").map_or_else(|| "ptxas".into(), PathBuf::from)
}

/// A Python interpreter that has pyopencl.
pub fn python() -> PathBuf {
    env::var_os("FERRULE_TEST_PYTHON").map_or_else(|| "python3".into(), PathBuf::from)
}

/// The library under test.
pub fn library() -> PathBuf {
    products().join("libferrule.so")
}

/// The environment can be changed safely only before the test runner starts its threads, so this runs before `main`.
#[used]
#[unsafe(link_section = ".init_array")]
static SET_UP: extern "C" fn() = set_up;

/// This run's temporary directory, and the process that removes it: a forked test must not.
static SCRATCH: OnceLock<(PathBuf, u32)> = OnceLock::new();

extern "C" fn set_up() {
    if is_child() || env::var_os(OTHER_PLATFORM).is_some() {
        return;
    }
    let directory = tempfile::Builder::new().prefix("ferrule-tests-").tempdir().unwrap().keep();
    let vendors = loader::offer_only(&library(), &directory).unwrap();
    // SAFETY: the process has one thread.
    unsafe {
        vendors.apply_to_this_process();
        env::set_var("FERRULE_CACHE_DIR", directory.join("cache"));
        if env::var_os("FERRULE_DEVICES").is_none() {
            env::set_var("FERRULE_DEVICES", "cuda,cpu");
        }
    }
    SCRATCH.set((directory, std::process::id())).unwrap();
    // SAFETY: `clean_up` is a function of this program, so it is still there at exit.
    unsafe { libc::atexit(clean_up) };
}

extern "C" fn clean_up() {
    if let Some((directory, _)) = SCRATCH.get().filter(|(_, owner)| *owner == std::process::id()) {
        // A background compile may still be adding a file, and what it leaves is harmless.
        let _ = fs::remove_dir_all(directory);
    }
}

//! Choosing what the loader offers a program, without installing anything.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

/// Environment variables under which Debian's loader and the Khronos one offer the same platforms.
#[derive(Clone, Debug)]
pub struct Vendors {
    directory: OsString,
}

/// Makes the driver in `library` the only one, by a vendor file that it leaves under `scratch`.
pub fn offer_only(library: &Path, scratch: &Path) -> io::Result<Vendors> {
    // The Khronos loader takes a directory only with a trailing slash.
    let directory = std::path::absolute(scratch)?.join("vendors/");
    fs::create_dir_all(&directory)?;
    // A name that is no file here is left to the dynamic linker's search, as in NVIDIA's own vendor file.
    let library = if library.exists() { std::path::absolute(library)? } else { library.to_owned() };
    fs::write(directory.join("only.icd"), library.as_os_str().as_bytes())?;
    Ok(Vendors { directory: directory.into() })
}

impl Vendors {
    const DIRECTORY: &str = "OCL_ICD_VENDORS";
    /// The Khronos loader offers these libraries besides those of the directory.
    const EXTRAS: &str = "OCL_ICD_FILENAMES";

    pub fn apply(&self, command: &mut Command) {
        command.env(Self::DIRECTORY, &self.directory).env_remove(Self::EXTRAS);
    }

    /// Takes effect if this process has made no OpenCL call yet.
    ///
    /// # Safety
    /// The process has one thread.
    pub unsafe fn apply_to_this_process(&self) {
        // SAFETY: no other thread can be reading the environment.
        unsafe {
            std::env::set_var(Self::DIRECTORY, &self.directory);
            std::env::remove_var(Self::EXTRAS);
        }
    }
}

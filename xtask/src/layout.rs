//! The files of an installation, wherever it goes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::licenses;
use crate::process::Run;

/// The library finds the compiler beside itself, so the two share a directory.
pub const LIBRARY: &str = "lib/ferrule/libferrule.so";
/// Under the prefix, or under `/` for an installation that serves the whole system.
pub const VENDOR_FILE: &str = "etc/OpenCL/vendors/ferrule.icd";

const PROGRAMS: &str = "lib/ferrule";
/// For `-lferrule`.
const LINK: &str = "lib/libferrule.so";
const HEADER: &str = "include/ferrule.h";
const DOCUMENTS: &str = "share/doc/ferrule";

/// The files and directories under a prefix that belong to Ferrule alone.
pub const OWNED: [&str; 4] = [PROGRAMS, LINK, HEADER, DOCUMENTS];

/// Lays out everything but the vendor file under `prefix`, which is new, from the build in `products`.
pub fn stage(products: &Path, prefix: &Path) -> Result<()> {
    for name in ["libferrule.so", "ferrule-compiler"] {
        strip(&products.join(name), &with_parent(prefix.join(PROGRAMS).join(name))?)?;
    }
    symlink(Path::new(LIBRARY).strip_prefix("lib")?, prefix.join(LINK))?;
    fs::copy(crate::root().join(HEADER), with_parent(prefix.join(HEADER))?)?;

    let documents = prefix.join(DOCUMENTS);
    fs::write(with_parent(documents.join("THIRD-PARTY-LICENSES"))?, licenses::of_what_is_linked()?)?;
    let sources = ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples"];
    Command::new("cp").arg("--recursive").args(sources).arg(documents).current_dir(crate::root()).run()
}

/// Writes a vendor file under `root` that tells the loader to open `library`.
pub fn register(root: &Path, library: &Path) -> Result<()> {
    Ok(fs::write(with_parent(root.join(VENDOR_FILE))?, vendor_text(library))?)
}

pub fn vendor_text(library: &Path) -> Vec<u8> {
    [library.as_os_str().as_encoded_bytes(), b"\n"].concat()
}

/// Copies a program or library without its symbols. Its build id stays.
pub fn strip(from: &Path, to: &Path) -> Result<()> {
    Command::new("strip").arg(from).arg("-o").arg(to).run()
}

/// Gives a staged tree the permissions that it should have whatever the umask was.
pub fn set_permissions(tree: &Path) -> Result<()> {
    Command::new("chmod").args(["--recursive", "u=rwX,go=rX"]).arg(tree).run()
}

pub fn with_parent(path: PathBuf) -> Result<PathBuf> {
    path.parent().map(fs::create_dir_all).transpose()?;
    Ok(path)
}

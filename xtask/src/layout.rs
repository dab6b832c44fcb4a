//! The files of an installation, wherever it goes.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::licenses;
use crate::process::Run;

/// The library, the compiler and the command find each other in one directory.
pub const LIBRARY: &str = "lib/ferrule/libferrule.so";
/// Under the prefix, or under `/` for an installation that serves the whole system.
pub const VENDOR_FILE: &str = "etc/OpenCL/vendors/ferrule.icd";

const PROGRAMS: &str = "lib/ferrule";
/// Each link, and the file in `PROGRAMS` that it leads to.
const LINKS: [(&str, &str); 2] = [("bin/ferrule", "ferrule"), ("lib/libferrule.so", "libferrule.so")];
const HEADERS: [&str; 2] = ["include/ferrule.h", "include/ferrule_kernels.h"];
const DOCUMENTS: &str = "share/doc/ferrule";
/// Each file that the `ferrule` command prints, and its arguments for that.
const PRINTED: [(&str, &[&str]); 4] = [
    ("share/man/man1/ferrule.1", &["manual"]),
    ("share/bash-completion/completions/ferrule", &["completions", "bash"]),
    ("share/fish/vendor_completions.d/ferrule.fish", &["completions", "fish"]),
    ("share/zsh/site-functions/_ferrule", &["completions", "zsh"]),
];

/// The files and directories under a prefix that belong to Ferrule alone.
pub fn owned() -> impl Iterator<Item = &'static str> {
    [PROGRAMS, DOCUMENTS].into_iter().chain(HEADERS).chain(LINKS.map(|link| link.0)).chain(PRINTED.map(|file| file.0))
}

/// Lays out everything but the vendor file under `prefix`, which is new, from the build in `products`.
pub fn stage(products: &Path, prefix: &Path) -> Result<()> {
    for name in ["libferrule.so", "ferrule-compiler", "ferrule"] {
        strip(&products.join(name), &with_parent(prefix.join(PROGRAMS).join(name))?)?;
    }
    for (link, name) in LINKS {
        symlink(Path::new("..").join(PROGRAMS).join(name), with_parent(prefix.join(link))?)?;
    }
    for (file, arguments) in PRINTED {
        fs::write(with_parent(prefix.join(file))?, Command::new(products.join("ferrule")).args(arguments).text()?)?;
    }
    for header in HEADERS {
        fs::copy(crate::root().join(header), with_parent(prefix.join(header))?)?;
    }

    let documents = prefix.join(DOCUMENTS);
    fs::write(with_parent(documents.join("THIRD-PARTY-LICENSES"))?, licenses::of_what_is_linked()?)?;
    let sources = ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples"];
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

//! `cargo xtask dist`: a Debian package and a tarball that works wherever it is unpacked.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};

use crate::layout::{self, LIBRARY, VENDOR_FILE, with_parent};
use crate::process::Run;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Packs the build in `products` into `directory`, at xz's `level`.
pub fn tarball(products: &Path, directory: &Path, level: u32) -> Result<PathBuf> {
    let (scratch, name) = (tempfile::tempdir()?, format!("ferrule-{VERSION}-x86_64-linux"));
    let prefix = scratch.path().join(&name);
    layout::stage(products, &prefix)?;
    // This vendor file has no path in it, and leaves the search to the dynamic linker.
    fs::copy(crate::root().join("icd/ferrule.icd"), with_parent(prefix.join(VENDOR_FILE))?)?;
    pack(&prefix, directory, level)
}

/// Packs `tree` into an archive of the same name in `directory`.
pub fn pack(tree: &Path, directory: &Path, level: u32) -> Result<PathBuf> {
    let (parent, name) = tree.parent().zip(tree.file_name()).context("the tree has no name")?;
    let archive = with_parent(directory.join(format!("{}.tar.xz", name.display())))?;
    layout::set_permissions(tree)?;
    let mut tar = Command::new("tar");
    tar.args(["--create", "--owner=0", "--group=0", "--sort=name", "--file"]).arg(&archive);
    tar.arg(format!("--use-compress-program=xz --threads=0 --x86 --lzma2=preset={level}"));
    tar.arg("--directory").arg(parent).arg(name).run()?;
    Ok(archive)
}

/// Like `tarball`, for Debian and its derivatives.
pub fn deb(products: &Path, directory: &Path, level: u32) -> Result<PathBuf> {
    let scratch = tempfile::tempdir()?;
    let root = scratch.path();
    layout::stage(products, &root.join("usr"))?;
    layout::register(root, &Path::new("/usr").join(LIBRARY))?;

    let last_word = |text: String| text.split_whitespace().last().map(str::to_owned).context("it printed nothing");
    let glibc = last_word(Command::new("getconf").arg("GNU_LIBC_VERSION").text()?)?;
    let usage = Command::new("du").args(["--summarize", "--apparent-size", "-k", "."]).current_dir(root).text()?;
    let size = usage.split_whitespace().next().context("du printed nothing")?;
    let control = format!(
        "Package: ferrule
Version: {VERSION}
Architecture: amd64
Maintainer: The Ferrule developers
Installed-Size: {size}
Depends: libc6 (>= {glibc}), libgcc-s1, ocl-icd-libopencl1 | libopencl1
Provides: opencl-icd
Section: libs
Priority: optional
Description: OpenCL driver for NVIDIA GPUs and the CPU
 Runs OpenCL C and SPIR-V through NVIDIA's CUDA driver, or on the CPU where
 there is no GPU. It needs no LLVM, C compiler or CUDA toolkit.
"
    );
    fs::write(with_parent(root.join("DEBIAN/control"))?, control)?;
    layout::set_permissions(root)?;

    let package = with_parent(directory.join(format!("ferrule_{VERSION}_amd64.deb")))?;
    let mut dpkg = Command::new("dpkg-deb");
    dpkg.args(["--root-owner-group", "-Zxz", &format!("-z{level}"), "--build"]).arg(root).arg(&package).text()?;
    Ok(package)
}

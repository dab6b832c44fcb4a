//! The system packages that commands need.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Result, ensure};

use crate::process::Run;
use Evidence::{File, Library, Program, PythonModule};

/// A Debian package, and how to tell on any distribution that its contents are there.
pub struct Need(&'static str, Evidence);

enum Evidence {
    Program(&'static str),
    File(&'static str),
    Library(&'static str),
    PythonModule(&'static str),
}

pub const BUILD: &[Need] = &[
    Need("g++", Program("g++")),
    Need("clang-22", Program("clang-22")),
    Need("llvm-22", Program("llvm-config-22")),
    Need("llvm-22-dev", File("/usr/lib/llvm-22/lib/libLLVMCore.a")),
    Need("libclang-22-dev", File("/usr/lib/llvm-22/lib/libclangCodeGen.a")),
    Need("libpolly-22-dev", File("/usr/lib/llvm-22/lib/libPolly.a")),
    Need("zlib1g-dev", File("/usr/include/zlib.h")),
    Need("libzstd-dev", File("/usr/include/zstd.h")),
    Need("ocl-icd-libopencl1", Library("libOpenCL.so.1")),
];

pub const ASSEMBLER: &[Need] = &[Need("spirv-tools", Program("spirv-as"))];

pub const PRODUCERS: &[Need] =
    &[Need("clang-15", Program("clang-15")), Need("llvm-spirv-15", Program("llvm-spirv-15"))];

pub const TESTS: &[Need] = &[
    Need("clinfo", Program("clinfo")),
    Need("opencl-c-headers", File("/usr/include/CL/cl.h")),
    Need("ocl-icd-opencl-dev", Library("libOpenCL.so")),
    Need("python3-venv", PythonModule("ensurepip")),
];

pub const PACKING: &[Need] = &[Need("xz-utils", Program("xz")), Need("dpkg", Program("dpkg-deb"))];

impl Evidence {
    fn is_present(&self) -> bool {
        match *self {
            Program(name) => {
                env::split_paths(&env::var_os("PATH").unwrap_or_default()).any(|dir| dir.join(name).is_file())
            }
            File(path) => Path::new(path).exists(),
            Library(name) => Command::new("/sbin/ldconfig")
                .arg("-p")
                .text()
                .is_ok_and(|list| list.split_whitespace().any(|word| word == name)),
            PythonModule(name) => Command::new("python3")
                .args(["-c", &format!("import {name}")])
                .output()
                .is_ok_and(|output| output.status.success()),
        }
    }
}

/// Installs what is missing on Debian 12, and names it anywhere else.
pub fn require(needs: &[&[Need]]) -> Result<()> {
    let missing: Vec<_> =
        needs.iter().copied().flatten().filter(|need| !need.1.is_present()).map(|need| need.0).collect();
    if missing.is_empty() {
        return Ok(());
    }
    let names = missing.join(" ");
    ensure!(
        is_debian_12(&fs::read_to_string("/etc/os-release").unwrap_or_default()),
        "these Debian 12 packages, or your distribution's equivalents, are missing: {names}"
    );
    eprintln!("Installing the system packages that are missing: {names}");
    apt_get()?.arg("update").run()?;
    apt_get()?.args(["install", "--yes", "--no-install-recommends"]).args(missing).run()
}

fn is_debian_12(os_release: &str) -> bool {
    ["ID=debian", "VERSION_ID=\"12\""].iter().all(|wanted| os_release.lines().any(|line| line == *wanted))
}

fn apt_get() -> Result<Command> {
    let mut command = as_root("env")?;
    command.args(["DEBIAN_FRONTEND=noninteractive", "apt-get", "--quiet"]);
    Ok(command)
}

/// A command that runs as root, through sudo if we are not.
pub fn as_root(program: &str) -> Result<Command> {
    if Command::new("id").arg("-u").text()?.trim() == "0" {
        return Ok(Command::new(program));
    }
    let mut sudo = Command::new("sudo");
    sudo.arg(program);
    Ok(sudo)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_debian_12_has_packages_installed_for_it() {
        assert!(is_debian_12("NAME=\"Debian GNU/Linux\"\nVERSION_ID=\"12\"\nID=debian\n"));
        assert!(!is_debian_12("VERSION_ID=\"13\"\nID=debian\n"));
        assert!(!is_debian_12("VERSION_ID=\"12\"\nID=pardus\nID_LIKE=debian\n"));
    }

    #[test]
    fn evidence_tells_what_is_there_from_what_is_not() {
        for (there, absent) in [
            (Program("sh"), Program("no-such-program")),
            (File("/etc/passwd"), File("/no/such/file")),
            (Library("libc.so.6"), Library("libc.s")),
        ] {
            assert!(there.is_present() && !absent.is_present());
        }
    }
}

//! `cargo xtask install` and `uninstall`.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::layout::{self, LIBRARY, VENDOR_FILE};
use crate::process::Run;
use crate::system::as_root;

pub struct Destination {
    prefix: PathBuf,
    /// What the vendor file is under: `/` for the whole system, and otherwise the prefix.
    root: PathBuf,
}

impl Destination {
    pub fn system() -> Self {
        Self { prefix: "/usr/local".into(), root: "/".into() }
    }

    /// `prefix` is absolute.
    pub fn private(prefix: PathBuf) -> Self {
        Self { root: prefix.clone(), prefix }
    }

    pub fn install(&self, products: &Path) -> Result<()> {
        let vendor_file = self.root.join(VENDOR_FILE);
        let complaint = "belongs to another installation of Ferrule: remove that first";
        ensure!(!vendor_file.exists() || self.is_registered(), "{} {complaint}", vendor_file.display());

        let stage = tempfile::tempdir()?;
        layout::stage(products, stage.path())?;
        layout::register(stage.path(), &self.prefix.join(LIBRARY))?;
        layout::set_permissions(stage.path())?;
        // Files are replaced and never overwritten, because running programs have them mapped.
        self.remove()?;
        for (root, path) in self.paths() {
            let to = root.join(path);
            if let Some(parent) = to.parent().filter(|parent| !parent.exists()) {
                self.command("install")?.arg("--directory").arg(parent).run()?;
            }
            let mut copy = self.command("cp")?;
            copy.args(["--recursive", "--no-dereference", "--preserve=mode"])
                .arg(stage.path().join(path))
                .arg(to)
                .run()?;
        }

        println!("Installed in {}", self.prefix.display());
        if !self.is_system() {
            let vendors = vendor_file.with_file_name("");
            println!("Programs use it under `ferrule run -- PROGRAM`, or with OCL_ICD_VENDORS={}", vendors.display());
        }
        Ok(())
    }

    pub fn uninstall(&self) -> Result<()> {
        let is_there = self.is_registered() || self.prefix.join(LIBRARY).exists();
        ensure!(is_there, "Ferrule is not installed in {}", self.prefix.display());
        self.remove()?;
        println!("Removed from {}", self.prefix.display());
        Ok(())
    }

    fn remove(&self) -> Result<()> {
        let ours = self.paths().filter(|&(_, path)| path != VENDOR_FILE || self.is_registered());
        self.command("rm")?.args(["--recursive", "--force"]).args(ours.map(|(root, path)| root.join(path))).run()
    }

    /// Everything that is installed. The vendor file comes last, so that no loader finds half an installation.
    fn paths(&self) -> impl Iterator<Item = (&Path, &'static str)> {
        layout::owned().map(|path| (&*self.prefix, path)).chain([(&*self.root, VENDOR_FILE)])
    }

    fn is_registered(&self) -> bool {
        fs::read(self.root.join(VENDOR_FILE)).is_ok_and(|text| text == layout::vendor_text(&self.prefix.join(LIBRARY)))
    }

    fn is_system(&self) -> bool {
        self.root != self.prefix
    }

    /// A command that may write to the destination, through sudo if that is what it takes.
    fn command(&self, program: &str) -> Result<Command> {
        let nearest = self.prefix.ancestors().find(|directory| directory.exists()).unwrap_or(&self.prefix);
        let is_denied =
            || tempfile::tempfile_in(nearest).is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
        if self.is_system() || is_denied() { as_root(program) } else { Ok(Command::new(program)) }
    }
}

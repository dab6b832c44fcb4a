//! The `ferrule` command, and what it makes.

mod built_in;
mod compile;
mod examples;
mod installation;
mod link;
mod reproducible;
mod run;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use ferrule_client::Program;
use tempfile::TempDir;

use crate::support::{Rig, products, stdout_of};

/// A directory in which commands run.
struct Desk(TempDir);

impl Desk {
    fn with(files: &[(&str, &[u8])]) -> Self {
        let desk = Self(TempDir::new().unwrap());
        for (name, contents) in files {
            fs::create_dir_all(desk.path(name).parent().unwrap()).unwrap();
            fs::write(desk.path(name), contents).unwrap();
        }
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(products().join("ferrule"));
        command.args(words.split_whitespace()).current_dir(&self.0);
        command
    }

    /// Runs `ferrule`, which must succeed, and gives what it printed.
    #[track_caller]
    fn ferrule(&self, words: &str) -> String {
        stdout_of(&mut self.command(words))
    }

    /// Runs `ferrule`, which must fail for this reason and make no file.
    #[track_caller]
    fn refuses(&self, words: &str, reason: &str) {
        let count = || fs::read_dir(&self.0).unwrap().count();
        let (before, output) = (count(), self.command(words).output().unwrap());
        let complaint = String::from_utf8_lossy(&output.stderr);
        assert!(matches!(output.status.code(), Some(1 | 2)), "{words}: {}, {complaint}", output.status);
        assert!(complaint.contains(reason), "{words}: {complaint:?} does not say {reason:?}");
        assert_eq!(count(), before, "{words} left a file");
    }

    #[track_caller]
    fn load(&self, d: &Rig, name: &str) -> Program {
        let program = Program::from_binary(&d.context, d.device, &self.read(name)).unwrap();
        program.build("").unwrap();
        program
    }
}

/// What the program's kernel of this name writes.
fn answer(d: &Rig, program: &Program, name: &str) -> i32 {
    let out = d.zeroed::<i32>(1);
    d.run(program, name, 1, &[&out]);
    d.read(&out)[0]
}

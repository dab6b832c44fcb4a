//! Running other programs.

use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

pub trait Run {
    /// Runs the command, which must succeed.
    fn run(&mut self) -> Result<()>;

    /// Runs the command, which must succeed, and gives its standard output.
    fn text(&mut self) -> Result<String>;
}

impl Run for Command {
    fn run(&mut self) -> Result<()> {
        self.stdout(Stdio::inherit()).text().map(drop)
    }

    fn text(&mut self) -> Result<String> {
        let words: Vec<_> =
            [self.get_program()].into_iter().chain(self.get_args()).map(|word| word.display().to_string()).collect();
        let output = self.stdin(Stdio::inherit()).stderr(Stdio::inherit()).output();
        let output = output.with_context(|| format!("cannot run {}", words[0]))?;
        ensure!(output.status.success(), "`{}` failed ({})", words.join(" "), output.status);
        Ok(String::from_utf8(output.stdout)?)
    }
}

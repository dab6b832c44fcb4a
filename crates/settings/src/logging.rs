//! Sends the `log` crate's messages to standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::Write;
use std::os::fd::AsFd;

use log::{Level, Log, Metadata, Record};

struct StandardError;

impl Log for StandardError {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.level() <= log::max_level()
    }

    fn log(&self, record: &Record<'_>) {
        let label = match record.level() {
            Level::Error => "error",
            Level::Warn => "warning",
            Level::Info => "info",
            Level::Debug => "debug",
            Level::Trace => "trace",
        };
        print(label, record.args());
    }

    fn flush(&self) {}
}

/// Prints whatever the log's level is, with one write for each message, so that threads do not mix their lines.
pub fn print(label: &str, message: &dyn Display) {
    // Through a copy of the descriptor, because a forked child can inherit `Stderr` locked. An application may have
    // closed its standard error, which is no reason to fail its call.
    if let Ok(descriptor) = std::io::stderr().as_fd().try_clone_to_owned() {
        let _ = File::from(descriptor).write_all(format!("ferrule: {label}: {message}\n").as_bytes());
    }
}

/// Starts the log at the level of `FERRULE_LOG`. Later calls do nothing.
pub fn init_logging() {
    if log::set_logger(&StandardError).is_ok() {
        log::set_max_level(crate::get().log);
    }
}

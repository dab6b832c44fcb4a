//! What the kernel says of this process's threads.

use std::fs;

/// The state of each thread whose name starts so, and how often it has been scheduled.
pub fn wakings(name: &str) -> Vec<String> {
    let tasks = fs::read_dir("/proc/self/task").unwrap();
    let statuses = tasks.filter_map(|task| fs::read_to_string(task.ok()?.path().join("status")).ok());
    let is_telling = |line: &&str| line.starts_with("State") || line.contains("ctxt_switches");
    let named = statuses.filter(|status| status.starts_with(&format!("Name:\t{name}")));
    named.map(|status| status.lines().filter(is_telling).collect()).collect()
}

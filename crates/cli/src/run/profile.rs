//! `ferrule run --profile`: sums the records, and prints them as tables.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::Duration;

use ferrule_format::observed::{Record, Run, Work};

/// A table keeps so many names apart, which bounds its memory for a program that invents them without end.
const MOST_NAMES: usize = 10_000;
const OTHERS: &str = "(others)";

#[derive(Default)]
pub struct Profile {
    /// By device.
    kernels: BTreeMap<String, Table>,
    transfers: Table,
    builds: Table,
    calls: Table,
    processes: u64,
    unfinished: u64,
}

#[derive(Default)]
struct Table(BTreeMap<String, Row>);

#[derive(Clone, Copy, Default)]
struct Row {
    count: u64,
    /// These three are in nanoseconds.
    total: u64,
    least: u64,
    most: u64,
    bytes: u64,
    /// Of the latest launch.
    run: Option<Run>,
}

impl Row {
    fn merge(&mut self, other: &Self) {
        self.least = if self.count == 0 { other.least } else { self.least.min(other.least) };
        self.most = self.most.max(other.most);
        self.count += other.count;
        self.total += other.total;
        self.bytes += other.bytes;
    }
}

/// A heading, and how a row fills its column.
type Column = (&'static str, fn(&Row) -> Option<String>);

const TOTAL: Column = ("total", |row| Some(time(row.total)));
const COUNT: Column = ("count", |row| Some(row.count.to_string()));
const MEAN: Column = ("mean", |row| Some(time(row.total / row.count)));
const LEAST: Column = ("least", |row| Some(time(row.least)));
const MOST: Column = ("most", |row| Some(time(row.most)));
const KERNEL: &[Column] = &[
    TOTAL,
    COUNT,
    MEAN,
    LEAST,
    MOST,
    ("registers", |row| Some(row.run?.registers?.used.to_string())),
    ("spills", |row| Some(size(row.run?.registers?.spilled.into()))),
    ("private", |row| Some(size(row.run?.registers?.private.into()))),
    ("local", |row| Some(size(row.run?.local_memory.into()))),
    ("code", |row| Some(if row.run?.variant { "variant" } else { "generic" }.into())),
];
const TRANSFER: &[Column] = &[
    TOTAL,
    COUNT,
    MEAN,
    ("bytes", |row| Some(size(row.bytes))),
    ("bandwidth", |row| (row.total != 0).then(|| format!("{} GB/s", figure(row.bytes as f64 / row.total as f64)))),
];

impl Profile {
    pub fn add(&mut self, record: &Record<'_>) {
        match record {
            Record::Process { .. } => self.processes += 1,
            Record::Unfinished(count) => self.unfinished += count,
            Record::Span { time, work, .. } | Record::Command { time, work, .. } => self.add_work(time, work),
            Record::Thread { .. } | Record::Queue { .. } | Record::Fault => {}
        }
    }

    fn add_work(&mut self, time: &Range<u64>, work: &Work<'_>) {
        let total = time.end.saturating_sub(time.start);
        let one = Row { count: 1, total, least: total, most: total, ..Row::default() };
        match *work {
            Work::Call(name) => self.calls.add(name, one),
            Work::Build { stage, name } => self.builds.add(&format!("{} {name}", stage.name()), one),
            Work::Transfer { route, bytes } => self.transfers.add(route.name(), Row { bytes, ..one }),
            Work::Kernel { name, device, run } => {
                self.kernels.entry(device.into()).or_default().add(name, Row { run: Some(run), ..one });
            }
        }
    }

    pub fn report(&self, elapsed: Duration) -> String {
        let elapsed = time(elapsed.as_nanos() as u64);
        if self.processes == 0 {
            return format!("ferrule: the program ran for {elapsed}, and made no call to Ferrule\n");
        }
        let processes = counted(self.processes, "process", "processes");
        let mut text = format!("ferrule: the program ran for {elapsed}, and used OpenCL in {processes}\n");
        for (device, kernels) in &self.kernels {
            text += &kernels.print(&format!("Kernels on {}", printable(device)), KERNEL, 50);
        }
        text += &self.transfers.print("Transfers", TRANSFER, 10);
        text += &self.builds.print("Builds", &[TOTAL, COUNT, MEAN, MOST], 10);
        text += &self.calls.print("Calls, on the host", &[TOTAL, COUNT, MEAN, MOST], 10);
        if self.unfinished != 0 {
            text += &format!("\nLeft out: {} unfinished at exit\n", counted(self.unfinished, "command", "commands"));
        }
        text
    }
}

impl Table {
    fn add(&mut self, name: &str, one: Row) {
        let has_room = self.0.len() < MOST_NAMES;
        let row = match self.0.get_mut(name) {
            Some(row) => row,
            None => self.0.entry(if has_room { name } else { OTHERS }.into()).or_default(),
        };
        row.merge(&one);
        row.run = one.run;
    }

    /// The rows that took longest, and one for all the others.
    fn rows(&self, most: usize) -> Vec<(&str, Row)> {
        let mut rows: Vec<_> = self.0.iter().map(|(name, row)| (name.as_str(), *row)).collect();
        rows.sort_by_key(|&(name, row)| (name == OTHERS, std::cmp::Reverse(row.total)));
        if rows.len() > most + 1 {
            let mut others = Row::default();
            rows.drain(most..).for_each(|(_, row)| others.merge(&row));
            rows.push((OTHERS, others));
        }
        rows
    }

    /// A column that no row fills is left out.
    fn print(&self, title: &str, columns: &[Column], most: usize) -> String {
        let rows = self.rows(most);
        if rows.is_empty() {
            return String::new();
        }
        let mut lines = vec![String::new(); rows.len() + 1];
        for (heading, cell) in columns.iter().filter(|(_, cell)| rows.iter().any(|(_, row)| cell(row).is_some())) {
            let cells = rows.iter().map(|(_, row)| cell(row).unwrap_or_default());
            let cells: Vec<_> = [heading.to_string()].into_iter().chain(cells).collect();
            let width = cells.iter().map(String::len).max().unwrap_or(0);
            lines.iter_mut().zip(cells).for_each(|(line, cell)| *line += &format!("  {cell:>width$}"));
        }
        lines[1..].iter_mut().zip(&rows).for_each(|(line, (name, _))| *line += &format!("  {}", printable(name)));
        format!("\n{title}: {}\n{}\n", time(rows.iter().map(|(_, row)| row.total).sum()), lines.join("\n"))
    }
}

/// A name in SPIR-V can be anything, and must not steer the terminal.
fn printable(name: &str) -> String {
    name.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}

pub fn counted(count: u64, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// With three digits, or more before the point.
fn figure(value: f64) -> String {
    format!("{value:.*}", [99.95, 9.995].iter().filter(|&&bound| value < bound).count())
}

fn scaled(value: u64, step: f64, units: &[&str]) -> String {
    match (1..units.len()).rfind(|&power| value as f64 >= step.powi(power as i32)) {
        Some(power) => format!("{} {}", figure(value as f64 / step.powi(power as i32)), units[power]),
        None => format!("{value} {}", units[0]),
    }
}

fn time(nanoseconds: u64) -> String {
    scaled(nanoseconds, 1000.0, &["ns", "us", "ms", "s"])
}

fn size(bytes: u64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB", "TiB"])
}

#[cfg(test)]
mod tests {
    use ferrule_format::observed::Route;

    use super::*;

    #[test]
    fn transfers_are_summed_and_give_their_bandwidth() {
        let mut profile = Profile { processes: 1, ..Profile::default() };
        for time in [0..1_000_000, 5_000_000..8_000_000] {
            profile.add_work(&time, &Work::Transfer { route: Route::ToDevice, bytes: 10 << 20 });
        }
        let report = profile.report(Duration::from_secs(2));
        assert!(report.contains("4.00 ms      2  2.00 ms  20.0 MiB  5.24 GB/s  host to device"), "{report}");
    }

    #[test]
    fn endless_names_take_bounded_memory_and_lose_no_time() {
        let mut profile = Profile::default();
        (0..2 * MOST_NAMES).for_each(|index| profile.add_work(&(0..3), &Work::Call(&index.to_string())));
        assert_eq!(profile.calls.0.len(), MOST_NAMES + 1);
        let rows = profile.calls.rows(10);
        assert_eq!((rows.len(), rows.iter().map(|(_, row)| row.total).sum::<u64>()), (11, 6 * MOST_NAMES as u64));
    }

    #[test]
    fn a_name_cannot_steer_the_terminal() {
        assert_eq!(printable("é\x1b[2J\n"), "é\\u{1b}[2J\\n");
    }
}

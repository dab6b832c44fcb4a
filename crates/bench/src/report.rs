//! What a run found, as a table and as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::bound::{Bound, Demand, Peaks};
use crate::rows::Unit;
use crate::session::Identity;
use crate::statistics::{Estimate, geometric_mean};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub subject: Identity,
    pub baseline: Option<Identity>,
    pub peaks: Option<Peaks>,
    pub rows: Vec<Line>,
    pub means: Vec<Mean>,
}

#[derive(Serialize, Deserialize)]
pub struct Line {
    pub name: String,
    pub group: Option<String>,
    pub target: f64,
    #[serde(flatten)]
    pub outcome: Outcome,
}

#[derive(Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Outcome {
    Measured(Measurement),
    /// Right, and not timed.
    Checked,
    Failed {
        reason: String,
    },
    Skipped {
        reason: String,
    },
}

#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub unit: Unit,
    pub subject: Estimate,
    pub baseline: Estimate,
    /// The baseline's cost over the subject's, round by round: above 1, the subject is faster.
    pub ratio: Estimate,
    pub rounds: usize,
    pub demand: Demand,
    pub bound: Option<Bound>,
}

/// The geometric mean of a group's ratios.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    pub group: String,
    pub ratio: f64,
    pub lowest: f64,
    pub rows: usize,
}

impl Line {
    fn ratio(&self) -> Option<Estimate> {
        if let Outcome::Measured(measurement) = &self.outcome { Some(measurement.ratio) } else { None }
    }

    /// A row misses its target only when its whole interval does.
    fn misses(&self) -> bool {
        self.ratio().is_some_and(|ratio| ratio.high < self.target)
    }

    pub fn has_failed(&self) -> bool {
        matches!(self.outcome, Outcome::Failed { .. })
    }
}

impl Report {
    pub fn add(&mut self, line: Line) {
        self.rows.push(line);
        self.means = means(&self.rows);
    }

    pub fn heading(&self) -> String {
        let describe =
            |role, side: &Identity| format!("{role:9} {}, {}, driver {}\n", side.platform, side.device, side.driver);
        let Some(baseline) = &self.baseline else { return describe("subject:", &self.subject) };
        let [subject, baseline] = [describe("subject:", &self.subject), describe("baseline:", baseline)];
        let columns = format!("{:>9} {:>9} {:>7}  {:13} {:>6}", "subject", "baseline", "ratio", "95% interval", "GB/s");
        let peaks = self.peaks.map(|peaks| format!("{:9} {peaks}\n", "peaks:")).unwrap_or_default();
        format!("{subject}{baseline}{peaks}\n{:NAME_WIDTH$} {columns}  of bound", "row")
    }

    pub fn summary(&self) -> String {
        let mut text = String::new();
        for Mean { group, ratio, lowest, rows } in &self.means {
            text += &format!(
                "{:NAME_WIDTH$} {ratio:7.2}  over {rows} rows, lowest {lowest:.2}\n",
                format!("mean of {group}")
            );
        }
        let count = |wanted: fn(&Line) -> bool| self.rows.iter().filter(|line| wanted(line)).count();
        let skipped = count(|line| matches!(line.outcome, Outcome::Skipped { .. }));
        let (rows, failed, missed) = (self.rows.len(), count(Line::has_failed), count(Line::misses));
        text + &format!("{rows} rows: {failed} failed, {skipped} skipped, {missed} below target")
    }
}

fn means(lines: &[Line]) -> Vec<Mean> {
    /// No kernel counts for more, so that a few rows on which the baseline is pathological cannot carry the mean.
    const KERNEL_CAP: f64 = 5.0;
    let mut groups: Vec<(&String, Vec<f64>)> = Vec::new();
    for (group, ratio) in lines.iter().filter_map(|line| line.group.as_ref().zip(line.ratio())) {
        let ratio = if group.starts_with("kernels") { ratio.median.min(KERNEL_CAP) } else { ratio.median };
        match groups.iter_mut().find(|known| known.0 == group) {
            Some(known) => known.1.push(ratio),
            None => groups.push((group, vec![ratio])),
        }
    }
    let mean = |(group, ratios): (&String, Vec<f64>)| Mean {
        group: group.clone(),
        ratio: geometric_mean(&ratios),
        lowest: ratios.iter().copied().fold(f64::INFINITY, f64::min),
        rows: ratios.len(),
    };
    groups.into_iter().map(mean).collect()
}

const NAME_WIDTH: usize = 44;

impl fmt::Display for Line {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:NAME_WIDTH$} ", self.name)?;
        let Measurement { unit, subject, baseline, ratio, demand, bound, .. } = match &self.outcome {
            Outcome::Measured(measurement) => measurement,
            Outcome::Checked => return write!(formatter, "right"),
            Outcome::Failed { reason } => return write!(formatter, "FAILED: {reason}"),
            Outcome::Skipped { reason } => return write!(formatter, "skipped: {reason}"),
        };
        let costs = format!("{:>9} {:>9}", quantity(subject.median, *unit), quantity(baseline.median, *unit));
        let interval = format!("{:.2} to {:.2}", ratio.low, ratio.high);
        let bound = bound.map(|bound| bound.to_string()).unwrap_or_default();
        let rate =
            demand.traffic.map(|bytes| format!("{:.0}", bytes as f64 / subject.median / 1e9)).unwrap_or_default();
        let verdict = if self.misses() { format!("below {}", self.target) } else { String::new() };
        formatter.write_str(
            format!("{costs} {:7.2}  {interval:13} {rate:>6}  {bound:12}  {verdict}", ratio.median).trim_end(),
        )
    }
}

/// A cost to three figures.
fn quantity(value: f64, unit: Unit) -> String {
    let (value, symbol) = match unit {
        Unit::Cores => (value * 100.0, "%"),
        Unit::Seconds if value >= 1.0 => (value, "s"),
        Unit::Seconds if value >= 1e-3 => (value * 1e3, "ms"),
        Unit::Seconds => (value * 1e6, "µs"),
    };
    let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
    format!("{value:.decimals$} {symbol}")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn line(group: &str, [low, median, high]: [f64; 3]) -> Line {
        let ratio = Estimate { median, low, high };
        let measurement = Measurement {
            unit: Unit::Seconds,
            subject: ratio,
            baseline: ratio,
            ratio,
            rounds: 6,
            demand: Demand::default(),
            bound: None,
        };
        Line { name: group.into(), group: Some(group.into()), target: 1.0, outcome: Outcome::Measured(measurement) }
    }

    #[test]
    fn a_row_misses_only_when_its_whole_interval_does() {
        assert!(!line("launch", [0.8, 0.9, 1.0]).misses());
        assert!(line("launch", [0.8, 0.9, 0.99]).misses());
    }

    #[test]
    fn only_kernels_are_capped_in_their_mean() {
        let lines = [("kernels/large", 500.0), ("build", 100.0), ("kernels/large", 0.2), ("build", 1.0)];
        let means = means(&lines.map(|(group, ratio)| line(group, [ratio; 3])));
        assert_eq!(
            means.iter().map(|mean| format!("{} {:.2}", mean.group, mean.ratio)).collect::<Vec<_>>(),
            ["kernels/large 1.00", "build 10.00"]
        );
    }
}

//! The timing of some contenders against each other, a launch at a time.
//!
//! Contenders take turns, so that a workload which drifts treats them alike. Times may come long after their launches.

/// The launches that a contender gets unless it falls behind.
const ROUNDS: usize = 5;
/// A contender that is this much slower than the leader at its best gets no more.
const HOPELESS: f64 = 1.25;
/// Within the noise of timing, a variant beats the generic code, which is contender 0: after the race it also gains
/// from running in alternate directions.
const MARGIN: f64 = 0.99;

pub struct Race(Vec<Contender>);

#[derive(Clone, Default)]
struct Contender {
    started: usize,
    /// In increasing order.
    times: Vec<f64>,
}

impl Race {
    pub fn new(contenders: usize) -> Self {
        Self(vec![Contender::default(); contenders])
    }

    /// The contender to time now, if any needs it.
    pub fn next(&mut self) -> Option<usize> {
        let index =
            (0..self.0.len()).filter(|&index| self.needs_more(index)).min_by_key(|&index| self.0[index].started)?;
        self.0[index].started += 1;
        Some(index)
    }

    fn needs_more(&self, index: usize) -> bool {
        let Contender { started, times } = &self.0[index];
        // A first launch can be slow for reasons of its own.
        *started < ROUNDS && (times.len() < 2 || times[0] < HOPELESS * self.time(self.leader()))
    }

    pub fn record(&mut self, index: usize, time: f64) {
        let times = &mut self.0[index].times;
        times.insert(times.partition_point(|&other| other < time), time);
    }

    /// The median, or infinity if there is no time yet.
    pub fn time(&self, index: usize) -> f64 {
        let times = &self.0[index].times;
        times.get(times.len().saturating_sub(1) / 2).copied().unwrap_or(f64::INFINITY)
    }

    pub fn leader(&self) -> usize {
        let handicapped = |index: usize| self.time(index) * if index == 0 { 1.0 } else { MARGIN };
        (0..self.0.len()).min_by(|&a, &b| handicapped(a).total_cmp(&handicapped(b))).unwrap_or(0)
    }

    pub fn is_over(&self) -> bool {
        self.0
            .iter()
            .enumerate()
            .all(|(index, contender)| contender.times.len() == contender.started && !self.needs_more(index))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The winner, and each contender's launches. Every first launch is ten times too slow.
    fn run(times: &[f64]) -> (usize, Vec<usize>) {
        let (mut race, mut launches) = (Race::new(times.len()), vec![0; times.len()]);
        while let Some(index) = race.next() {
            assert!(!race.is_over());
            race.record(index, times[index] * if launches[index] == 0 { 10.0 } else { 1.0 });
            launches[index] += 1;
        }
        assert!(race.is_over());
        (race.leader(), launches)
    }

    #[test]
    fn the_fastest_wins_and_the_hopeless_drop_out_early() {
        assert_eq!(run(&[10.0, 5.5, 5.0, 90.0]), (2, vec![2, ROUNDS, ROUNDS, 2]));
    }

    #[test]
    fn a_slower_variant_is_dropped() {
        assert_eq!(run(&[10.0, 10.2, 11.0]).0, 0);
    }
}

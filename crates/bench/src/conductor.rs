//! Takes the two platforms through a row in turns, so that drift in the machine reaches both alike.

use std::time::{Duration, Instant};

use anyhow::Result;
use serde::de::DeserializeOwned;

use crate::bound::{Demand, Peaks};
use crate::report::Measurement;
use crate::rows::{Row, Set, peaks};
use crate::side::Side;
use crate::statistics::{Estimate, FEWEST_SAMPLES};
use crate::worker::{Request, Sample};

/// Long enough to hide the wait at the end of a sample.
const SAMPLE_SECONDS: f64 = 0.002;
const MOST_REPEATS: u32 = 1000;
const MOST_ROUNDS: usize = 101;

pub struct Conductor {
    /// The subject, and then the baseline unless results are only being checked.
    pub sides: Vec<Side>,
    pub reduced: bool,
    /// Replaces the warm-up of each row that has one.
    pub warm_up: Option<Duration>,
    pub peaks: Option<Peaks>,
}

impl Conductor {
    pub fn find_peaks(&mut self) -> Result<()> {
        let rows = peaks::rows(self.reduced);
        let mut rate = |row, amount: fn(Demand) -> usize| {
            let Measurement { subject, baseline, demand, .. } = self.measure(row, Instant::now())?;
            anyhow::Ok(amount(demand) as f64 / subject.median.min(baseline.median))
        };
        let bytes = rate(&rows[0], |demand| demand.traffic.unwrap_or(0))?;
        let operations = rate(&rows[1], |demand| demand.operations)?;
        self.peaks = Some(Peaks { bytes, operations });
        Ok(())
    }

    pub fn prepare_ahead(&mut self, rows: &[Row]) -> Result<()> {
        let rows = rows.iter().filter(|row| row.set == Set::Packaged).map(|row| row.name.clone()).collect();
        self.ask_all::<()>(&Request::PrepareAhead { rows, reduced: self.reduced }).map(drop)
    }

    /// Checks a row without timing it.
    pub fn check(&mut self, row: &Row) -> Result<()> {
        self.prepare(row)?;
        self.ask_all::<()>(&Request::Check).map(drop)
    }

    /// Times a row and then checks it, so that the check meets the code that was timed. Rounds beyond the fewest are
    /// taken until `deadline`.
    pub fn measure(&mut self, row: &Row, deadline: Instant) -> Result<Measurement> {
        let demand = self.prepare(row)?;
        let warm_up = row.warm_up.map_or(Duration::ZERO, |usual| self.warm_up.unwrap_or(usual));
        let mut repeats = [1; 2];
        let mut rounds = Vec::new();
        let first = self.round(&mut repeats, [0, 1])?;
        if repeats == [1; 2] && warm_up.is_zero() {
            // The work is too slow to throw a round away.
            rounds.push(first);
        }
        let start = Instant::now();
        while start.elapsed() < warm_up {
            self.sample(0, &mut repeats[0])?;
        }
        while rounds.len() < FEWEST_SAMPLES || (rounds.len() < MOST_ROUNDS && Instant::now() < deadline) {
            rounds.push(self.round(&mut repeats, if rounds.len() % 2 == 0 { [0, 1] } else { [1, 0] })?);
        }
        self.ask_all::<()>(&Request::Check)?;

        let cost = |side: usize| Estimate::of(rounds.iter().map(|round| round[side] / f64::from(row.batch)));
        let ratio = Estimate::of(rounds.iter().map(|[subject, baseline]| baseline / subject));
        let (subject, baseline) = (cost(0), cost(1));
        let bound = self.peaks.filter(|_| row.has_bound).and_then(|peaks| peaks.bound(demand, subject.median));
        Ok(Measurement { unit: row.unit, subject, baseline, ratio, rounds: rounds.len(), demand, bound })
    }

    fn prepare(&mut self, row: &Row) -> Result<Demand> {
        Ok(self.ask_all(&Request::Prepare { row: row.name.clone(), reduced: self.reduced })?[0])
    }

    /// One sample from each side, taken in the given order.
    fn round(&mut self, repeats: &mut [u32; 2], order: [usize; 2]) -> Result<[f64; 2]> {
        let mut costs = [0.0; 2];
        for side in order {
            costs[side] = self.sample(side, &mut repeats[side])?;
        }
        Ok(costs)
    }

    /// Takes a sample, and raises `repeats` if it was too short.
    fn sample(&mut self, side: usize, repeats: &mut u32) -> Result<f64> {
        let sample: Sample = self.sides[side].ask(&Request::Sample { repeats: *repeats })?;
        *repeats = ((SAMPLE_SECONDS / sample.seconds).ceil() as u32).clamp(*repeats, MOST_REPEATS);
        Ok(sample.cost)
    }

    /// Work that is not timed is done by all sides at once.
    fn ask_all<T: DeserializeOwned>(&mut self, request: &Request) -> Result<Vec<T>> {
        let sent: Vec<_> = self.sides.iter_mut().map(|side| side.send(request)).collect();
        // Every answer is taken, even after a failure, so that none is left for the next request.
        let answers: Vec<_> =
            self.sides.iter_mut().zip(sent).map(|(side, sent)| sent.and_then(|()| side.receive())).collect();
        answers.into_iter().collect()
    }
}

//! Medians and their intervals, which assume nothing about how timings are distributed.

use serde::{Deserialize, Serialize};

/// The fewest samples whose extremes enclose the median 95 times in 100.
pub const FEWEST_SAMPLES: usize = 6;

/// A median with a confidence interval of at least 95%.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub median: f64,
    pub low: f64,
    pub high: f64,
}

impl Estimate {
    /// There must be `FEWEST_SAMPLES` or more.
    pub fn of(samples: impl IntoIterator<Item = f64>) -> Self {
        let mut sorted: Vec<_> = samples.into_iter().collect();
        sorted.sort_by(f64::total_cmp);
        let count = sorted.len();
        assert!(count >= FEWEST_SAMPLES, "{count} samples give no 95% interval");

        // Each sample is below the true median with probability 1/2, so the number that are is binomial. Drop samples
        // from each end for as long as the chance of the median being beyond what is left stays within 2.5%.
        let (mut dropped, mut term) = (0, 0.5f64.powi(count as i32));
        let mut tail = term;
        loop {
            term *= (count - dropped) as f64 / (dropped + 1) as f64;
            tail += term;
            if tail > 0.025 {
                break;
            }
            dropped += 1;
        }
        let median = f64::midpoint(sorted[(count - 1) / 2], sorted[count / 2]);
        Self { median, low: sorted[dropped], high: sorted[count - 1 - dropped] }
    }
}

pub fn geometric_mean(values: &[f64]) -> f64 {
    (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn intervals_are_those_of_the_sign_test() {
        for (count, low, high) in [(6, 1.0, 6.0), (8, 1.0, 8.0), (9, 2.0, 8.0), (20, 6.0, 15.0), (100, 40.0, 61.0)] {
            let median = f64::from(count + 1) / 2.0;
            assert_eq!(Estimate::of((1..=count).rev().map(f64::from)), Estimate { median, low, high });
        }
    }

    #[test]
    fn a_gain_and_an_equal_loss_cancel() {
        assert!((geometric_mean(&[4.0, 0.25, 1.0]) - 1.0).abs() < 1e-12);
    }
}

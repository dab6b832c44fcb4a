//! Inputs, and the formats of floating-point numbers.

/// A repeatable stream of bits: SplitMix64.
pub fn random_bits() -> impl Iterator<Item = u64> {
    (1u64..).map(|i| {
        let z = i.wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let z = (z ^ z >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    })
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    pub name: &'static str,
    pub digits: i32,
    /// The exponent of the greatest finite number.
    pub greatest: i32,
}

pub const HALF: Format = Format { name: "half", digits: 11, greatest: 15 };
pub const FLOAT: Format = Format { name: "float", digits: 24, greatest: 127 };
pub const DOUBLE: Format = Format { name: "double", digits: 53, greatest: 1023 };

fn power_of_two(n: i32) -> f64 {
    2f64.powi(n / 2) * 2f64.powi(n - n / 2)
}

impl Format {
    /// The spacing of the format's numbers around `x`.
    pub fn ulp(self, x: f64) -> f64 {
        let exponent = (x.abs().to_bits() >> 52) as i32 - 1023;
        power_of_two(exponent.clamp(1 - self.greatest, self.greatest) - self.digits + 1)
    }

    pub fn max(self) -> f64 {
        power_of_two(self.greatest) * (2.0 - self.ulp(1.0))
    }

    /// Rounds to the format, as `whole` rounds to a whole number.
    pub fn round(self, x: f64, whole: fn(f64) -> f64) -> f64 {
        let rounded = whole(x / self.ulp(x)) * self.ulp(x);
        match rounded.abs() > self.max() && x.is_finite() {
            // A rounding that goes towards zero on this side stops at the greatest finite number.
            true if whole(0.75 * x.signum()) == 0.0 => self.max().copysign(x),
            true => f64::INFINITY.copysign(x),
            false => rounded,
        }
    }

    pub fn nearest(self, x: f64) -> f64 {
        self.round(x, f64::round_ties_even)
    }

    /// The error of `got` in ulp. A wrong NaN, infinity or sign of zero is an infinite error.
    pub fn error(self, got: f64, exact: f64) -> f64 {
        let nearest = self.nearest(exact);
        if got.is_finite() && exact.is_finite() && (got != 0.0 || exact != 0.0) {
            (got - exact).abs() / self.ulp(exact)
        } else if got.to_bits() == nearest.to_bits() || (got.is_nan() && exact.is_nan()) {
            0.0
        } else {
            f64::INFINITY
        }
    }

    /// The numbers at which functions have their special cases.
    pub fn edges(self) -> Vec<f64> {
        let least_normal = power_of_two(1 - self.greatest);
        let near_one = [1.0 - self.ulp(0.5), 1.0 + self.ulp(1.0), 0.5 - self.ulp(0.25)];
        let extremes = [self.ulp(0.0), least_normal / 2.0, least_normal, self.max(), f64::INFINITY];
        let magnitudes = [0.0, 0.25, 0.5, 1.0, 1.5, 2.0, 2.5, 3.0, 8.0].into_iter().chain(near_one).chain(extremes);
        magnitudes.flat_map(|x| [x, -x]).chain([f64::NAN]).collect()
    }

    /// Numbers of every magnitude, with more of those in common use.
    pub fn samples(self) -> impl Iterator<Item = f64> {
        random_bits().map(move |bits| {
            let unit = (bits as i64 >> 10) as f64 / power_of_two(53);
            let span = 2 * self.greatest + self.digits;
            let scale = match bits % 5 {
                0 => 1.0,
                1 => 10.0,
                2 => f64::from(self.greatest),
                3 => power_of_two((bits >> 3 & 63) as i32 - 20),
                _ => power_of_two(self.greatest - (bits >> 3 & 0xffff) as i32 % span),
            };
            self.nearest(unit * scale)
        })
    }
}

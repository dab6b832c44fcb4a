//! Inputs and expected results. Both are functions of an index, so large cases keep no copies on the host.

use std::fmt::Debug;
use std::thread;

use anyhow::{Result, ensure};
use bytemuck::Pod;

/// A repeatable stream of random values, named by its seed.
#[derive(Clone, Copy)]
pub struct Noise(pub u32);

impl Noise {
    pub fn bits(self, index: usize) -> u32 {
        let mixed = (index as u64 + (u64::from(self.0) << 40) + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        ((mixed ^ mixed >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 32) as u32
    }

    pub fn byte(self, index: usize) -> u8 {
        self.bits(index) as u8
    }

    pub fn below(self, index: usize, limit: usize) -> usize {
        self.bits(index) as usize % limit
    }

    /// A multiple of 1/128 from -1 up to 1. Sums of their products are exact, in any order.
    pub fn float(self, index: usize) -> f32 {
        f32::from(self.byte(index) as i8) / 128.0
    }
}

/// What an array can hold.
pub trait Element: Pod + Debug + Send + Sync {
    /// Floats may be `tolerance` away, relative to the expected value where that is above 1.
    fn agrees(self, expected: Self, tolerance: f64) -> bool;
}

macro_rules! elements {
    ($($type:ty),* => |$got:ident, $expected:ident, $tolerance:pat_param| $agrees:expr) => {$(
        impl Element for $type {
            fn agrees(self, $expected: Self, $tolerance: f64) -> bool {
                let $got = self;
                $agrees
            }
        }
    )*};
}

elements!(u8, i16, i32, u32, i64 => |got, expected, _| got == expected);
elements!(f32, f64 => |got, expected, tolerance| (got - expected).abs() <= tolerance as Self * expected.abs().max(1.0));

impl<T: Element, const N: usize> Element for [T; N] {
    fn agrees(self, expected: Self, tolerance: f64) -> bool {
        self.into_iter().zip(expected).all(|(got, expected)| got.agrees(expected, tolerance))
    }
}

/// The length of each thread's share of `length` elements that cost `cost` each.
fn share(length: usize, cost: usize) -> usize {
    const WORTH_A_THREAD: usize = 1 << 18;
    let cores = thread::available_parallelism().map_or(1, usize::from);
    length.div_ceil(cores).max(WORTH_A_THREAD.div_ceil(cost))
}

/// Sets each element to `value` of its index.
pub fn generate<T: Element>(elements: &mut [T], value: impl Fn(usize) -> T + Sync) {
    let (share, value) = (share(elements.len(), 1), &value);
    thread::scope(|scope| {
        for (part, start) in elements.chunks_mut(share).zip((0..).step_by(share)) {
            scope.spawn(move || part.iter_mut().zip(start..).for_each(|(element, index)| *element = value(index)));
        }
    });
}

/// How closely results are checked.
#[derive(Clone, Copy)]
pub struct Rigour {
    pub tolerance: f64,
    /// Roughly the nanoseconds that one expected value takes to compute.
    pub cost: usize,
}

impl Default for Rigour {
    fn default() -> Self {
        Self { tolerance: 1e-5, cost: 1 }
    }
}

/// Compares each element with `expected` of its index. Where that would take the host seconds, as a large matrix
/// product does, it compares both ends and an even spread of the rest.
pub fn verify<T: Element>(elements: &[T], rigour: Rigour, expected: impl Fn(usize) -> T + Sync) -> Result<()> {
    const BUDGET: usize = 1 << 28;
    const END: usize = 512;
    // An odd stride visits every lane of a work-group.
    let stride = (elements.len() * rigour.cost / BUDGET) | 1;
    let is_wrong = &|&index: &usize| !elements[index].agrees(expected(index), rigour.tolerance);
    let (length, share) = (elements.len(), share(elements.len(), rigour.cost));
    let wrong = thread::scope(|scope| {
        let search =
            |start: usize| scope.spawn(move || (start..length.min(start + share)).step_by(stride).find(is_wrong));
        let searches: Vec<_> = (0..length).step_by(share).map(search).collect();
        let at_an_end = (0..length.min(END)).chain(length.saturating_sub(END)..length).find(is_wrong);
        searches.into_iter().filter_map(|search| search.join().expect("an oracle panicked")).chain(at_an_end).min()
    });
    let describe =
        |index: usize| format!("element {index} of {length} is {:?}, not {:?}", elements[index], expected(index));
    ensure!(wrong.is_none(), "wrong result: {}", wrong.map(describe).unwrap_or_default());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_wrong_element_is_found_wherever_it_is() {
        let mut elements = vec![0u32; 700_001];
        generate(&mut elements, |index| index as u32);
        verify(&elements, Rigour::default(), |index| index as u32).unwrap();
        for place in [0, 262_144, 350_001, 700_000] {
            let error = verify(&elements, Rigour::default(), |index| (index + usize::from(index == place)) as u32);
            assert!(error.unwrap_err().to_string().contains(&format!("element {place} ")));
        }
    }

    #[test]
    fn a_costly_check_still_sees_the_last_element() {
        let rigour = Rigour { cost: 1 << 20, ..Rigour::default() };
        assert!(verify(&[0u32; 100_000], rigour, |index| u32::from(index == 99_999)).is_err());
    }

    #[test]
    fn not_a_number_agrees_with_nothing() {
        assert!(!f32::NAN.agrees(1.0, 1.0));
        assert!(1000.005f32.agrees(1000.0, 1e-5) && !1000.02f32.agrees(1000.0, 1e-5));
    }
}

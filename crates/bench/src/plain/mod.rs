//! The plain set: kernels written as applications and code generators write them, with their launches and results.
//!
//! The set is fixed. It is there to be made faster by the driver, never by changing a kernel, a size or a group.

mod algebra;
mod arrays;
mod collectives;
mod grids;
mod images;
mod layers;
mod unseen;

pub use arrays::erf;
pub use unseen::ALL as UNSEEN;

use crate::case::Case;
use crate::data::Noise;

/// A source file, and a case for each of its kernels.
pub struct Category {
    pub source: &'static str,
    pub kernels: &'static [Entry],
}

/// A kernel's name, and its case at any size.
pub type Entry = (&'static str, fn(Size) -> Case);

pub const CATEGORIES: [&Category; 6] =
    [&arrays::ALL, &images::ALL, &grids::ALL, &collectives::ALL, &algebra::ALL, &layers::ALL];

macro_rules! category {
    ($file:literal: $($kernel:ident),*) => {
        pub const ALL: super::Category = super::Category {
            source: include_str!(concat!("../../kernels/", $file)),
            kernels: &[$((stringify!($kernel), $kernel)),*],
        };
    };
}
use category;

const A: Noise = Noise(1);
const B: Noise = Noise(2);
const C: Noise = Noise(3);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Too small to fill a GPU.
    Small,
    /// A power of two, and more than a GPU's caches hold.
    Large,
    /// A prime, with about a quarter of the work of `Large`.
    Awkward,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    pub class: Class,
    /// With a 64th of the work, for devices that are not GPUs.
    pub reduced: bool,
}

impl Size {
    pub const SMALL: Self = Self { class: Class::Small, reduced: false };

    /// An extent for a kernel whose work grows with its power `order`.
    fn extent(self, small: usize, large: usize, order: u32) -> usize {
        let large = if self.reduced { large >> (6 / order) } else { large };
        match self.class {
            Class::Small => small,
            Class::Large => large,
            Class::Awkward => prime_below((large as f64 * 0.24f64.powf(1.0 / f64::from(order))) as usize),
        }
    }

    /// The length of an array that has `1 << bits` elements when large.
    fn line(self, bits: u32) -> usize {
        self.extent(1 << (bits - 10), 1 << bits, 1)
    }

    /// The width and height of an array that is `side` square when large.
    fn plane(self, side: usize) -> [usize; 2] {
        let width = self.extent(side / 32, side, 2);
        [width, if self.class == Class::Awkward { prime_below(width) } else { width }]
    }
}

fn prime_below(limit: usize) -> usize {
    let is_prime = |&number: &usize| (2..=number.isqrt()).all(|divisor| !number.is_multiple_of(divisor));
    (2..limit).rev().find(is_prime).expect("the limit is above 2")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kernel_in_a_source_has_a_case() {
        for category in CATEGORIES.into_iter().chain([&UNSEEN]) {
            let names = category.source.split("kernel void ").skip(1).map(|rest| rest.split('(').next().unwrap());
            assert!(names.eq(category.kernels.iter().map(|entry| entry.0)));
        }
    }

    #[test]
    fn awkward_sizes_are_primes() {
        let awkward = Size { class: Class::Awkward, reduced: false };
        assert_eq!(awkward.plane(4096), [2003, 1999]);
        assert_eq!(awkward.extent(1, 100, 1), 23);
    }
}

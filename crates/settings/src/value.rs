//! The types that a setting can have, and how a user writes them.

use std::ffi::OsStr;
use std::path::PathBuf;
use std::time::Duration;

use log::LevelFilter;

pub(crate) trait Value: Sized {
    /// The error says what was expected.
    fn parse(text: &OsStr) -> Result<Self, &'static str>;
}

/// A size.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

impl Value for Bytes {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        let size = |text: String| {
            let (number, unit) = text.split_at(text.find(|c: char| !c.is_ascii_digit()).unwrap_or(text.len()));
            let power = ["", "K", "M", "G", "T"].iter().position(|name| name.eq_ignore_ascii_case(unit))?;
            number.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
        };
        size(String::parse(text)?).map(Self).ok_or("a size such as 512M or 2G")
    }
}

/// On or off.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Switch(pub bool);

impl Value for Switch {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        let word = ["off", "on", "0", "1"].iter().position(|word| text.eq_ignore_ascii_case(word));
        word.map(|index| Self(index % 2 == 1)).ok_or("on or off")
    }
}

/// When launches on a GPU are sent in batches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Batching {
    Auto,
    Always,
    Never,
}

impl Value for Batching {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        match text.to_str() {
            Some("auto") => Ok(Self::Auto),
            Some("always") => Ok(Self::Always),
            Some("never") => Ok(Self::Never),
            _ => Err("auto, always or never"),
        }
    }
}

/// When kernels get variants.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Variants {
    Off,
    On,
    Force,
}

impl Value for Variants {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        let modes = [("off", Self::Off), ("on", Self::On), ("force", Self::Force)];
        modes
            .into_iter()
            .find(|(name, _)| text.eq_ignore_ascii_case(name))
            .map(|(_, mode)| mode)
            .ok_or("on, off or force")
    }
}

/// A microarchitecture level of x86-64.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct CpuLevel(pub usize);

impl Value for CpuLevel {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        String::parse(text)?.parse().ok().filter(|level| (2..=4).contains(level)).map(Self).ok_or("2, 3 or 4")
    }
}

impl Value for Duration {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        let seconds = String::parse(text)?.parse::<u32>().ok().filter(|&seconds| seconds > 0);
        seconds.map(|seconds| Self::from_secs(seconds.into())).ok_or("a positive number of seconds")
    }
}

impl Value for LevelFilter {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        String::parse(text)?.parse().map_err(|_| "off, error, warn, info, debug or trace")
    }
}

impl Value for String {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        text.to_str().map(Self::from).ok_or("text in UTF-8")
    }
}

impl Value for PathBuf {
    /// Made absolute now, because the application may change its directory later.
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        std::path::absolute(text).map_err(|_| "a path")
    }
}

impl<T: Value> Value for Option<T> {
    fn parse(text: &OsStr) -> Result<Self, &'static str> {
        if text.is_empty() { Ok(None) } else { T::parse(text).map(Some) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_count_in_powers_of_1024() {
        let size = |text: &str| Bytes::parse(text.as_ref()).ok().map(|bytes| bytes.0);
        assert_eq!(["0", "12", "2k", "5G"].map(size), [0, 12, 2048, 5 << 30].map(Some));
        assert_eq!(["G", "1.5G", "1X", "99999999999T"].map(size), [None; 4]);
    }
}

//! The GPU architectures that PTX can be made for when there is no GPU to ask.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use crate::Target;

/// The most local memory that any of them has. What a device really has is checked when it loads the code.
const LOCAL_MEMORY: u32 = 227 << 10;

/// Those that LLVM knows, each with the first release of CUDA that has both it and all that Ferrule needs.
const KNOWN: &[(u32, &[&str])] = &[
    (11070, &["70", "72", "75", "80", "86", "87"]),
    (11080, &["89", "90"]),
    (12000, &["90a"]),
    (12080, &["100", "100a", "101", "101a", "120", "120a"]),
    (12090, &["100f", "101f", "103", "103a", "103f", "120f", "121", "121a", "121f"]),
    (13000, &["88", "110", "110a", "110f"]),
];

/// An architecture such as `sm_90a`, and the oldest release of CUDA that is to load the PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Architecture {
    pub number: u32,
    pub reach: Reach,
    /// 12080 for 12.8.
    pub cuda: u32,
}

/// Which GPUs run an architecture's PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Reach {
    /// It and all later ones.
    Later,
    /// It and the later ones of its major version: the suffix `f`.
    Family,
    /// It alone: the suffix `a`.
    Exact,
}

impl Architecture {
    pub const OLDEST: Self = Self { number: 70, reach: Reach::Later, cuda: KNOWN[0].0 };

    pub fn target(self) -> Target {
        Target::Cuda { arch: self.number, cuda: self.cuda, local_memory: LOCAL_MEMORY }
    }

    pub fn runs_on(self, device: Target) -> bool {
        let Target::Cuda { arch, cuda, .. } = device else { return false };
        let reaches = match self.reach {
            Reach::Later => true,
            Reach::Family => arch / 10 == self.number / 10,
            Reach::Exact => arch == self.number,
        };
        reaches && self.number <= arch && self.cuda <= cuda
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let code = name.strip_prefix("sm_").unwrap_or_default();
        let (digits, reach) = match (code.strip_suffix('a'), code.strip_suffix('f')) {
            (Some(digits), _) => (digits, Reach::Exact),
            (_, Some(digits)) => (digits, Reach::Family),
            _ => (code, Reach::Later),
        };
        let cuda = KNOWN.iter().find(|(_, codes)| codes.contains(&code)).map(|&(cuda, _)| cuda);
        match (digits.parse(), cuda) {
            (Ok(number), Some(cuda)) => Ok(Self { number, reach, cuda }),
            _ => {
                let mut known: Vec<_> = KNOWN.iter().flat_map(|(_, codes)| codes.iter().copied()).collect();
                known.sort_by_key(|code| (code.starts_with('1'), *code));
                Err(format!("an architecture is sm_ and one of {}", known.join(", ")))
            }
        }
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let suffix = match self.reach {
            Reach::Later => "",
            Reach::Family => "f",
            Reach::Exact => "a",
        };
        write!(formatter, "sm_{}{suffix}", self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_suffix_narrows_the_gpus_that_run_the_code() {
        let gpus = [90, 100, 103, 120].map(|arch| Target::Cuda { arch, cuda: 12090, local_memory: 0 });
        let runs = |name: &str| gpus.map(|gpu| name.parse::<Architecture>().unwrap().runs_on(gpu));
        assert_eq!(runs("sm_100"), [false, true, true, true]);
        assert_eq!(runs("sm_100f"), [false, true, true, false]);
        assert_eq!(runs("sm_100a"), [false, true, false, false]);
        assert_eq!(runs("sm_110"), [false; 4], "it needs a newer driver");
    }

    #[test]
    fn only_known_names_parse() {
        for name in ["", "90", "sm_", "sm_9", "sm_91", "sm_80a", "sm_90f", "sm_+90", "sm_090", "sm_1000", "SM_90"] {
            assert!(name.parse::<Architecture>().is_err(), "{name}");
        }
    }
}

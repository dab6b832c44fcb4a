//! `notes.toml`, beside the baselines: why a test that fails or is skipped is no fault of the driver's.

use std::path::Path;
use std::{fmt, fs};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::plan::Selection;
use crate::results::{Outcome, TestId};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Notes {
    #[serde(default, rename = "note")]
    notes: Vec<Note>,
}

#[derive(Deserialize)]
struct Note {
    tests: Selection,
    /// Every device, if there is none.
    device: Option<String>,
    #[serde(flatten)]
    excuse: Excuse,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Excuse {
    /// The test is at fault, as a sentence of the specification shows.
    Wrong { because: String, specification: String },
    /// It needs a feature that Ferrule is to have.
    Awaits(String),
    /// It skips itself for lack of a feature that Ferrule does not plan, or as part of its quick mode.
    Without(String),
}

impl Notes {
    pub fn read(directory: &Path) -> Result<Self> {
        let path = directory.join("notes.toml");
        let read = || anyhow::Ok(toml::from_str(&fs::read_to_string(&path)?)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    pub fn excuse(&self, id: &TestId, outcome: Outcome) -> Option<&Excuse> {
        let applies = |note: &&Note| {
            let covers_outcome = match note.excuse {
                Excuse::Without(_) => outcome == Outcome::Skipped,
                _ => matches!(outcome, Outcome::Skipped | Outcome::Failed),
            };
            covers_outcome && note.device.as_ref().is_none_or(|device| *device == id.device) && note.tests.contains(id)
        };
        self.notes.iter().find(applies).map(|note| &note.excuse)
    }
}

impl fmt::Display for Excuse {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Wrong { because, specification } => write!(formatter, "wrong test: {because} ({specification})"),
            Self::Awaits(feature) => write!(formatter, "awaits {feature}"),
            Self::Without(feature) => write!(formatter, "without {feature}"),
        }
    }
}

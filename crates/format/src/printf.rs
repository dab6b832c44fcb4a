//! `printf`: what a kernel writes to its buffer, and the text that the host makes of it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Formats {}

//! The CPU's back end.

use crate::unit::Pass;

/// From one work-item's code to an object that runs work-groups.
pub const PASSES: &[Pass] = &[];

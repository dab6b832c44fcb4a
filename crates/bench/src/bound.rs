//! How near a kernel comes to the least time that the device's memory and arithmetic allow.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What some work asks of a device, however it is compiled.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Demand {
    /// The bytes that it must move.
    pub traffic: Option<usize>,
    /// The arithmetic on its data, with a multiply-add as one operation.
    pub operations: usize,
}

/// The most that either platform got of the device in a second.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Peaks {
    pub bytes: f64,
    pub operations: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Resource {
    Memory,
    Compute,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bound {
    /// That which the work needs for longer.
    pub resource: Resource,
    /// The time that it needs it for, over the time that it took.
    pub share: f64,
}

impl Peaks {
    /// `None` for work that does not say what it moves.
    pub fn bound(self, demand: Demand, seconds: f64) -> Option<Bound> {
        let (moving, computing) = (demand.traffic? as f64 / self.bytes, demand.operations as f64 / self.operations);
        let resource = if computing > moving { Resource::Compute } else { Resource::Memory };
        Some(Bound { resource, share: moving.max(computing) / seconds })
    }
}

impl fmt::Display for Peaks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:.0} GB/s, {:.0} G multiply-adds/s", self.bytes / 1e9, self.operations / 1e9)
    }
}

impl fmt::Display for Bound {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let resource = if self.resource == Resource::Memory { "memory" } else { "compute" };
        write!(formatter, "{:3.0}% {resource}", 100.0 * self.share)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_resource_that_is_needed_longer_is_the_bound() {
        let peaks = Peaks { bytes: 100.0, operations: 1000.0 };
        let bound = |traffic, operations| peaks.bound(Demand { traffic, operations }, 4.0);
        assert_eq!(bound(Some(200), 1000), Some(Bound { resource: Resource::Memory, share: 0.5 }));
        assert_eq!(bound(Some(200), 3000), Some(Bound { resource: Resource::Compute, share: 0.75 }));
        assert_eq!(bound(None, 3000), None);
    }
}

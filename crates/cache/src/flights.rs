//! Makes threads that want the same result take turns, so that the first compiles and the others find it cached.

use std::collections::HashSet;
use std::sync::{Condvar, Mutex};

use ferrule_format::Digest;

use crate::host::{lock, wait_while};

#[derive(Default)]
pub(crate) struct Flights {
    keys: Mutex<HashSet<Digest>>,
    landed: Condvar,
}

pub(crate) struct Flight<'a> {
    flights: &'a Flights,
    key: Digest,
}

impl Flights {
    /// Waits until no other thread holds `key`.
    pub fn begin(&self, key: Digest) -> Flight<'_> {
        wait_while(&self.landed, &self.keys, |keys| keys.contains(&key)).insert(key);
        Flight { flights: self, key }
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        lock(&self.flights.keys).remove(&self.key);
        self.flights.landed.notify_all();
    }
}

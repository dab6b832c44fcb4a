//! A map of bounded size that forgets the least recently used entries first.

use std::collections::{BTreeMap, HashMap};

use ferrule_format::Digest;

/// About what the two maps spend on an entry.
const OVERHEAD: usize = 256;

pub(crate) struct Memory<T> {
    slots: HashMap<Digest, Slot<T>>,
    by_last_use: BTreeMap<u64, Digest>,
    clock: u64,
    size: usize,
    limit: usize,
}

struct Slot<T> {
    value: T,
    size: usize,
    last_use: u64,
}

impl<T: Clone> Memory<T> {
    pub fn new(limit: usize) -> Self {
        Self { slots: HashMap::new(), by_last_use: BTreeMap::new(), clock: 0, size: 0, limit }
    }

    pub fn get(&mut self, key: Digest) -> Option<T> {
        let Slot { value, size, .. } = self.remove(key)?;
        self.add(key, value.clone(), size);
        Some(value)
    }

    pub fn put(&mut self, key: Digest, value: T, size: usize) {
        self.remove(key);
        let size = size + OVERHEAD;
        if size > self.limit {
            return;
        }
        self.add(key, value, size);
        while self.size > self.limit
            && let Some((_, &oldest)) = self.by_last_use.first_key_value()
        {
            self.remove(oldest);
        }
    }

    fn add(&mut self, key: Digest, value: T, size: usize) {
        self.clock += 1;
        self.size += size;
        self.by_last_use.insert(self.clock, key);
        self.slots.insert(key, Slot { value, size, last_use: self.clock });
    }

    fn remove(&mut self, key: Digest) -> Option<Slot<T>> {
        let slot = self.slots.remove(&key)?;
        self.by_last_use.remove(&slot.last_use);
        self.size -= slot.size;
        Some(slot)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(number: u8) -> Digest {
        Digest([number; 32])
    }

    #[test]
    fn the_least_recently_used_entry_goes_first() {
        let mut memory = Memory::new(3 * (1000 + OVERHEAD));
        for number in [0, 1, 1, 2] {
            memory.put(key(number), number, 1000);
        }
        assert_eq!(memory.get(key(0)), Some(0));
        memory.put(key(3), 3, 1000);
        assert_eq!([0, 1, 2, 3].map(|number| memory.get(key(number))), [Some(0), None, Some(2), Some(3)]);
    }

    #[test]
    fn an_entry_that_cannot_fit_displaces_nothing() {
        let mut memory = Memory::new(2000);
        memory.put(key(0), 0, 1000);
        memory.put(key(1), 1, 2000);
        assert_eq!([0, 1].map(|number| memory.get(key(number))), [Some(0), None]);
    }
}

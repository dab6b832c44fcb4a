//! The cache's entries, kept in memory in front of the disk.

use std::ffi::OsString;
use std::sync::{Arc, Mutex};

use ferrule_format::protocol::{Built, Failure};
use ferrule_format::variant::Verdict;
use ferrule_format::{Digest, KernelCode};
use serde::{Deserialize, Serialize};

use crate::Config;
use crate::disk::Disk;
use crate::host::lock;
use crate::memory::Memory;

#[derive(Clone, Serialize, Deserialize)]
pub(crate) enum Entry {
    /// Failures are kept too, because programs probe for features with builds that fail.
    Build(Result<Arc<Built>, Failure>),
    /// The build looked at these files. Its result is under a key that also covers what they held.
    Includes(Arc<[OsString]>),
    Kernel(Arc<KernelCode>),
    Verdicts(Arc<[Verdict]>),
}

pub(crate) struct Store {
    memory: Mutex<Memory<Entry>>,
    disk: Option<Arc<Disk>>,
}

impl Store {
    pub fn new(config: &Config) -> Self {
        let disk = config.directory.clone().map(|directory| Arc::new(Disk::new(directory, config.disk_size)));
        Self { memory: Mutex::new(Memory::new(config.memory_size)), disk }
    }

    pub fn get(&self, key: Digest) -> Option<Entry> {
        if let Some(entry) = lock(&self.memory).get(key) {
            return Some(entry);
        }
        let bytes = self.disk.as_ref()?.read(key)?;
        let entry: Entry = postcard::from_bytes(&bytes).ok()?;
        lock(&self.memory).put(key, entry.clone(), bytes.len());
        Some(entry)
    }

    pub fn put(&self, key: Digest, entry: Entry) {
        let bytes = postcard::to_stdvec(&entry).expect("plain data serialises");
        lock(&self.memory).put(key, entry, bytes.len());
        if let Some(disk) = &self.disk {
            disk.write(key, &bytes);
        }
    }
}

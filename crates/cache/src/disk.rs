//! The cache on disk: a file for each entry, in one directory that any number of processes share without locks.
//!
//! A file is written under a name of its own and then renamed. It is never synced: its checksum, which covers its key,
//! turns whatever a crash leaves behind into a miss. Its modification time is its last use.
//!
//! The *ledger* spares writers a scan of the directory. It is a file that gets one byte appended for each block
//! stored, so that its length is the cache's size. A sweep measures the real size and sets the ledger to it.

use std::ffi::OsString;
use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use ferrule_format::Digest;

use crate::Config;
use crate::host::{background, largest_file};

/// What a file system spends at least on a file.
const BLOCK: u64 = 4096;
const CHECKSUM_SIZE: usize = size_of::<Digest>();
const EXTENSION: &str = ".ferrule";
const LEDGER: &str = "ferrule.ledger";
/// How exactly last uses are recorded, so that most hits write nothing.
const RECENCY: Duration = Duration::from_secs(60);

pub(crate) struct Disk {
    directory: PathBuf,
    /// In blocks.
    limit: u64,
    sweeping: AtomicBool,
    warned: AtomicBool,
}

impl Disk {
    pub fn new(directory: PathBuf, size: u64) -> Self {
        Self { directory, limit: size / BLOCK, sweeping: false.into(), warned: false.into() }
    }

    pub fn read(&self, key: Digest) -> Option<Vec<u8>> {
        match self.try_read(key) {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            result => self.or_warn(result),
        }
    }

    pub fn write(self: &Arc<Self>, key: Digest, payload: &[u8]) {
        self.or_warn(self.try_write(key, payload));
    }

    /// Trouble with the disk costs only time, and is told once.
    fn or_warn<T>(&self, result: io::Result<T>) -> Option<T> {
        let warn = |error: &io::Error| {
            let again = self.warned.swap(true, Ordering::Relaxed);
            let level = if again { log::Level::Debug } else { log::Level::Warn };
            log::log!(level, "compiling without the cache in {}: {error}", self.directory.display());
        };
        result.inspect_err(warn).ok()
    }

    fn path(&self, key: Digest, suffix: &str) -> PathBuf {
        self.directory.join(format!("{key}{suffix}{EXTENSION}"))
    }

    fn try_read(&self, key: Digest) -> io::Result<Vec<u8>> {
        trust(&fs::metadata(&self.directory)?, &self.directory)?;
        let path = self.path(key, "");
        let (file, metadata) = open(&path, File::options().read(true))?;
        let damaged = || io::Error::other(format!("{} is damaged", path.display()));
        if metadata.len() > self.limit * BLOCK {
            return Err(damaged());
        }
        let mut bytes = vec![0; metadata.len() as usize];
        (&file).read_exact(&mut bytes)?;
        let (payload, stored) = bytes.split_last_chunk::<CHECKSUM_SIZE>().ok_or_else(damaged)?;
        if *stored != checksum(key, payload).0 {
            return Err(damaged());
        }
        if metadata.modified()?.elapsed().is_ok_and(|age| age > RECENCY) {
            // A read-only cache still serves.
            let _ = file.set_modified(SystemTime::now());
        }
        bytes.truncate(payload.len());
        Ok(bytes)
    }

    fn try_write(self: &Arc<Self>, key: Digest, payload: &[u8]) -> io::Result<()> {
        let bytes = [payload, &checksum(key, payload).0].concat();
        let blocks = (bytes.len() as u64).div_ceil(BLOCK);
        if blocks > self.limit / 2 {
            return Ok(());
        }
        let metadata = fs::metadata(&self.directory).or_else(|_| {
            DirBuilder::new().recursive(true).mode(0o700).create(&self.directory)?;
            fs::metadata(&self.directory)
        })?;
        trust(&metadata, &self.directory)?;

        // Charged first, so that what a killed writer leaves behind is counted.
        let (mut ledger, metadata) = self.ledger()?;
        if (bytes.len() as u64).max(metadata.len() + blocks) > largest_file() {
            return Err(ErrorKind::FileTooLarge.into());
        }
        ledger.write_all(&vec![0; blocks as usize])?;
        // SAFETY: `gettid` has no preconditions.
        let temporary = self.path(key, &format!(".{}", unsafe { libc::gettid() }));
        let stored = open(&temporary, File::options().write(true).create_new(true))
            .and_then(|(mut file, _)| file.write_all(&bytes))
            .and_then(|()| fs::rename(&temporary, self.path(key, "")));
        if stored.is_err() {
            let _ = fs::remove_file(&temporary);
        }
        stored.and(self.keep_within_limit(metadata.len() + blocks))
    }

    fn ledger(&self) -> io::Result<(File, Metadata)> {
        open(&self.directory.join(LEDGER), File::options().append(true).create(true))
    }

    /// Sweeps in the background when the cache is nearly full. A writer waits for a sweep only if it is full all the
    /// same, as when every process exits before its sweep is done.
    fn keep_within_limit(self: &Arc<Self>, used: u64) -> io::Result<()> {
        if used > self.limit {
            return self.sweep();
        }
        if used > self.limit - self.limit / 16 && !self.sweeping.swap(true, Ordering::Relaxed) {
            let disk = Arc::clone(self);
            return background("ferrule-sweep", move || {
                disk.or_warn(disk.sweep());
                disk.sweeping.store(false, Ordering::Relaxed);
            });
        }
        Ok(())
    }

    /// Removes the least recently used entries until a quarter of the cache is free. Sweeps that overlap pick the
    /// same entries, so they need no lock.
    fn sweep(&self) -> io::Result<()> {
        let (ledger, before) = self.ledger()?;
        let mut files = entries(&self.directory)?;
        files.sort_unstable();
        let mut used: u64 = files.iter().map(|(_, _, blocks)| blocks).sum();
        for (_, name, blocks) in files {
            if used <= self.limit - self.limit / 4 {
                break;
            }
            let _ = fs::remove_file(self.directory.join(name));
            used -= blocks;
        }
        let added_meanwhile = ledger.metadata()?.len().saturating_sub(before.len());
        ledger.set_len((used + added_meanwhile).min(largest_file()))
    }
}

/// The last use, name and blocks of each entry.
fn entries(directory: &Path) -> io::Result<Vec<(SystemTime, OsString, u64)>> {
    let mut entries = Vec::new();
    for file in fs::read_dir(directory)? {
        let file = file?;
        // The directory may hold the user's own files, and ours may vanish in another process's sweep.
        if file.file_name().to_str().is_some_and(is_entry)
            && let Ok(metadata) = file.metadata()
        {
            entries.push((metadata.modified()?, file.file_name(), metadata.len().div_ceil(BLOCK).max(1)));
        }
    }
    Ok(entries)
}

/// How many entries are on disk, and the bytes that they count for. An error if the directory would not be used.
pub fn usage(config: &Config) -> io::Result<(usize, u64)> {
    let Some(directory) = config.directory.as_deref().filter(|directory| directory.exists()) else { return Ok((0, 0)) };
    trust(&fs::metadata(directory)?, directory)?;
    let entries = entries(directory)?;
    Ok((entries.len(), entries.iter().map(|(_, _, blocks)| blocks * BLOCK).sum()))
}

/// Removes every entry from the disk. Programs may be using the cache meanwhile.
pub fn clear(config: &Config) -> io::Result<()> {
    let Some(directory) = config.directory.as_deref().filter(|directory| directory.exists()) else { return Ok(()) };
    let names = entries(directory)?.into_iter().map(|(_, name, _)| name).chain([LEDGER.into()]);
    names.map(|name| fs::remove_file(directory.join(name))).try_for_each(|removed| match removed {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
        removed => removed,
    })
}

/// Whether a file is an entry, finished or not.
fn is_entry(name: &str) -> bool {
    name.ends_with(EXTENSION) && name.bytes().take_while(u8::is_ascii_hexdigit).count() == 2 * size_of::<Digest>()
}

fn checksum(key: Digest, payload: &[u8]) -> Digest {
    Digest::of(&(key, Digest::of_bytes(payload)))
}

/// Files are checked as well as their directory, which another user could swap if they can write to its parent.
fn open(path: &Path, options: &mut OpenOptions) -> io::Result<(File, Metadata)> {
    let file = options.mode(0o600).custom_flags(libc::O_NOFOLLOW | libc::O_NONBLOCK).open(path)?;
    let metadata = file.metadata()?;
    trust(&metadata, path)?;
    Ok((file, metadata))
}

/// Entries are code that the application will run.
fn trust(metadata: &Metadata, path: &Path) -> io::Result<()> {
    // SAFETY: `geteuid` has no preconditions.
    if metadata.uid() == unsafe { libc::geteuid() } && metadata.mode() & (libc::S_IWGRP | libc::S_IWOTH) == 0 {
        return Ok(());
    }
    Err(io::Error::other(format!("{} is not trusted, because another user can write to it", path.display())))
}

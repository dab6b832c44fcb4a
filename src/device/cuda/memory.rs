//! Allocations. Freed ones are kept for reuse, because the driver takes long to allocate, and to free it waits for every
//! running kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::c_uint;
use std::ops::Deref;
use std::sync::atomic::AtomicU64;

use parking_lot::{Mutex, RwLock};

use super::driver::{Failed, Status};
use super::session::{Current, Session};
use crate::device::{Allocation, MemoryKind};
use crate::error::Result;

/// `CU_MEMHOSTALLOC_PORTABLE | CU_MEMHOSTALLOC_DEVICEMAP`: every GPU reaches it, at the host's address.
const PINNED_FLAGS: c_uint = 0x1 | 0x2;
const MANAGED_ATTACH_GLOBAL: c_uint = 0x1;

/// The most pinned memory that is kept unused.
const IDLE_PINNED: usize = 1 << 30;

/// The size of every pinned block in the process, by its address.
static PINNED: RwLock<BTreeMap<usize, usize>> = RwLock::new(BTreeMap::new());

/// Whether the GPU can reach these bytes of the host directly.
pub fn is_pinned(address: usize, size: usize) -> bool {
    PINNED.read().range(..=address).next_back().is_some_and(|(start, length)| address + size <= start + length)
}

/// Whether the driver takes the address for ordinary memory, which neither Ferrule nor any other user of CUDA has pinned.
pub fn is_ordinary(address: usize, _: &Current) -> bool {
    const MEMORY_TYPE: std::ffi::c_int = 2;
    // SAFETY: the driver only looks the address up.
    unsafe { cu!(cuPointerGetAttribute(&mut 0, MEMORY_TYPE, address)) }.is_err()
}

/// One pool for each [`MemoryKind`].
pub struct Pools([Mutex<Pool>; 3]);

struct Pool {
    kind: MemoryKind,
    /// The size and address of each unused block.
    idle: BTreeSet<(usize, usize)>,
    idle_bytes: usize,
    idle_limit: usize,
    /// Of all blocks, used or not.
    total_bytes: usize,
}

impl Pools {
    pub fn new(device_memory: usize) -> Self {
        let limits = [
            (MemoryKind::Device, device_memory / 8),
            (MemoryKind::Host, IDLE_PINNED),
            (MemoryKind::Shared, device_memory / 32),
        ];
        Self(limits.map(|(kind, idle_limit)| {
            Mutex::new(Pool { kind, idle: BTreeSet::new(), idle_bytes: 0, idle_limit, total_bytes: 0 })
        }))
    }

    fn of(&self, kind: MemoryKind) -> &Mutex<Pool> {
        &self.0[kind as usize]
    }

    pub fn trim(&self, current: &Current) {
        self.0.iter().for_each(|pool| shrink(pool, 0, current));
    }
}

/// Frees unused blocks, the largest first, until at most `keep` bytes of them are left.
fn shrink(pool: &Mutex<Pool>, keep: usize, _: &Current) {
    loop {
        let mut pool = pool.lock();
        let Some((size, address)) = (pool.idle_bytes > keep).then(|| pool.idle.pop_last()).flatten() else { return };
        pool.idle_bytes -= size;
        pool.total_bytes -= size;
        let kind = pool.kind;
        drop(pool);
        // SAFETY: the block is of this kind, and nothing uses it.
        let freed = unsafe {
            if kind == MemoryKind::Host {
                PINNED.write().remove(&address);
                cu!(cuMemFreeHost(address))
            } else {
                cu!(cuMemFree_v2(address))
            }
        };
        freed.unwrap_or_else(|failed| log::debug!("a block was not freed: {failed}"));
    }
}

pub struct Block {
    session: &'static Session,
    kind: MemoryKind,
    address: usize,
    size: usize,
}

pub fn allocate(session: &'static Session, kind: MemoryKind, asked: usize) -> Result<Block> {
    // Sizes within a few percent of each other share blocks. Very large ones are left exact, so that all memory can be had.
    let size = asked.next_multiple_of((asked.next_power_of_two() / 32).clamp(512, 2 << 20));
    let pool = session.pools.of(kind);
    let mut locked = pool.lock();
    if let Some(&(size, address)) = locked.idle.range((size, 0)..=(size + size / 8, usize::MAX)).next() {
        locked.idle.remove(&(size, address));
        locked.idle_bytes -= size;
        return Ok(Block { session, kind, address, size });
    }
    drop(locked);
    let current = session.enter()?;
    let fresh = session.with_room(|| obtain(session, kind, size, &current));
    let address = fresh.map_err(|failed| match failed.status {
        Status::OUT_OF_MEMORY if kind == MemoryKind::Host => {
            error!(CL_OUT_OF_HOST_MEMORY, "{asked} bytes can't be pinned")
        }
        Status::OUT_OF_MEMORY => {
            let free = free_memory(&current).unwrap_or(0);
            error!(CL_MEM_OBJECT_ALLOCATION_FAILURE, "{asked} bytes are asked for, and the GPU has {free} free")
        }
        _ => failed.into(),
    })?;
    pool.lock().total_bytes += size;
    Ok(Block { session, kind, address, size })
}

fn free_memory(_: &Current) -> Result<usize, Failed> {
    // SAFETY: the context is current.
    unsafe { cu!(cuMemGetInfo_v2(out, &mut 0)) }
}

fn obtain(session: &Session, kind: MemoryKind, size: usize, current: &Current) -> Result<usize, Failed> {
    if kind == MemoryKind::Shared {
        // The driver would promise more managed memory than the card has, and then thrash or hang.
        let taken: usize =
            [MemoryKind::Device, kind].iter().map(|&kind| session.pools.of(kind).lock().total_bytes).sum();
        if size > free_memory(current)? || taken + size > session.properties.global_memory as usize {
            return Err(Failed { call: "cuMemGetInfo", status: Status::OUT_OF_MEMORY });
        }
    }
    // SAFETY: the context is current.
    unsafe {
        match kind {
            MemoryKind::Device => cu!(cuMemAlloc_v2(out, size)),
            MemoryKind::Shared => cu!(cuMemAllocManaged(out, size, MANAGED_ATTACH_GLOBAL)),
            MemoryKind::Host => cu!(cuMemHostAlloc(out, size, PINNED_FLAGS))
                .inspect(|&address| _ = PINNED.write().insert(address, size)),
        }
    }
}

impl Allocation for Block {
    fn address(&self) -> usize {
        self.address
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        let pool = self.session.pools.of(self.kind);
        let mut locked = pool.lock();
        locked.idle.insert((self.size, self.address));
        locked.idle_bytes += self.size;
        let (over, keep) = (locked.idle_bytes > locked.idle_limit, locked.idle_limit);
        drop(locked);
        if over && let Ok(current) = self.session.enter() {
            shrink(pool, keep, &current);
        }
    }
}

/// The unused [`Word`]s. Their pages are never freed.
#[derive(Default)]
pub struct Words(Mutex<Vec<&'static AtomicU64>>);

/// A word of pinned memory for the GPU to write, with a cache line to itself.
pub struct Word {
    session: &'static Session,
    word: &'static AtomicU64,
}

impl Word {
    pub fn take(session: &'static Session) -> Result<Self> {
        const PAGE: usize = 256 << 10;
        let mut words = session.words.0.lock();
        loop {
            if let Some(word) = words.pop() {
                return Ok(Self { session, word });
            }
            let _current = session.enter()?;
            // SAFETY: the context is current, and the page is initialised and never freed.
            unsafe {
                let page: usize = cu!(cuMemHostAlloc(out, PAGE, PINNED_FLAGS))?;
                (page as *mut u8).write_bytes(0, PAGE);
                words.extend((page..page + PAGE).step_by(64).map(|address| AtomicU64::from_ptr(address as *mut u64)));
            }
        }
    }
}

impl Deref for Word {
    type Target = AtomicU64;

    fn deref(&self) -> &AtomicU64 {
        self.word
    }
}

impl Drop for Word {
    fn drop(&mut self) {
        self.session.words.0.lock().push(self.word);
    }
}

//! A buffer's bytes: a copy for each device that has used them, and which ranges are current where.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rangemap::RangeMap;

use super::context::{Context, MAX_DEVICES};
use super::timeline::Held;
use crate::device::{Allocation, MemoryKind, Place, Promise, Side};
use crate::error::Result;

/// The slot of the application's own memory, under `CL_MEM_USE_HOST_PTR`.
const HOST: usize = MAX_DEVICES;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Access {
    Read,
    /// May read, and may write some of the bytes.
    Write,
    /// Writes all the bytes and reads none.
    Overwrite,
}

/// What a new buffer holds.
#[derive(Clone, Copy)]
pub enum Contents {
    Undefined,
    /// A copy of the bytes at this address.
    Copied(usize),
    /// The bytes at this address, which stay the buffer's home.
    Lent(usize),
}

pub struct Storage {
    pub size: usize,
    /// The application's memory, if it was lent.
    pub home: Option<usize>,
    /// By the device's slot in the context.
    copies: Box<[OnceLock<Box<dyn Allocation>>]>,
    /// The only copy, in place of those, if the buffer was made while its device was starting.
    promise: Option<Promise>,
    /// The set of slots whose copy of each range is current. Bytes that were never written are in no range.
    current: Mutex<RangeMap<usize, u64>>,
    /// Whether there is only one copy, for good, so that `current` no longer matters.
    settled: AtomicBool,
    /// The pinned memory that every mapping uses, under `CL_MEM_ALLOC_HOST_PTR` and the flags of `cl_nv_create_buffer`.
    pub mirror: OnceLock<Arc<dyn Allocation>>,
}

/// Memory that is not the buffer's to free.
struct Borrowed {
    address: usize,
    _owner: Option<Held>,
}

impl Allocation for Borrowed {
    fn address(&self) -> usize {
        self.address
    }
}

impl Storage {
    /// # Safety
    ///
    /// Copied bytes must be valid now, and lent ones for as long as the storage lives.
    pub unsafe fn new(context: &Context, size: usize, contents: Contents) -> Result<Self> {
        let mut storage = Self {
            size,
            home: None,
            copies: context.devices.iter().map(|_| OnceLock::new()).collect(),
            promise: None,
            current: Mutex::default(),
            settled: AtomicBool::new(false),
            mirror: OnceLock::new(),
        };
        let alone = context.devices.len() == 1;
        if let Contents::Lent(address) = contents {
            storage.home = Some(address);
            let shared = context.pointers.find(address);
            let in_place = alone && context.devices[0].properties().unified_memory;
            if shared.is_some() || (in_place && address % ferrule_format::abi::MAX_ALIGN == 0) {
                let owner = || shared.clone().map(|block| block as Held);
                let borrow = || Box::new(Borrowed { address, _owner: owner() }) as Box<dyn Allocation>;
                storage.copies.iter_mut().for_each(|copy| *copy = borrow().into());
                storage.settled = true.into();
                return Ok(storage);
            }
            // The bytes are fetched at first use, because programs that run on NVIDIA's driver fill them until then.
            storage.current.get_mut().insert(0..size, 1 << HOST);
        }
        if alone && matches!(contents, Contents::Undefined) {
            storage.promise = context.devices[0].backend.promise(size);
        }
        // With several devices, it is not yet known which of them need a copy.
        if matches!(contents, Contents::Copied(_)) || alone && storage.promise.is_none() {
            let slot = context.devices.iter().position(|device| device.max_allocation() >= size as u64).unwrap_or(0);
            let device = &context.devices[slot];
            let allocation = context.allocate(device, MemoryKind::Device, size)?;
            if let Contents::Copied(address) = contents {
                let (from, to) =
                    (Place::linear(Side::Host, address), Place::linear(Side::Device, allocation.address()));
                // SAFETY: the caller vouches for the source, and the allocation has the size.
                unsafe { device.copy(from, to, size) }?;
                if !alone {
                    storage.current.get_mut().insert(0..size, 1 << slot);
                }
            }
            storage.copies[slot] = allocation.into();
        }
        storage.settled = (alone && storage.home.is_none()).into();
        Ok(storage)
    }

    /// Storage in pinned memory, which every device and every mapping uses in place.
    ///
    /// # Safety
    ///
    /// Copied bytes must be valid now.
    pub unsafe fn on_host(context: &Context, size: usize, contents: Contents) -> Result<Self> {
        let pinned = Arc::<dyn Allocation>::from(context.allocate(context.allocator(), MemoryKind::Host, size)?);
        let address = pinned.address();
        if let Contents::Copied(from) = contents {
            // SAFETY: the caller vouches for the source, and the allocation is new and has the size.
            unsafe { std::ptr::copy_nonoverlapping(from as *const u8, address as *mut u8, size) };
        }
        let borrow = |_| OnceLock::from(Box::new(Borrowed { address, _owner: None }) as Box<dyn Allocation>);
        let copies = context.devices.iter().map(borrow).collect();
        Ok(Self {
            size,
            home: None,
            copies,
            promise: None,
            current: Mutex::default(),
            settled: true.into(),
            mirror: pinned.into(),
        })
    }

    /// Whether the application may reach a device's copy without a command.
    pub fn is_shared_with_host(&self) -> bool {
        self.home.is_some() || self.mirror.get().is_some_and(|mirror| Some(mirror.address()) == self.settled_address())
    }

    /// The address of the device's copy, which is allocated if there is none.
    pub fn address(&self, context: &Context, slot: usize) -> Result<usize> {
        if let Some(promise) = &self.promise {
            return Ok(promise.wait().as_ref().map_err(Clone::clone)?.address());
        }
        if let Some(copy) = self.copies[slot].get() {
            return Ok(copy.address());
        }
        let copy = context.devices[slot].backend.allocate(MemoryKind::Device, self.size)?;
        Ok(self.copies[slot].get_or_init(|| copy).address())
    }

    /// The address of the only copy, if there will never be another.
    pub fn settled_address(&self) -> Option<usize> {
        let copy = self.copies[0].get().or_else(|| self.promise.as_ref()?.get()?.as_ref().ok());
        copy.filter(|_| self.settled.load(Acquire)).map(|copy| copy.address())
    }

    /// The address of the device's copy, if [`Storage::acquire`] would have nothing to allocate or move.
    pub fn resident(&self, slot: usize, range: Range<usize>) -> Option<usize> {
        self.settled_address().or_else(|| {
            let stale = self.current.lock().overlapping(&range).any(|(_, slots)| slots & (1 << slot) == 0);
            self.copies[slot].get().filter(|_| !stale).map(|copy| copy.address())
        })
    }

    /// Makes a range current on a device, for a command that is being submitted there, and returns the copy's address.
    ///
    /// The range's last writer on another device is complete, because commands wait for other devices on the host.
    pub fn acquire(&self, context: &Context, slot: usize, range: Range<usize>, access: Access) -> Result<usize> {
        if let Some(address) = self.settled_address() {
            return Ok(address);
        }
        let address = self.address(context, slot)?;
        let mut current = self.current.lock();
        if access != Access::Overwrite {
            let stale = current.overlapping(&range).filter(|(_, slots)| *slots & (1 << slot) == 0);
            let clipped = stale.map(|(part, &slots)| (part.start.max(range.start)..part.end.min(range.end), slots));
            for (part, slots) in clipped.collect::<Vec<_>>() {
                self.fetch(context, slots.trailing_zeros() as usize, slot, part.clone())?;
                current.insert(part, slots | 1 << slot);
            }
        }
        if access != Access::Read {
            current.insert(range, 1 << slot);
        }
        if self.copies.len() == 1 && current.iter().all(|(_, slots)| slots & 1 != 0) {
            self.settled.store(true, Release);
        }
        Ok(address)
    }

    fn fetch(&self, context: &Context, source: usize, destination: usize, range: Range<usize>) -> Result<()> {
        let is_gpu = |slot: usize| slot != HOST && !context.devices[slot].properties().unified_memory;
        let place = |slot: usize| -> Result<Place> {
            let base = match self.home {
                Some(home) if slot == HOST => home,
                _ => self.address(context, slot)?,
            };
            Ok(Place::linear(if is_gpu(slot) { Side::Device } else { Side::Host }, base + range.start))
        };
        let copier = if is_gpu(source) && !is_gpu(destination) { source } else { destination };
        log::debug!("moving {} bytes of a buffer to device {destination}", range.len());
        // SAFETY: the range lies in the storage, and so in each of its copies.
        unsafe { context.devices[copier].copy(place(source)?, place(destination)?, range.len()) }
    }
}

//! Memory that kernels and the host name by address: shared virtual memory, and Intel's unified shared memory.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use ferrule_format::abi::MAX_ALIGN;
use opencl_sys::*;
use parking_lot::RwLock;

use super::command::Command;
use super::context::Context;
use super::mapping::map_access;
use super::platform::Device;
use super::queue::Request;
use crate::device::{Allocation, MemoryKind, Side};
use crate::error::Result;

/// A context's allocations, by address.
#[derive(Default)]
pub struct Pointers(RwLock<BTreeMap<usize, Arc<Block>>>);

pub struct Block {
    allocation: Box<dyn Allocation>,
    pub size: usize,
    pub kind: MemoryKind,
    /// The device that the application named.
    pub device: Option<Arc<Device>>,
    /// Its `cl_mem_alloc_flags_intel`.
    pub flags: u64,
}

impl Block {
    pub fn address(&self) -> usize {
        self.allocation.address()
    }

    /// How `device` reaches the block in a copy.
    pub(super) fn side(&self, device: &Device) -> Result<Side> {
        let owner_is_gpu = self.device.as_ref().is_some_and(|owner| !owner.properties().unified_memory);
        match self.kind {
            MemoryKind::Shared => Ok(Side::Device),
            MemoryKind::Device if owner_is_gpu && device.properties().unified_memory => {
                bail!(CL_INVALID_VALUE, "the CPU can't reach the GPU's memory at {:#x}", self.address())
            }
            MemoryKind::Device if owner_is_gpu || device.properties().unified_memory => Ok(Side::Device),
            MemoryKind::Device | MemoryKind::Host => Ok(Side::Host),
        }
    }
}

impl Pointers {
    /// The allocation that holds `address`.
    pub fn find(&self, address: usize) -> Option<Arc<Block>> {
        let blocks = self.0.read();
        let (start, block) = blocks.range(..=address).next_back()?;
        (address - start < block.size).then(|| block.clone())
    }
}

impl Context {
    pub fn allocate_svm(&self, flags: cl_svm_mem_flags, size: usize, alignment: usize) -> Result<usize> {
        let coarse = matches!(flags, 0 | CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY);
        ensure!(coarse, CL_INVALID_VALUE, "{flags:#x} are not the flags of coarse-grained memory");
        self.allocate_pointer(MemoryKind::Shared, None, 0, size, alignment)
    }

    pub fn allocate_pointer(
        &self,
        kind: MemoryKind,
        device: Option<Arc<Device>>,
        flags: u64,
        size: usize,
        alignment: usize,
    ) -> Result<usize> {
        device.as_ref().map(|device| self.slot(device)).transpose()?;
        let possible = alignment == 0 || (alignment.is_power_of_two() && alignment <= MAX_ALIGN);
        ensure!(possible, CL_INVALID_VALUE, "the alignment {alignment} is no power of two up to {MAX_ALIGN}");
        let owner = device.as_ref().filter(|_| kind == MemoryKind::Device).unwrap_or(self.allocator());
        let most = owner.max_allocation();
        ensure!(size != 0 && size as u64 <= most, CL_INVALID_BUFFER_SIZE, "{size} bytes is not from 1 to {most}");
        let allocation =
            self.allocate(owner, kind, size).map_err(|error| error!(CL_OUT_OF_RESOURCES, "{}", error.reason))?;
        let address = allocation.address();
        self.pointers.0.write().insert(address, Arc::new(Block { allocation, size, kind, device, flags }));
        Ok(address)
    }

    /// Frees the allocation that starts at `address`. With `wait`, every queue finishes first.
    pub fn free_pointer(&self, address: usize, wait: bool) -> Result<()> {
        if address == 0 {
            return Ok(());
        }
        let block = self.pointers.0.write().remove(&address);
        let block =
            block.ok_or_else(|| error!(CL_INVALID_VALUE, "no allocation of the context starts at {address:#x}"))?;
        for queue in self.queues() {
            // Earlier commands may reach the block through any pointer, so it is not reused before they end.
            let request = Request { command_type: CL_COMMAND_MARKER, after: &[], blocking: wait, wants_event: false };
            queue.enqueue(Command::Keep(block.clone()), request)?;
        }
        Ok(())
    }

    /// The command that moves these ranges of shared memory. An empty range stands for its whole allocation.
    pub fn migrate_pointers(&self, ranges: &[(usize, usize)], flags: cl_mem_migration_flags) -> Result<Command> {
        let to = migration_side(flags)?;
        let mut shared = Vec::new();
        for &(address, size) in ranges {
            let (block, range) = self.locate(address, size)?;
            shared.extend((block.kind == MemoryKind::Shared).then_some(range));
        }
        Ok(Command::Prefetch { ranges: shared, to })
    }

    /// The command that maps shared memory, whose pages would otherwise come to the host one fault at a time.
    pub fn map_pointer(&self, address: usize, size: usize, flags: cl_map_flags) -> Result<Command> {
        map_access(flags)?;
        ensure!(size != 0, CL_INVALID_VALUE, "the size is zero");
        self.migrate_pointers(&[(address, size)], CL_MIGRATE_MEM_OBJECT_HOST)
    }

    fn locate(&self, address: usize, size: usize) -> Result<(Arc<Block>, Range<usize>)> {
        let Some(block) = self.pointers.find(address) else {
            bail!(CL_INVALID_VALUE, "{address:#x} is in no allocation of the context");
        };
        let whole = block.address()..block.address() + block.size;
        ensure!(
            size <= whole.end - address,
            CL_INVALID_VALUE,
            "{size} bytes at {address:#x} run past their allocation"
        );
        Ok((block, if size == 0 { whole } else { address..address + size }))
    }
}

pub fn migration_side(flags: cl_mem_migration_flags) -> Result<Side> {
    match flags & !CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED {
        0 => Ok(Side::Device),
        CL_MIGRATE_MEM_OBJECT_HOST => Ok(Side::Host),
        _ => bail!(CL_INVALID_VALUE, "{flags:#x} is not a valid set of migration flags"),
    }
}

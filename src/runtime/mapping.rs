//! Mapping a buffer is a read into host memory, and unmapping it a write from there. Where that memory is the buffer's
//! own, the copy has the same address at both ends, and is skipped.

use std::sync::Arc;

use opencl_sys::*;

use super::buffer::Buffer;
use super::command::Command;
use super::event::Event;
use super::queue::{Queue, Request};
use super::region::{Region, Shape};
use super::timeline::Held;
use crate::device::{Allocation, MemoryKind};
use crate::error::Result;

pub(super) struct Mapping {
    address: usize,
    /// In the buffer. The host sees the box with the same pitches.
    shape: Shape,
    extent: [usize; 3],
    writes: bool,
    staging: Option<Held>,
}

impl Mapping {
    fn host(&self) -> Region {
        Region::host(Shape { offset: self.address, ..self.shape }, self.staging.clone())
    }
}

/// Whether a mapping with these flags must show the current bytes, and whether it may change them.
pub(super) fn map_access(flags: cl_map_flags) -> Result<(bool, bool)> {
    match flags {
        CL_MAP_READ => Ok((true, false)),
        CL_MAP_WRITE_INVALIDATE_REGION => Ok((false, true)),
        _ if flags & !(CL_MAP_READ | CL_MAP_WRITE) == 0 => Ok((true, true)),
        _ => bail!(CL_INVALID_VALUE, "{flags:#x} is not a valid set of map flags"),
    }
}

impl Buffer {
    /// Returns the mapping's address, and the command's event.
    ///
    /// The specification refuses mappings for writing that overlap, but programs for NVIDIA's driver make them.
    pub fn map(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        offset: usize,
        size: usize,
        request: Request<'_>,
    ) -> Result<(usize, Option<Arc<Event>>)> {
        self.check_is_plain()?;
        self.map_box(queue, flags, Shape::linear(offset), [size, 1, 1], request)
    }

    pub(super) fn map_box(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        flags: cl_map_flags,
        shape: Shape,
        extent: [usize; 3],
        request: Request<'_>,
    ) -> Result<(usize, Option<Arc<Event>>)> {
        let (region, size) = (Region::memory(queue, self, shape, extent)?, shape.span(extent)?.len());
        ensure!(size != 0, CL_INVALID_VALUE, "the size is zero");
        let (fetches, writes) = map_access(flags)?;
        self.check_host_access(flags & CL_MAP_READ != 0, flags & !CL_MAP_READ != 0)?;
        let (address, staging) = self.host_view(self.offset + shape.offset, size)?;
        let mapping = Mapping { address, shape, extent, writes, staging };
        let command = match fetches {
            true => Command::transfer(region, mapping.host(), extent),
            false => Command::Marker,
        };
        let event = queue.enqueue(command, request)?;
        self.mappings.lock().push(mapping);
        Ok((address, event))
    }

    pub fn unmap(
        self: &Arc<Self>,
        queue: &Arc<Queue>,
        address: usize,
        request: Request<'_>,
    ) -> Result<Option<Arc<Event>>> {
        queue.context.owns(&self.context, "buffer")?;
        request.after.iter().try_for_each(|event| queue.context.owns(&event.context, "event"))?;
        let mut mappings = self.mappings.lock();
        let Some(index) = mappings.iter().rposition(|mapping| mapping.address == address) else {
            bail!(CL_INVALID_VALUE, "{address:#x} is not a mapping of this buffer");
        };
        let mapping = mappings.remove(index);
        drop(mappings);
        let extent = mapping.extent;
        let region = Region::memory(queue, self, mapping.shape, extent)?;
        let command = match mapping.writes {
            true => Command::transfer(mapping.host(), region, extent),
            false => Command::Keep(mapping.staging.unwrap_or_else(|| self.clone())),
        };
        queue.enqueue(command, request)
    }

    pub fn map_count(&self) -> usize {
        self.mappings.lock().len()
    }

    /// Where the host sees `size` bytes at `offset` of the storage, and what keeps that memory alive.
    fn host_view(&self, offset: usize, size: usize) -> Result<(usize, Option<Held>)> {
        let (storage, device) = (&self.storage, self.context.allocator());
        let in_place = storage.settled_address().filter(|_| device.properties().unified_memory);
        if let Some(base) = storage.home.or(in_place) {
            return Ok((base + offset, None));
        }
        let pin = |size| {
            let allocation = self.context.allocate(device, MemoryKind::Host, size);
            allocation.map(Arc::<dyn Allocation>::from).map_err(|error| error!(CL_MAP_FAILURE, "{}", error.reason))
        };
        if self.flags & CL_MEM_ALLOC_HOST_PTR == 0 && !self.properties.is_pinned && storage.mirror.get().is_none() {
            let staging = pin(size)?;
            return Ok((staging.address(), Some(staging)));
        }
        if storage.mirror.get().is_none() {
            storage.mirror.set(pin(storage.size)?).unwrap_or_default();
        }
        Ok((storage.mirror.wait().address() + offset, None))
    }
}

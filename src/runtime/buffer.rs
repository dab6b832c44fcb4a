//! Buffers and sub-buffers.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use opencl_sys::*;
use parking_lot::Mutex;

use super::context::Context;
use super::image::Image;
use super::mapping::Mapping;
use super::object::{Destructors, Header, object};
use super::platform::Device;
use super::storage::{Access, Contents, Storage};
use crate::error::Result;

const DEVICE_ACCESS: cl_mem_flags = CL_MEM_READ_WRITE | CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY;
const HOST_ACCESS: cl_mem_flags = CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS;
pub const HOST_MEMORY: cl_mem_flags = CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR | CL_MEM_COPY_HOST_PTR;

#[repr(C)]
pub struct Buffer {
    header: Header,
    /// Set from the start if the bytes are an image's.
    pub image: OnceLock<Image>,
    /// Dropped before the context, so that the device's pool has the memory back when it is emptied.
    pub(super) storage: Arc<Storage>,
    pub(super) mappings: Mutex<Vec<Mapping>>,
    pub parent: Option<Arc<Buffer>>,
    pub context: Arc<Context>,
    pub flags: cl_mem_flags,
    /// Within the storage.
    pub offset: usize,
    pub size: usize,
    pub properties: BufferProperties,
    pub destructors: Destructors<Self>,
}

object!(
    Buffer,
    b"FeBu",
    CL_INVALID_MEM_OBJECT,
    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    },
    // The application may now make no further call until a destructor callback has run.
    fn abandoned(self: &Arc<Self>) {
        let awaited = |buffer: &Arc<Self>| !buffer.destructors.is_empty();
        if Arc::strong_count(self) > 1 && (awaited(self) || self.parent.as_ref().is_some_and(awaited)) {
            self.context.awaits_destructors.store(true, Relaxed);
            self.context.queues().iter().for_each(|queue| queue.retire_soon());
        }
    }
);

#[derive(Default)]
pub struct BufferProperties {
    /// As the application gave them.
    pub list: Vec<cl_mem_properties>,
    /// Whether kernels may be given the buffer's address, under `cl_ext_buffer_device_address`.
    pub addressable: bool,
    /// Whether its only copy is in pinned host memory, where kernels and mappings both reach it. Lent memory stays the
    /// buffer's home regardless.
    pub stays_on_host: bool,
    /// Whether its mappings all use one block of pinned memory, as under `CL_MEM_ALLOC_HOST_PTR`.
    pub is_pinned: bool,
}

impl Buffer {
    /// # Safety
    ///
    /// `host`, if not zero, must be the address of `size` bytes, valid for as long as `flags` say.
    pub unsafe fn new(
        context: &Arc<Context>,
        properties: BufferProperties,
        flags: cl_mem_flags,
        size: usize,
        host: usize,
    ) -> Result<Arc<Self>> {
        check_flags(flags, HOST_MEMORY)?;
        let most = context.max_allocation();
        ensure!(size != 0 && size as u64 <= most, CL_INVALID_BUFFER_SIZE, "{size} bytes is not from 1 to {most}");
        let contents = match (flags & (CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR), host) {
            (0, 0) => Contents::Undefined,
            (0, _) => bail!(CL_INVALID_HOST_PTR, "there is a host pointer, but no flag that uses or copies it"),
            (_, 0) => bail!(CL_INVALID_HOST_PTR, "the flags ask for a host pointer, and it is null"),
            (CL_MEM_USE_HOST_PTR, _) => Contents::Lent(host),
            _ => Contents::Copied(host),
        };
        if let Some(block) = context.pointers.find(host) {
            let inside = size <= block.address() + block.size - host;
            ensure!(inside, CL_INVALID_BUFFER_SIZE, "{size} bytes run past the end of the shared allocation");
        }
        // SAFETY: the caller vouches for the host memory.
        let storage = Arc::new(unsafe {
            match contents {
                Contents::Undefined | Contents::Copied(_) if properties.stays_on_host => {
                    Storage::on_host(context, size, contents)
                }
                _ => Storage::new(context, size, contents),
            }
        }?);
        let flags = if flags == 0 { CL_MEM_READ_WRITE } else { flags };
        let buffer = Self::over(context, storage, None, flags, 0..size, properties);
        if buffer.properties.addressable {
            buffer.device_addresses()?;
            context.addressable.add(&buffer);
        }
        Ok(buffer)
    }

    pub fn sub_buffer(self: &Arc<Self>, flags: cl_mem_flags, origin: usize, size: usize) -> Result<Arc<Self>> {
        ensure!(self.parent.is_none(), CL_INVALID_MEM_OBJECT, "a sub-buffer can't have sub-buffers");
        self.check_is_plain()?;
        let properties = BufferProperties { list: Vec::new(), ..self.properties };
        let view = self.view(flags, origin..origin.saturating_add(size), properties)?;
        ensure!(size != 0, CL_INVALID_BUFFER_SIZE, "the size is zero");
        let inside = origin.checked_add(size).is_some_and(|end| end <= self.size);
        ensure!(inside, CL_INVALID_VALUE, "{size} bytes at {origin} are outside the buffer of {} bytes", self.size);
        let aligned = self.context.devices.iter().any(|device| origin.is_multiple_of(device.properties().alignment));
        ensure!(aligned, CL_MISALIGNED_SUB_BUFFER_OFFSET, "the origin {origin} is not aligned for any device");
        Ok(view)
    }

    /// Another object for some of these bytes, which the caller checks. Its flags allow no more than this one's.
    pub(super) fn view(
        self: &Arc<Self>,
        flags: cl_mem_flags,
        range: Range<usize>,
        properties: BufferProperties,
    ) -> Result<Arc<Self>> {
        check_flags(flags, 0)?;
        let narrow = |group: cl_mem_flags, always: cl_mem_flags| match (self.flags & group, flags & group) {
            (inherited, 0) => Ok(inherited),
            (0 | CL_MEM_READ_WRITE, asked) => Ok(asked),
            (inherited, asked) if asked == inherited || asked == always => Ok(asked),
            _ => Err(error!(CL_INVALID_VALUE, "the flags {flags:#x} allow more than the buffer's, {:#x}", self.flags)),
        };
        let flags =
            narrow(DEVICE_ACCESS, 0)? | narrow(HOST_ACCESS, CL_MEM_HOST_NO_ACCESS)? | (self.flags & HOST_MEMORY);
        let (storage, range) = (self.storage.clone(), self.within_storage(range));
        Ok(Self::over(&self.context, storage, Some(self.clone()), flags, range, properties))
    }

    pub fn check_is_plain(&self) -> Result<()> {
        ensure!(self.image.get().is_none(), CL_INVALID_MEM_OBJECT, "the memory object is an image, not a buffer");
        Ok(())
    }

    fn over(
        context: &Arc<Context>,
        storage: Arc<Storage>,
        parent: Option<Arc<Self>>,
        flags: cl_mem_flags,
        range: Range<usize>,
        properties: BufferProperties,
    ) -> Arc<Self> {
        Arc::new(Self {
            header: Header::new::<Self>(),
            image: OnceLock::new(),
            storage,
            mappings: Mutex::default(),
            parent,
            context: context.clone(),
            flags,
            offset: range.start,
            size: range.len(),
            properties,
            destructors: Destructors::new(),
        })
    }

    /// The application's memory, under `CL_MEM_USE_HOST_PTR`.
    pub fn host_address(&self) -> Option<usize> {
        self.storage.home.map(|home| home + self.offset)
    }

    /// The buffer's address on each device of its context.
    pub fn device_addresses(&self) -> Result<Vec<usize>> {
        ensure!(
            self.properties.addressable,
            CL_INVALID_OPERATION,
            "the buffer lacks CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT"
        );
        let slots = 0..self.context.devices.len();
        slots.map(|slot| Ok(self.storage.address(&self.context, slot)? + self.offset)).collect()
    }

    /// The addressable buffer that holds `address` on some device, and the offset in it.
    pub fn at_address(context: &Context, address: usize) -> Option<(Arc<Self>, usize)> {
        context.addressable.live().into_iter().find_map(|buffer| {
            let mut offsets = buffer.device_addresses().ok()?.into_iter().map(|base| address.wrapping_sub(base));
            offsets.find(|&offset| offset < buffer.size).map(|offset| (buffer, offset))
        })
    }

    /// A sub-buffer may suit only some of its context's devices.
    pub(super) fn check_alignment(&self, device: &Device) -> Result<()> {
        let (origin, alignment) = (self.offset, device.properties().alignment);
        ensure!(
            origin.is_multiple_of(alignment),
            CL_MISALIGNED_SUB_BUFFER_OFFSET,
            "a sub-buffer starts at {origin}, and this device needs a multiple of {alignment}"
        );
        Ok(())
    }

    pub fn check_host_access(&self, reads: bool, writes: bool) -> Result<()> {
        let unreadable = self.flags & (CL_MEM_HOST_WRITE_ONLY | CL_MEM_HOST_NO_ACCESS) != 0;
        let unwritable = self.flags & (CL_MEM_HOST_READ_ONLY | CL_MEM_HOST_NO_ACCESS) != 0;
        ensure!(!(reads && unreadable), CL_INVALID_OPERATION, "the buffer's flags forbid the host to read it");
        ensure!(!(writes && unwritable), CL_INVALID_OPERATION, "the buffer's flags forbid the host to write it");
        Ok(())
    }

    /// As [`Storage::resident`], for this buffer's part of the storage.
    pub(super) fn resident(&self, slot: usize, range: Range<usize>) -> Option<usize> {
        Some(self.storage.resident(slot, self.within_storage(range))? + self.offset)
    }

    /// As [`Storage::acquire`], for this buffer's part of the storage.
    pub(super) fn acquire(&self, slot: usize, range: Range<usize>, access: Access) -> Result<usize> {
        if let Some(image) = self.image.get().filter(|_| access != Access::Read) {
            image.textures.outdate();
        }
        Ok(self.storage.acquire(&self.context, slot, self.within_storage(range), access)? + self.offset)
    }

    fn within_storage(&self, range: Range<usize>) -> Range<usize> {
        self.offset + range.start..self.offset + range.end
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        self.destructors.run(self);
    }
}

/// Checks memory flags, among which only `host_memory` may say where the memory is.
pub fn check_flags(flags: cl_mem_flags, host_memory: cl_mem_flags) -> Result<()> {
    let unknown = flags & !(DEVICE_ACCESS | HOST_ACCESS | host_memory);
    ensure!(unknown == 0, CL_INVALID_VALUE, "the flags {unknown:#x} are not valid here");
    let exclusive = [
        DEVICE_ACCESS,
        HOST_ACCESS,
        CL_MEM_USE_HOST_PTR | CL_MEM_ALLOC_HOST_PTR,
        CL_MEM_USE_HOST_PTR | CL_MEM_COPY_HOST_PTR,
    ];
    for group in exclusive {
        ensure!(
            (flags & group).count_ones() <= 1,
            CL_INVALID_VALUE,
            "the flags {:#x} exclude each other",
            flags & group
        );
    }
    Ok(())
}

//! Images: buffers whose bytes are rows of pixels.
//!
//! They have a buffer's storage, residency and mappings, and their transfers are copies of boxes.

mod commands;
pub mod geometry;
pub mod sampler;
pub(super) mod textures;

use std::sync::Arc;

use ferrule_format::image::{Descriptor, ImageAccess, ImageType};
use opencl_sys::*;

pub use self::commands::Pixels;
use self::geometry::Geometry;
use self::textures::Textures;
use super::buffer::{Buffer, BufferProperties};
use super::context::Context;
use super::platform::Device;
use super::region::Shape;
use super::storage::Access;
use crate::device::{Place, Side};
use crate::error::Result;

pub struct Image {
    pub geometry: Geometry,
    /// Of its storage.
    pitches: [usize; 2],
    /// Those that the application gave or implied, which queries return.
    pub declared_pitches: [usize; 2],
    pub(super) textures: Textures,
}

impl Image {
    /// # Safety
    ///
    /// `host`, if not zero, must be the address of an image of these pitches, valid for as long as `flags` say.
    pub unsafe fn create(
        context: &Arc<Context>,
        properties: BufferProperties,
        flags: cl_mem_flags,
        geometry: Geometry,
        pitches: [usize; 2],
        host: usize,
    ) -> Result<Arc<Buffer>> {
        ensure!(host != 0 || pitches == [0; 2], CL_INVALID_IMAGE_DESCRIPTOR, "there are pitches but no host pointer");
        let (declared, extent) = (declared_pitches(&geometry, pitches)?, geometry.extent(geometry.size));
        let pitches = if flags & CL_MEM_USE_HOST_PTR != 0 { declared } else { geometry.own_pitches() };
        let (size, most) = (span(pitches, extent)?, context.max_allocation());
        ensure!(size as u64 <= most, CL_MEM_OBJECT_ALLOCATION_FAILURE, "the image takes {size} bytes, of {most}");

        let repacks = flags & CL_MEM_COPY_HOST_PTR != 0 && host != 0 && pitches != declared;
        if !repacks {
            // SAFETY: the pitches are the application's, so its memory has `size` bytes.
            let buffer = unsafe { Buffer::new(context, properties, flags, size, host) }?;
            return Ok(Self::attach(buffer, geometry, pitches, declared));
        }
        // SAFETY: there is no host memory.
        let mut buffer = unsafe { Buffer::new(context, properties, flags & !CL_MEM_COPY_HOST_PTR, size, 0) }?;
        Arc::get_mut(&mut buffer).expect("nothing else knows of it yet").flags = flags;
        let slot = context.devices.iter().position(|device| device.max_allocation() >= size as u64).unwrap_or(0);
        let from = Place { side: Side::Host, address: host, pitches: declared };
        let to = Place { side: Side::Device, address: buffer.acquire(slot, 0..size, Access::Overwrite)?, pitches };
        // SAFETY: the caller vouches for the source, and the storage spans the box.
        unsafe { context.devices[slot].copy_box(from, to, extent) }?;
        Ok(Self::attach(buffer, geometry, pitches, declared))
    }

    /// An image that shares the memory of a buffer, or of a 2D image that has another channel order.
    pub fn over(
        parent: &Arc<Buffer>,
        properties: BufferProperties,
        flags: cl_mem_flags,
        geometry: Geometry,
        given: [usize; 2],
    ) -> Result<Arc<Buffer>> {
        let declared = declared_pitches(&geometry, given)?;
        let (pitches, declared) = match (geometry.ty, parent.image.get()) {
            (ImageType::LineBuffer | ImageType::Plane, None) => (declared, declared),
            (ImageType::Plane, Some(other)) => {
                let (ours, theirs) = (geometry.format, other.geometry.format);
                let same_rows = given[0] == 0 || declared == other.declared_pitches;
                let alike = same_rows && Geometry { format: theirs, ..geometry } == other.geometry;
                ensure!(alike, CL_INVALID_IMAGE_DESCRIPTOR, "the two images differ in type, size or pitch");
                let compatible = ours.reinterprets(&theirs);
                ensure!(compatible, CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the two images' formats are not compatible");
                (other.pitches, other.declared_pitches)
            }
            _ => bail!(CL_INVALID_IMAGE_DESCRIPTOR, "an image of this type can't share that memory object"),
        };
        let (size, room) = (span(pitches, geometry.extent(geometry.size))?, parent.size);
        ensure!(size <= room, CL_INVALID_IMAGE_SIZE, "the image takes {size} bytes, and its buffer has {room}");
        Ok(Self::attach(parent.view(flags, 0..size, properties)?, geometry, pitches, declared))
    }

    fn attach(buffer: Arc<Buffer>, geometry: Geometry, pitches: [usize; 2], declared: [usize; 2]) -> Arc<Buffer> {
        buffer.image.get_or_init(|| Self {
            geometry,
            pitches,
            declared_pitches: declared,
            textures: Textures::default(),
        });
        buffer
    }

    pub fn of(buffer: &Buffer) -> Result<&Self> {
        buffer.image.get().ok_or_else(|| error!(CL_INVALID_MEM_OBJECT, "the memory object is a buffer, not an image"))
    }

    /// The answer to `CL_MEM_SIZE`.
    pub fn declared_size(&self) -> usize {
        self.declared_pitches[1].saturating_mul(self.geometry.size[2])
    }

    /// The bytes of its slot in a kernel's argument block, as far as they are the same on every device.
    pub(super) fn descriptor(&self) -> Descriptor {
        self.geometry.descriptor(self.pitches)
    }

    /// Its form as a kernel's argument on a device. `buffer` is the one that it belongs to.
    pub(super) fn form(&self, buffer: &Buffer, access: ImageAccess, device: &Device) -> u64 {
        self.geometry.format.form(access, self.can_have_textures(buffer, device))
    }
}

/// Checks the pitches of an image's descriptor, and works out those that are zero.
fn declared_pitches(geometry: &Geometry, given: [usize; 2]) -> Result<[usize; 2]> {
    let pitches = geometry.given_pitches(given, geometry.size);
    let [row, slice] = pitches.map_err(|error| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{}", error.reason))?;
    let pixel = geometry.format.pixel_size();
    let whole = row % pixel == 0 && slice % row == 0;
    ensure!(whole, CL_INVALID_IMAGE_DESCRIPTOR, "the pitches {given:?} are not of whole pixels and whole rows");
    let reachable = geometry.size[1] == 1 || u32::try_from(row).is_ok();
    ensure!(reachable, CL_INVALID_IMAGE_SIZE, "rows are {row} bytes apart, which is 4 GiB or more");
    span([row, slice], geometry.extent(geometry.size))?;
    Ok([row, slice])
}

/// The bytes from an image's first pixel to just past its last.
fn span(pitches: [usize; 2], extent: [usize; 3]) -> Result<usize> {
    let span = Shape { offset: 0, pitches }.span(extent);
    span.map(|span| span.end).map_err(|_| error!(CL_INVALID_IMAGE_SIZE, "the image's size overflows"))
}

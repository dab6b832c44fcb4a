//! The commands that move pixels.

use std::sync::Arc;

use bytemuck::bytes_of;
use ferrule_format::image::ImageAccess;
use opencl_sys::cl_map_flags;

use super::Image;
use crate::device::Side;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::command::Command;
use crate::runtime::driver_kernels;
use crate::runtime::event::Event;
use crate::runtime::launch::{Launch, Operand};
use crate::runtime::ndrange::NdRange;
use crate::runtime::queue::{Queue, Request};
use crate::runtime::region::{Region, Shape};

const FILL_GROUP_SIZE: usize = 256;
/// For each work-item.
const FILL_ROWS: u32 = 8;

/// A box of pixels that lies within an image of the queue's context.
pub struct Pixels<'a> {
    queue: &'a Arc<Queue>,
    buffer: &'a Arc<Buffer>,
    image: &'a Image,
    origin: [usize; 3],
    region: [usize; 3],
    shape: Shape,
}

impl<'a> Pixels<'a> {
    pub fn new(queue: &'a Arc<Queue>, buffer: &'a Arc<Buffer>, origin: [usize; 3], region: [usize; 3]) -> Result<Self> {
        let image = Image::of(buffer)?;
        queue.context.owns(&buffer.context, "image")?;
        let shape = image.geometry.locate(image.pitches, origin, region)?;
        Ok(Self { queue, buffer, image, origin, region, shape })
    }

    fn extent(&self) -> [usize; 3] {
        self.image.geometry.extent(self.region)
    }

    fn in_memory(&self) -> Result<Region> {
        Region::memory(self.queue, self.buffer, self.shape, self.extent())
    }

    /// Moves them to or from the host.
    ///
    /// # Safety
    ///
    /// As for [`Region::pointer`].
    pub unsafe fn transfer(self, host: usize, pitches: [usize; 2], to: Side) -> Result<Command> {
        let pitches = self.image.geometry.given_pitches(pitches, self.region)?;
        // SAFETY: as the caller promises.
        let host = unsafe { Region::pointer(self.queue, host, Shape { offset: 0, pitches }, self.extent()) }?;
        self.buffer.check_host_access(to == Side::Host, to == Side::Device)?;
        Ok(match to {
            Side::Host => Command::transfer(self.in_memory()?, host, self.extent()),
            Side::Device => Command::transfer(host, self.in_memory()?, self.extent()),
        })
    }

    pub fn copy_to(self, other: Self) -> Result<Command> {
        let same = self.image.geometry.format == other.image.geometry.format;
        ensure!(same, CL_IMAGE_FORMAT_MISMATCH, "the two images have different formats");
        Command::copy(self.in_memory()?, other.in_memory()?, self.extent())
    }

    pub fn copy_to_buffer(self, buffer: &Arc<Buffer>, offset: usize) -> Result<Command> {
        Command::copy(self.in_memory()?, self.packed_in(buffer, offset)?, self.extent())
    }

    pub fn copy_from_buffer(self, buffer: &Arc<Buffer>, offset: usize) -> Result<Command> {
        Command::copy(self.packed_in(buffer, offset)?, self.in_memory()?, self.extent())
    }

    fn packed_in(&self, buffer: &Arc<Buffer>, offset: usize) -> Result<Region> {
        let is_own = self.buffer.parent.as_ref().is_some_and(|parent| Arc::ptr_eq(parent, buffer));
        ensure!(!is_own, CL_INVALID_MEM_OBJECT, "the image was created from that buffer");
        Region::buffer(self.queue, buffer, Shape::rectangle([offset, 0, 0], [0; 2], self.extent())?, self.extent())
    }

    /// The bytes of the colour that [`Pixels::fill`] takes.
    pub fn colour_size(&self) -> usize {
        if self.image.geometry.format.is_depth() { 4 } else { 16 }
    }

    /// A kernel writes the colour, so that it is converted as every other write is.
    pub fn fill(self, colour: &[u8]) -> Result<Command> {
        let Self { queue, buffer, image, origin, region, .. } = self;
        let form = image.form(buffer, ImageAccess::WriteOnly, queue.device());
        let executable = driver_kernels::kernel(queue, "fill_image")?.specialized(&[form, 0, 0, 0, 0]);
        let (descriptor, [start, size]) = (image.descriptor(), [origin, region].map(|axes| axes.map(|at| at as u32)));
        let arguments = [bytes_of(&descriptor), bytes_of(&start), bytes_of(&size), colour, bytes_of(&FILL_ROWS)];
        let block = driver_kernels::block(&executable, &arguments);

        let items = [region[0], region[1].div_ceil(FILL_ROWS as usize), region[2]];
        let across = items[0].next_power_of_two().min(FILL_GROUP_SIZE);
        let local = [across, items[1].next_power_of_two().min(FILL_GROUP_SIZE / across), 1];
        let global = [0, 1, 2].map(|axis| items[axis].next_multiple_of(local[axis]));
        let range = NdRange { dimensions: 3, offset: [0; 3], global, local: Some(local) };
        let mut launch = Launch::new(executable, range, local.map(|size| size as u32), &block);
        launch.buffers.push(Operand { buffer: buffer.clone(), argument: Some((0, 0)), written: true });
        Ok(Command::Launch(launch))
    }

    /// The row and slice pitch of a mapping.
    pub fn mapped_pitches(&self) -> [usize; 2] {
        self.image.geometry.reported(self.image.pitches)
    }

    /// As [`Buffer::map`].
    pub fn map(self, flags: cl_map_flags, request: Request<'_>) -> Result<(usize, Option<Arc<Event>>)> {
        self.buffer.map_box(self.queue, flags, self.shape, self.extent(), request)
    }
}

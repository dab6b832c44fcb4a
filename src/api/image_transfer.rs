//! Commands that read, write, copy, fill and map images.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{Address, Handle, Out};
use super::transfer::Triple;
use crate::device::Side;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::event::Event;
use crate::runtime::image::Pixels;
use crate::runtime::queue::Queue;

pub fn pixels<'a>(queue: &'a Arc<Queue>, image: &'a Arc<Buffer>, origin: Triple, region: Triple) -> Result<Pixels<'a>> {
    let (Some(&origin), Some(&region)) = (origin, region) else {
        bail!(CL_INVALID_VALUE, "an origin or the region is null");
    };
    Pixels::new(queue, image, origin, region)
}

/// Defines the entry point that moves pixels to one side.
macro_rules! transfer {
    ($to:expr, $name:ident, $command_type:ident) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $name(
            queue: Handle<Queue>,
            image: Handle<Buffer>,
            blocking: cl_bool,
            origin: Triple<'_>,
            region: Triple<'_>,
            row_pitch: usize,
            slice_pitch: usize,
            host: Address,
            count: cl_uint,
            after: *const Handle<Event>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            // SAFETY: the caller passes `count` events, and host memory that lasts until the command has ended.
            queue.call(|queue| unsafe {
                let pitches = [row_pitch, slice_pitch];
                let command = pixels(queue, &*image.get()?, origin, region)?.transfer(host, pitches, $to)?;
                Enqueue::new($command_type, count, after, event).blocking(blocking).command(queue, command)
            })
        }
    };
}

transfer!(Side::Host, clEnqueueReadImage, CL_COMMAND_READ_IMAGE);
transfer!(Side::Device, clEnqueueWriteImage, CL_COMMAND_WRITE_IMAGE);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapImage(
    queue: Handle<Queue>,
    image: Handle<Buffer>,
    blocking: cl_bool,
    flags: cl_map_flags,
    origin: Triple<'_>,
    region: Triple<'_>,
    row_pitch: Out<usize>,
    slice_pitch: Out<usize>,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> Address {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_MAP_IMAGE, count, after, event) }.blocking(blocking);
    queue.make(code, |queue| {
        let (image, mut address) = (image.get()?, 0);
        let pixels = pixels(queue, &image, origin, region)?;
        let [row, slice] = pixels.mapped_pitches();
        let has_room = row_pitch.is_wanted() && (slice == 0 || slice_pitch.is_wanted());
        ensure!(has_room, CL_INVALID_VALUE, "the pointer for a pitch is null");
        enqueue.with(|request| {
            let event;
            (address, event) = pixels.map(flags, request)?;
            Ok(event)
        })?;
        row_pitch.set(row);
        slice_pitch.set(slice);
        Ok(address)
    })
}

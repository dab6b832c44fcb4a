//! Commands that read, write, map and migrate buffers.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{self, Address, Handle, Out};
use crate::device::Side;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::command::Command;
use crate::runtime::event::Event;
use crate::runtime::queue::Queue;
use crate::runtime::region::{Region, Shape};
use crate::runtime::svm::migration_side;

pub type Triple<'a> = Option<&'a [usize; 3]>;

/// A box as it lies at each end of a copy, and its extent.
pub struct Boxes([Shape; 2], [usize; 3]);

impl Boxes {
    pub fn linear(offsets: [usize; 2], size: usize) -> Self {
        Self(offsets.map(Shape::linear), [size, 1, 1])
    }

    pub fn rectangles(origins: [Triple<'_>; 2], extent: Triple<'_>, pitches: [[usize; 2]; 2]) -> Result<Self> {
        let ([Some(&first), Some(&second)], Some(&extent)) = (origins, extent) else {
            bail!(CL_INVALID_VALUE, "an origin or the region is null");
        };
        Ok(Self([Shape::rectangle(first, pitches[0], extent)?, Shape::rectangle(second, pitches[1], extent)?], extent))
    }

    /// The command that moves the box between a buffer, the first end, and the host.
    ///
    /// # Safety
    ///
    /// As for [`Region::pointer`].
    unsafe fn transfer(self, queue: &Queue, buffer: &Arc<Buffer>, host: Address, to: Side) -> Result<Command> {
        let Self([in_buffer, on_host], extent) = self;
        let device = Region::buffer(queue, buffer, in_buffer, extent)?;
        // SAFETY: as the caller promises.
        let host = unsafe { Region::pointer(queue, host, on_host, extent) }?;
        buffer.check_host_access(to == Side::Host, to == Side::Device)?;
        Ok(if to == Side::Host {
            Command::transfer(device, host, extent)
        } else {
            Command::transfer(host, device, extent)
        })
    }

    pub fn copy(self, queue: &Queue, from: Handle<Buffer>, to: Handle<Buffer>) -> Result<Command> {
        let Self([source, destination], extent) = self;
        let (from, to) = (from.get()?, to.get()?);
        Command::copy(
            Region::buffer(queue, &from, source, extent)?,
            Region::buffer(queue, &to, destination, extent)?,
            extent,
        )
    }
}

/// Defines the entry points that move a range and a rectangle of a buffer to one side.
macro_rules! transfers {
    ($to:expr, $linear:ident, $linear_type:ident, $rectangular:ident, $rectangular_type:ident) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $linear(
            queue: Handle<Queue>,
            buffer: Handle<Buffer>,
            blocking: cl_bool,
            offset: usize,
            size: usize,
            host: Address,
            count: cl_uint,
            after: *const Handle<Event>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            // SAFETY: the caller passes `count` events, and host memory that lasts until the command has ended.
            queue.call(|queue| unsafe {
                let command = Boxes::linear([offset, 0], size).transfer(queue, &*buffer.get()?, host, $to)?;
                Enqueue::new($linear_type, count, after, event).blocking(blocking).command(queue, command)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $rectangular(
            queue: Handle<Queue>,
            buffer: Handle<Buffer>,
            blocking: cl_bool,
            buffer_origin: Triple<'_>,
            host_origin: Triple<'_>,
            region: Triple<'_>,
            buffer_row: usize,
            buffer_slice: usize,
            host_row: usize,
            host_slice: usize,
            host: Address,
            count: cl_uint,
            after: *const Handle<Event>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            // SAFETY: the caller passes `count` events, and host memory that lasts until the command has ended.
            queue.call(|queue| unsafe {
                let (buffer, pitches) = (buffer.get()?, [[buffer_row, buffer_slice], [host_row, host_slice]]);
                let boxes = Boxes::rectangles([buffer_origin, host_origin], region, pitches)?;
                let command = boxes.transfer(queue, &buffer, host, $to)?;
                Enqueue::new($rectangular_type, count, after, event).blocking(blocking).command(queue, command)
            })
        }
    };
}

transfers!(
    Side::Host,
    clEnqueueReadBuffer,
    CL_COMMAND_READ_BUFFER,
    clEnqueueReadBufferRect,
    CL_COMMAND_READ_BUFFER_RECT
);
transfers!(
    Side::Device,
    clEnqueueWriteBuffer,
    CL_COMMAND_WRITE_BUFFER,
    clEnqueueWriteBufferRect,
    CL_COMMAND_WRITE_BUFFER_RECT
);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMapBuffer(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    blocking: cl_bool,
    flags: cl_map_flags,
    offset: usize,
    size: usize,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
    code: Out<cl_int>,
) -> Address {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_MAP_BUFFER, count, after, event) }.blocking(blocking);
    queue.make(code, |queue| {
        let (buffer, mut address) = (buffer.get()?, 0);
        enqueue.with(|request| {
            let event;
            (address, event) = buffer.map(queue, flags, offset, size, request)?;
            Ok(event)
        })?;
        Ok(address)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueUnmapMemObject(
    queue: Handle<Queue>,
    buffer: Handle<Buffer>,
    address: Address,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_UNMAP_MEM_OBJECT, count, after, event) };
    queue.call(|queue| {
        let buffer = buffer.get()?;
        enqueue.with(|request| buffer.unmap(queue, address, request))
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMigrateMemObjects(
    queue: Handle<Queue>,
    buffer_count: cl_uint,
    buffers: *const Handle<Buffer>,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes this many events and buffers.
    let (enqueue, buffers) = unsafe {
        let buffers = ffi::required(buffers, buffer_count as usize, "the buffers");
        (Enqueue::new(CL_COMMAND_MIGRATE_MEM_OBJECTS, count, after, event), buffers)
    };
    queue.call(|queue| {
        let buffers = ffi::objects(buffers?)?;
        buffers.iter().try_for_each(|buffer| queue.context.owns(&buffer.context, "buffer"))?;
        let command = match migration_side(flags)? {
            Side::Device => {
                Command::Migrate { buffers, contents: flags & CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED == 0 }
            }
            // The host sees a buffer only through a mapping, which fetches what it needs.
            Side::Host => Command::Marker,
        };
        enqueue.command(queue, command)
    })
}

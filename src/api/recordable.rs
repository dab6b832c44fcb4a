//! The commands that a command buffer can record. Each is described once, for its `clEnqueue` and its `clCommand` form.

use opencl_sys::*;

use super::command_buffer::Record;
use super::enqueue::Enqueue;
use super::ffi::{self, Address, Handle, Out};
use super::image_transfer::pixels;
use super::svm;
use super::transfer::{Boxes, Triple};
use crate::runtime::buffer::Buffer;
use crate::runtime::command::Command;
use crate::runtime::command_buffer::{CommandBuffer, Dispatch};
use crate::runtime::event::Event;
use crate::runtime::queue::Queue;
use crate::runtime::region::{Region, Shape};

/// Takes the two entry points, the type of the command, the parameters that are its own, and how it is made for a queue.
/// With one entry point, the `clEnqueue` form has other parameters, and is elsewhere.
macro_rules! recordable {
    ($record:ident, $enqueue:ident, $command_type:ident, ($($name:ident: $type:ty),*), |$queue:ident| $make:expr) => {
        recordable!($record, ($($name: $type),*), |$queue| $make);

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $enqueue(
            queue: Handle<Queue>,
            $($name: $type,)*
            count: cl_uint,
            after: *const Handle<Event>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            // SAFETY: the caller passes `count` events, and a pattern or colour of its size.
            queue.call(|$queue| unsafe { Enqueue::new($command_type, count, after, event).command($queue, $make?) })
        }
    };
    ($record:ident, ($($name:ident: $type:ty),*), |$queue:ident| $make:expr) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $record(
            buffer: Handle<CommandBuffer>,
            queue: Handle<Queue>,
            properties: *const cl_properties,
            $($name: $type,)*
            count: cl_uint,
            after: *const cl_sync_point_khr,
            point: Out<cl_sync_point_khr>,
            dispatch: Out<Handle<Dispatch>>,
        ) -> cl_int {
            let record = Record { queue, properties, count, after, point, dispatch };
            // SAFETY: the caller passes valid lists, a pattern or colour of its size, and memory that outlasts every run.
            buffer.call(|buffer| unsafe { record.command(buffer, |$queue| $make) })
        }
    };
}

recordable!(clCommandBarrierWithWaitListKHR, (), |_queue| Ok(Command::Marker));

recordable!(
    clCommandCopyBufferKHR, clEnqueueCopyBuffer, CL_COMMAND_COPY_BUFFER,
    (from: Handle<Buffer>, to: Handle<Buffer>, from_offset: usize, to_offset: usize, size: usize),
    |queue| Boxes::linear([from_offset, to_offset], size).copy(queue, from, to)
);

// The specification refuses two pitches in one buffer. NVIDIA's driver takes them, and overlap is checked exactly.
recordable!(
    clCommandCopyBufferRectKHR, clEnqueueCopyBufferRect, CL_COMMAND_COPY_BUFFER_RECT,
    (from: Handle<Buffer>, to: Handle<Buffer>, from_origin: Triple<'_>, to_origin: Triple<'_>, region: Triple<'_>,
        from_row: usize, from_slice: usize, to_row: usize, to_slice: usize),
    |queue| Boxes::rectangles([from_origin, to_origin], region, [[from_row, from_slice], [to_row, to_slice]])?
        .copy(queue, from, to)
);

recordable!(
    clCommandFillBufferKHR, clEnqueueFillBuffer, CL_COMMAND_FILL_BUFFER,
    (to: Handle<Buffer>, pattern: *const u8, pattern_size: usize, offset: usize, size: usize),
    |queue| {
        let region = Region::buffer(queue, &*to.get()?, Shape::linear(offset), [size, 1, 1])?;
        Command::fill(region, size, ffi::required(pattern, pattern_size, "the pattern")?)
    }
);

recordable!(
    clCommandCopyImageKHR, clEnqueueCopyImage, CL_COMMAND_COPY_IMAGE,
    (from: Handle<Buffer>, to: Handle<Buffer>, from_origin: Triple<'_>, to_origin: Triple<'_>, region: Triple<'_>),
    |queue| pixels(queue, &*from.get()?, from_origin, region)?.copy_to(pixels(queue, &*to.get()?, to_origin, region)?)
);

recordable!(
    clCommandCopyImageToBufferKHR, clEnqueueCopyImageToBuffer, CL_COMMAND_COPY_IMAGE_TO_BUFFER,
    (from: Handle<Buffer>, to: Handle<Buffer>, origin: Triple<'_>, region: Triple<'_>, offset: usize),
    |queue| pixels(queue, &*from.get()?, origin, region)?.copy_to_buffer(&*to.get()?, offset)
);

recordable!(
    clCommandCopyBufferToImageKHR, clEnqueueCopyBufferToImage, CL_COMMAND_COPY_BUFFER_TO_IMAGE,
    (from: Handle<Buffer>, to: Handle<Buffer>, offset: usize, origin: Triple<'_>, region: Triple<'_>),
    |queue| pixels(queue, &*to.get()?, origin, region)?.copy_from_buffer(&*from.get()?, offset)
);

recordable!(
    clCommandFillImageKHR, clEnqueueFillImage, CL_COMMAND_FILL_IMAGE,
    (to: Handle<Buffer>, colour: *const u8, origin: Triple<'_>, region: Triple<'_>),
    |queue| pixels(queue, &*to.get()?, origin, region).and_then(|pixels| {
        let colour = ffi::required(colour, pixels.colour_size(), "the colour")?;
        pixels.fill(colour)
    })
);

recordable!(clCommandSVMMemcpyKHR, (to: Address, from: Address, size: usize), |queue| svm::copy(queue, to, from, size));

recordable!(
    clCommandSVMMemFillKHR,
    (to: Address, pattern: *const u8, pattern_size: usize, size: usize),
    |queue| svm::fill(queue, to, pattern, pattern_size, size)
);

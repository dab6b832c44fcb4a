//! Queues and their commands. Every command that touches host memory blocks.

use std::ops::{Deref, DerefMut};
use std::ptr::{null, null_mut};

use bytemuck::Pod;

use crate::event::wait_list;
use crate::object::{call, counted, handle, make, thread_safe};
use crate::sys::{self, CL_TRUE, cl_command_queue_properties, cl_event, cl_map_flags};
use crate::{Buffer, Context, Device, Event, Kernel, Result};

handle!(Queue(cl_command_queue), clGetCommandQueueInfo);
counted!(Queue, clRetainCommandQueue, clReleaseCommandQueue);
thread_safe!(Queue);

/// An ND-range: `1024`, `[64, 64]`, or `Range::new([64, 64]).local([8, 8]).offset([1, 1])`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Range {
    dimensions: usize,
    global: [usize; 3],
    local: Option<[usize; 3]>,
    offset: Option<[usize; 3]>,
}

impl Range {
    pub fn new<const N: usize>(global: [usize; N]) -> Self {
        Self { dimensions: N, global: padded(global, 1), local: None, offset: None }
    }

    pub fn local<const N: usize>(self, local: [usize; N]) -> Self {
        Self { local: Some(padded(local, 1)), ..self }
    }

    pub fn offset<const N: usize>(self, offset: [usize; N]) -> Self {
        Self { offset: Some(padded(offset, 0)), ..self }
    }
}

impl From<usize> for Range {
    fn from(global: usize) -> Self {
        Self::new([global])
    }
}

impl<const N: usize> From<[usize; N]> for Range {
    fn from(global: [usize; N]) -> Self {
        Self::new(global)
    }
}

fn padded<const N: usize>(sizes: [usize; N], filler: usize) -> [usize; 3] {
    const { assert!(1 <= N && N <= 3, "a range has one to three dimensions") };
    std::array::from_fn(|dimension| sizes.get(dimension).copied().unwrap_or(filler))
}

impl Queue {
    pub fn new(context: &Context, device: Device, properties: cl_command_queue_properties) -> Result<Self> {
        let list = [sys::CL_QUEUE_PROPERTIES.into(), properties, 0];
        // SAFETY: the handles are live and the list is terminated.
        unsafe { make!(clCreateCommandQueueWithProperties(context.raw(), device.raw(), list.as_ptr())) }.map(Self)
    }

    /// Enqueues a kernel, asking for no event.
    pub fn launch(&self, kernel: &Kernel, range: impl Into<Range>) -> Result<()> {
        self.enqueue_kernel(kernel, &range.into(), &[], None)
    }

    /// Enqueues a kernel that waits for the events in `after`.
    pub fn launch_event(&self, kernel: &Kernel, range: impl Into<Range>, after: &[Event]) -> Result<Event> {
        let mut event = null_mut();
        self.enqueue_kernel(kernel, &range.into(), after, Some(&mut event))?;
        // SAFETY: the call has just given us this reference.
        Ok(unsafe { Event::from_raw(event) })
    }

    fn enqueue_kernel(
        &self,
        kernel: &Kernel,
        range: &Range,
        after: &[Event],
        event: Option<&mut cl_event>,
    ) -> Result<()> {
        let optional = |sizes: &Option<[usize; 3]>| sizes.as_ref().map_or(null(), |sizes| sizes.as_ptr());
        let (offset, global, local) = (optional(&range.offset), range.global.as_ptr(), optional(&range.local));
        let (dimensions, (count, list)) = (range.dimensions as u32, wait_list(after));
        let event = event.map_or(null_mut(), std::ptr::from_mut);
        // SAFETY: the handles are live, and each list of sizes is null or has three entries.
        unsafe {
            call!(clEnqueueNDRangeKernel(self.0, kernel.raw(), dimensions, offset, global, local, count, list, event))
        }
    }

    /// Enqueues a marker that waits for the events in `after`, or for all earlier commands if there are none.
    pub fn marker(&self, after: &[Event]) -> Result<Event> {
        let (mut event, (count, list)) = (null_mut(), wait_list(after));
        // SAFETY: the handles are live, and a call that succeeds gives us a reference to its event.
        unsafe { call!(clEnqueueMarkerWithWaitList(self.0, count, list, &mut event)).map(|()| Event::from_raw(event)) }
    }

    /// Writes `data` at `offset` bytes into the buffer.
    pub fn write<T: Pod>(&self, buffer: &Buffer, offset: usize, data: &[T]) -> Result<()> {
        let (size, data) = (size_of_val(data), data.as_ptr().cast());
        // SAFETY: the handles are live, and the call has finished with the slice when it returns.
        unsafe { call!(clEnqueueWriteBuffer(self.0, buffer.raw(), CL_TRUE, offset, size, data, 0, null(), null_mut())) }
    }

    /// Fills `data` from `offset` bytes into the buffer.
    pub fn read<T: Pod>(&self, buffer: &Buffer, offset: usize, data: &mut [T]) -> Result<()> {
        let (size, data) = (size_of_val(data), data.as_mut_ptr().cast());
        // SAFETY: the handles are live, the call has finished with the slice when it returns, and any bytes are a `T`.
        unsafe { call!(clEnqueueReadBuffer(self.0, buffer.raw(), CL_TRUE, offset, size, data, 0, null(), null_mut())) }
    }

    /// Reads the whole buffer.
    pub fn read_vec<T: Pod>(&self, buffer: &Buffer) -> Result<Vec<T>> {
        let mut data = vec![T::zeroed(); buffer.size()? / size_of::<T>()];
        self.read(buffer, 0, &mut data)?;
        Ok(data)
    }

    /// Enqueues a fill of `size` bytes at `offset`.
    pub fn fill<T: Pod>(&self, buffer: &Buffer, pattern: T, offset: usize, size: usize) -> Result<()> {
        let (bytes, length) = ((&raw const pattern).cast(), size_of::<T>());
        // SAFETY: the handles are live, and the call copies the pattern before it returns.
        unsafe { call!(clEnqueueFillBuffer(self.0, buffer.raw(), bytes, length, offset, size, 0, null(), null_mut())) }
    }

    /// Enqueues a copy of `size` bytes. Each side is a buffer and an offset.
    pub fn copy(&self, from: (&Buffer, usize), to: (&Buffer, usize), size: usize) -> Result<()> {
        let (source, target) = (from.0.raw(), to.0.raw());
        // SAFETY: the handles are live.
        unsafe { call!(clEnqueueCopyBuffer(self.0, source, target, from.1, to.1, size, 0, null(), null_mut())) }
    }

    /// Maps `size` bytes at `offset`, until the result is dropped.
    ///
    /// # Safety
    /// While the mapping lives, nothing else writes those bytes, and they are written only if `flags` allows it.
    pub unsafe fn map(&self, buffer: &Buffer, flags: cl_map_flags, offset: usize, size: usize) -> Result<Mapping> {
        // SAFETY: the handles are live.
        let address = unsafe {
            make!(clEnqueueMapBuffer(self.0, buffer.raw(), CL_TRUE, flags, offset, size, 0, null(), null_mut()))
        }?;
        let bytes = std::ptr::slice_from_raw_parts_mut(address.cast(), size);
        Ok(Mapping { queue: self.clone(), buffer: buffer.clone(), bytes })
    }

    pub fn flush(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(clFlush(self.0)) }
    }

    pub fn finish(&self) -> Result<()> {
        // SAFETY: the queue is live.
        unsafe { call!(clFinish(self.0)) }
    }
}

/// Mapped bytes of a buffer. Dropping it enqueues the unmap.
pub struct Mapping {
    pub(crate) queue: Queue,
    pub(crate) buffer: Buffer,
    pub(crate) bytes: *mut [u8],
}

impl Deref for Mapping {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        // SAFETY: the bytes stay mapped until `drop`, and the caller of `map` keeps other writers away.
        unsafe { &*self.bytes }
    }
}

impl DerefMut for Mapping {
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`.
        unsafe { &mut *self.bytes }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        let (queue, buffer) = (self.queue.raw(), self.buffer.raw());
        // SAFETY: the handles are live, and the address is that of a mapping of this buffer.
        unsafe { sys::clEnqueueUnmapMemObject(queue, buffer, self.bytes.cast(), 0, null(), null_mut()) };
    }
}

//! Contexts and memory objects.

use std::ptr::{null, null_mut};

use bytemuck::Pod;

use crate::object::{counted, handle, make, thread_safe};
use crate::sys::{self, cl_mem_flags};
use crate::{Device, Result};

handle!(Context(cl_context), clGetContextInfo);
counted!(Context, clRetainContext, clReleaseContext);
handle!(
    /// A buffer. With `from_raw` it holds any other memory object as well.
    Buffer(cl_mem),
    clGetMemObjectInfo
);
counted!(Buffer, clRetainMemObject, clReleaseMemObject);
thread_safe!(Context, Buffer);

impl Context {
    pub fn new(devices: &[Device]) -> Result<Self> {
        // SAFETY: `Device` is a transparent wrapper of a live handle.
        unsafe { make!(clCreateContext(null(), devices.len() as u32, devices.as_ptr().cast(), None, null_mut())) }
            .map(Self)
    }
}

impl Buffer {
    /// A buffer of `size` bytes with undefined contents.
    pub fn new(context: &Context, flags: cl_mem_flags, size: usize) -> Result<Self> {
        // SAFETY: the context is live, and no host memory is passed.
        unsafe { make!(clCreateBuffer(context.raw(), flags, size, null_mut())) }.map(Self)
    }

    /// A buffer that starts as a copy of `data`.
    pub fn from_slice<T: Pod>(context: &Context, flags: cl_mem_flags, data: &[T]) -> Result<Self> {
        let flags = flags | sys::CL_MEM_COPY_HOST_PTR;
        // SAFETY: the context is live, and with this flag the data is only read, during the call.
        unsafe { make!(clCreateBuffer(context.raw(), flags, size_of_val(data), data.as_ptr().cast_mut().cast())) }
            .map(Self)
    }

    /// A sub-buffer of `size` bytes at `origin`.
    pub fn sub_buffer(&self, flags: cl_mem_flags, origin: usize, size: usize) -> Result<Self> {
        let region = sys::cl_buffer_region { origin, size };
        let kind = sys::CL_BUFFER_CREATE_TYPE_REGION;
        // SAFETY: the buffer is live, and a region is what this kind of sub-buffer takes.
        unsafe { make!(clCreateSubBuffer(self.0, flags, kind, (&raw const region).cast())) }.map(Self)
    }

    /// The size in bytes.
    pub fn size(&self) -> Result<usize> {
        self.info(sys::CL_MEM_SIZE)
    }
}

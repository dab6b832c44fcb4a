//! Programs, kernels and their arguments.

use std::ffi::{CString, c_void};
use std::ptr::{null, null_mut};

use bytemuck::Pod;

use crate::object::{call, counted, handle, make, single, text, thread_safe};
use crate::sys::{self, cl_kernel_work_group_info};
use crate::{Buffer, Context, Device, Error, Result, query};

handle!(Program(cl_program), clGetProgramInfo);
counted!(Program, clRetainProgram, clReleaseProgram);
thread_safe!(Program);
handle!(Kernel(cl_kernel), clGetKernelInfo);

impl Program {
    pub fn from_source(context: &Context, source: impl AsRef<[u8]>) -> Result<Self> {
        let source = terminated("clCreateProgramWithSource", source.as_ref())?;
        let mut strings = [source.as_ptr()];
        // SAFETY: the context is live, and the one string is terminated.
        unsafe { make!(clCreateProgramWithSource(context.raw(), 1, strings.as_mut_ptr(), null())) }.map(Self)
    }

    pub fn from_il(context: &Context, il: &[u8]) -> Result<Self> {
        // SAFETY: the context is live, and the length is the slice's.
        unsafe { make!(clCreateProgramWithIL(context.raw(), il.as_ptr().cast(), il.len())) }.map(Self)
    }

    pub fn from_binary(context: &Context, device: Device, binary: &[u8]) -> Result<Self> {
        let (device, length, mut bytes) = (device.raw(), binary.len(), binary.as_ptr());
        // SAFETY: the handles are live, and each list has one entry.
        unsafe { make!(clCreateProgramWithBinary(context.raw(), 1, &device, &length, &raw mut bytes, null_mut())) }
            .map(Self)
    }

    /// `names` are separated by semicolons.
    pub fn from_built_in_kernels(context: &Context, device: Device, names: &str) -> Result<Self> {
        let (device, names) = (device.raw(), terminated("clCreateProgramWithBuiltInKernels", names.as_bytes())?);
        // SAFETY: the handles are live, the list has one entry, and the names are terminated.
        unsafe { make!(clCreateProgramWithBuiltInKernels(context.raw(), 1, &device, names.as_ptr())) }.map(Self)
    }

    /// Sets a specialisation constant for the next build. A boolean is a `u8`.
    pub fn specialize<T: Pod>(&self, id: u32, value: T) -> Result<()> {
        // SAFETY: the program is live, and the size is the value's.
        unsafe { call!(clSetProgramSpecializationConstant(self.0, id, size_of::<T>(), (&raw const value).cast())) }
    }

    /// Builds for all of the program's devices. The error of a failed build holds their logs.
    pub fn build(&self, options: &str) -> Result<()> {
        let options = terminated("clBuildProgram", options.as_bytes())?;
        // SAFETY: the program is live and the options are terminated.
        unsafe { call!(clBuildProgram(self.0, 0, null(), options.as_ptr(), None, null_mut())) }.map_err(|error| {
            let logs = self.devices().into_iter().flatten().filter_map(|device| self.log(device).ok());
            Error { detail: logs.collect(), ..error }
        })
    }

    pub fn devices(&self) -> Result<Vec<Device>> {
        let handles = self.info_vec::<usize>(sys::CL_PROGRAM_DEVICES)?;
        // SAFETY: the driver has just listed these devices, which are never freed.
        Ok(handles.into_iter().map(|handle| unsafe { Device::from_raw(handle as *mut c_void) }).collect())
    }

    pub fn log(&self, device: Device) -> Result<String> {
        self.build_info(device, sys::CL_PROGRAM_BUILD_LOG).map(text)
    }

    pub fn build_info<T: Pod>(&self, device: Device, name: sys::cl_program_build_info) -> Result<Vec<T>> {
        // SAFETY: the handles are live, and `query` passes memory of the size that it states.
        query("clGetProgramBuildInfo", |size, value, size_ret| unsafe {
            sys::clGetProgramBuildInfo(self.0, device.raw(), name, size, value, size_ret)
        })
    }

    /// One binary for each of the program's devices.
    pub fn binaries(&self) -> Result<Vec<Vec<u8>>> {
        let sizes = self.info_vec::<usize>(sys::CL_PROGRAM_BINARY_SIZES)?;
        let mut binaries: Vec<_> = sizes.into_iter().map(|size| vec![0u8; size]).collect();
        let mut pointers: Vec<_> = binaries.iter_mut().map(Vec::as_mut_ptr).collect();
        let (size, list) = (size_of_val(&pointers[..]), pointers.as_mut_ptr().cast());
        // SAFETY: each pointer has the room that the driver has just asked for.
        unsafe { call!(clGetProgramInfo(self.0, sys::CL_PROGRAM_BINARIES, size, list, null_mut())) }?;
        Ok(binaries)
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel> {
        let name = terminated("clCreateKernel", name.as_bytes())?;
        // SAFETY: the program is live and the name is terminated.
        unsafe { make!(clCreateKernel(self.0, name.as_ptr())) }.map(Kernel)
    }
}

impl Kernel {
    pub fn set_arg(&self, index: u32, argument: &dyn Arg) -> Result<()> {
        let (size, value) = argument.parts();
        // SAFETY: the kernel is live and used by one thread, and `Arg` gives null or a pointer to `size` bytes.
        unsafe { call!(clSetKernelArg(self.0, index, size, value)) }
            .map_err(|error| Error { detail: format!("argument {index}"), ..error })
    }

    /// Sets the arguments from the first on.
    pub fn set_args(&self, arguments: &[&dyn Arg]) -> Result<()> {
        (0..).zip(arguments).try_for_each(|(index, argument)| self.set_arg(index, *argument))
    }

    pub fn work_group_info<T: Pod>(&self, device: Device, name: cl_kernel_work_group_info) -> Result<T> {
        const CALL: &str = "clGetKernelWorkGroupInfo";
        // SAFETY: the handles are live, and `query` passes memory of the size that it states.
        let values = query(CALL, |size, value, size_ret| unsafe {
            sys::clGetKernelWorkGroupInfo(self.0, device.raw(), name, size, value, size_ret)
        });
        single(CALL, values?)
    }
}

/// A kernel has one owner, because setting its arguments is not thread-safe.
impl Drop for Kernel {
    fn drop(&mut self) {
        // SAFETY: the wrapper owns this reference.
        unsafe { sys::clReleaseKernel(self.0) };
    }
}

/// A kernel argument: plain data (an array for a vector), a [`Buffer`] or [`Local`] memory.
///
/// # Safety
/// `parts` gives a size, and either null or a pointer to that many bytes that live as long as `self`.
pub unsafe trait Arg {
    fn parts(&self) -> (usize, *const c_void);
}

/// So many bytes of local memory.
#[derive(Clone, Copy, Debug)]
pub struct Local(pub usize);

// SAFETY: the pointer and the size are the value's own.
unsafe impl<T: Pod> Arg for T {
    fn parts(&self) -> (usize, *const c_void) {
        (size_of::<T>(), std::ptr::from_ref(self).cast())
    }
}

// SAFETY: a buffer is a transparent wrapper of its handle.
unsafe impl Arg for Buffer {
    fn parts(&self) -> (usize, *const c_void) {
        (size_of::<Self>(), std::ptr::from_ref(self).cast())
    }
}

// SAFETY: the pointer is null.
unsafe impl Arg for Local {
    fn parts(&self) -> (usize, *const c_void) {
        (self.0, null())
    }
}

fn terminated(call: &'static str, text: &[u8]) -> Result<CString> {
    CString::new(text).map_err(|error| Error { call, code: sys::CL_INVALID_VALUE, detail: error.to_string() })
}

//! The C API: `opencl-sys`'s types and constants, and every core function, called as `sys::clFinish(queue)`.
//!
//! The loader is opened on first use instead of being linked. One build therefore runs with any loader, even one that
//! lacks the newest functions, and a program can tell its user that there is none.

#![allow(non_upper_case_globals)]

use std::ops::Deref;
use std::sync::{LazyLock, OnceLock};

use libloading::Library;
use opencl_sys::cl_function_types as types;
pub use opencl_sys::*;

const LOADER: &str = "libOpenCL.so.1";

/// The system's loader, or why it cannot be opened.
pub(crate) fn loader() -> Result<&'static Library, &'static str> {
    static LIBRARY: LazyLock<Result<Library, String>> = LazyLock::new(|| {
        // SAFETY: a loader's initialisers ask nothing of the process, and it is never closed.
        unsafe { Library::new(LOADER) }.map_err(|error| format!("cannot open the OpenCL loader {LOADER}: {error}"))
    });
    LIBRARY.as_ref().map_err(String::as_str)
}

/// A function of the loader. Calling one that the loader lacks panics.
pub struct Function<Pointer> {
    name: &'static str,
    pointer: OnceLock<Pointer>,
}

impl<F: Copy> Function<Option<F>> {
    /// The function, if the loader has it.
    pub fn get(&self) -> Option<&F> {
        // SAFETY: `functions!` pairs each name with the type that the OpenCL headers give it.
        let look_up = || Some(*unsafe { loader().ok()?.get::<F>(self.name) }.ok()?);
        self.pointer.get_or_init(look_up).as_ref()
    }
}

impl<F: Copy> Deref for Function<Option<F>> {
    type Target = F;

    fn deref(&self) -> &F {
        self.get().unwrap_or_else(|| panic!("{LOADER} is missing, or has no {}", self.name))
    }
}

macro_rules! functions {
    ($($name:ident: $type:ident,)*) => {$(
        pub static $name: Function<types::$type> = Function { name: stringify!($name), pointer: OnceLock::new() };
    )*};
}

functions! {
    clGetPlatformIDs: clGetPlatformIDs_t,
    clGetPlatformInfo: clGetPlatformInfo_t,
    clGetDeviceIDs: clGetDeviceIDs_t,
    clGetDeviceInfo: clGetDeviceInfo_t,
    clCreateSubDevices: clCreateSubDevices_t,
    clRetainDevice: clRetainDevice_t,
    clReleaseDevice: clReleaseDevice_t,
    clSetDefaultDeviceCommandQueue: clSetDefaultDeviceCommandQueue_t,
    clGetDeviceAndHostTimer: clGetDeviceAndHostTimer_t,
    clGetHostTimer: clGetHostTimer_t,
    clCreateContext: clCreateContext_t,
    clCreateContextFromType: clCreateContextFromType_t,
    clRetainContext: clRetainContext_t,
    clReleaseContext: clReleaseContext_t,
    clGetContextInfo: clGetContextInfo_t,
    clSetContextDestructorCallback: clSetContextDestructorCallback_t,
    clCreateCommandQueueWithProperties: clCreateCommandQueueWithProperties_t,
    clRetainCommandQueue: clRetainCommandQueue_t,
    clReleaseCommandQueue: clReleaseCommandQueue_t,
    clGetCommandQueueInfo: clGetCommandQueueInfo_t,
    clCreateBuffer: clCreateBuffer_t,
    clCreateSubBuffer: clCreateSubBuffer_t,
    clCreateImage: clCreateImage_t,
    clCreatePipe: clCreatePipe_t,
    clCreateBufferWithProperties: clCreateBufferWithProperties_t,
    clCreateImageWithProperties: clCreateImageWithProperties_t,
    clRetainMemObject: clRetainMemObject_t,
    clReleaseMemObject: clReleaseMemObject_t,
    clGetSupportedImageFormats: clGetSupportedImageFormats_t,
    clGetMemObjectInfo: clGetMemObjectInfo_t,
    clGetImageInfo: clGetImageInfo_t,
    clGetPipeInfo: clGetPipeInfo_t,
    clSetMemObjectDestructorCallback: clSetMemObjectDestructorCallback_t,
    clSVMAlloc: clSVMAlloc_t,
    clSVMFree: clSVMFree_t,
    clCreateSamplerWithProperties: clCreateSamplerWithProperties_t,
    clRetainSampler: clRetainSampler_t,
    clReleaseSampler: clReleaseSampler_t,
    clGetSamplerInfo: clGetSamplerInfo_t,
    clCreateProgramWithSource: clCreateProgramWithSource_t,
    clCreateProgramWithBinary: clCreateProgramWithBinary_t,
    clCreateProgramWithBuiltInKernels: clCreateProgramWithBuiltInKernels_t,
    clCreateProgramWithIL: clCreateProgramWithIL_t,
    clRetainProgram: clRetainProgram_t,
    clReleaseProgram: clReleaseProgram_t,
    clBuildProgram: clBuildProgram_t,
    clCompileProgram: clCompileProgram_t,
    clLinkProgram: clLinkProgram_t,
    clSetProgramReleaseCallback: clSetProgramReleaseCallback_t,
    clSetProgramSpecializationConstant: clSetProgramSpecializationConstant_t,
    clUnloadPlatformCompiler: clUnloadPlatformCompiler_t,
    clGetProgramInfo: clGetProgramInfo_t,
    clGetProgramBuildInfo: clGetProgramBuildInfo_t,
    clCreateKernel: clCreateKernel_t,
    clCreateKernelsInProgram: clCreateKernelsInProgram_t,
    clCloneKernel: clCloneKernel_t,
    clRetainKernel: clRetainKernel_t,
    clReleaseKernel: clReleaseKernel_t,
    clSetKernelArg: clSetKernelArg_t,
    clSetKernelArgSVMPointer: clSetKernelArgSVMPointer_t,
    clSetKernelExecInfo: clSetKernelExecInfo_t,
    clGetKernelInfo: clGetKernelInfo_t,
    clGetKernelArgInfo: clGetKernelArgInfo_t,
    clGetKernelWorkGroupInfo: clGetKernelWorkGroupInfo_t,
    clGetKernelSubGroupInfo: clGetKernelSubGroupInfo_t,
    clWaitForEvents: clWaitForEvents_t,
    clGetEventInfo: clGetEventInfo_t,
    clCreateUserEvent: clCreateUserEvent_t,
    clRetainEvent: clRetainEvent_t,
    clReleaseEvent: clReleaseEvent_t,
    clSetUserEventStatus: clSetUserEventStatus_t,
    clSetEventCallback: clSetEventCallback_t,
    clGetEventProfilingInfo: clGetEventProfilingInfo_t,
    clFlush: clFlush_t,
    clFinish: clFinish_t,
    clEnqueueReadBuffer: clEnqueueReadBuffer_t,
    clEnqueueReadBufferRect: clEnqueueReadBufferRect_t,
    clEnqueueWriteBuffer: clEnqueueWriteBuffer_t,
    clEnqueueWriteBufferRect: clEnqueueWriteBufferRect_t,
    clEnqueueFillBuffer: clEnqueueFillBuffer_t,
    clEnqueueCopyBuffer: clEnqueueCopyBuffer_t,
    clEnqueueCopyBufferRect: clEnqueueCopyBufferRect_t,
    clEnqueueReadImage: clEnqueueReadImage_t,
    clEnqueueWriteImage: clEnqueueWriteImage_t,
    clEnqueueFillImage: clEnqueueFillImage_t,
    clEnqueueCopyImage: clEnqueueCopyImage_t,
    clEnqueueCopyImageToBuffer: clEnqueueCopyImageToBuffer_t,
    clEnqueueCopyBufferToImage: clEnqueueCopyBufferToImage_t,
    clEnqueueMapBuffer: clEnqueueMapBuffer_t,
    clEnqueueMapImage: clEnqueueMapImage_t,
    clEnqueueUnmapMemObject: clEnqueueUnmapMemObject_t,
    clEnqueueMigrateMemObjects: clEnqueueMigrateMemObjects_t,
    clEnqueueNDRangeKernel: clEnqueueNDRangeKernel_t,
    clEnqueueNativeKernel: clEnqueueNativeKernel_t,
    clEnqueueMarkerWithWaitList: clEnqueueMarkerWithWaitList_t,
    clEnqueueBarrierWithWaitList: clEnqueueBarrierWithWaitList_t,
    clEnqueueSVMFree: clEnqueueSVMFree_t,
    clEnqueueSVMMemcpy: clEnqueueSVMMemcpy_t,
    clEnqueueSVMMemFill: clEnqueueSVMMemFill_t,
    clEnqueueSVMMap: clEnqueueSVMMap_t,
    clEnqueueSVMUnmap: clEnqueueSVMUnmap_t,
    clEnqueueSVMMigrateMem: clEnqueueSVMMigrateMem_t,
    clGetKernelSuggestedLocalWorkSize: clGetKernelSuggestedLocalWorkSize_t,
    clGetExtensionFunctionAddressForPlatform: clGetExtensionFunctionAddressForPlatform_t,
    clCreateImage2D: clCreateImage2D_t,
    clCreateImage3D: clCreateImage3D_t,
    clEnqueueMarker: clEnqueueMarker_t,
    clEnqueueWaitForEvents: clEnqueueWaitForEvents_t,
    clEnqueueBarrier: clEnqueueBarrier_t,
    clUnloadCompiler: clUnloadCompiler_t,
    clGetExtensionFunctionAddress: clGetExtensionFunctionAddress_t,
    clCreateCommandQueue: clCreateCommandQueue_t,
    clCreateSampler: clCreateSampler_t,
    clEnqueueTask: clEnqueueTask_t,
}

//! How loaders and applications find the entry points: the dispatch table of `cl_khr_icd`, and extension functions.

use std::ffi::{c_char, c_void};
use std::sync::LazyLock;

use opencl_sys::cl_icd::cl_icd_dispatch;

use super::absent::*;
use super::buffer::*;
use super::command_buffer::*;
use super::context::*;
use super::device::*;
use super::event::*;
use super::ffi::{self, Handle};
use super::image::*;
use super::image_transfer::*;
use super::kernel::*;
use super::platform::*;
use super::program::*;
use super::queue::*;
use super::recordable::*;
use super::sampler::*;
use super::svm::*;
use super::transfer::*;
use super::usm::*;
use crate::runtime::platform::Platform;

/// The address of the function with an entry's name, or of the one that it is another name for.
macro_rules! address {
    ($function:ident) => {
        $function as *const c_void
    };
    ($name:ident = $function:ident) => {
        $function as *const c_void
    };
}

macro_rules! table {
    ($($name:ident $(= $function:ident)?,)*) => {
        cl_icd_dispatch {
            // SAFETY: each function has its entry's ABI, with wrappers of the same layout for handles and pointers.
            $($name: unsafe { entry(address!($name $(= $function)?)) },)*
            // SAFETY: the entries that are left, which only Windows has, may be null.
            ..unsafe { std::mem::zeroed() }
        }
    };
}

/// # Safety
///
/// `F` must be the type of a pointer to `function`.
unsafe fn entry<F>(function: *const c_void) -> F {
    // SAFETY: as the caller promises.
    unsafe { std::mem::transmute_copy(&function) }
}

struct Table(cl_icd_dispatch);

// SAFETY: the table holds only pointers to functions, and is never changed.
unsafe impl Send for Table {}
// SAFETY: likewise.
unsafe impl Sync for Table {}

static TABLE: LazyLock<Table> = LazyLock::new(|| {
    Table(table! {
        clGetPlatformIDs, clGetPlatformInfo, clGetDeviceIDs, clGetDeviceInfo, clCreateContext,
        clCreateContextFromType, clRetainContext, clReleaseContext, clGetContextInfo, clCreateCommandQueue,
        clRetainCommandQueue, clReleaseCommandQueue, clGetCommandQueueInfo, clSetCommandQueueProperty,
        clCreateBuffer, clCreateImage2D, clCreateImage3D, clRetainMemObject, clReleaseMemObject,
        clGetSupportedImageFormats, clGetMemObjectInfo, clGetImageInfo, clCreateSampler, clRetainSampler,
        clReleaseSampler, clGetSamplerInfo, clCreateProgramWithSource, clCreateProgramWithBinary,
        clRetainProgram, clReleaseProgram, clBuildProgram, clUnloadCompiler, clGetProgramInfo,
        clGetProgramBuildInfo, clCreateKernel, clCreateKernelsInProgram, clRetainKernel, clReleaseKernel,
        clSetKernelArg, clGetKernelInfo, clGetKernelWorkGroupInfo, clWaitForEvents, clGetEventInfo,
        clRetainEvent, clReleaseEvent, clGetEventProfilingInfo, clFlush, clFinish, clEnqueueReadBuffer,
        clEnqueueWriteBuffer, clEnqueueCopyBuffer, clEnqueueReadImage, clEnqueueWriteImage, clEnqueueCopyImage,
        clEnqueueCopyImageToBuffer, clEnqueueCopyBufferToImage, clEnqueueMapBuffer, clEnqueueMapImage,
        clEnqueueUnmapMemObject, clEnqueueNDRangeKernel, clEnqueueTask, clEnqueueNativeKernel, clEnqueueMarker,
        clEnqueueWaitForEvents, clEnqueueBarrier, clCreateFromGLBuffer, clCreateFromGLTexture2D,
        clCreateFromGLTexture3D, clCreateFromGLRenderbuffer, clGetGLObjectInfo, clGetGLTextureInfo,
        clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects, clGetGLContextInfoKHR, clSetEventCallback,
        clCreateSubBuffer, clSetMemObjectDestructorCallback, clCreateUserEvent, clSetUserEventStatus,
        clEnqueueReadBufferRect, clEnqueueWriteBufferRect, clEnqueueCopyBufferRect, clCreateEventFromGLsyncKHR,
        clCreateSubDevices, clRetainDevice, clReleaseDevice, clCreateImage, clCreateProgramWithBuiltInKernels,
        clCompileProgram, clLinkProgram, clUnloadPlatformCompiler, clGetKernelArgInfo, clEnqueueFillBuffer,
        clEnqueueFillImage, clEnqueueMigrateMemObjects, clEnqueueMarkerWithWaitList,
        clEnqueueBarrierWithWaitList, clCreateFromGLTexture, clCreateFromEGLImageKHR,
        clEnqueueAcquireEGLObjectsKHR, clEnqueueReleaseEGLObjectsKHR, clCreateEventFromEGLSyncKHR,
        clCreateCommandQueueWithProperties, clCreatePipe, clGetPipeInfo, clSVMAlloc, clSVMFree,
        clEnqueueSVMFree, clEnqueueSVMMemcpy, clEnqueueSVMMemFill, clEnqueueSVMMap, clEnqueueSVMUnmap,
        clCreateSamplerWithProperties, clSetKernelArgSVMPointer, clSetKernelExecInfo, clCloneKernel,
        clCreateProgramWithIL, clEnqueueSVMMigrateMem, clGetDeviceAndHostTimer, clGetHostTimer,
        clGetKernelSubGroupInfo, clSetDefaultDeviceCommandQueue, clSetProgramReleaseCallback,
        clSetProgramSpecializationConstant, clCreateBufferWithProperties, clCreateImageWithProperties,
        clSetContextDestructorCallback, clGetKernelSuggestedLocalWorkSize, clGetExtensionFunctionAddress,
        clGetExtensionFunctionAddressForPlatform,
        clCreateSubDevicesEXT = clCreateSubDevices,
        clRetainDeviceEXT = clRetainDevice,
        clReleaseDeviceEXT = clReleaseDevice,
        clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
    })
});

pub fn table() -> *mut c_void {
    std::ptr::from_ref(&TABLE.0).cast_mut().cast()
}

macro_rules! find {
    ($wanted:expr; $($name:ident $(= $function:ident)?,)*) => {
        match $wanted {
            $(Some(name) if name == stringify!($name).as_bytes() => address!($name $(= $function)?),)*
            _ => std::ptr::null(),
        }
    };
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddress(name: *const c_char) -> *const c_void {
    // SAFETY: the caller passes a string.
    let name = unsafe { ffi::text(name) };
    find! { name;
        // Debian's loader asks for `clGetPlatformInfo` in this way too.
        clIcdGetPlatformIDsKHR, clGetPlatformInfo,
        clCreateProgramWithILKHR, clGetProgramSpecializationConstantsFERRULE, clSetKernelArgDevicePointerEXT,
        clCreateBufferNV,
        clHostMemAllocINTEL, clDeviceMemAllocINTEL, clSharedMemAllocINTEL, clMemFreeINTEL, clMemBlockingFreeINTEL,
        clGetMemAllocInfoINTEL, clSetKernelArgMemPointerINTEL, clEnqueueMemFillINTEL, clEnqueueMemsetINTEL,
        clEnqueueMemcpyINTEL, clEnqueueMigrateMemINTEL, clEnqueueMemAdviseINTEL,
        clCreateCommandBufferKHR, clRetainCommandBufferKHR, clReleaseCommandBufferKHR, clFinalizeCommandBufferKHR,
        clEnqueueCommandBufferKHR, clGetCommandBufferInfoKHR, clUpdateMutableCommandsKHR, clGetMutableCommandInfoKHR,
        clCommandBarrierWithWaitListKHR, clCommandCopyBufferKHR, clCommandCopyBufferRectKHR, clCommandFillBufferKHR,
        clCommandCopyImageKHR, clCommandCopyImageToBufferKHR, clCommandCopyBufferToImageKHR, clCommandFillImageKHR,
        clCommandSVMMemcpyKHR, clCommandSVMMemFillKHR, clCommandNDRangeKernelKHR,
        clCreateCommandQueueWithPropertiesKHR = clCreateCommandQueueWithProperties,
        clGetKernelSubGroupInfoKHR = clGetKernelSubGroupInfo,
        clGetKernelSuggestedLocalWorkSizeKHR = clGetKernelSuggestedLocalWorkSize,
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetExtensionFunctionAddressForPlatform(
    platform: Handle<Platform>,
    name: *const c_char,
) -> *const c_void {
    // SAFETY: the caller passes a string.
    platform.get().map_or(std::ptr::null(), |_| unsafe { clGetExtensionFunctionAddress(name) })
}

//! The entry points of optional features that no device has. Each checks its first object, and then answers as the
//! specification says that an implementation without the feature does.
//!
//! Only the parameters that matter are named. The others are here for the sake of their positions.

use opencl_sys::*;

use super::ffi::{self, Address, Handle, Out};
use crate::runtime::context::Context;
use crate::runtime::platform::Device;
use crate::runtime::program::Program;
use crate::runtime::queue::Queue;

/// A parameter that is passed in a general register or a stack slot, and is not read.
type Unused = usize;

/// Defines entry points that return null, and write the code through their last parameter.
macro_rules! creates_nothing {
    ($($name:ident($type:ty $(, $unused:tt)*) => $code:ident, $feature:literal;)*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(object: Handle<$type>, $($unused: Unused,)* code: Out<cl_int>) -> Address {
            object.make(code, |_| bail!($code, "no device supports {}", $feature))
        }
    )*};
}

/// Defines entry points that return the code. They read no parameter after the first.
macro_rules! refuses {
    ($type:ty, $code:ident, $feature:literal: $($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name(object: Handle<$type>) -> cl_int {
            object.call(|_| bail!($code, "no device supports {}", $feature))
        }
    )*};
}

/// Defines entry points whose first parameter is an object of a kind that can't exist.
macro_rules! knows_no_such {
    ($code:ident, $kind:literal: $($name:ident),*) => {$(
        #[unsafe(no_mangle)]
        pub extern "C" fn $name() -> cl_int {
            ffi::call(|| bail!($code, "it is not {}", $kind))
        }
    )*};
}

creates_nothing! {
    clCreatePipe(Context, _, _, _, _) => CL_INVALID_OPERATION, "pipes";
    clCreateFromGLBuffer(Context, _, _) => CL_INVALID_CONTEXT, "OpenGL";
    clCreateFromGLRenderbuffer(Context, _, _) => CL_INVALID_CONTEXT, "OpenGL";
    clCreateFromGLTexture(Context, _, _, _, _) => CL_INVALID_CONTEXT, "OpenGL";
    clCreateFromGLTexture2D(Context, _, _, _, _) => CL_INVALID_CONTEXT, "OpenGL";
    clCreateFromGLTexture3D(Context, _, _, _, _) => CL_INVALID_CONTEXT, "OpenGL";
    clCreateEventFromGLsyncKHR(Context, _) => CL_INVALID_CONTEXT, "OpenGL";
    clCreateFromEGLImageKHR(Context, _, _, _, _) => CL_INVALID_OPERATION, "EGL";
    clCreateEventFromEGLSyncKHR(Context, _, _) => CL_INVALID_OPERATION, "EGL";
}

refuses!(Queue, CL_INVALID_OPERATION, "native kernels": clEnqueueNativeKernel);
refuses!(Queue, CL_INVALID_CONTEXT, "OpenGL": clEnqueueAcquireGLObjects, clEnqueueReleaseGLObjects);
refuses!(Queue, CL_INVALID_OPERATION, "EGL": clEnqueueAcquireEGLObjectsKHR, clEnqueueReleaseEGLObjectsKHR);
refuses!(Context, CL_INVALID_OPERATION, "queues on the device": clSetDefaultDeviceCommandQueue);
refuses!(Program, CL_INVALID_OPERATION, "program-scope destructors": clSetProgramReleaseCallback);
refuses!(Device, CL_INVALID_VALUE, "partitioning": clCreateSubDevices);

knows_no_such!(CL_INVALID_MEM_OBJECT, "a pipe": clGetPipeInfo);
knows_no_such!(CL_INVALID_GL_OBJECT, "an OpenGL object": clGetGLObjectInfo, clGetGLTextureInfo);
knows_no_such!(CL_INVALID_OPERATION, "possible to share with OpenGL": clGetGLContextInfoKHR);

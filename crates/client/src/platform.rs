//! Platforms and devices.

use std::ffi::{CStr, c_void};
use std::ptr::{NonNull, null_mut};

use crate::error::{Error, Result, check};
use crate::object::{handle, thread_safe};
use crate::sys::{self, cl_device_type, cl_int, cl_uint};

handle!(
    #[derive(Clone, Copy)]
    Platform(cl_platform_id),
    clGetPlatformInfo
);
handle!(
    #[derive(Clone, Copy)]
    Device(cl_device_id),
    clGetDeviceInfo
);
thread_safe!(Platform, Device);

impl Platform {
    /// The platforms that the loader lists.
    pub fn all() -> Result<Vec<Self>> {
        sys::loader().map_err(|reason| not_found(reason.to_owned()))?;
        // SAFETY: `list` passes room for as many handles as it states.
        let get = |room, handles, count| unsafe { sys::clGetPlatformIDs(room, handles, count) };
        Ok(list("clGetPlatformIDs", sys::CL_PLATFORM_NOT_FOUND_KHR, get)?.into_iter().map(Self).collect())
    }

    /// The first platform whose name contains `part`, in any case.
    pub fn named(part: &str) -> Result<Self> {
        let mut others = Vec::new();
        for platform in Self::all()? {
            let name = platform.name()?;
            if name.to_lowercase().contains(&part.to_lowercase()) {
                return Ok(platform);
            }
            others.push(name);
        }
        Err(not_found(format!("no platform is named {part:?}; the loader lists {others:?}")))
    }

    pub fn name(&self) -> Result<String> {
        self.info_string(sys::CL_PLATFORM_NAME)
    }

    /// The platform's devices of the given types, which may be none.
    pub fn devices(&self, types: cl_device_type) -> Result<Vec<Device>> {
        // SAFETY: the platform is live, and `list` passes room for as many handles as it states.
        let get = |room, handles, count| unsafe { sys::clGetDeviceIDs(self.0, types, room, handles, count) };
        Ok(list("clGetDeviceIDs", sys::CL_DEVICE_NOT_FOUND, get)?.into_iter().map(Device).collect())
    }

    pub fn default_device(&self) -> Result<Device> {
        let none = || Error { call: "clGetDeviceIDs", code: sys::CL_DEVICE_NOT_FOUND, detail: String::new() };
        self.devices(sys::CL_DEVICE_TYPE_DEFAULT)?.first().copied().ok_or_else(none)
    }

    /// An extension function, if the platform has it.
    ///
    /// # Safety
    /// `F` is the type of a pointer to that function.
    pub unsafe fn extension_function<F: Copy>(&self, name: &CStr) -> Option<F> {
        const { assert!(size_of::<F>() == size_of::<*mut c_void>()) };
        // SAFETY: the platform is live and the name is terminated.
        let address = NonNull::new(unsafe { sys::clGetExtensionFunctionAddressForPlatform(self.0, name.as_ptr()) })?;
        // SAFETY: the caller vouches for the type.
        Some(unsafe { std::mem::transmute_copy(&address) })
    }
}

impl Device {
    pub fn name(&self) -> Result<String> {
        self.info_string(sys::CL_DEVICE_NAME)
    }

    pub fn is_gpu(&self) -> Result<bool> {
        Ok(self.info::<cl_device_type>(sys::CL_DEVICE_TYPE)? & sys::CL_DEVICE_TYPE_GPU != 0)
    }

    pub fn has_extension(&self, name: &str) -> Result<bool> {
        Ok(self.info_string(sys::CL_DEVICE_EXTENSIONS)?.split(' ').any(|extension| extension == name))
    }
}

fn not_found(detail: String) -> Error {
    Error { call: "clGetPlatformIDs", code: sys::CL_PLATFORM_NOT_FOUND_KHR, detail }
}

/// Runs a call that lists handles, and that gives the code `none` when there are none.
fn list(
    call: &'static str,
    none: cl_int,
    get: impl Fn(cl_uint, *mut *mut c_void, *mut cl_uint) -> cl_int,
) -> Result<Vec<*mut c_void>> {
    let mut count = 0;
    match get(0, null_mut(), &mut count) {
        code if code == none => return Ok(Vec::new()),
        code => check(call, code)?,
    }
    let mut handles = vec![null_mut(); count as usize];
    check(call, get(count, handles.as_mut_ptr(), null_mut()))?;
    Ok(handles)
}

//! The platform, and the list of its devices.

use std::sync::Arc;

use opencl_sys::*;

use super::extensions;
use super::ffi::{self, Handle, Out};
use super::info::Info;
use crate::error::Result;
use crate::runtime::platform::{Device, OPENCL_VERSION, Platform};

pub const RELEASE: &str = concat!("Ferrule ", env!("CARGO_PKG_VERSION"));

pub fn version_text() -> String {
    format!("OpenCL {}.{} {RELEASE}", OPENCL_VERSION[0], OPENCL_VERSION[1])
}

pub fn version_number() -> cl_version {
    make_version(OPENCL_VERSION[0], OPENCL_VERSION[1], 0)
}

/// A program that links Ferrule directly may leave the platform out.
fn or_default(platform: Handle<Platform>) -> Handle<Platform> {
    if platform.is_null() { Handle::of(&**Platform::get()) } else { platform }
}

/// Checks the parameters of a call that lists objects.
fn check_listing<T>(room: cl_uint, list: *mut T, count: &Out<cl_uint>) -> Result<()> {
    ensure!(list.is_null() || room != 0, CL_INVALID_VALUE, "the list has no entries");
    ensure!(!list.is_null() || count.is_wanted(), CL_INVALID_VALUE, "neither the list nor its length is asked for");
    Ok(())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformIDs(room: cl_uint, list: *mut Handle<Platform>, count: Out<cl_uint>) -> cl_int {
    ffi::call(|| {
        check_listing(room, list, &count)?;
        // SAFETY: the caller's list has this room.
        unsafe { ffi::write_list(list, room as usize, [or_default(Handle::default())]) };
        count.set(1);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clIcdGetPlatformIDsKHR(
    room: cl_uint,
    list: *mut Handle<Platform>,
    count: Out<cl_uint>,
) -> cl_int {
    // SAFETY: the contract is the same.
    unsafe { clGetPlatformIDs(room, list, count) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetPlatformInfo(
    platform: Handle<Platform>,
    name: cl_platform_info,
    room: usize,
    value: *mut u8,
    size: Out<usize>,
) -> cl_int {
    // SAFETY: the caller gives `room` bytes at `value`.
    let out = unsafe { Info::new(room, value, size) };
    or_default(platform).call(|platform| match name {
        CL_PLATFORM_PROFILE => out.text("FULL_PROFILE"),
        CL_PLATFORM_VERSION => out.text(version_text()),
        CL_PLATFORM_NUMERIC_VERSION => out.value(version_number()),
        CL_PLATFORM_NAME | CL_PLATFORM_VENDOR => out.text(platform.name()),
        CL_PLATFORM_EXTENSIONS => out.text(extensions::names(&extensions::of_platform())),
        CL_PLATFORM_EXTENSIONS_WITH_VERSION => out.versions(extensions::of_platform()),
        CL_PLATFORM_HOST_TIMER_RESOLUTION => out.value::<cl_ulong>(1),
        CL_PLATFORM_ICD_SUFFIX_KHR => out.text("FERRULE"),
        _ => out.unknown(name),
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetDeviceIDs(
    platform: Handle<Platform>,
    kind: cl_device_type,
    room: cl_uint,
    list: *mut Handle<Device>,
    count: Out<cl_uint>,
) -> cl_int {
    or_default(platform).call(|platform| {
        check_listing(room, list, &count)?;
        count.set(0);
        let devices = platform.devices_of_type(kind)?;
        // SAFETY: the caller's list has this room.
        unsafe { ffi::write_list(list, room as usize, devices.iter().map(Arc::as_ref).map(Handle::of)) };
        count.set(devices.len() as cl_uint);
        Ok(())
    })
}

/// The compiler is another process, which leaves by itself when it is idle.
#[unsafe(no_mangle)]
pub extern "C" fn clUnloadPlatformCompiler(platform: Handle<Platform>) -> cl_int {
    platform.call(|_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clUnloadCompiler() -> cl_int {
    CL_SUCCESS
}

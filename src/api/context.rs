//! Contexts.

use std::ffi::{CString, c_char, c_void};
use std::sync::Arc;

use opencl_sys::*;

use super::ffi::{self, Handle, Out, UserData};
use super::info::Info;
use crate::error::Result;
use crate::runtime::context::{Context, Listener};
use crate::runtime::platform::{Device, Platform};

type Notify = extern "C" fn(*const c_char, *const c_void, usize, UserData);

fn create(
    properties: &[cl_context_properties],
    notify: Option<Notify>,
    user_data: UserData,
    devices: impl FnOnce() -> Result<Vec<Arc<Device>>>,
) -> Result<Handle<Context>> {
    for &[name, value] in ffi::properties(properties)? {
        match name {
            CL_CONTEXT_PLATFORM => {
                let ours = value as usize == Arc::as_ptr(Platform::get()) as usize;
                ensure!(ours, CL_INVALID_PLATFORM, "the platform in the properties is not Ferrule");
            }
            CL_CONTEXT_INTEROP_USER_SYNC if matches!(value, 0 | 1) => {}
            _ => bail!(CL_INVALID_PROPERTY, "a context has no property {name:#x} with the value {value:#x}"),
        }
    }
    user_data.check(notify.is_some())?;
    let listener = notify.map(|notify| -> Listener {
        Box::new(move |message| {
            let message = CString::new(message.replace('\0', "")).unwrap_or_default();
            notify(message.as_ptr(), std::ptr::null(), 0, user_data);
        })
    });
    Context::new(devices()?, properties.to_vec(), listener).map(Handle::give)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateContext(
    properties: *const cl_context_properties,
    count: cl_uint,
    devices: *const Handle<Device>,
    notify: Option<Notify>,
    user_data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    // SAFETY: the caller passes a property list and `count` devices.
    let (properties, devices) =
        unsafe { (ffi::property_list(properties), ffi::required(devices, count as usize, "the devices")) };
    ffi::make(code, || create(properties, notify, user_data, || ffi::objects(devices?)))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateContextFromType(
    properties: *const cl_context_properties,
    kind: cl_device_type,
    notify: Option<Notify>,
    user_data: UserData,
    code: Out<cl_int>,
) -> Handle<Context> {
    // SAFETY: the caller passes a property list.
    let properties = unsafe { ffi::property_list(properties) };
    ffi::make(code, || create(properties, notify, user_data, || Platform::get().devices_of_type(kind)))
}

counted!(Context, clRetainContext, clReleaseContext);
query!(clGetContextInfo, Context, answer);

fn answer(context: &Context, name: cl_context_info, out: Info) -> Result<()> {
    match name {
        CL_CONTEXT_REFERENCE_COUNT => out.references(context),
        CL_CONTEXT_NUM_DEVICES => out.count(context.devices.len()),
        CL_CONTEXT_DEVICES => out.handles(&context.devices),
        CL_CONTEXT_PROPERTIES => out.slice(&context.properties),
        _ => out.unknown(name),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetContextDestructorCallback(
    context: Handle<Context>,
    notify: Option<extern "C" fn(Handle<Context>, UserData)>,
    user_data: UserData,
) -> cl_int {
    context.call(|context| {
        let notify = ffi::callback(notify)?;
        context.destructors.push(move |context| notify(Handle::of(context), user_data));
        Ok(())
    })
}

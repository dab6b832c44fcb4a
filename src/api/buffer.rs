//! Buffer objects.

use opencl_sys::*;

use super::ffi::{self, Address, Handle, Out, UserData};
use super::info::Info;
use crate::error::Result;
use crate::runtime::buffer::{Buffer, BufferProperties};
use crate::runtime::context::Context;
use crate::runtime::image::Image;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBuffer(
    context: Handle<Context>,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    // SAFETY: the caller keeps the host memory valid as the flags say.
    context
        .make(code, |context| unsafe { Buffer::new(context, Default::default(), flags, size, host) }.map(Handle::give))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBufferWithProperties(
    context: Handle<Context>,
    list: *const cl_mem_properties,
    flags: cl_mem_flags,
    size: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    // SAFETY: the caller passes a property list.
    let list = unsafe { ffi::property_list(list) };
    context.make(code, |context| {
        let mut properties = BufferProperties { list: list.to_vec(), ..Default::default() };
        for &[name, value] in ffi::properties(list)? {
            let known = name == CL_MEM_DEVICE_PRIVATE_ADDRESS_EXT && value <= 1;
            ensure!(known, CL_INVALID_PROPERTY, "a buffer has no property {name:#x} with the value {value:#x}");
            properties.addressable = value == 1;
        }
        // SAFETY: the caller keeps the host memory valid as the flags say.
        unsafe { Buffer::new(context, properties, flags, size, host) }.map(Handle::give)
    })
}

/// `cl_nv_create_buffer`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateBufferNV(
    context: Handle<Context>,
    flags: cl_mem_flags,
    placement: cl_bitfield,
    size: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    const CL_MEM_LOCATION_HOST_NV: cl_bitfield = 1;
    const CL_MEM_PINNED_NV: cl_bitfield = 2;
    context.make(code, |context| {
        let unknown = placement & !(CL_MEM_LOCATION_HOST_NV | CL_MEM_PINNED_NV);
        ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} are not flags of cl_nv_create_buffer");
        let [stays_on_host, is_pinned] = [CL_MEM_LOCATION_HOST_NV, CL_MEM_PINNED_NV].map(|flag| placement & flag != 0);
        let properties = BufferProperties { stays_on_host, is_pinned, ..Default::default() };
        // SAFETY: the caller keeps the host memory valid as the flags say.
        unsafe { Buffer::new(context, properties, flags, size, host) }.map(Handle::give)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCreateSubBuffer(
    buffer: Handle<Buffer>,
    flags: cl_mem_flags,
    kind: cl_buffer_create_type,
    region: Option<&cl_buffer_region>,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    buffer.make(code, |buffer| {
        ensure!(kind == CL_BUFFER_CREATE_TYPE_REGION, CL_INVALID_VALUE, "{kind:#x} is not a kind of sub-buffer");
        let region = region.ok_or_else(|| error!(CL_INVALID_VALUE, "the region is null"))?;
        buffer.sub_buffer(flags, region.origin, region.size).map(Handle::give)
    })
}

counted!(Buffer, clRetainMemObject, clReleaseMemObject);
query!(clGetMemObjectInfo, Buffer, answer);

fn answer(buffer: &Buffer, name: cl_mem_info, out: Info) -> Result<()> {
    let host = buffer.host_address();
    match name {
        CL_MEM_TYPE => out.value(super::image::object_type(buffer)),
        CL_MEM_FLAGS => out.value(buffer.flags),
        CL_MEM_SIZE => out.value(buffer.image.get().map_or(buffer.size, Image::declared_size)),
        CL_MEM_HOST_PTR => out.value(host.unwrap_or(0)),
        CL_MEM_MAP_COUNT => out.count(buffer.map_count()),
        CL_MEM_REFERENCE_COUNT => out.references(buffer),
        CL_MEM_CONTEXT => out.handle(&buffer.context),
        CL_MEM_ASSOCIATED_MEMOBJECT => out.handle(buffer.parent.as_ref()),
        CL_MEM_OFFSET => out.value(buffer.offset - buffer.parent.as_ref().map_or(0, |parent| parent.offset)),
        CL_MEM_USES_SVM_POINTER => out.flag(host.is_some_and(|host| buffer.context.pointers.find(host).is_some())),
        CL_MEM_PROPERTIES => out.slice(&buffer.properties.list),
        CL_MEM_DEVICE_ADDRESS_EXT => out.slice(&buffer.device_addresses()?),
        _ => out.unknown(name),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetMemObjectDestructorCallback(
    buffer: Handle<Buffer>,
    notify: Option<extern "C" fn(Handle<Buffer>, UserData)>,
    user_data: UserData,
) -> cl_int {
    buffer.call(|buffer| {
        let notify = ffi::callback(notify)?;
        buffer.destructors.push(move |buffer| notify(Handle::of(buffer), user_data));
        Ok(())
    })
}

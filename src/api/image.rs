//! Image objects.

use std::sync::Arc;

use ferrule_format::image::{self, Format, ImageType};
use opencl_sys::*;

use super::ffi::{self, Address, Handle, Out};
use super::info::Info;
use crate::error::Result;
use crate::runtime::buffer::{Buffer, BufferProperties, HOST_MEMORY, check_flags};
use crate::runtime::context::Context;
use crate::runtime::image::Image;
use crate::runtime::image::geometry::{Geometry, MAX_BUFFER_PIXELS, MAX_LAYERS, MAX_SIDE, MAX_VOLUME_SIDE};

const TYPES: [(cl_mem_object_type, ImageType); 6] = [
    (CL_MEM_OBJECT_IMAGE1D, ImageType::Line),
    (CL_MEM_OBJECT_IMAGE1D_BUFFER, ImageType::LineBuffer),
    (CL_MEM_OBJECT_IMAGE1D_ARRAY, ImageType::LineArray),
    (CL_MEM_OBJECT_IMAGE2D, ImageType::Plane),
    (CL_MEM_OBJECT_IMAGE2D_ARRAY, ImageType::PlaneArray),
    (CL_MEM_OBJECT_IMAGE3D, ImageType::Volume),
];

fn image_type(code: cl_mem_object_type) -> Option<ImageType> {
    TYPES.iter().find(|row| row.0 == code).map(|row| row.1)
}

/// The answer to `CL_MEM_TYPE`.
pub(super) fn object_type(buffer: &Buffer) -> cl_mem_object_type {
    let ty = buffer.image.get().map(|image| image.geometry.ty);
    TYPES.iter().find(|row| Some(row.1) == ty).map_or(CL_MEM_OBJECT_BUFFER, |row| row.0)
}

/// `cl_image_desc`.
#[derive(Clone, Copy, Default)]
#[repr(C)]
pub struct Description {
    ty: cl_mem_object_type,
    size: [usize; 3],
    layers: usize,
    pitches: [usize; 2],
    mip_levels_and_samples: [cl_uint; 2],
    parent: Handle<Buffer>,
}

/// # Safety
///
/// As for [`Image::create`].
unsafe fn create(
    context: &Arc<Context>,
    list: &[cl_mem_properties],
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&Description>,
    host: Address,
) -> Result<Handle<Buffer>> {
    if let [[name, _], ..] = ffi::properties(list)? {
        bail!(CL_INVALID_PROPERTY, "an image has no property {name:#x}");
    }
    let format = format.ok_or_else(|| error!(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "the format is null"))?;
    let (order, data_type) = (format.image_channel_order, format.image_channel_data_type);
    let named = || format!("the channel order {order:#x} with the data type {data_type:#x}");
    ensure!(image::is_specified(order, data_type), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, "{} is no format", named());
    let description = description.ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "the descriptor is null"))?;
    let &Description { ty: code, size, layers, pitches, mip_levels_and_samples, parent } = description;
    let ty = image_type(code).ok_or_else(|| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{code:#x} is no type of image"))?;
    ensure!(mip_levels_and_samples == [0; 2], CL_INVALID_IMAGE_DESCRIPTOR, "no device has mipmaps or samples");
    let Some(format) = Format::find(order, data_type).filter(|format| format.suits(ty)) else {
        bail!(CL_IMAGE_FORMAT_NOT_SUPPORTED, "no device has {} for this type of image", named());
    };
    let geometry = Geometry::new(ty, format, size, layers)?;
    let properties = BufferProperties { list: list.to_vec(), ..Default::default() };
    let parent = parent.optional().map_err(|error| error!(CL_INVALID_IMAGE_DESCRIPTOR, "{}", error.reason))?;
    let image = match parent {
        Some(parent) => {
            let ours = Arc::ptr_eq(context, &parent.context);
            ensure!(ours, CL_INVALID_IMAGE_DESCRIPTOR, "the memory object belongs to another context");
            let image = Image::over(&parent, properties, flags, geometry, pitches)?;
            ensure!(host == 0, CL_INVALID_HOST_PTR, "there is both a memory object and a host pointer");
            image
        }
        None if ty == ImageType::LineBuffer => bail!(CL_INVALID_IMAGE_DESCRIPTOR, "the buffer is null"),
        // SAFETY: as the caller promises.
        None => unsafe { Image::create(context, properties, flags, geometry, pitches, host) }?,
    };
    Ok(Handle::give(image))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&Description>,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    // SAFETY: the caller keeps the host memory valid as the flags say.
    context.make(code, |context| unsafe { create(context, &[], flags, format, description, host) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImageWithProperties(
    context: Handle<Context>,
    list: *const cl_mem_properties,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Option<&Description>,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    // SAFETY: the caller passes a property list, and keeps the host memory valid as the flags say.
    context.make(code, |context| unsafe { create(context, ffi::property_list(list), flags, format, description, host) })
}

/// As [`create`], for OpenCL 1.0's entry points, in which a wrong pitch has the code of a wrong size.
///
/// # Safety
///
/// As for [`Image::create`].
unsafe fn create_of_old(
    context: &Arc<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    description: Description,
    host: Address,
) -> Result<Handle<Buffer>> {
    // SAFETY: as the caller promises.
    unsafe { create(context, &[], flags, format, Some(&description), host) }.map_err(|error| match error.code {
        CL_INVALID_IMAGE_DESCRIPTOR => error!(CL_INVALID_IMAGE_SIZE, "{}", error.reason),
        _ => error,
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage2D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    width: usize,
    height: usize,
    row_pitch: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    let (ty, size, pitches) = (CL_MEM_OBJECT_IMAGE2D, [width, height, 1], [row_pitch, 0]);
    let description = Description { ty, size, pitches, ..Default::default() };
    // SAFETY: the caller keeps the host memory valid as the flags say.
    context.make(code, |context| unsafe { create_of_old(context, flags, format, description, host) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateImage3D(
    context: Handle<Context>,
    flags: cl_mem_flags,
    format: Option<&cl_image_format>,
    width: usize,
    height: usize,
    depth: usize,
    row_pitch: usize,
    slice_pitch: usize,
    host: Address,
    code: Out<cl_int>,
) -> Handle<Buffer> {
    let (ty, size, pitches) = (CL_MEM_OBJECT_IMAGE3D, [width, height, depth], [row_pitch, slice_pitch]);
    let description = Description { ty, size, pitches, ..Default::default() };
    // SAFETY: the caller keeps the host memory valid as the flags say.
    context.make(code, |context| unsafe { create_of_old(context, flags, format, description, host) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetSupportedImageFormats(
    context: Handle<Context>,
    flags: cl_mem_flags,
    code: cl_mem_object_type,
    room: cl_uint,
    list: *mut cl_image_format,
    count: Out<cl_uint>,
) -> cl_int {
    context.call(|_| {
        check_flags(flags, HOST_MEMORY | CL_MEM_KERNEL_READ_AND_WRITE)?;
        let ty = image_type(code).ok_or_else(|| error!(CL_INVALID_VALUE, "{code:#x} is no type of image"))?;
        ensure!(room != 0 || list.is_null(), CL_INVALID_VALUE, "there is a list, but it has no room");
        let formats = || Format::all().filter(|format| format.suits(ty));
        // SAFETY: the caller's list has this room.
        unsafe { ffi::write_list(list, room as usize, formats().map(codes)) };
        count.set(formats().count() as cl_uint);
        Ok(())
    })
}

fn codes(format: Format) -> cl_image_format {
    cl_image_format { image_channel_order: format.order, image_channel_data_type: format.data_type }
}

query!(clGetImageInfo, Buffer, answer);

fn answer(buffer: &Buffer, name: cl_image_info, out: Info) -> Result<()> {
    let image = Image::of(buffer)?;
    let Geometry { ty, format, size: [width, rows, slices] } = image.geometry;
    let [row_pitch, slice_pitch] = image.geometry.reported(image.declared_pitches);
    let only = |present: bool, size: usize| if present { size } else { 0 };
    match name {
        CL_IMAGE_FORMAT => out.value([format.order, format.data_type]),
        CL_IMAGE_ELEMENT_SIZE => out.value(format.pixel_size()),
        CL_IMAGE_ROW_PITCH => out.value(row_pitch),
        CL_IMAGE_SLICE_PITCH => out.value(slice_pitch),
        CL_IMAGE_WIDTH => out.value(width),
        CL_IMAGE_HEIGHT => out.value(only(ty.has_height(), rows)),
        CL_IMAGE_DEPTH => out.value(only(ty == ImageType::Volume, slices)),
        CL_IMAGE_ARRAY_SIZE => {
            out.value(only(ty == ImageType::LineArray, rows) + only(ty == ImageType::PlaneArray, slices))
        }
        CL_IMAGE_BUFFER => out.handle(buffer.parent.as_ref().filter(|parent| parent.image.get().is_none())),
        CL_IMAGE_NUM_MIP_LEVELS | CL_IMAGE_NUM_SAMPLES => out.count(0),
        _ => out.unknown(name),
    }
}

/// Answers what a device is asked of images, and leaves any other query to `otherwise`.
pub(super) fn limits(name: cl_device_info, out: Info, otherwise: impl FnOnce(Info) -> Result<()>) -> Result<()> {
    match name {
        CL_DEVICE_IMAGE_SUPPORT => out.flag(true),
        CL_DEVICE_MAX_SAMPLERS => out.count(32),
        CL_DEVICE_MAX_READ_IMAGE_ARGS => out.count(256),
        CL_DEVICE_MAX_WRITE_IMAGE_ARGS | CL_DEVICE_MAX_READ_WRITE_IMAGE_ARGS => out.count(64),
        CL_DEVICE_IMAGE_PITCH_ALIGNMENT | CL_DEVICE_IMAGE_BASE_ADDRESS_ALIGNMENT => out.count(1),
        CL_DEVICE_IMAGE2D_MAX_WIDTH | CL_DEVICE_IMAGE2D_MAX_HEIGHT => out.value(MAX_SIDE),
        CL_DEVICE_IMAGE3D_MAX_WIDTH | CL_DEVICE_IMAGE3D_MAX_HEIGHT | CL_DEVICE_IMAGE3D_MAX_DEPTH => {
            out.value(MAX_VOLUME_SIDE)
        }
        CL_DEVICE_IMAGE_MAX_BUFFER_SIZE => out.value(MAX_BUFFER_PIXELS),
        CL_DEVICE_IMAGE_MAX_ARRAY_SIZE => out.value(MAX_LAYERS),
        _ => otherwise(out),
    }
}

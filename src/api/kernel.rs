//! Kernel objects, and the commands that run them.

use std::ffi::c_char;

use ferrule_format::ArgumentKind;
use ferrule_format::features::has_feature;
use ferrule_format::image::ImageAccess;
use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{self, Address, Handle, Out};
use super::info::Info;
use crate::error::Result;
use crate::runtime::buffer::Buffer;
use crate::runtime::event::Event;
use crate::runtime::kernel::Kernel;
use crate::runtime::ndrange::NdRange;
use crate::runtime::platform::Device;
use crate::runtime::program::Program;
use crate::runtime::queue::Queue;

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernel(
    program: Handle<Program>,
    name: *const c_char,
    code: Out<cl_int>,
) -> Handle<Kernel> {
    // SAFETY: the caller passes a string.
    let name = unsafe { ffi::text(name) };
    program.make(code, |program| {
        let name = name.ok_or_else(|| error!(CL_INVALID_VALUE, "the name is null"))?;
        Kernel::new(program, &String::from_utf8_lossy(name)).map(Handle::give)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateKernelsInProgram(
    program: Handle<Program>,
    room: cl_uint,
    list: *mut Handle<Kernel>,
    count: Out<cl_uint>,
) -> cl_int {
    program.call(|program| {
        let names = program.kernel_names()?;
        if !list.is_null() {
            ensure!(names.len() <= room as usize, CL_INVALID_VALUE, "{} kernels don't fit in {room}", names.len());
            let kernels = names.iter().map(|name| Kernel::new(program, name)).collect::<Result<Vec<_>>>()?;
            // SAFETY: the caller's list has this room.
            unsafe { ffi::write_list(list, room as usize, kernels.into_iter().map(Handle::give)) };
        }
        count.set(names.len() as cl_uint);
        Ok(())
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clCloneKernel(kernel: Handle<Kernel>, code: Out<cl_int>) -> Handle<Kernel> {
    kernel.make(code, |kernel| kernel.duplicate().map(Handle::give))
}

counted!(Kernel, clRetainKernel, clReleaseKernel);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelArg(
    kernel: Handle<Kernel>,
    index: cl_uint,
    size: usize,
    value: *const u8,
) -> cl_int {
    // SAFETY: the caller passes a value of this size.
    kernel.call(|kernel| unsafe { set_argument(kernel, index as usize, size, value) })
}

/// # Safety
///
/// `value` must be null or point to `size` bytes, which are a handle where the argument is an object.
pub unsafe fn set_argument(kernel: &Kernel, index: usize, size: usize, value: *const u8) -> Result<()> {
    let kind = kernel.argument(index)?.kind;
    if let ArgumentKind::Local { .. } = kind {
        ensure!(value.is_null(), CL_INVALID_ARG_VALUE, "argument {index} is local, and so takes no value");
        return kernel.set_local(index, size);
    }
    if let ArgumentKind::Image { .. } | ArgumentKind::Sampler = kind {
        ensure!(size == size_of::<Address>(), CL_INVALID_ARG_SIZE, "argument {index} takes a handle, not {size} bytes");
        // SAFETY: the caller passes a handle. Without one, the object is null.
        return unsafe {
            match kind {
                ArgumentKind::Sampler => kernel.set_sampler(index, &*handle_at(value).get()?),
                _ => kernel.set_image(index, &*handle_at(value).get()?),
            }
        };
    }
    if value.is_null() {
        return kernel.set_pointer(index, 0);
    }
    let (expected, _) = kind.slot();
    ensure!(size == expected, CL_INVALID_ARG_SIZE, "argument {index} takes {expected} bytes, not {size}");
    if let ArgumentKind::Value { .. } = kind {
        // SAFETY: the caller passes `size` bytes.
        kernel.set_value(index, unsafe { std::slice::from_raw_parts(value, size) });
        return Ok(());
    }
    // SAFETY: the caller passes a handle, which may be null.
    let buffer = unsafe { handle_at::<Buffer>(value) };
    if buffer.is_null() { kernel.set_pointer(index, 0) } else { kernel.set_buffer(index, &*buffer.get()?, 0) }
}

/// # Safety
///
/// `value` must be null or point to a handle.
unsafe fn handle_at<T>(value: *const u8) -> Handle<T> {
    // SAFETY: as the caller promises.
    if value.is_null() { Handle::default() } else { unsafe { value.cast::<Handle<T>>().read_unaligned() } }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArgSVMPointer(kernel: Handle<Kernel>, index: cl_uint, address: Address) -> cl_int {
    kernel.call(|kernel| kernel.set_pointer(index as usize, address))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArgDevicePointerEXT(kernel: Handle<Kernel>, index: cl_uint, address: Address) -> cl_int {
    kernel.call(|kernel| kernel.set_device_address(index as usize, address))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSetKernelExecInfo(
    kernel: Handle<Kernel>,
    name: cl_kernel_exec_info,
    size: usize,
    value: *const u8,
) -> cl_int {
    // SAFETY: the caller passes `size` bytes.
    kernel.call(|kernel| unsafe { set_exec_info(kernel, name, size, value) })
}

/// # Safety
///
/// `value` must be null or point to `size` bytes.
pub unsafe fn set_exec_info(kernel: &Kernel, name: cl_kernel_exec_info, size: usize, value: *const u8) -> Result<()> {
    // SAFETY: as the caller promises.
    let value = if size == 0 { &[] } else { unsafe { ffi::list(value, size, "the value") }? };
    let wrong_size = || error!(CL_INVALID_VALUE, "{size} bytes are not a value for {name:#x}");
    let flag = || value.try_into().map(|bytes| cl_bool::from_ne_bytes(bytes) != CL_FALSE).map_err(|_| wrong_size());
    let addresses = || match value.as_chunks() {
        (addresses, []) => Ok(Vec::from_iter(addresses.iter().copied().map(Address::from_ne_bytes))),
        _ => Err(wrong_size()),
    };
    match name {
        CL_KERNEL_EXEC_INFO_DEVICE_PTRS_EXT => addresses().map(|addresses| kernel.set_indirect(&addresses)),
        // Every kernel can reach all shared and unified memory.
        CL_KERNEL_EXEC_INFO_SVM_PTRS | CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL => addresses().map(drop),
        CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL
        | CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL => flag().map(drop),
        CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM => {
            ensure!(!flag()?, CL_INVALID_OPERATION, "no device has fine-grained system SVM");
            Ok(())
        }
        _ => bail!(CL_INVALID_VALUE, "{name:#x} is not something that a kernel can be told"),
    }
}

/// # Safety
///
/// Each pointer must be null or point to `dimensions` sizes.
pub unsafe fn range(
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
) -> Result<NdRange> {
    ensure!(matches!(dimensions, 1..=3), CL_INVALID_WORK_DIMENSION, "there are {dimensions} dimensions, not 1 to 3");
    let read = |sizes: *const usize, unused: usize| {
        // SAFETY: as the caller promises.
        let size = |axis| if axis < dimensions as usize { unsafe { *sizes.add(axis) } } else { unused };
        (!sizes.is_null()).then(|| std::array::from_fn(size))
    };
    let (offset, global) = (read(offset, 0).unwrap_or_default(), read(global, 1).unwrap_or_default());
    Ok(NdRange { dimensions, offset, global, local: read(local, 1) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueNDRangeKernel(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events, and sizes for each dimension.
    let (enqueue, range) = unsafe {
        (Enqueue::new(CL_COMMAND_NDRANGE_KERNEL, count, after, event), range(dimensions, offset, global, local))
    };
    queue.call(|queue| enqueue.command(queue, kernel.get()?.launch(queue, range?)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueTask(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_TASK, count, after, event) };
    queue.call(|queue| enqueue.command(queue, kernel.get()?.launch(queue, NdRange::linear(1, 1))?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSuggestedLocalWorkSize(
    queue: Handle<Queue>,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *mut usize,
) -> cl_int {
    // SAFETY: the caller passes sizes for each dimension, and room for as many.
    queue.call(|queue| unsafe {
        let suggested =
            kernel.get()?.suggest_local_size(queue, range(dimensions, offset, global, std::ptr::null())?)?;
        ensure!(!local.is_null(), CL_INVALID_VALUE, "the pointer for the local size is null");
        ffi::write_list(local, dimensions as usize, suggested.map(|size| size as usize));
        Ok(())
    })
}

query!(clGetKernelInfo, Kernel, answer);
query!(clGetKernelArgInfo, Kernel, answer_for_argument, index: cl_uint);
query!(clGetKernelWorkGroupInfo, Kernel, answer_for_group, device: Handle<Device>);

fn answer(kernel: &Kernel, name: cl_kernel_info, out: Info) -> Result<()> {
    match name {
        CL_KERNEL_FUNCTION_NAME => out.text(&kernel.info().name),
        CL_KERNEL_NUM_ARGS => out.count(kernel.info().arguments.len()),
        CL_KERNEL_REFERENCE_COUNT => out.references(kernel),
        CL_KERNEL_CONTEXT => out.handle(&kernel.program.context),
        CL_KERNEL_PROGRAM => out.handle(&kernel.program),
        CL_KERNEL_ATTRIBUTES => out.text(&kernel.info().attributes),
        _ => out.unknown(name),
    }
}

fn answer_for_argument(kernel: &Kernel, index: cl_uint, name: cl_kernel_arg_info, out: Info) -> Result<()> {
    let argument = kernel.argument(index as usize)?;
    kernel.program.check_argument_info()?;
    // The answer is a bit-field, though `opencl-sys` declares it half as wide.
    let with = |present: bool, bit: cl_kernel_arg_type_qualifier| if present { cl_bitfield::from(bit) } else { 0 };
    match name {
        CL_KERNEL_ARG_ADDRESS_QUALIFIER => out.value(match argument.kind {
            ArgumentKind::Value { .. } | ArgumentKind::Sampler => CL_KERNEL_ARG_ADDRESS_PRIVATE,
            ArgumentKind::Global | ArgumentKind::Image { .. } => CL_KERNEL_ARG_ADDRESS_GLOBAL,
            ArgumentKind::Constant => CL_KERNEL_ARG_ADDRESS_CONSTANT,
            ArgumentKind::Local { .. } => CL_KERNEL_ARG_ADDRESS_LOCAL,
        }),
        CL_KERNEL_ARG_ACCESS_QUALIFIER => out.value(match argument.kind {
            ArgumentKind::Image { access: ImageAccess::ReadOnly, .. } => CL_KERNEL_ARG_ACCESS_READ_ONLY,
            ArgumentKind::Image { access: ImageAccess::WriteOnly, .. } => CL_KERNEL_ARG_ACCESS_WRITE_ONLY,
            ArgumentKind::Image { access: ImageAccess::ReadWrite, .. } => CL_KERNEL_ARG_ACCESS_READ_WRITE,
            _ => CL_KERNEL_ARG_ACCESS_NONE,
        }),
        CL_KERNEL_ARG_TYPE_NAME => out.text(&argument.type_name),
        CL_KERNEL_ARG_TYPE_QUALIFIER => out.value(
            with(argument.qualifiers.constant, CL_KERNEL_ARG_TYPE_CONST)
                | with(argument.qualifiers.restrict, CL_KERNEL_ARG_TYPE_RESTRICT)
                | with(argument.qualifiers.volatile, CL_KERNEL_ARG_TYPE_VOLATILE),
        ),
        CL_KERNEL_ARG_NAME => out.text(&argument.name),
        _ => out.unknown(name),
    }
}

fn answer_for_group(kernel: &Kernel, device: Handle<Device>, name: cl_kernel_work_group_info, out: Info) -> Result<()> {
    let executable = kernel.on(device.optional()?.as_ref())?;
    let required = executable.info().required_group_size;
    match name {
        CL_KERNEL_WORK_GROUP_SIZE => out.value(executable.max_group_size()?),
        CL_KERNEL_COMPILE_WORK_GROUP_SIZE => out.slice(&required.unwrap_or_default().map(|size| size as usize)),
        CL_KERNEL_LOCAL_MEM_SIZE => out.value::<cl_ulong>(kernel.local_memory(executable)),
        CL_KERNEL_PRIVATE_MEM_SIZE => out.value::<cl_ulong>(executable.function()?.limits().private_size.into()),
        CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => {
            out.value(executable.device().properties().preferred_group_multiple as usize)
        }
        _ => out.unknown(name),
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clGetKernelSubGroupInfo(
    kernel: Handle<Kernel>,
    device: Handle<Device>,
    name: cl_kernel_sub_group_info,
    input_size: usize,
    input: *const usize,
    room: usize,
    value: *mut u8,
    size: Out<usize>,
) -> cl_int {
    // SAFETY: the caller passes `input_size` bytes, and gives `room` bytes at `value`.
    let (input, out) =
        unsafe { (ffi::required(input, input_size / size_of::<usize>(), "the input"), Info::new(room, value, size)) };
    let input = || {
        let valid = input_size.is_multiple_of(size_of::<usize>()) && input_size <= size_of::<[usize; 3]>();
        ensure!(valid, CL_INVALID_VALUE, "an input of {input_size} bytes is not one to three sizes");
        input.map(|sizes| sizes.iter().fold(1_usize, |product, &size| product.saturating_mul(size)))
    };
    kernel.call(|kernel| {
        let executable = kernel.on(device.optional()?.as_ref())?;
        ensure!(has_feature("__opencl_c_subgroups"), CL_INVALID_OPERATION, "the device has no sub-groups");
        let width = executable.code()?.sub_group_size as usize;
        match name {
            CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE => input().and_then(|_| out.value(width)),
            CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE => out.value(input()?.div_ceil(width)),
            CL_KERNEL_LOCAL_SIZE_FOR_SUB_GROUP_COUNT => {
                let dimensions = if room == 0 { 3 } else { (room / size_of::<usize>()).clamp(1, 3) };
                out.slice(&executable.local_size_for(input()?, dimensions)?[..dimensions])
            }
            CL_KERNEL_MAX_NUM_SUB_GROUPS => out.value(executable.max_group_size()?.div_ceil(width)),
            CL_KERNEL_COMPILE_NUM_SUB_GROUPS => out.value(0_usize),
            CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL => {
                out.value(executable.info().required_sub_group_size.unwrap_or(0) as usize)
            }
            _ => out.unknown(name),
        }
    })
}

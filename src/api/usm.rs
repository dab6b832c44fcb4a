//! `cl_intel_unified_shared_memory`.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{self, Address, Handle, Out};
use super::info::Info;
use super::svm::copy_and_fill;
use crate::device::MemoryKind;
use crate::error::Result;
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::event::Event;
use crate::runtime::kernel::Kernel;
use crate::runtime::platform::Device;
use crate::runtime::queue::Queue;

/// # Safety
///
/// `list` must be a property list.
unsafe fn allocate(
    context: &Context,
    kind: MemoryKind,
    device: Option<Arc<Device>>,
    list: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
) -> Result<Address> {
    let placement = CL_MEM_ALLOC_INITIAL_PLACEMENT_DEVICE_INTEL | CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL;
    let allowed = CL_MEM_ALLOC_WRITE_COMBINED_INTEL | if kind == MemoryKind::Shared { placement } else { 0 };
    let mut flags = 0;
    // SAFETY: as the caller promises.
    for &[name, value] in ffi::properties(unsafe { ffi::property_list(list) })? {
        let valid = name == CL_MEM_ALLOC_FLAGS_INTEL && value & !allowed == 0 && value & placement != placement;
        ensure!(valid, CL_INVALID_PROPERTY, "this memory has no property {name:#x} with the value {value:#x}");
        flags = value;
    }
    context.allocate_pointer(kind, device, flags, size, alignment as usize)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clHostMemAllocINTEL(
    context: Handle<Context>,
    list: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> Address {
    // SAFETY: the caller passes a property list.
    context.make(code, |context| unsafe { allocate(context, MemoryKind::Host, None, list, size, alignment) })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clDeviceMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    list: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> Address {
    // SAFETY: the caller passes a property list.
    context.make(code, |context| unsafe {
        allocate(context, MemoryKind::Device, Some(device.cloned()?), list, size, alignment)
    })
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clSharedMemAllocINTEL(
    context: Handle<Context>,
    device: Handle<Device>,
    list: *const cl_mem_properties_intel,
    size: usize,
    alignment: cl_uint,
    code: Out<cl_int>,
) -> Address {
    // SAFETY: the caller passes a property list.
    context.make(code, |context| unsafe {
        allocate(context, MemoryKind::Shared, device.optional()?, list, size, alignment)
    })
}

#[unsafe(no_mangle)]
pub extern "C" fn clMemFreeINTEL(context: Handle<Context>, address: Address) -> cl_int {
    context.call(|context| context.free_pointer(address, false))
}

#[unsafe(no_mangle)]
pub extern "C" fn clMemBlockingFreeINTEL(context: Handle<Context>, address: Address) -> cl_int {
    context.call(|context| context.free_pointer(address, true))
}

query!(clGetMemAllocInfoINTEL, Context, answer, address: Address);

fn answer(context: &Context, address: Address, name: cl_mem_info_intel, out: Info) -> Result<()> {
    let block = context.pointers.find(address);
    let block = block.as_deref();
    match name {
        CL_MEM_ALLOC_TYPE_INTEL => out.value(match block.map(|block| block.kind) {
            None => CL_MEM_TYPE_UNKNOWN_INTEL,
            Some(MemoryKind::Host) => CL_MEM_TYPE_HOST_INTEL,
            Some(MemoryKind::Device) => CL_MEM_TYPE_DEVICE_INTEL,
            Some(MemoryKind::Shared) => CL_MEM_TYPE_SHARED_INTEL,
        }),
        CL_MEM_ALLOC_BASE_PTR_INTEL => out.value(block.map_or(0, |block| block.address())),
        CL_MEM_ALLOC_SIZE_INTEL => out.value(block.map_or(0, |block| block.size)),
        CL_MEM_ALLOC_DEVICE_INTEL => out.handle(block.and_then(|block| block.device.as_ref())),
        _ if u64::from(name) == CL_MEM_ALLOC_FLAGS_INTEL => out.value(block.map_or(0, |block| block.flags)),
        _ => out.unknown(name),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clSetKernelArgMemPointerINTEL(kernel: Handle<Kernel>, index: cl_uint, address: Address) -> cl_int {
    kernel.call(|kernel| kernel.set_pointer(index as usize, address))
}

copy_and_fill!(clEnqueueMemcpyINTEL, CL_COMMAND_MEMCPY_INTEL, clEnqueueMemFillINTEL, CL_COMMAND_MEMFILL_INTEL);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMemsetINTEL(
    queue: Handle<Queue>,
    to: Address,
    value: cl_int,
    size: usize,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the contract is the same, and the pattern is a byte.
    unsafe { clEnqueueMemFillINTEL(queue, to, &(value as u8), 1, size, count, after, event) }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMigrateMemINTEL(
    queue: Handle<Queue>,
    address: Address,
    size: usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_MIGRATEMEM_INTEL, count, after, event) };
    queue.call(|queue| enqueue.command(queue, queue.context.migrate_pointers(&[(address, size)], flags)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueMemAdviseINTEL(
    queue: Handle<Queue>,
    _address: Address,
    _size: usize,
    advice: cl_uint,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_MEMADVISE_INTEL, count, after, event) };
    queue.call(|queue| {
        ensure!(advice == 0, CL_INVALID_VALUE, "the extension defines no advice {advice:#x}");
        enqueue.command(queue, Command::Marker)
    })
}

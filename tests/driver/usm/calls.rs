//! The extension's functions, with addresses as numbers and errors as codes.

use std::ptr::{null, null_mut};

use bytemuck::Pod;
use ferrule_client::sys::*;
use ferrule_client::{Context, Device, Event, Kernel, Queue};

use crate::support::{Coded, Rig, coded, enqueued, made, raw};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Host,
    Device,
    Shared,
}

/// `properties` lack their final zero.
pub fn allocate_with(
    context: &Context,
    kind: Kind,
    device: Option<Device>,
    properties: &[u64],
    size: usize,
    align: u32,
) -> Coded<usize> {
    let list = [properties, &[0]].concat();
    let list = if properties.is_empty() { null() } else { list.as_ptr() };
    let (context, device) = (context.raw(), device.map_or(null_mut(), |device| device.raw()));
    let address = made(|code| match kind {
        Kind::Host => raw!(clHostMemAllocINTEL @ clHostMemAllocINTEL_t, (context, list, size, align, code)),
        Kind::Device => {
            raw!(clDeviceMemAllocINTEL @ clDeviceMemAllocINTEL_t, (context, device, list, size, align, code))
        }
        Kind::Shared => {
            raw!(clSharedMemAllocINTEL @ clSharedMemAllocINTEL_t, (context, device, list, size, align, code))
        }
    });
    address.map(|address| address as usize)
}

/// It lasts as long as the context.
pub fn allocate(d: &Rig, kind: Kind, size: usize) -> usize {
    allocate_with(&d.context, kind, Some(d.device), &[], size, 0).unwrap()
}

pub fn free(context: &Context, address: usize, blocking: bool) -> Coded<()> {
    coded(match blocking {
        true => raw!(clMemBlockingFreeINTEL @ clMemBlockingFreeINTEL_t, (context.raw(), address as _)),
        false => raw!(clMemFreeINTEL @ clMemFreeINTEL_t, (context.raw(), address as _)),
    })
}

pub fn info<T: Pod>(context: &Context, address: usize, name: cl_uint) -> Coded<T> {
    let (mut value, mut size) = (T::zeroed(), 0);
    coded(raw!(clGetMemAllocInfoINTEL @ clGetMemAllocInfoINTEL_t,
        (context.raw(), address as _, name, size_of::<T>(), (&raw mut value).cast(), &mut size)))?;
    assert_eq!(size, size_of::<T>());
    Ok(value)
}

pub fn set_pointer(kernel: &Kernel, index: u32, address: usize) -> Coded<()> {
    coded(raw!(clSetKernelArgMemPointerINTEL @ clSetKernelArgMemPointerINTEL_t, (kernel.raw(), index, address as _)))
}

pub fn set_exec_info<T: Pod>(kernel: &Kernel, name: cl_uint, values: &[T]) -> Coded<()> {
    coded(raw!(clSetKernelExecInfo(kernel.raw(), name, size_of_val(values), values.as_ptr().cast())))
}

pub fn fill(queue: &Queue, address: usize, pattern: &[u8], size: usize, after: &[&Event]) -> Coded<Event> {
    enqueued(after, |count, list, event| {
        raw!(clEnqueueMemFillINTEL @ clEnqueueMemFillINTEL_t,
            (queue.raw(), address as _, pattern.as_ptr().cast(), pattern.len(), size, count, list, event))
    })
}

pub fn copy(queue: &Queue, blocking: bool, [to, from]: [usize; 2], size: usize, after: &[&Event]) -> Coded<Event> {
    enqueued(after, |count, list, event| {
        raw!(clEnqueueMemcpyINTEL @ clEnqueueMemcpyINTEL_t,
            (queue.raw(), blocking.into(), to as _, from as _, size, count, list, event))
    })
}

pub fn migrate(queue: &Queue, address: usize, size: usize, flags: cl_mem_migration_flags) -> Coded<Event> {
    enqueued(&[], |count, list, event| {
        raw!(clEnqueueMigrateMemINTEL @ clEnqueueMigrateMemINTEL_t,
            (queue.raw(), address as _, size, flags, count, list, event))
    })
}

pub fn advise(queue: &Queue, address: usize, size: usize, advice: cl_uint) -> Coded<Event> {
    enqueued(&[], |count, list, event| {
        raw!(clEnqueueMemAdviseINTEL @ clEnqueueMemAdviseINTEL_t,
            (queue.raw(), address as _, size, advice, count, list, event))
    })
}

pub fn write<T: Pod>(queue: &Queue, address: usize, values: &[T]) {
    copy(queue, true, [address, values.as_ptr() as usize], size_of_val(values), &[]).unwrap();
}

pub fn read<T: Pod>(queue: &Queue, address: usize, count: usize) -> Vec<T> {
    let mut values = vec![T::zeroed(); count];
    copy(queue, true, [values.as_mut_ptr() as usize, address], count * size_of::<T>(), &[]).unwrap();
    values
}

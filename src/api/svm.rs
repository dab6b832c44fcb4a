//! Shared virtual memory.

use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{self, Address, Handle, Out, UserData};
use crate::error::Result;
use crate::runtime::command::Command;
use crate::runtime::context::Context;
use crate::runtime::event::Event;
use crate::runtime::queue::Queue;
use crate::runtime::region::{Region, Shape};

#[unsafe(no_mangle)]
pub extern "C" fn clSVMAlloc(
    context: Handle<Context>,
    flags: cl_svm_mem_flags,
    size: usize,
    alignment: cl_uint,
) -> Address {
    context.make(Out::none(), |context| context.allocate_svm(flags, size, alignment as usize))
}

#[unsafe(no_mangle)]
pub extern "C" fn clSVMFree(context: Handle<Context>, address: Address) {
    context.call(|context| context.free_pointer(address, false));
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMFree(
    queue: Handle<Queue>,
    address_count: cl_uint,
    addresses: *const Address,
    free: Option<extern "C" fn(Handle<Queue>, cl_uint, *mut Address, UserData)>,
    user_data: UserData,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes this many events and pointers.
    let (enqueue, addresses) = unsafe {
        (
            Enqueue::new(CL_COMMAND_SVM_FREE, count, after, event),
            ffi::list(addresses, address_count as usize, "the pointers"),
        )
    };
    queue.call(|queue| {
        let (addresses, kept) = (addresses?.to_vec(), queue.clone());
        let run = move || match free {
            Some(free) => free(Handle::of(&*kept), address_count, addresses.clone().as_mut_ptr(), user_data),
            None => addresses.iter().for_each(|&address| clSVMFree(Handle::of(&*kept.context), address)),
        };
        enqueue.command(queue, Command::Host(Arc::new(run)))
    })
}

/// # Safety
///
/// As for [`Region::pointer`], at both ends.
pub unsafe fn copy(queue: &Queue, to: Address, from: Address, size: usize) -> Result<Command> {
    let extent = [size, 1, 1];
    // SAFETY: as the caller promises.
    let region = |address| unsafe { Region::pointer(queue, address, Shape::linear(0), extent) };
    Command::copy(region(from)?, region(to)?, extent)
}

/// # Safety
///
/// As for [`Region::pointer`], and the pattern must be null or have its size.
pub unsafe fn fill(
    queue: &Queue,
    to: Address,
    pattern: *const u8,
    pattern_size: usize,
    size: usize,
) -> Result<Command> {
    // SAFETY: as the caller promises.
    unsafe {
        let region = Region::pointer(queue, to, Shape::linear(0), [size, 1, 1])?;
        Command::fill(region, size, ffi::required(pattern, pattern_size, "the pattern")?)
    }
}

/// Defines the entry points that copy and fill by address, which unified shared memory has too.
macro_rules! copy_and_fill {
    ($copy:ident, $copy_type:ident, $fill:ident, $fill_type:ident) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $copy(
            queue: Handle<Queue>,
            blocking: cl_bool,
            to: Address,
            from: Address,
            size: usize,
            count: cl_uint,
            after: *const Handle<Event>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            // SAFETY: the caller passes `count` events, and memory that lasts until the command has ended.
            queue.call(|queue| unsafe {
                let command = $crate::api::svm::copy(queue, to, from, size)?;
                Enqueue::new($copy_type, count, after, event).blocking(blocking).command(queue, command)
            })
        }

        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $fill(
            queue: Handle<Queue>,
            to: Address,
            pattern: *const u8,
            pattern_size: usize,
            size: usize,
            count: cl_uint,
            after: *const Handle<Event>,
            event: Out<Handle<Event>>,
        ) -> cl_int {
            // SAFETY: the caller passes `count` events, a pattern, and memory that lasts until the command has ended.
            queue.call(|queue| unsafe {
                let command = $crate::api::svm::fill(queue, to, pattern, pattern_size, size)?;
                Enqueue::new($fill_type, count, after, event).command(queue, command)
            })
        }
    };
}
pub(super) use copy_and_fill;

copy_and_fill!(clEnqueueSVMMemcpy, CL_COMMAND_SVM_MEMCPY, clEnqueueSVMMemFill, CL_COMMAND_SVM_MEMFILL);

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMMap(
    queue: Handle<Queue>,
    blocking: cl_bool,
    flags: cl_map_flags,
    address: Address,
    size: usize,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_SVM_MAP, count, after, event) }.blocking(blocking);
    queue.call(|queue| enqueue.command(queue, queue.context.map_pointer(address, size, flags)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMUnmap(
    queue: Handle<Queue>,
    address: Address,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes `count` events.
    let enqueue = unsafe { Enqueue::new(CL_COMMAND_SVM_UNMAP, count, after, event) };
    queue.call(|queue| enqueue.command(queue, queue.context.migrate_pointers(&[(address, 0)], 0)?))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueSVMMigrateMem(
    queue: Handle<Queue>,
    address_count: cl_uint,
    addresses: *const Address,
    sizes: *const usize,
    flags: cl_mem_migration_flags,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes this many events and pointers, and as many sizes or none.
    let (enqueue, addresses, sizes) = unsafe {
        (
            Enqueue::new(CL_COMMAND_SVM_MIGRATE_MEM, count, after, event),
            ffi::required(addresses, address_count as usize, "the pointers"),
            ffi::list(sizes, address_count as usize, "the sizes").unwrap_or_default(),
        )
    };
    queue.call(|queue| {
        let sizes = sizes.iter().copied().chain(std::iter::repeat(0));
        let ranges: Vec<_> = addresses?.iter().copied().zip(sizes).collect();
        enqueue.command(queue, queue.context.migrate_pointers(&ranges, flags)?)
    })
}

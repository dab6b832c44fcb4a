//! `cl_khr_command_buffer` and `cl_khr_command_buffer_mutable_dispatch`. Most commands are in `recordable`.

use std::ptr::null;
use std::sync::Arc;

use opencl_sys::*;

use super::enqueue::Enqueue;
use super::ffi::{self, Address, Handle, Out};
use super::info::Info;
use super::kernel::{range, set_argument, set_exec_info};
use crate::error::Result;
use crate::runtime::command::Command;
use crate::runtime::command_buffer::{CommandBuffer, Dispatch, MUTABLE_FIELDS, Properties, Update};
use crate::runtime::event::Event;
use crate::runtime::kernel::Kernel;
use crate::runtime::queue::Queue;

/// `opencl-sys` has another number for it.
const CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR: cl_properties = 0x12B7;

/// Reads a list that may have a property for the bits and one for the promises.
///
/// # Safety
///
/// `list` must be a property list.
unsafe fn properties(
    list: *const cl_properties,
    [bits, asserts]: [cl_properties; 2],
    default: u64,
) -> Result<Properties> {
    // SAFETY: as the caller promises.
    let list = unsafe { ffi::property_list(list) };
    let mut properties = Properties { list: list.to_vec(), bits: default, fixed_groups: false };
    for &[name, value] in ffi::properties(list).map_err(|error| error!(CL_INVALID_VALUE, "{}", error.reason))? {
        match value {
            _ if name == bits => properties.bits = value,
            0 | CL_MUTABLE_DISPATCH_ASSERT_NO_ADDITIONAL_WORK_GROUPS_KHR if name == asserts => {
                properties.fixed_groups = value != 0
            }
            _ => bail!(CL_INVALID_VALUE, "there is no property {name:#x} with the value {value:#x} here"),
        }
    }
    Ok(properties)
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCreateCommandBufferKHR(
    count: cl_uint,
    queues: *const Handle<Queue>,
    list: *const cl_properties,
    code: Out<cl_int>,
) -> Handle<CommandBuffer> {
    // SAFETY: the caller passes `count` queues and a property list.
    ffi::make(code, || unsafe {
        ensure!(count == 1, CL_INVALID_VALUE, "a command buffer has one queue, not {count}");
        let queue = ffi::list(queues, 1, "the queues")?[0].cloned()?;
        let names = [CL_COMMAND_BUFFER_FLAGS_KHR, CL_COMMAND_BUFFER_MUTABLE_DISPATCH_ASSERTS_KHR];
        CommandBuffer::new(queue, properties(list, names, 0)?).map(Handle::give)
    })
}

counted!(CommandBuffer, clRetainCommandBufferKHR, clReleaseCommandBufferKHR);

#[unsafe(no_mangle)]
pub extern "C" fn clFinalizeCommandBufferKHR(buffer: Handle<CommandBuffer>) -> cl_int {
    buffer.call(|buffer| buffer.finalize())
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clEnqueueCommandBufferKHR(
    queue_count: cl_uint,
    queues: *const Handle<Queue>,
    buffer: Handle<CommandBuffer>,
    count: cl_uint,
    after: *const Handle<Event>,
    event: Out<Handle<Event>>,
) -> cl_int {
    // SAFETY: the caller passes this many events and queues.
    let (enqueue, queues) = unsafe {
        (
            Enqueue::new(CL_COMMAND_COMMAND_BUFFER_KHR, count, after, event),
            ffi::list(queues, queue_count as usize, "the queues"),
        )
    };
    buffer.call(|buffer| {
        let queue = match queues? {
            [] => buffer.queue.clone(),
            [queue] => queue.cloned()?,
            _ => bail!(CL_INVALID_VALUE, "a command buffer has one queue, not {queue_count}"),
        };
        enqueue.command(&queue, buffer.command(&queue)?)
    })
}

/// The parameters that every `clCommand` call has.
pub struct Record {
    pub queue: Handle<Queue>,
    pub properties: *const cl_properties,
    pub count: cl_uint,
    pub after: *const cl_sync_point_khr,
    pub point: Out<cl_sync_point_khr>,
    pub dispatch: Out<Handle<Dispatch>>,
}

impl Record {
    /// # Safety
    ///
    /// `after` must be null or point to `count` sync points.
    unsafe fn sync_points(&self) -> Result<&[cl_sync_point_khr]> {
        ensure!(self.queue.is_null(), CL_INVALID_COMMAND_QUEUE, "the queue must be null, since there is only one");
        // SAFETY: as the caller promises.
        let after = unsafe { ffi::list(self.after, self.count as usize, "the sync points") };
        after.map_err(|error| error!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "{}", error.reason))
    }

    /// Records anything but a launch.
    ///
    /// # Safety
    ///
    /// The lists must be null or valid.
    pub unsafe fn command(
        self,
        buffer: &CommandBuffer,
        make: impl FnOnce(&Arc<Queue>) -> Result<Command>,
    ) -> Result<()> {
        // SAFETY: as the caller promises.
        let (after, properties) = unsafe { (self.sync_points()?, ffi::property_list(self.properties)) };
        ensure!(properties.len() <= 1, CL_INVALID_VALUE, "only a launch has properties");
        ensure!(!self.dispatch.is_wanted(), CL_INVALID_VALUE, "only a launch can be updated");
        self.point.set(buffer.record(make(&buffer.queue)?, after)?);
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clCommandNDRangeKernelKHR(
    buffer: Handle<CommandBuffer>,
    queue: Handle<Queue>,
    list: *const cl_properties,
    kernel: Handle<Kernel>,
    dimensions: cl_uint,
    offset: *const usize,
    global: *const usize,
    local: *const usize,
    count: cl_uint,
    after: *const cl_sync_point_khr,
    point: Out<cl_sync_point_khr>,
    dispatch: Out<Handle<Dispatch>>,
) -> cl_int {
    let record = Record { queue, properties: list, count, after, point, dispatch };
    // SAFETY: the caller passes a property list, `count` sync points, and sizes for each dimension.
    buffer.call(|buffer| unsafe {
        let (after, kernel, range) = (record.sync_points()?, kernel.get()?, range(dimensions, offset, global, local)?);
        let names = [CL_MUTABLE_DISPATCH_UPDATABLE_FIELDS_KHR, CL_MUTABLE_DISPATCH_ASSERTS_KHR];
        let (point, dispatch) =
            buffer.record_launch(&kernel, range, properties(list, names, MUTABLE_FIELDS)?, after)?;
        record.point.set(point);
        record.dispatch.set(Handle::of(&dispatch));
        Ok(())
    })
}

/// `cl_mutable_dispatch_arg_khr` and `cl_mutable_dispatch_exec_info_khr`.
#[repr(C)]
struct Setting {
    name: cl_uint,
    size: usize,
    value: *const u8,
}

/// `cl_mutable_dispatch_config_khr`.
#[repr(C)]
pub struct Config {
    dispatch: Handle<Dispatch>,
    /// Of the arguments, the pointers to shared memory, and the execution information.
    counts: [cl_uint; 3],
    dimensions: cl_uint,
    lists: [*const Setting; 3],
    offset: *const usize,
    global: *const usize,
    local: *const usize,
}

impl Config {
    /// # Safety
    ///
    /// Its pointers must be null or valid as the extension says.
    unsafe fn apply(&self, update: &mut Update<'_>) -> Result<()> {
        // SAFETY: as the caller promises.
        let list = |index: usize| unsafe { ffi::list(self.lists[index], self.counts[index] as usize, "the settings") };
        let (dispatch, arguments, pointers, exec_info) = (self.dispatch.get()?, list(0)?, list(1)?, list(2)?);
        let fields = [
            (!self.offset.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR),
            (!self.global.is_null(), CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR),
            (!self.local.is_null(), CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR),
            (arguments.len() + pointers.len() != 0, CL_MUTABLE_DISPATCH_ARGUMENTS_KHR),
            (!exec_info.is_empty(), CL_MUTABLE_DISPATCH_EXEC_INFO_KHR),
        ];
        let settings =
            update.edit(&dispatch, fields.iter().filter(|(given, _)| *given).map(|(_, field)| field).sum())?;
        let (kernel, old) = (&settings.kernel, settings.range);
        let same = [0, old.dimensions].contains(&self.dimensions);
        ensure!(same, CL_INVALID_OPERATION, "the launch was recorded with {} dimensions", old.dimensions);
        let given_or = |given: *const usize, old: *const usize| if given.is_null() { old } else { given };
        let local = given_or(self.local, old.local.as_ref().map_or(null(), |local| local.as_ptr()));
        let (offset, global) = (given_or(self.offset, old.offset.as_ptr()), given_or(self.global, old.global.as_ptr()));
        // SAFETY: as the caller promises. The old sizes have every dimension.
        unsafe {
            arguments.iter().try_for_each(|it| set_argument(kernel, it.name as usize, it.size, it.value))?;
            pointers.iter().try_for_each(|it| kernel.set_pointer(it.name as usize, it.value as Address))?;
            exec_info.iter().try_for_each(|it| set_exec_info(kernel, it.name, it.size, it.value))?;
            settings.range = range(old.dimensions, offset, global, local)?;
        }
        Ok(())
    }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn clUpdateMutableCommandsKHR(
    buffer: Handle<CommandBuffer>,
    count: cl_uint,
    kinds: *const cl_command_buffer_update_type_khr,
    configs: *const Option<&Config>,
) -> cl_int {
    // SAFETY: the caller passes `count` kinds, and a structure of each kind.
    buffer.call(|buffer| unsafe {
        let mut update = buffer.update()?;
        let (kinds, configs) =
            (ffi::list(kinds, count as usize, "the kinds")?, ffi::list(configs, count as usize, "the updates")?);
        for (&kind, config) in kinds.iter().zip(configs) {
            ensure!(
                kind == CL_STRUCTURE_TYPE_MUTABLE_DISPATCH_CONFIG_KHR,
                CL_INVALID_VALUE,
                "{kind} is no kind of update"
            );
            config.ok_or_else(|| error!(CL_INVALID_VALUE, "an update is null"))?.apply(&mut update)?;
        }
        update.commit()
    })
}

query!(clGetCommandBufferInfoKHR, CommandBuffer, answer);
query!(clGetMutableCommandInfoKHR, Dispatch, answer_for_dispatch);

fn answer(buffer: &CommandBuffer, name: cl_command_buffer_info_khr, out: Info) -> Result<()> {
    match name {
        CL_COMMAND_BUFFER_QUEUES_KHR => out.handle(&buffer.queue),
        CL_COMMAND_BUFFER_NUM_QUEUES_KHR => out.count(1),
        CL_COMMAND_BUFFER_REFERENCE_COUNT_KHR => out.references(buffer),
        CL_COMMAND_BUFFER_STATE_KHR => out.value(buffer.state()),
        CL_COMMAND_BUFFER_PROPERTIES_ARRAY_KHR => out.slice(&buffer.properties.list),
        CL_COMMAND_BUFFER_CONTEXT_KHR => out.handle(&buffer.queue.context),
        _ => out.unknown(name),
    }
}

fn answer_for_dispatch(dispatch: &Dispatch, name: cl_mutable_command_info_khr, out: Info) -> Result<()> {
    let (buffer, range) = (dispatch.buffer.upgrade(), dispatch.range());
    let used = ..range.dimensions as usize;
    match name {
        CL_MUTABLE_COMMAND_COMMAND_QUEUE_KHR => out.handle(buffer.as_ref().map(|buffer| &buffer.queue)),
        CL_MUTABLE_COMMAND_COMMAND_BUFFER_KHR => out.handle(buffer.as_ref()),
        CL_MUTABLE_COMMAND_COMMAND_TYPE_KHR => out.value(CL_COMMAND_NDRANGE_KERNEL),
        CL_MUTABLE_COMMAND_PROPERTIES_ARRAY_KHR => out.slice(&dispatch.properties.list),
        CL_MUTABLE_DISPATCH_KERNEL_KHR => out.handle(&dispatch.kernel),
        CL_MUTABLE_DISPATCH_DIMENSIONS_KHR => out.value(range.dimensions),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_OFFSET_KHR => out.slice(&range.offset[used]),
        CL_MUTABLE_DISPATCH_GLOBAL_WORK_SIZE_KHR => out.slice(&range.global[used]),
        CL_MUTABLE_DISPATCH_LOCAL_WORK_SIZE_KHR => out.slice(&range.local.unwrap_or_default()[used]),
        _ => out.unknown(name),
    }
}

//! Command buffers, of `cl_khr_command_buffer` and `cl_khr_command_buffer_mutable_dispatch`.
//!
//! A command buffer is a list of ordinary commands that run in the order of recording, which satisfies every sync point.
//! Each enqueue shares the list as it is then, so an update never disturbs one that is in flight.

use std::sync::{Arc, Weak};

use opencl_sys::*;
use parking_lot::Mutex;

use super::command::Command;
use super::context::Context;
use super::kernel::Kernel;
use super::ndrange::NdRange;
use super::object::{Header, object};
use super::queue::Queue;
use crate::error::Result;

pub const MUTABLE_FIELDS: cl_mutable_dispatch_fields_khr = CL_MUTABLE_DISPATCH_GLOBAL_OFFSET_KHR
    | CL_MUTABLE_DISPATCH_GLOBAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_LOCAL_SIZE_KHR
    | CL_MUTABLE_DISPATCH_ARGUMENTS_KHR
    | CL_MUTABLE_DISPATCH_EXEC_INFO_KHR;

#[repr(C)]
pub struct CommandBuffer {
    header: Header,
    recording: Mutex<Recording>,
    pub queue: Arc<Queue>,
    pub properties: Properties,
}

object!(
    CommandBuffer,
    b"FeCb",
    CL_INVALID_COMMAND_BUFFER_KHR,
    fn context(&self) -> Option<&Context> {
        Some(&self.queue.context)
    }
);

/// Of a command buffer or of a dispatch.
#[derive(Default)]
pub struct Properties {
    /// As the application gave them.
    pub list: Vec<cl_properties>,
    /// A command buffer's flags, or the fields of a dispatch that may be updated.
    pub bits: cl_bitfield,
    /// Whether the application promises that updates add no work-groups.
    pub fixed_groups: bool,
}

#[derive(Default)]
struct Recording {
    commands: Arc<Vec<Command>>,
    dispatches: Vec<Arc<Dispatch>>,
    /// The dispatches that lack an argument, and are markers until they have it.
    incomplete: usize,
    finalized: bool,
}

/// A recorded launch, which lives as long as its command buffer.
#[repr(C)]
pub struct Dispatch {
    header: Header,
    pub buffer: Weak<CommandBuffer>,
    /// The kernel that the application named.
    pub kernel: Arc<Kernel>,
    pub properties: Properties,
    index: usize,
    settings: Mutex<Settings>,
}

object!(Dispatch, b"FeMc", CL_INVALID_MUTABLE_COMMAND_KHR);

/// What an update can change.
pub struct Settings {
    /// A clone that holds the arguments.
    pub kernel: Arc<Kernel>,
    pub range: NdRange,
}

impl Settings {
    fn duplicate(&self) -> Result<Self> {
        Ok(Self { kernel: self.kernel.duplicate()?, range: self.range })
    }

    /// `None` if an argument is still to come.
    fn command(&self, queue: &Queue) -> Result<Option<Command>> {
        self.kernel.is_complete().then(|| self.kernel.launch(queue, self.range)).transpose()
    }
}

impl Dispatch {
    pub fn range(&self) -> NdRange {
        self.settings.lock().range
    }
}

/// Changes to dispatches, which take effect together or not at all.
pub struct Update<'a> {
    buffer: &'a Arc<CommandBuffer>,
    changes: Vec<(Arc<Dispatch>, Settings)>,
}

impl CommandBuffer {
    pub fn new(queue: Arc<Queue>, properties: Properties) -> Result<Arc<Self>> {
        let unknown = properties.bits & !(CL_COMMAND_BUFFER_SIMULTANEOUS_USE_KHR | CL_COMMAND_BUFFER_MUTABLE_KHR);
        ensure!(unknown == 0, CL_INVALID_VALUE, "{unknown:#x} are not flags of a command buffer");
        Ok(Arc::new(Self { header: Header::new::<Self>(), recording: Mutex::default(), queue, properties }))
    }

    pub fn state(&self) -> cl_command_buffer_state_khr {
        match *self.recording.lock() {
            Recording { finalized: false, .. } => CL_COMMAND_BUFFER_STATE_RECORDING_KHR,
            Recording { incomplete: 0, .. } => CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR,
            _ => CL_COMMAND_BUFFER_STATE_FINALIZED_KHR,
        }
    }

    /// Returns the command's sync point.
    pub fn record(&self, command: Command, after: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        self.recording.lock().push(command, after)
    }

    pub fn record_launch(
        self: &Arc<Self>,
        kernel: &Arc<Kernel>,
        range: NdRange,
        properties: Properties,
        after: &[cl_sync_point_khr],
    ) -> Result<(cl_sync_point_khr, Arc<Dispatch>)> {
        self.queue.context.owns(&kernel.program.context, "kernel")?;
        let unknown = properties.bits & !MUTABLE_FIELDS;
        ensure!(unknown == 0, CL_INVALID_OPERATION, "the fields {unknown:#x} can't be updated");
        let promised = self.properties.fixed_groups || properties.fixed_groups;
        ensure!(!promised || range.local.is_some(), CL_INVALID_VALUE, "a promise of no more groups needs a local size");
        let settings = Settings { kernel: kernel.duplicate()?, range };
        let can_wait = self.is_mutable() && properties.bits & CL_MUTABLE_DISPATCH_ARGUMENTS_KHR != 0;
        let command =
            if can_wait { settings.command(&self.queue)? } else { Some(settings.kernel.launch(&self.queue, range)?) };
        let (mut recording, complete) = (self.recording.lock(), command.is_some());
        let index = recording.commands.len();
        let point = recording.push(command.unwrap_or(Command::Marker), after)?;
        let (header, buffer, kernel) = (Header::new::<Dispatch>(), Arc::downgrade(self), kernel.clone());
        let dispatch = Arc::new(Dispatch { header, buffer, kernel, properties, index, settings: settings.into() });
        recording.dispatches.push(dispatch.clone());
        recording.incomplete += usize::from(!complete);
        Ok((point, dispatch))
    }

    pub fn finalize(&self) -> Result<()> {
        let again = std::mem::replace(&mut self.recording.lock().finalized, true);
        ensure!(!again, CL_INVALID_OPERATION, "the command buffer is already finalized");
        Ok(())
    }

    /// The command that runs it on `queue`.
    pub fn command(&self, queue: &Queue) -> Result<Command> {
        self.queue.context.owns(&queue.context, "queue")?;
        let same_device = Arc::ptr_eq(queue.device(), self.queue.device());
        ensure!(same_device, CL_INVALID_DEVICE, "the command buffer was recorded for another device");
        let Recording { commands, incomplete, finalized, .. } = &*self.recording.lock();
        ensure!(*finalized, CL_INVALID_OPERATION, "the command buffer is not finalized");
        ensure!(*incomplete == 0, CL_INVALID_OPERATION, "{incomplete} of the command buffer's launches lack arguments");
        Ok(Command::Sequence(commands.clone()))
    }

    fn is_mutable(&self) -> bool {
        self.properties.bits & CL_COMMAND_BUFFER_MUTABLE_KHR != 0
    }

    pub fn update(self: &Arc<Self>) -> Result<Update<'_>> {
        ensure!(self.recording.lock().finalized, CL_INVALID_OPERATION, "the command buffer is not finalized");
        ensure!(self.is_mutable(), CL_INVALID_OPERATION, "the command buffer was not created mutable");
        Ok(Update { buffer: self, changes: Vec::new() })
    }
}

impl Recording {
    /// Sync points count commands from one.
    fn push(&mut self, command: Command, after: &[cl_sync_point_khr]) -> Result<cl_sync_point_khr> {
        ensure!(!self.finalized, CL_INVALID_OPERATION, "the command buffer is finalized");
        let recorded = self.commands.len() as cl_sync_point_khr;
        if let Some(point) = after.iter().find(|point| !(1..=recorded).contains(point)) {
            bail!(CL_INVALID_SYNC_POINT_WAIT_LIST_KHR, "the command buffer has no sync point {point}");
        }
        Arc::make_mut(&mut self.commands).push(command);
        Ok(recorded + 1)
    }
}

impl Update<'_> {
    /// The settings of a dispatch, for the caller to change these fields of.
    pub fn edit(&mut self, dispatch: &Arc<Dispatch>, fields: cl_mutable_dispatch_fields_khr) -> Result<&mut Settings> {
        let ours = std::ptr::eq(dispatch.buffer.as_ptr(), Arc::as_ptr(self.buffer));
        ensure!(ours, CL_INVALID_MUTABLE_COMMAND_KHR, "the command is of another command buffer");
        let fixed = fields & !dispatch.properties.bits;
        ensure!(fixed == 0, CL_INVALID_OPERATION, "the command's fields {fixed:#x} were not recorded as updatable");
        let earlier = self.changes.iter().rposition(|(other, _)| Arc::ptr_eq(other, dispatch));
        let settings = match earlier {
            Some(index) => self.changes.swap_remove(index).1,
            None => dispatch.settings.lock().duplicate()?,
        };
        Ok(&mut self.changes.push_mut((dispatch.clone(), settings)).1)
    }

    pub fn commit(mut self) -> Result<()> {
        for (dispatch, Settings { range, .. }) in &self.changes {
            let alike = is_ragged(range).zip(is_ragged(&dispatch.range())).is_none_or(|(new, old)| new == old);
            ensure!(alike, CL_INVALID_OPERATION, "the update changes whether the work-groups are uniform");
        }
        let commands = self.changes.iter().map(|(_, settings)| settings.command(&self.buffer.queue));
        let mut commands = commands.collect::<Result<Vec<_>>>()?;
        // What is replaced goes after the lock, since it may be the last to hold a buffer with a destructor callback.
        let mut recording = self.buffer.recording.lock();
        for ((dispatch, settings), command) in self.changes.iter_mut().zip(&mut commands) {
            std::mem::swap(&mut *dispatch.settings.lock(), settings);
            if let Some(command) = command {
                recording.incomplete -= usize::from(!settings.kernel.is_complete());
                std::mem::swap(&mut Arc::make_mut(&mut recording.commands)[dispatch.index], command);
            }
        }
        Ok(())
    }
}

/// Whether the local size leaves smaller groups at an edge. `None` where the application gives none.
fn is_ragged(range: &NdRange) -> Option<bool> {
    let local = range.local.filter(|local| !local.contains(&0))?;
    Some((0..3).any(|axis| !range.global[axis].is_multiple_of(local[axis])))
}

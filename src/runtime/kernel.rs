//! Kernels and their arguments.

use std::sync::{Arc, Weak};

use ferrule_format::image::ImageAccess;
use ferrule_format::{Argument, ArgumentKind, KernelInfo};
use opencl_sys::{CL_MEM_READ_ONLY, CL_MEM_WRITE_ONLY};
use parking_lot::Mutex;
use smallvec::SmallVec;

use super::buffer::Buffer;
use super::command::Command;
use super::compiled::Executable;
use super::context::Context;
use super::image::Image;
use super::image::sampler::Sampler;
use super::launch::{Launch, Operand};
use super::ndrange::{Choice, GroupChoice, NdRange};
use super::object::{Header, object};
use super::platform::{Device, OPENCL_VERSION};
use super::program::Program;
use super::queue::Queue;
use crate::error::Result;

#[repr(C)]
pub struct Kernel {
    header: Header,
    /// One for each device that the program is built for.
    executables: Vec<Executable>,
    arguments: Mutex<Arguments>,
    /// Whether it takes images or samplers.
    has_forms: bool,
    pub program: Arc<Program>,
}

object!(
    Kernel,
    b"FeKe",
    CL_INVALID_KERNEL,
    fn context(&self) -> Option<&Context> {
        Some(&self.program.context)
    }
);

#[derive(Clone)]
struct Arguments {
    /// The block of the kernel ABI, with the values and addresses that are the same on every device.
    block: Vec<u8>,
    bindings: Vec<Binding>,
    /// Buffers that the kernel reaches through addresses in memory.
    indirect: Vec<Weak<Buffer>>,
    group_choice: GroupChoice,
}

#[derive(Clone)]
enum Binding {
    Unset,
    InBlock,
    /// A buffer, which being an argument does not keep alive, and an offset in it.
    Buffer(Weak<Buffer>, usize),
    Local(usize),
    /// Its form.
    Sampler(u32),
}

impl Kernel {
    pub fn new(program: &Arc<Program>, name: &str) -> Result<Arc<Self>> {
        let executables = program.attach(name)?;
        executables.iter().for_each(Executable::prepare);
        let layout = executables[0].layout();
        let arguments = Mutex::new(Arguments {
            block: vec![0; layout.size],
            bindings: vec![Binding::Unset; layout.offsets.len()],
            indirect: Vec::new(),
            group_choice: GroupChoice::default(),
        });
        let has_forms = executables[0].info().has_forms();
        Ok(Arc::new(Self {
            header: Header::new::<Self>(),
            executables,
            arguments,
            has_forms,
            program: program.clone(),
        }))
    }

    pub fn duplicate(&self) -> Result<Arc<Self>> {
        let copy = Self::new(&self.program, &self.info().name)?;
        *copy.arguments.lock() = self.arguments.lock().clone();
        Ok(copy)
    }

    pub fn info(&self) -> &KernelInfo {
        self.executables[0].info()
    }

    pub fn argument(&self, index: usize) -> Result<&Argument> {
        let KernelInfo { name, arguments, .. } = self.info();
        arguments.get(index).ok_or_else(|| error!(CL_INVALID_ARG_INDEX, "{name} has no argument {index}"))
    }

    /// The kernel on a device, which need not be named if the program has only one.
    pub fn on(&self, device: Option<&Arc<Device>>) -> Result<&Executable> {
        let device = match (device, self.program.devices.as_slice()) {
            (Some(device), _) | (None, [device]) => device,
            (None, _) => bail!(CL_INVALID_DEVICE, "the kernel has several devices, and none is named"),
        };
        let executable = self.executables.iter().find(|executable| Arc::ptr_eq(executable.device(), device));
        executable.ok_or_else(|| error!(CL_INVALID_DEVICE, "the program is not built for the device"))
    }

    /// `value` must have the argument's size.
    pub fn set_value(&self, index: usize, value: &[u8]) {
        let mut arguments = self.arguments.lock();
        arguments.block[self.executables[0].layout().offsets[index]..][..value.len()].copy_from_slice(value);
        arguments.bindings[index] = Binding::InBlock;
    }

    pub fn set_local(&self, index: usize, size: usize) -> Result<()> {
        ensure!(size != 0 || OPENCL_VERSION >= [3, 1], CL_INVALID_ARG_SIZE, "local argument {index} has no size");
        self.arguments.lock().bindings[index] = Binding::Local(size);
        Ok(())
    }

    pub fn set_buffer(&self, index: usize, buffer: &Arc<Buffer>, offset: usize) -> Result<()> {
        self.program.context.owns(&buffer.context, "buffer")?;
        buffer.check_is_plain()?;
        self.arguments.lock().bindings[index] = Binding::Buffer(Arc::downgrade(buffer), offset);
        Ok(())
    }

    pub fn set_image(&self, index: usize, buffer: &Arc<Buffer>) -> Result<()> {
        let image = Image::of(buffer)?;
        self.program.context.owns(&buffer.context, "image")?;
        let access = match self.argument(index)?.kind {
            ArgumentKind::Image { ty, access } if ty == image.geometry.ty => access,
            _ => bail!(CL_INVALID_ARG_VALUE, "argument {index} takes another type of image"),
        };
        let forbidding = match access {
            ImageAccess::ReadOnly => CL_MEM_WRITE_ONLY,
            ImageAccess::WriteOnly => CL_MEM_READ_ONLY,
            ImageAccess::ReadWrite => CL_MEM_WRITE_ONLY | CL_MEM_READ_ONLY,
        };
        ensure!(
            buffer.flags & forbidding == 0,
            CL_INVALID_ARG_VALUE,
            "the image's flags forbid argument {index}'s use"
        );
        self.set_value(index, bytemuck::bytes_of(&image.descriptor()));
        self.arguments.lock().bindings[index] = Binding::Buffer(Arc::downgrade(buffer), 0);
        Ok(())
    }

    pub fn set_sampler(&self, index: usize, sampler: &Sampler) -> Result<()> {
        self.program.context.owns(&sampler.context, "sampler")?;
        self.arguments.lock().bindings[index] = Binding::Sampler(sampler.bits());
        Ok(())
    }

    /// Sets a pointer to null, or into shared or unified memory.
    pub fn set_pointer(&self, index: usize, address: usize) -> Result<()> {
        let is_pointer = matches!(self.argument(index)?.kind, ArgumentKind::Global | ArgumentKind::Constant);
        ensure!(is_pointer, CL_INVALID_ARG_VALUE, "argument {index} is no pointer to global or constant memory");
        self.set_value(index, &address.to_ne_bytes());
        Ok(())
    }

    /// Sets a pointer from `CL_MEM_DEVICE_ADDRESS_EXT`.
    pub fn set_device_address(&self, index: usize, address: usize) -> Result<()> {
        let is_global = matches!(self.argument(index)?.kind, ArgumentKind::Global);
        ensure!(is_global, CL_INVALID_ARG_INDEX, "argument {index} is no pointer to global memory");
        match Buffer::at_address(&self.program.context, address) {
            Some((buffer, offset)) => self.set_buffer(index, &buffer, offset),
            None => self.set_pointer(index, address),
        }
    }

    /// Names the buffers that the kernel reaches through device addresses in memory.
    pub fn set_indirect(&self, addresses: &[usize]) {
        let buffers = addresses.iter().filter_map(|&address| Buffer::at_address(&self.program.context, address));
        let indirect = buffers.map(|(buffer, _)| Arc::downgrade(&buffer)).collect();
        self.arguments.lock().indirect = indirect;
    }

    /// The bytes of local memory that a launch would take now.
    pub fn local_memory(&self, executable: &Executable) -> u64 {
        let arguments = self.arguments.lock();
        let sizes = arguments.bindings.iter().map(|binding| if let Binding::Local(size) = binding { *size } else { 0 });
        sizes.fold(executable.info().local_variables.into(), |sum, size| sum.saturating_add(size as u64))
    }

    /// Whether every argument is set.
    pub fn is_complete(&self) -> bool {
        !self.arguments.lock().bindings.iter().any(|binding| matches!(binding, Binding::Unset))
    }

    /// Checks a launch, and captures the arguments for it.
    pub fn launch(&self, queue: &Queue, range: NdRange) -> Result<Command> {
        let launch = self.capture(queue, range, Choice::Own)?;
        Ok(if range.is_empty() { Command::Marker } else { Command::Launch(launch) })
    }

    /// The local size that a launch with none would get, as far as the kernel can tell.
    pub fn suggest_local_size(&self, queue: &Queue, range: NdRange) -> Result<[u32; 3]> {
        let launch = self.capture(queue, range, Choice::Suggestion)?;
        ensure!(!range.is_empty(), CL_INVALID_GLOBAL_WORK_SIZE, "the global size is empty");
        Ok(launch.local_size)
    }

    fn capture(&self, queue: &Queue, range: NdRange, choice: Choice) -> Result<Launch> {
        queue.context.owns(&self.program.context, "kernel")?;
        let executable = self.on(Some(queue.device()));
        let executable = executable.map_err(|error| error!(CL_INVALID_PROGRAM_EXECUTABLE, "{}", error.reason))?;
        let KernelInfo { name, arguments: parameters, local_variables, .. } = executable.info();
        let mut arguments = self.arguments.lock();
        if let Some(index) = arguments.bindings.iter().position(|binding| matches!(binding, Binding::Unset)) {
            bail!(CL_INVALID_KERNEL_ARGS, "argument {index} of {name} is not set");
        }
        let forms = self.has_forms.then(|| arguments.forms(executable)).flatten();
        let specialized = forms.map(|forms| executable.specialized(&forms));
        let executable = specialized.as_ref().unwrap_or(executable);
        let local_size = range.local_size(executable, choice, &mut arguments.group_choice)?;
        let mut launch = Launch::new(executable.clone(), range, local_size, &arguments.block);
        let mut local_memory = *local_variables as usize;
        for (index, (binding, parameter)) in arguments.bindings.iter().zip(parameters).enumerate() {
            match (binding, parameter.kind) {
                (Binding::Buffer(buffer, offset), kind) => {
                    let Some(buffer) = buffer.upgrade() else {
                        bail!(CL_INVALID_KERNEL_ARGS, "the buffer in argument {index} of {name} has been released");
                    };
                    buffer.check_alignment(queue.device())?;
                    let written = match kind {
                        ArgumentKind::Image { access, .. } => access != ImageAccess::ReadOnly,
                        _ => kind == ArgumentKind::Global && buffer.flags & CL_MEM_READ_ONLY == 0,
                    };
                    launch.buffers.push(Operand { buffer, argument: Some((index, *offset)), written });
                }
                (&Binding::Local(size), ArgumentKind::Local { align }) => {
                    local_memory = local_memory.saturating_add(size);
                    launch.locals.push((index, size, align as usize));
                }
                _ => {}
            }
        }
        let most = queue.device().properties().target.local_memory() as usize;
        ensure!(
            local_memory <= most,
            CL_OUT_OF_RESOURCES,
            "{name} needs {local_memory} bytes of local memory, of {most}"
        );
        let indirect = arguments.indirect.iter().filter_map(Weak::upgrade);
        launch.buffers.extend(indirect.map(|buffer| Operand { buffer, argument: None, written: true }));
        Ok(launch)
    }
}

impl Arguments {
    /// `None` if an image has been released.
    fn forms(&self, executable: &Executable) -> Option<SmallVec<[u64; 16]>> {
        let form = |(binding, parameter): (&Binding, &Argument)| match (binding, parameter.kind) {
            (Binding::Buffer(buffer, _), ArgumentKind::Image { access, .. }) => {
                let buffer = buffer.upgrade()?;
                Some(buffer.image.get()?.form(&buffer, access, executable.device()))
            }
            (&Binding::Sampler(bits), _) => Some(bits.into()),
            _ => Some(0),
        };
        self.bindings.iter().zip(&executable.info().arguments).map(form).collect()
    }
}

impl Drop for Kernel {
    fn drop(&mut self) {
        self.program.detach();
    }
}

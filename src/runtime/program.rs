//! Programs: what they were made from, and their build on each device.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;

use ferrule_cache::Compiler;
use ferrule_format::binary::Binary;
use ferrule_format::observed::{self, Stage, Work};
use ferrule_format::protocol::{Action, Build, Built, Cause, Failure, Header as EmbeddedHeader, Input};
use ferrule_format::spirv::Outline;
use ferrule_format::{KernelInfo, ModuleKind, pack};
use opencl_sys::*;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::compiled::{Compiled, Executable};
use super::context::Context;
use super::object::{Header, object};
use super::platform::Device;
use super::{built_in, resources};
use crate::error::{Error, Result};
use crate::{background, observer};

/// Hears that a build has ended. With one, the build runs in the background.
pub type Notify = Box<dyn FnOnce(&Arc<Program>) + Send>;

#[repr(C)]
pub struct Program {
    header: Header,
    state: Mutex<State>,
    idle: Condvar,
    pub context: Arc<Context>,
    pub devices: Vec<Arc<Device>>,
    pub origin: Origin,
}

object!(
    Program,
    b"FePr",
    CL_INVALID_PROGRAM,
    fn context(&self) -> Option<&Context> {
        Some(&self.context)
    }
);

pub enum Origin {
    Source(Vec<u8>),
    Il(Il),
    /// One for each device, with the bytes that it was read from.
    Binaries(Vec<(Binary, Vec<u8>)>),
    Link,
    BuiltIn,
}

pub struct Il {
    pub module: Vec<u8>,
    pub outline: Outline,
    /// The name of each of the outline's constants, as applications are given it.
    pub constant_names: Vec<CString>,
}

#[derive(Default)]
struct State {
    /// One for each device.
    builds: Vec<DeviceBuild>,
    constants: BTreeMap<u32, u64>,
    kernels: usize,
    building: bool,
}

#[derive(Clone)]
pub struct DeviceBuild {
    pub status: cl_build_status,
    pub options: Vec<u8>,
    pub log: String,
    pub kind: Option<ModuleKind>,
    compiled: Option<Arc<Compiled>>,
}

impl DeviceBuild {
    fn executable(&self) -> Option<&Arc<Compiled>> {
        self.compiled.as_ref().filter(|_| self.kind == Some(ModuleKind::Executable))
    }

    pub fn variables_size(&self) -> u64 {
        self.compiled.as_ref().map_or(0, |compiled| compiled.module().variables.size)
    }
}

/// A call that builds, compiles or links: an input for each device that takes part.
struct Job {
    action: Action,
    options: Vec<u8>,
    inputs: Vec<(usize, Input)>,
    directory: std::path::PathBuf,
}

impl Program {
    pub fn from_source(context: &Arc<Context>, source: Vec<u8>) -> Arc<Self> {
        Self::new(context, context.devices.clone(), Origin::Source(source))
    }

    pub fn from_il(context: &Arc<Context>, module: &[u8]) -> Result<Arc<Self>> {
        let outline = Outline::read(module).map_err(|malformed| error!(CL_INVALID_VALUE, "{malformed}"))?;
        let constant_names = outline.constants.iter().map(|constant| CString::new(&*constant.name).unwrap_or_default());
        let il = Il { module: module.to_vec(), constant_names: constant_names.collect(), outline };
        Ok(Self::new(context, context.devices.clone(), Origin::Il(il)))
    }

    /// A program that is built already.
    pub fn from_built_in_kernels(context: &Arc<Context>, devices: Vec<Arc<Device>>, names: &str) -> Result<Arc<Self>> {
        let program = Self::new(context, devices, Origin::BuiltIn);
        for (index, device) in program.devices.iter().enumerate() {
            let compiled = Some(built_in::select(device, names)?);
            let build = &mut program.state.lock().builds[index];
            (build.status, build.kind, build.compiled) = (CL_BUILD_SUCCESS, Some(ModuleKind::Executable), compiled);
        }
        Ok(program)
    }

    pub fn read_binary(device: &Device, bytes: &[u8]) -> Result<(Binary, Vec<u8>)> {
        let binary = pack::load_binary(&device.toolchain(), bytes).map_err(|why| error!(CL_INVALID_BINARY, "{why}"))?;
        let (made_for, family) = (binary.family, device.properties().target.family());
        ensure!(made_for == family, CL_INVALID_BINARY, "it is for a {made_for:?} device, not a {family:?} one");
        Ok((binary, bytes.to_vec()))
    }

    pub fn new(context: &Arc<Context>, devices: Vec<Arc<Device>>, origin: Origin) -> Arc<Self> {
        let unbuilt = |index: usize| {
            let kind = if let Origin::Binaries(binaries) = &origin { Some(binaries[index].0.kind) } else { None };
            DeviceBuild { status: CL_BUILD_NONE, options: Vec::new(), log: String::new(), kind, compiled: None }
        };
        let state = Mutex::new(State { builds: (0..devices.len()).map(unbuilt).collect(), ..State::default() });
        let header = Header::new::<Self>();
        Arc::new(Self { header, state, idle: Condvar::new(), context: context.clone(), devices, origin })
    }

    pub fn il(&self) -> Result<&Il> {
        match &self.origin {
            Origin::Il(il) => Ok(il),
            _ => bail!(CL_INVALID_PROGRAM, "the program was not created from SPIR-V"),
        }
    }

    /// A bad `value` is reported only once the program and the id are known good.
    pub fn specialize(&self, id: u32, value: Result<&[u8]>) -> Result<()> {
        let constant = self.il()?.outline.constant(id);
        let size = constant.ok_or_else(|| error!(CL_INVALID_SPEC_ID, "the module has no constant {id}"))?.size;
        let value = value?;
        ensure!(
            value.len() == size as usize,
            CL_INVALID_VALUE,
            "constant {id} takes {size} bytes, not {}",
            value.len()
        );
        let mut bits = [0; 8];
        bits[..value.len()].copy_from_slice(value);
        self.state.lock().constants.insert(id, u64::from_le_bytes(bits));
        Ok(())
    }

    pub fn build(self: &Arc<Self>, devices: &[Arc<Device>], options: &[u8], notify: Option<Notify>) -> Result<()> {
        let indices = self.indices(devices)?;
        let is_final = matches!(self.origin, Origin::Link | Origin::BuiltIn);
        ensure!(!is_final, CL_INVALID_OPERATION, "a linked or built-in program can't be built again");
        let inputs = indices.into_iter().map(|index| (index, self.input(index, &[]))).collect();
        self.start(Job::new(Action::Build, options, inputs), notify)
    }

    pub fn compile(
        self: &Arc<Self>,
        devices: &[Arc<Device>],
        options: &[u8],
        headers: &[(&[u8], Arc<Self>)],
        notify: Option<Notify>,
    ) -> Result<()> {
        let indices = self.indices(devices)?;
        headers.iter().try_for_each(|(_, header)| self.context.owns(&header.context, "header"))?;
        let embed = |(name, program): &(&[u8], Arc<Self>)| match &program.origin {
            Origin::Source(text) => Ok(EmbeddedHeader { name: name.to_vec().into(), text: text.clone().into() }),
            _ => Err(error!(CL_INVALID_OPERATION, "the header {} has no source", String::from_utf8_lossy(name))),
        };
        let headers = match self.origin {
            Origin::Source(_) => headers.iter().map(embed).collect::<Result<Vec<_>>>()?,
            Origin::Il(_) => Vec::new(),
            _ => bail!(CL_INVALID_OPERATION, "the program has no source or SPIR-V to compile"),
        };
        let inputs = indices.into_iter().map(|index| (index, self.input(index, &headers))).collect();
        self.start(Job::new(Action::Compile, options, inputs), notify)
    }

    /// Passes the new program to `give`, before any callback and even if linking fails, because it holds the log.
    pub fn link(
        context: &Arc<Context>,
        devices: &[Arc<Device>],
        options: &[u8],
        parts: &[Arc<Self>],
        notify: Option<Notify>,
        give: impl FnOnce(&Arc<Self>),
    ) -> Result<()> {
        devices.iter().try_for_each(|device| context.slot(device).map(drop))?;
        parts.iter().try_for_each(|part| context.owns(&part.context, "program"))?;
        let devices = if devices.is_empty() { &context.devices } else { devices };
        let mut inputs = Vec::new();
        for (index, device) in devices.iter().enumerate() {
            let modules: Vec<_> = parts.iter().filter_map(|part| part.linkable(device)).map(Into::into).collect();
            let whole = modules.is_empty() || modules.len() == parts.len();
            ensure!(whole, CL_INVALID_OPERATION, "only some programs have an object or library for device {index}");
            inputs.extend((!modules.is_empty()).then_some((index, Input::Modules(modules))));
        }
        ensure!(!inputs.is_empty(), CL_INVALID_OPERATION, "the programs have no compiled object or library");
        let program = Self::new(context, devices.to_vec(), Origin::Link);
        let job = Job::new(Action::Link, options, inputs);
        if notify.is_some() {
            give(&program);
            return program.start(job, notify);
        }
        let outcome = program.start(job, None);
        if !outcome.as_ref().is_err_and(|error| error.code == CL_INVALID_LINKER_OPTIONS) {
            give(&program);
        }
        outcome
    }

    /// The bitcode of the device's object or library.
    fn linkable(&self, device: &Arc<Device>) -> Option<Vec<u8>> {
        let index = self.index(device).ok()?;
        let build = &self.settled().builds[index];
        match (&build.compiled, &self.origin) {
            _ if build.kind? == ModuleKind::Executable => None,
            (Some(compiled), _) => Some(compiled.module().bitcode.clone()),
            (None, Origin::Binaries(binaries)) => Some(binaries[index].0.bitcode.clone()),
            (None, _) => None,
        }
    }

    fn index(&self, device: &Arc<Device>) -> Result<usize> {
        let index = self.devices.iter().position(|other| Arc::ptr_eq(other, device));
        index.ok_or_else(|| error!(CL_INVALID_DEVICE, "the device is not one of the program's"))
    }

    /// No devices stand for all of them.
    fn indices(&self, devices: &[Arc<Device>]) -> Result<Vec<usize>> {
        if devices.is_empty() { &self.devices } else { devices }.iter().map(|device| self.index(device)).collect()
    }

    fn input(&self, index: usize, headers: &[EmbeddedHeader]) -> Input {
        match &self.origin {
            Origin::Source(text) => Input::Source { text: text.clone().into(), headers: headers.to_vec() },
            Origin::Il(Il { module, .. }) => {
                let constants = self.state.lock().constants.clone().into_iter().collect();
                Input::Spirv { module: module.clone().into(), constants }
            }
            Origin::Binaries(binaries) => Input::Modules(vec![binaries[index].0.bitcode.clone().into()]),
            Origin::Link | Origin::BuiltIn => Input::Modules(Vec::new()),
        }
    }

    fn start(self: &Arc<Self>, job: Job, notify: Option<Notify>) -> Result<()> {
        let mut state = self.state.lock();
        ensure!(!state.building, CL_INVALID_OPERATION, "the program is being built");
        ensure!(state.kernels == 0, CL_INVALID_OPERATION, "the program has {} kernel objects", state.kernels);
        state.building = true;
        job.inputs.iter().for_each(|&(index, _)| state.builds[index].status = CL_BUILD_IN_PROGRESS);
        drop(state);
        let Some(notify) = notify else { return self.run(job) };
        let program = self.clone();
        background::spawn(move || {
            if let Err(error) = program.run(job) {
                Context::report(Some(&program.context), &error.to_string());
            }
            notify(&program);
        });
        Ok(())
    }

    fn run(&self, mut job: Job) -> Result<()> {
        let mut outcome = Ok(());
        for (index, input) in std::mem::take(&mut job.inputs) {
            let (status, log, compiled) = match observer::span(|| self.run_on(index, &job, input), describe) {
                Ok((compiled, log)) => (CL_BUILD_SUCCESS, log, Some(compiled)),
                Err(failure) => {
                    outcome = outcome.and(Err(job.error(&failure)));
                    (CL_BUILD_ERROR, failure.log, None)
                }
            };
            let kind = compiled.as_ref().map(|compiled| compiled.module().kind);
            self.state.lock().builds[index] = DeviceBuild { status, options: job.options.clone(), log, kind, compiled };
        }
        self.state.lock().building = false;
        self.idle.notify_all();
        outcome
    }

    fn run_on(&self, index: usize, job: &Job, input: Input) -> Result<(Arc<Compiled>, String), Failure> {
        const CHECK: &[u8] = b"-cl-ferrule-check";
        let (device, settings) = (&self.devices[index], ferrule_settings::get());
        let build = |action, input, options: Vec<u8>| {
            let (target, directory) = (device.properties().target, job.directory.clone().into());
            Compiler::global().build(&Build { action, input, options: options.into(), target, directory })
        };
        let mut options = job.options.clone();
        if let (Some(added), false) = (&settings.build_options, job.action == Action::Link) {
            options.extend([b" ", added.as_bytes()].concat());
        }
        let has = |wanted: &[u8]| options.split(u8::is_ascii_whitespace).any(|option| option == wanted);
        let is_checked = settings.check.0 || has(CHECK);
        let is_verbose = has(b"-cl-nv-verbose") && device.properties().gpu.is_some();
        if settings.check.0 {
            options.splice(..0, *b"-g ");
        }
        let (built, code) = if let Origin::Binaries(binaries) = &self.origin
            && let Binary { kind: ModuleKind::Executable, products: Some(products), .. } = &binaries[index].0
        {
            (Arc::new(Built { module: products.module.clone(), log: String::new() }), Some(products.code.clone()))
        } else {
            (build(job.action, input, options)?, None)
        };

        // Checks that are added here stay out of the program's binary, which the application may keep for later runs.
        let module = &built.module;
        let adds_checks = (settings.check.0 || is_checked && code.is_some()) && module.kind == ModuleKind::Executable;
        let is_ready = code.is_some();
        let compiled = if adds_checks && !module.bitcode.is_empty() {
            let checked = build(Action::Build, Input::Modules(vec![module.bitcode.clone().into()]), CHECK.to_vec())?;
            let compiled = Compiled::new(device.clone(), checked, Vec::new());
            compiled.stand_in_for(module);
            compiled
        } else {
            if adds_checks {
                ferrule_settings::print("warning", &"a program of linked PTX has no IR, and so is not checked");
            }
            Compiled::new(device.clone(), built.clone(), code.unwrap_or_default())
        };
        if let (true, Origin::Source(text)) = (is_checked, &self.origin) {
            compiled.keep_source(text);
        }
        // Errors in inline PTX are the user's, and so belong in the build log.
        if module.has_assembly && !is_ready || is_verbose {
            compiled.generate_all()?;
        }
        let log = built.log.clone() + &if is_verbose { resources::log(&compiled) } else { String::new() };
        Ok((compiled, log))
    }

    /// The state once no build is under way. Programs written for NVIDIA's driver, whose builds never return early, use
    /// a program without waiting for its callback.
    fn settled(&self) -> MutexGuard<'_, State> {
        let mut state = self.state.lock();
        self.idle.wait_while(&mut state, |state| state.building);
        state
    }

    pub fn status(&self, device: &Arc<Device>) -> Result<cl_build_status> {
        Ok(self.state.lock().builds[self.index(device)?].status)
    }

    pub fn build_on(&self, device: &Arc<Device>) -> Result<DeviceBuild> {
        Ok(self.settled().builds[self.index(device)?].clone())
    }

    /// The specification withholds what is known of the arguments of a program built from source, unless it was asked for.
    pub fn check_argument_info(&self) -> Result<()> {
        const OPTION: &str = "-cl-kernel-arg-info";
        let asks = |options: &[u8]| options.split(u8::is_ascii_whitespace).any(|option| option == OPTION.as_bytes());
        let available = !matches!(self.origin, Origin::Source(_))
            || self.settled().builds.iter().any(|build| asks(&build.options))
            || ferrule_settings::get().build_options.as_ref().is_some_and(|added| asks(added.as_bytes()));
        ensure!(available, CL_KERNEL_ARG_INFO_NOT_AVAILABLE, "the program was built without {OPTION}");
        Ok(())
    }

    /// Calls `read` with each device's binary, which is empty where there is none.
    pub fn each_binary(&self, mut read: impl FnMut(usize, &[u8])) {
        for (index, build) in self.settled().builds.iter().enumerate() {
            match (&build.compiled, &self.origin) {
                // Linked PTX has no IR, and so is good only as it came.
                (Some(compiled), _) if !compiled.module().bitcode.is_empty() => read(index, compiled.binary()),
                (_, Origin::Binaries(binaries)) => read(index, &binaries[index].1),
                _ => read(index, &[]),
            }
        }
    }

    /// The names of the kernels that every device with an executable has.
    pub fn kernel_names(&self) -> Result<Vec<String>> {
        let state = self.settled();
        let executables = state.executables()?;
        let names = executables[0].module().kernels.iter().map(|info| &info.name);
        Ok(names.filter(|name| executables.iter().all(|compiled| compiled.kernel(name).is_some())).cloned().collect())
    }

    /// The kernel on each device that has an executable. The program can't be rebuilt until [`Program::detach`].
    pub(super) fn attach(&self, name: &str) -> Result<Vec<Executable>> {
        let mut state = self.settled();
        let executables = state.executables()?;
        let found: Vec<_> = executables.iter().filter_map(|compiled| compiled.kernel(name)).collect();
        ensure!(!found.is_empty(), CL_INVALID_KERNEL_NAME, "the program has no kernel {name:?}");
        let slots = |info: &KernelInfo| Vec::from_iter(info.arguments.iter().map(|argument| argument.kind.slot()));
        let alike = found.windows(2).all(|pair| slots(pair[0].info()) == slots(pair[1].info()));
        let same = alike && found.len() == executables.len();
        ensure!(same, CL_INVALID_KERNEL_DEFINITION, "the kernel {name:?} differs between devices");
        state.kernels += 1;
        Ok(found)
    }

    pub(super) fn detach(&self) {
        self.state.lock().kernels -= 1;
    }
}

impl State {
    fn executables(&self) -> Result<Vec<&Arc<Compiled>>> {
        let executables: Vec<_> = self.builds.iter().filter_map(DeviceBuild::executable).collect();
        ensure!(!executables.is_empty(), CL_INVALID_PROGRAM_EXECUTABLE, "the program is not built for any device");
        Ok(executables)
    }
}

impl Job {
    fn new(action: Action, options: &[u8], inputs: Vec<(usize, Input)>) -> Self {
        // With no working directory, relative paths lead nowhere, as they do from the root.
        Self { action, options: options.to_vec(), inputs, directory: std::env::current_dir().unwrap_or("/".into()) }
    }

    fn error(&self, Failure { cause, log }: &Failure) -> Error {
        match (self.action, *cause == Cause::Options) {
            (Action::Build, true) => error!(CL_INVALID_BUILD_OPTIONS, "{log}"),
            (Action::Build, false) => error!(CL_BUILD_PROGRAM_FAILURE, "{log}"),
            (Action::Compile, true) => error!(CL_INVALID_COMPILER_OPTIONS, "{log}"),
            (Action::Compile, false) => error!(CL_COMPILE_PROGRAM_FAILURE, "{log}"),
            (Action::Link, true) => error!(CL_INVALID_LINKER_OPTIONS, "{log}"),
            (Action::Link, false) => error!(CL_LINK_PROGRAM_FAILURE, "{log}"),
        }
    }
}

/// Names a build for `ferrule run`, by the program's first kernels.
fn describe(outcome: &Result<(Arc<Compiled>, String), Failure>, tell: &mut dyn FnMut(Work<'_>)) {
    let name = match outcome.as_ref().map(|(compiled, _)| &compiled.module().kernels[..]) {
        Err(_) => "(failed)".into(),
        Ok([]) => "(no kernel)".into(),
        Ok([only]) => only.name.clone(),
        Ok([first, others @ ..]) => format!("{} and {} more", first.name, others.len()),
    };
    tell(Work::Build { stage: Stage::Program, name: observed::shorten(&name) });
}

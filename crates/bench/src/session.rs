//! One platform's device, as a worker holds it from row to row.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::{Context as _, Result, ensure};
use ferrule_client::{Buffer, Context, Device, Platform, Program, Queue, sys};
use ferrule_producers::Producer;
use serde::{Deserialize, Serialize};

use crate::case::{Case, Staged};

/// Which of the two platforms a worker serves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Role {
    Subject,
    /// It always builds from source, because NVIDIA's driver takes no SPIR-V.
    Baseline,
}

/// What is being measured, for the report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Identity {
    pub platform: String,
    pub device: String,
    pub driver: String,
    pub library: PathBuf,
    pub is_gpu: bool,
    pub takes_spirv: bool,
}

/// A program as an application hands it over.
#[derive(Clone)]
pub enum Code {
    Source(Vec<u8>),
    Spirv(Vec<u8>),
}

pub struct Session {
    pub platform: Platform,
    pub device: Device,
    pub context: Context,
    pub queue: Queue,
    pub role: Role,
    doorbell: Buffer,
    scratch: RefCell<Vec<u128>>,
    programs: RefCell<HashMap<(Vec<u8>, String), Program>>,
    staged: RefCell<Option<(String, Rc<Staged>)>>,
    serial: Cell<u32>,
}

impl Session {
    /// Opens the default device of the platform with that name, or of the first one.
    pub fn open(name: Option<&str>, role: Role) -> Result<Self> {
        let platform = match name {
            Some(name) => Platform::named(name)?,
            None => *Platform::all()?.first().context("the loader finds no platform in that library")?,
        };
        let device = platform.default_device()?;
        let context = Context::new(&[device])?;
        Ok(Self {
            queue: Queue::new(&context, device, 0)?,
            doorbell: Buffer::new(&context, sys::CL_MEM_READ_WRITE, 4)?,
            platform,
            device,
            context,
            role,
            scratch: RefCell::default(),
            programs: RefCell::default(),
            staged: RefCell::default(),
            serial: Cell::default(),
        })
    }

    pub fn identity(&self) -> Result<Identity> {
        Ok(Identity {
            platform: self.platform.name()?,
            device: self.device.name()?,
            driver: self.device.info_string(sys::CL_DRIVER_VERSION)?,
            library: self.library()?,
            is_gpu: self.device.is_gpu()?,
            takes_spirv: self.device.info_string(sys::CL_DEVICE_IL_VERSION).is_ok_and(|list| list.contains("SPIR-V")),
        })
    }

    /// The file that holds the platform's driver.
    pub fn library(&self) -> Result<PathBuf> {
        // SAFETY: `cl_khr_icd` has every object start with a pointer to its driver's table of functions, whose second
        // entry is `clGetPlatformInfo`. All zeros is a `Dl_info`, and `dladdr` names the file with a C string.
        unsafe {
            let function = *(*self.platform.raw().cast::<*const *const c_void>()).add(1);
            let mut found: libc::Dl_info = std::mem::zeroed();
            ensure!(libc::dladdr(function, &mut found) != 0, "cannot tell which library holds the driver");
            Ok(OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
        }
    }

    /// Brings the device back from the other platform's process, so that no sample pays for the switch.
    pub fn wake(&self) -> Result<()> {
        self.queue.fill(&self.doorbell, 0u32, 0, 4)?;
        Ok(self.queue.finish()?)
    }

    /// The form that this side gets of a program: the subject's is SPIR-V if there is a producer.
    pub fn code(&self, source: &str, producer: Option<Producer>) -> Result<Code> {
        Ok(match producer.filter(|_| self.role == Role::Subject) {
            Some(producer) => Code::Spirv(producer.compile(source, "")?),
            None => Code::Source(source.into()),
        })
    }

    pub fn build(&self, code: &Code, options: &str) -> Result<Program> {
        let program = match code {
            Code::Source(source) => Program::from_source(&self.context, source)?,
            Code::Spirv(module) => Program::from_il(&self.context, module)?,
        };
        program.build(options)?;
        Ok(program)
    }

    /// A program that is built once for all the rows that use it.
    pub fn program(&self, source: &str, options: &str, producer: Option<Producer>) -> Result<Program> {
        let code = self.code(source, producer)?;
        let (Code::Source(bytes) | Code::Spirv(bytes)) = &code;
        let key = (bytes.clone(), options.to_owned());
        if let Some(program) = self.programs.borrow().get(&key) {
            return Ok(program.clone());
        }
        let program = self.build(&code, options)?;
        self.programs.borrow_mut().insert(key, program.clone());
        Ok(program)
    }

    /// A case whose buffers serve consecutive rows that give the same `key`.
    pub fn staged(&self, key: String, case: impl FnOnce() -> Case) -> Result<Rc<Staged>> {
        let kept = self.staged.take().filter(|kept| kept.0 == key);
        let staged = kept.map_or_else(|| case().stage(self).map(Rc::new), |kept| Ok(kept.1))?;
        self.staged.replace(Some((key, staged.clone())));
        Ok(staged)
    }

    /// Lends `size` bytes of ordinary memory, aligned for any element, whose pages are faulted in only once.
    pub fn with_scratch<T>(&self, size: usize, work: impl FnOnce(&mut [u8]) -> T) -> T {
        let (mut scratch, length) = (self.scratch.borrow_mut(), size.div_ceil(size_of::<u128>()));
        if scratch.len() < length {
            *scratch = vec![0; length];
        }
        work(&mut bytemuck::cast_slice_mut(&mut scratch)[..size])
    }

    /// A number that this session has not given before.
    pub fn serial(&self) -> u32 {
        self.serial.replace(self.serial.get() + 1)
    }
}

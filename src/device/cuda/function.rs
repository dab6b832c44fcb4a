//! From PTX to a function that can be launched.

use std::ffi::{CStr, CString, c_int, c_uint};
use std::sync::{Arc, Once};

use ferrule_format::{ENTRY_PREFIX, KernelCode};
use parking_lot::Mutex;

use super::driver::{CuFunction, CuLink, CuModule, Failed};
use super::session::{Current, Session};
use super::{lifetime, overlap};
use crate::device::{Function, FunctionLimits};
use crate::error::Result;

/// `CU_JIT_ERROR_LOG_BUFFER`, `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES` and `CU_JIT_GENERATE_LINE_INFO`.
const OPTIONS: [c_uint; 3] = [5, 6, 13];
const INPUT_PTX: c_uint = 1;

/// `CUfunction_attribute`.
enum Attribute {
    MaxThreads = 0,
    StaticShared = 1,
    PrivateSize = 3,
    Registers = 4,
    MaxDynamicShared = 8,
}

static ASSEMBLER_LOADED: Once = Once::new();

/// Has the driver load its assembler, unless it has.
pub fn load_assembler(session: &Session) {
    if !ASSEMBLER_LOADED.is_completed() {
        // A failure shows again when a kernel is assembled.
        let _ = assemble(session, include_bytes!("stamp.ptx").into());
    }
}

/// Assembles with the driver's linker, which unlike its module loader runs on many threads at once and holds up no launch.
pub fn assemble(session: &Session, ptx: Vec<u8>) -> Result<Vec<u8>> {
    let (_current, _permit) = (session.enter()?, lifetime::ASSEMBLER.enter()?);
    let (mut ptx, sign) = overlap::with_wait(&ptx).map_or((ptx, &[][..]), |ptx| (ptx, overlap::SIGN));
    let has_lines = ptx.windows(6).any(|text| text == b"\t.loc\t");
    ptx.push(0);
    let mut log = vec![0_u8; 16 << 10];
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1, has_lines.into()];
    let mut link = CuLink::default();
    // SAFETY: the log and the options outlive the link, and the image is copied before the link goes.
    let image = unsafe {
        cu!(cuLinkCreate_v2(OPTIONS.len() as c_uint, OPTIONS.as_ptr(), values.as_mut_ptr(), &raw mut link))?;
        let (mut image, mut size) = (std::ptr::null(), 0);
        let (no_options, no_values) = (std::ptr::null(), std::ptr::null_mut());
        let linked = cu!(cuLinkAddData_v2(
            link,
            INPUT_PTX,
            ptx.as_ptr(),
            ptx.len(),
            c"kernel".as_ptr(),
            0,
            no_options,
            no_values
        ))
        .and_then(|()| cu!(cuLinkComplete(link, &raw mut image, &raw mut size)))
        .map(|()| [std::slice::from_raw_parts(image, size), sign].concat());
        cu!(cuLinkDestroy(link)).and(linked)
    };
    ASSEMBLER_LOADED.call_once(lifetime::watch_assembler);
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    image.map_err(|failed| error!(CL_BUILD_PROGRAM_FAILURE, "{}", format!("{log}\n{failed}").trim_start()))
}

pub struct Loaded {
    session: &'static Session,
    module: CuModule,
    pub handle: CuFunction,
    /// The application's name for it.
    pub name: Option<Arc<str>>,
    /// Whether it may [start early](overlap).
    pub overlaps: bool,
    limits: FunctionLimits,
}

impl Loaded {
    pub fn new(session: &'static Session, code: &KernelCode) -> Result<Self> {
        let (_current, _permit) = (session.enter()?, lifetime::ASSEMBLER.enter()?);
        let symbol = CString::new(code.symbol.as_str()).unwrap_or_default();
        let limits = FunctionLimits::default();
        // SAFETY: the context is current, and the image is one that the driver's linker made, or PTX with its NUL.
        unsafe {
            let module = session.with_room(|| cu!(cuModuleLoadData(out, code.image.as_ptr())))?;
            let (name, overlaps) =
                (code.symbol.strip_prefix(ENTRY_PREFIX).map(Arc::from), code.image.ends_with(overlap::SIGN));
            let mut loaded = Self { session, module, handle: CuFunction::default(), name, overlaps, limits };
            let function = cu!(cuModuleGetFunction(out, module, symbol.as_ptr()))?;
            let get = |attribute: Attribute| -> Result<u32, Failed> {
                cu!(cuFuncGetAttribute(out, attribute as c_int, function)).map(|value: c_int| value as u32)
            };
            let max_launch_local =
                session.properties.target.local_memory().saturating_sub(get(Attribute::StaticShared)?);
            cu!(cuFuncSetAttribute(function, Attribute::MaxDynamicShared as c_int, max_launch_local as c_int))?;
            loaded.handle = function;
            loaded.limits = FunctionLimits {
                max_group_size: get(Attribute::MaxThreads)?,
                max_launch_local,
                private_size: get(Attribute::PrivateSize)?,
                registers: get(Attribute::Registers)?,
            };
            Ok(loaded)
        }
    }
}

impl Function for Loaded {
    fn limits(&self) -> FunctionLimits {
        self.limits
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        let mut unused = self.session.unloader.0.lock();
        unused.push(self.module);
        let many = unused.len() >= Unloader::BATCH;
        drop(unused);
        if many && let Ok(current) = self.session.enter() {
            self.session.unloader.unload(&current);
        }
    }
}

/// Modules that are no longer used. Unloading one waits for every running kernel, so they go in batches.
#[derive(Default)]
pub struct Unloader(Mutex<Vec<CuModule>>);

impl Unloader {
    const BATCH: usize = 256;

    pub fn unload(&self, _: &Current) {
        let Ok(_permit) = lifetime::ASSEMBLER.enter() else { return };
        let modules = std::mem::take(&mut *self.0.lock());
        for module in modules {
            // SAFETY: the context is current, and the module's launches have completed.
            unsafe { cu!(cuModuleUnload(module)) }
                .unwrap_or_else(|failed| log::debug!("a module stays loaded: {failed}"));
        }
    }
}

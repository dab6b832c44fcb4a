//! From PTX to a function that can be launched.

use std::ffi::{CStr, CString, c_int, c_uint};
use std::sync::Once;

use ferrule_format::KernelCode;
use parking_lot::Mutex;

use super::driver::{CuFunction, CuLink, CuModule, Failed};
use super::lifetime;
use super::session::{Current, Session};
use crate::device::{Function, FunctionLimits};
use crate::error::Result;

/// `CU_JIT_ERROR_LOG_BUFFER` and `CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES`.
const LOG_OPTIONS: [c_uint; 2] = [5, 6];
const INPUT_PTX: c_uint = 1;

/// `CUfunction_attribute`.
enum Attribute {
    MaxThreads = 0,
    StaticShared = 1,
    PrivateSize = 3,
    MaxDynamicShared = 8,
}

/// Assembles with the driver's linker, which unlike its module loader runs on many threads at once and holds up no launch.
pub fn assemble(session: &Session, mut ptx: Vec<u8>) -> Result<Vec<u8>> {
    let _current = session.enter()?;
    ptx.push(0);
    let mut log = vec![0_u8; 16 << 10];
    let mut values = [log.as_mut_ptr() as usize, log.len() - 1];
    let mut link = CuLink::default();
    // SAFETY: the log and the options outlive the link, and the image is copied before the link goes.
    let image = unsafe {
        cu!(cuLinkCreate_v2(2, LOG_OPTIONS.as_ptr(), values.as_mut_ptr(), &raw mut link))?;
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
        .map(|()| std::slice::from_raw_parts(image, size).to_vec());
        cu!(cuLinkDestroy(link)).and(linked)
    };
    static ASSEMBLER_LOADED: Once = Once::new();
    ASSEMBLER_LOADED.call_once(lifetime::watch_exit);
    let log = CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy();
    image.map_err(|failed| error!(CL_BUILD_PROGRAM_FAILURE, "{}", format!("{log}\n{failed}").trim_start()))
}

pub struct Loaded {
    session: &'static Session,
    module: CuModule,
    pub handle: CuFunction,
    limits: FunctionLimits,
}

impl Loaded {
    pub fn new(session: &'static Session, code: &KernelCode) -> Result<Self> {
        let _current = session.enter()?;
        let symbol = CString::new(code.symbol.as_str()).unwrap_or_default();
        let limits = FunctionLimits { max_group_size: 0, max_launch_local: 0, private_size: 0 };
        // SAFETY: the context is current, and the image is one that the driver's linker made, or PTX with its NUL.
        unsafe {
            let module = session.with_room(|| cu!(cuModuleLoadData(out, code.image.as_ptr())))?;
            let mut loaded = Self { session, module, handle: CuFunction::default(), limits };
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
        let modules = std::mem::take(&mut *self.0.lock());
        for module in modules {
            // SAFETY: the context is current, and the module's launches have completed.
            unsafe { cu!(cuModuleUnload(module)) }
                .unwrap_or_else(|failed| log::debug!("a module stays loaded: {failed}"));
        }
    }
}

//! The platform and its devices.

use std::sync::{Arc, LazyLock, OnceLock};

use ferrule_cache::Compiler;
use ferrule_format::binary::Toolchain;
use ferrule_format::observed::Work;
use opencl_sys::*;
use parking_lot::Mutex;

use super::driver_kernels::DriverKernels;
use super::object::{Header, object};
use crate::device::{self, Hints, Op, Place, Properties, Stream};
use crate::error::Result;
use crate::observer;

pub use ferrule_format::features::OPENCL_VERSION;

#[repr(C)]
pub struct Platform {
    header: Header,
    devices: OnceLock<Vec<Arc<Device>>>,
}

object!(Platform, b"FePl", CL_INVALID_PLATFORM);

impl Platform {
    pub fn get() -> &'static Arc<Self> {
        static PLATFORM: LazyLock<Arc<Platform>> = LazyLock::new(|| {
            ferrule_settings::init_logging();
            // The library may have been loaded by a relative path, so the compiler is found before the directory can change.
            Compiler::global();
            Arc::new(Platform { header: Header::new::<Platform>(), devices: OnceLock::new() })
        });
        &PLATFORM
    }

    pub fn name(&self) -> &'static str {
        ferrule_settings::get().platform_name.as_deref().unwrap_or("Ferrule")
    }

    pub fn devices_of_type(&self, kind: cl_device_type) -> Result<Vec<Arc<Device>>> {
        const KINDS: cl_device_type = (CL_DEVICE_TYPE_CUSTOM << 1) - 1;
        // OpenCV asks for all devices with an `int`, which is widened with its sign.
        let known = matches!(kind, CL_DEVICE_TYPE_ALL | cl_device_type::MAX) || (kind != 0 && kind & !KINDS == 0);
        ensure!(known, CL_INVALID_DEVICE_TYPE, "{kind:#x} is not a device type");
        let all = self.devices.get_or_init(|| discover().into_iter().map(Device::new).collect());
        let wanted = |index: usize| all[index].kind() & kind != 0 || (index == 0 && kind & CL_DEVICE_TYPE_DEFAULT != 0);
        let devices: Vec<_> = (0..all.len()).filter(|&index| wanted(index)).map(|index| all[index].clone()).collect();
        ensure!(!devices.is_empty(), CL_DEVICE_NOT_FOUND, "no device has the type {kind:#x}");
        Ok(devices)
    }
}

/// The devices that the settings list, or else the GPUs, or else the CPU.
fn discover() -> Vec<Box<dyn device::Device>> {
    // A driver that fails is no reason to run on the CPU: the program would be a hundred times slower, in silence.
    let gpus = || device::cuda::devices().inspect_err(|error| log::error!("the GPUs are unusable: {}", error.reason));
    let Some(list) = &ferrule_settings::get().devices else {
        return match gpus() {
            Ok(gpus) if gpus.is_empty() => Vec::from_iter(device::cpu::device()),
            gpus => gpus.unwrap_or_default(),
        };
    };
    let named = |name: &str| match name.trim() {
        "cuda" => gpus().unwrap_or_default(),
        "cpu" => Vec::from_iter(device::cpu::device()),
        other => {
            log::error!("FERRULE_DEVICES lists {other:?}, which is neither cuda nor cpu");
            Vec::new()
        }
    };
    list.split(',').flat_map(named).collect()
}

#[repr(C)]
pub struct Device {
    header: Header,
    pub(super) backend: Box<dyn device::Device>,
    contexts: Mutex<usize>,
    /// Idle streams for copies that belong to no queue.
    copiers: Mutex<Vec<Box<dyn Stream>>>,
    pub(super) driver_kernels: DriverKernels,
}

object!(Device, b"FeDe", CL_INVALID_DEVICE);

impl Device {
    fn new(backend: Box<dyn device::Device>) -> Arc<Self> {
        Arc::new(Self {
            header: Header::new::<Self>(),
            backend,
            contexts: Mutex::new(0),
            copiers: Mutex::default(),
            driver_kernels: DriverKernels::default(),
        })
    }

    pub fn properties(&self) -> &Properties {
        self.backend.properties()
    }

    pub fn kind(&self) -> cl_device_type {
        if self.properties().gpu.is_some() { CL_DEVICE_TYPE_GPU } else { CL_DEVICE_TYPE_CPU }
    }

    /// One allocation may take all the memory that is free.
    pub fn max_allocation(&self) -> u64 {
        self.properties().global_memory
    }

    pub(super) fn toolchain(&self) -> Toolchain<'_> {
        let Properties { target, driver_version, .. } = self.properties();
        Toolchain { compiler: Compiler::global().build_id(), target: *target, driver: driver_version.as_deref() }
    }

    pub(super) fn open(&self) {
        let mut contexts = self.contexts.lock();
        *contexts += 1;
        if *contexts == 1 {
            self.backend.open();
        }
    }

    pub(super) fn close(&self) {
        let mut contexts = self.contexts.lock();
        *contexts -= 1;
        if *contexts == 0 {
            self.copiers.lock().clear();
        }
        drop(contexts);
        self.backend.close();
    }

    /// Copies now, apart from every queue.
    ///
    /// # Safety
    ///
    /// Both places must be valid for `size` bytes.
    pub(super) unsafe fn copy(&self, from: Place, to: Place, size: usize) -> Result<()> {
        // SAFETY: as the caller promises.
        unsafe { self.copy_box(from, to, [size, 1, 1]) }
    }

    /// # Safety
    ///
    /// Both boxes must be valid.
    pub(super) unsafe fn copy_box(&self, from: Place, to: Place, extent: [usize; 3]) -> Result<()> {
        let idle = self.copiers.lock().pop();
        let stream = idle.map_or_else(|| self.backend.stream(), Ok)?;
        let hints = Hints::BLOCKING;
        let (route, bytes) = (observer::route(from.side, to.side), extent.iter().product::<usize>() as u64);
        observer::span(
            // SAFETY: the caller vouches for the memory, and the copy is complete before this returns.
            || stream.wait(unsafe { stream.submit(Op::Copy { from, to, extent }, hints) }?),
            |_, tell| tell(Work::Transfer { route, bytes }),
        )?;
        self.copiers.lock().push(stream);
        Ok(())
    }
}

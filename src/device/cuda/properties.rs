//! What the driver says of a GPU before it has a context.

use std::ffi::{CStr, c_int};

use ferrule_format::Target;

use super::driver;
use crate::device::{Gpu, Properties};
use crate::error::Result;

/// `CUdevice_attribute`.
#[derive(Clone, Copy)]
enum Attribute {
    Registers = 12,
    ClockKhz = 13,
    Multiprocessors = 16,
    Watchdog = 17,
    Integrated = 18,
    ErrorCorrection = 32,
    PciBus = 33,
    PciDevice = 34,
    CacheSize = 38,
    CopyEngines = 40,
    PciDomain = 50,
    Major = 75,
    Minor = 76,
    SharedMemory = 97,
}

/// Returns `None` for a GPU that is too old.
pub fn of(device: c_int) -> Result<Option<Properties>> {
    let get = |attribute: Attribute| {
        // SAFETY: the device is one that the driver gave.
        unsafe { cu!(cuDeviceGetAttribute(out, attribute as c_int, device)) }.map(|value: c_int| value as u32)
    };
    let mut name = [0; 256];
    // SAFETY: likewise, and the name has this room.
    let (cuda, memory, uuid): (c_int, usize, _) = unsafe {
        cu!(cuDeviceGetName(name.as_mut_ptr(), name.len() as c_int, device))?;
        (cu!(cuDriverGetVersion(out))?, cu!(cuDeviceTotalMem_v2(out, device))?, cu!(cuDeviceGetUuid_v2(out, device))?)
    };
    let name = CStr::from_bytes_until_nul(&name).unwrap_or_default().to_string_lossy().into_owned();
    let arch = get(Attribute::Major)? * 10 + get(Attribute::Minor)?;
    if arch < 70 {
        log::error!("{name} is left out: its compute capability is below 7.0");
        return Ok(None);
    }
    Ok(Some(Properties {
        target: Target::Cuda { arch, cuda: cuda as u32, local_memory: get(Attribute::SharedMemory)? },
        name,
        vendor: "NVIDIA Corporation".into(),
        vendor_id: 0x10DE,
        driver_version: Some(driver::release().unwrap_or_else(|| cuda.to_string())),
        uuid,
        compute_units: get(Attribute::Multiprocessors)?,
        clock_mhz: get(Attribute::ClockKhz)? / 1000,
        max_local_sizes: [1024, 1024, 64],
        max_groups: [i32::MAX as u32, 65535, 65535],
        sub_group_sizes: vec![32],
        preferred_group_multiple: 32,
        vector_bytes: 0,
        global_memory: memory as u64,
        cache_size: get(Attribute::CacheSize)?.into(),
        cache_line: 128,
        alignment: 256,
        error_correction: get(Attribute::ErrorCorrection)? != 0,
        unified_memory: false,
        gpu: Some(Gpu {
            pci_domain: get(Attribute::PciDomain)?,
            pci_bus: get(Attribute::PciBus)?,
            pci_device: get(Attribute::PciDevice)?,
            registers_per_block: get(Attribute::Registers)?,
            copy_engines: get(Attribute::CopyEngines)?,
            has_watchdog: get(Attribute::Watchdog)? != 0,
            integrated: get(Attribute::Integrated)? != 0,
        }),
    }))
}

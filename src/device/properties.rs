//! What differs between devices.

use ferrule_format::Target;

#[derive(Clone, Debug)]
pub struct Properties {
    pub target: Target,
    pub name: String,
    pub vendor: String,
    pub vendor_id: u32,
    /// The version of the driver beneath, if there is one. Machine code is cached under it.
    pub driver_version: Option<String>,
    pub uuid: [u8; 16],
    pub compute_units: u32,
    pub clock_mhz: u32,
    pub max_local_sizes: [u32; 3],
    /// The most groups in each dimension of one grid.
    pub max_groups: [u32; 3],
    /// The sub-group sizes that a kernel may require, in increasing order.
    pub sub_group_sizes: Vec<u32>,
    /// The number of work-items that groups should be a multiple of.
    pub preferred_group_multiple: u32,
    /// The width of the vectors that kernels do best to use, or zero if they do best with scalars.
    pub vector_bytes: u32,
    pub global_memory: u64,
    pub cache_size: u64,
    pub cache_line: u32,
    /// Of every allocation, in bytes.
    pub alignment: usize,
    pub error_correction: bool,
    /// Whether the device's memory is the host's.
    pub unified_memory: bool,
    pub gpu: Option<Gpu>,
}

/// What only a GPU has.
#[derive(Clone, Debug)]
pub struct Gpu {
    pub pci_domain: u32,
    pub pci_bus: u32,
    pub pci_device: u32,
    pub registers_per_block: u32,
    pub copy_engines: u32,
    pub has_watchdog: bool,
    pub integrated: bool,
}

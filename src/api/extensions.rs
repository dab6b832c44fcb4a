//! The extensions that the platform and its devices list.

use ferrule_format::Family;
use ferrule_format::features::{self, Extension};

const V1: [u32; 3] = [1, 0, 0];

/// Those that change only the host API.
const HOST: &[Extension] = &[
    ("cl_ext_buffer_device_address", [1, 0, 2]),
    ("cl_ferrule_specialization_info", V1),
    ("cl_intel_unified_shared_memory", [1, 2, 0]),
    ("cl_khr_command_buffer", V1),
    ("cl_khr_command_buffer_mutable_dispatch", [0, 9, 5]),
    ("cl_khr_create_command_queue", V1),
    ("cl_khr_device_uuid", V1),
    ("cl_khr_extended_versioning", V1),
    ("cl_khr_icd", V1),
    ("cl_khr_il_program", V1),
    ("cl_khr_spirv_queries", V1),
    ("cl_khr_suggested_local_work_size", V1),
];

const CUDA_HOST: &[Extension] =
    &[("cl_khr_pci_bus_info", V1), ("cl_nv_create_buffer", V1), ("cl_nv_device_attribute_query", V1)];

pub fn of_device(family: Family) -> Vec<Extension> {
    let own = if family == Family::Cuda { CUDA_HOST } else { &[] };
    let mut all: Vec<_> = features::extensions(family).chain(HOST.iter().chain(own).copied()).collect();
    all.sort_unstable();
    all.dedup_by_key(|(name, _)| *name);
    all
}

/// Those that every device has.
pub fn of_platform() -> Vec<Extension> {
    let cuda = of_device(Family::Cuda);
    of_device(Family::Cpu).into_iter().filter(|extension| cuda.contains(extension)).collect()
}

pub fn names(extensions: &[Extension]) -> String {
    Vec::from_iter(extensions.iter().map(|(name, _)| *name)).join(" ")
}

//! Device queries and timers.

use ferrule_cache::Compiler;
use ferrule_format::abi::{MAX_ALIGN, MAX_ARGUMENT_BYTES, MAX_GROUP_SIZE};
use ferrule_format::features::{self, has_extension, has_feature};
use ferrule_format::{Digest, Target, printf, spirv};
use opencl_sys::*;

use super::ffi::{Handle, Out};
use super::info::Info;
use super::{extensions, platform};
use crate::clock;
use crate::device::Gpu;
use crate::error::Result;
use crate::runtime::built_in;
use crate::runtime::command_buffer::MUTABLE_FIELDS;
use crate::runtime::platform::{Device, OPENCL_VERSION, Platform};
use crate::runtime::queue::QUEUE_PROPERTIES;

// Names that `opencl-sys` lacks.
const CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV: cl_device_info = 0x4007;
const CL_DEVICE_PCI_DOMAIN_ID_NV: cl_device_info = 0x400A;
const CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4231;
const CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4232;
const CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT: cl_device_info = 0x4233;
/// Loads and stores, addition, and minimum and maximum, each in global and in local memory.
const ALL_FP_ATOMICS: cl_bitfield = 0b111 | 0b111 << 16;

const IEEE: cl_device_fp_config =
    CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST | CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF | CL_FP_FMA;

query!(clGetDeviceInfo, Device, identity);

fn identity(device: &Device, name: cl_device_info, out: Info) -> Result<()> {
    let properties = device.properties();
    let family = properties.target.family();
    match name {
        CL_DEVICE_TYPE => out.value(device.kind()),
        CL_DEVICE_PLATFORM => out.handle(Platform::get()),
        CL_DEVICE_NAME => out.text(&properties.name),
        CL_DEVICE_VENDOR => out.text(&properties.vendor),
        CL_DEVICE_VENDOR_ID => out.value(properties.vendor_id),
        CL_DEVICE_PROFILE => out.text("FULL_PROFILE"),
        CL_DEVICE_VERSION => out.text(platform::version_text()),
        CL_DEVICE_NUMERIC_VERSION => out.value(platform::version_number()),
        CL_DRIVER_VERSION => out.text(driver_version(device)),
        // None has been passed officially. The year zero says so, and the suite wants a real month and day.
        CL_DEVICE_LATEST_CONFORMANCE_VERSION_PASSED => out.text("v0000-01-01-00"),
        CL_DEVICE_EXTENSIONS => out.text(extensions::names(&extensions::of_device(family))),
        CL_DEVICE_EXTENSIONS_WITH_VERSION => out.versions(extensions::of_device(family)),
        CL_DEVICE_UUID_KHR => out.slice(&properties.uuid),
        CL_DRIVER_UUID_KHR => out.slice(&Digest::of(&driver_version(device)).0[..CL_UUID_SIZE_KHR]),
        CL_DEVICE_LUID_KHR => out.slice(&[0_u8; CL_LUID_SIZE_KHR]),
        CL_DEVICE_LUID_VALID_KHR => out.flag(false),
        CL_DEVICE_NODE_MASK_KHR => out.count(0),
        CL_DEVICE_AVAILABLE | CL_DEVICE_COMPILER_AVAILABLE | CL_DEVICE_LINKER_AVAILABLE => out.flag(true),
        CL_DEVICE_REFERENCE_COUNT => out.count(1),
        CL_DEVICE_PARENT_DEVICE => out.handle::<Device>(None),
        CL_DEVICE_PARTITION_MAX_SUB_DEVICES => out.count(0),
        CL_DEVICE_PARTITION_PROPERTIES => out.value::<cl_device_partition_property>(0),
        CL_DEVICE_PARTITION_AFFINITY_DOMAIN => out.value::<cl_bitfield>(0),
        CL_DEVICE_PARTITION_TYPE => out.slice::<cl_device_partition_property>(&[]),
        _ => execution(device, name, out),
    }
}

/// NVIDIA's number comes first, for programs that parse it. The compiler's build follows, for programs that key their
/// own caches of binaries on this.
fn driver_version(device: &Device) -> String {
    let own = format!("{} ({:.12})", platform::RELEASE, Compiler::global().build_id());
    match &device.properties().driver_version {
        Some(beneath) => format!("{beneath} {own}"),
        None => format!("{} {own}", env!("CARGO_PKG_VERSION")),
    }
}

fn execution(device: &Device, name: cl_device_info, out: Info) -> Result<()> {
    let properties = device.properties();
    let has = |extension| has_extension(properties.target.family(), extension);
    let width = |element: u32| (properties.vector_bytes / element).clamp(1, 16);
    let sub_group_sizes = Vec::from_iter(properties.sub_group_sizes.iter().map(|&size| size as usize));
    match name {
        CL_DEVICE_MAX_COMPUTE_UNITS => out.value(properties.compute_units),
        CL_DEVICE_MAX_CLOCK_FREQUENCY => out.value(properties.clock_mhz),
        CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS => out.count(3),
        CL_DEVICE_MAX_WORK_ITEM_SIZES => out.slice(&properties.max_local_sizes.map(|size| size as usize)),
        CL_DEVICE_MAX_WORK_GROUP_SIZE => out.value(MAX_GROUP_SIZE as usize),
        CL_DEVICE_PREFERRED_WORK_GROUP_SIZE_MULTIPLE => out.value(properties.preferred_group_multiple as usize),
        CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT => out.flag(true),
        CL_DEVICE_MAX_NUM_SUB_GROUPS if !has_feature("__opencl_c_subgroups") => out.count(0),
        CL_DEVICE_MAX_NUM_SUB_GROUPS => out.value(MAX_GROUP_SIZE / properties.sub_group_sizes[0]),
        CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS => out.flag(has("cl_khr_subgroups")),
        CL_DEVICE_SUB_GROUP_SIZES_INTEL if has("cl_intel_required_subgroup_size") => out.slice(&sub_group_sizes),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_CHAR | CL_DEVICE_NATIVE_VECTOR_WIDTH_CHAR => out.value(width(1)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_SHORT | CL_DEVICE_NATIVE_VECTOR_WIDTH_SHORT => out.value(width(2)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_INT | CL_DEVICE_NATIVE_VECTOR_WIDTH_INT => out.value(width(4)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_LONG | CL_DEVICE_NATIVE_VECTOR_WIDTH_LONG => out.value(width(8)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_FLOAT | CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT => out.value(width(4)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_DOUBLE | CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE => out.value(width(8)),
        CL_DEVICE_PREFERRED_VECTOR_WIDTH_HALF | CL_DEVICE_NATIVE_VECTOR_WIDTH_HALF => {
            out.value(if has("cl_khr_fp16") { width(2).max(2) } else { 0 })
        }
        CL_DEVICE_EXECUTION_CAPABILITIES => out.value(CL_EXEC_KERNEL),
        CL_DEVICE_QUEUE_ON_HOST_PROPERTIES | CL_DEVICE_COMMAND_BUFFER_SUPPORTED_QUEUE_PROPERTIES_KHR => {
            out.value(QUEUE_PROPERTIES)
        }
        CL_DEVICE_COMMAND_BUFFER_REQUIRED_QUEUE_PROPERTIES_KHR => out.value::<cl_bitfield>(0),
        CL_DEVICE_COMMAND_BUFFER_CAPABILITIES_KHR => out
            .value(CL_COMMAND_BUFFER_CAPABILITY_KERNEL_PRINTF_KHR | CL_COMMAND_BUFFER_CAPABILITY_SIMULTANEOUS_USE_KHR),
        CL_DEVICE_MUTABLE_DISPATCH_CAPABILITIES_KHR => out.value(MUTABLE_FIELDS),
        CL_DEVICE_PROFILING_TIMER_RESOLUTION => out.value::<usize>(if properties.gpu.is_some() { 1000 } else { 1 }),
        CL_DEVICE_MAX_PARAMETER_SIZE => out.value(MAX_ARGUMENT_BYTES),
        CL_DEVICE_PRINTF_BUFFER_SIZE => out.value(printf::ADVERTISED_SIZE),
        CL_DEVICE_PREFERRED_INTEROP_USER_SYNC => out.flag(true),
        CL_DEVICE_BUILT_IN_KERNELS => out.text(built_in::names().join(";")),
        CL_DEVICE_BUILT_IN_KERNELS_WITH_VERSION => {
            out.versions(built_in::names().iter().map(|name| (&**name, [1, 0, 0])))
        }
        _ => memory(device, name, out),
    }
}

fn memory(device: &Device, name: cl_device_info, out: Info) -> Result<()> {
    let properties = device.properties();
    let variables = if has_feature("__opencl_c_program_scope_global_variables") { 1_usize << 24 } else { 0 };
    let access = cl_bitfield::from(CL_UNIFIED_SHARED_MEMORY_ACCESS_INTEL);
    let atomic_access = access | cl_bitfield::from(CL_UNIFIED_SHARED_MEMORY_ATOMIC_ACCESS_INTEL);
    match name {
        CL_DEVICE_ADDRESS_BITS => out.count(64),
        CL_DEVICE_ENDIAN_LITTLE => out.flag(true),
        CL_DEVICE_GLOBAL_MEM_SIZE => out.value(properties.global_memory),
        CL_DEVICE_MAX_MEM_ALLOC_SIZE => out.value(device.max_allocation()),
        CL_DEVICE_MEM_BASE_ADDR_ALIGN => out.count(properties.alignment * 8),
        CL_DEVICE_MIN_DATA_TYPE_ALIGN_SIZE => out.count(MAX_ALIGN),
        CL_DEVICE_ERROR_CORRECTION_SUPPORT => out.flag(properties.error_correction),
        CL_DEVICE_HOST_UNIFIED_MEMORY => out.flag(properties.unified_memory),
        CL_DEVICE_GLOBAL_MEM_CACHE_TYPE => out.value(CL_READ_WRITE_CACHE),
        CL_DEVICE_GLOBAL_MEM_CACHE_SIZE => out.value(properties.cache_size),
        CL_DEVICE_GLOBAL_MEM_CACHELINE_SIZE => out.value(properties.cache_line),
        CL_DEVICE_LOCAL_MEM_TYPE => out.value(if properties.gpu.is_some() { CL_LOCAL } else { CL_GLOBAL }),
        CL_DEVICE_LOCAL_MEM_SIZE => out.value(cl_ulong::from(properties.target.local_memory())),
        // Constant arguments are read-only global memory, so these limits are not enforced.
        CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE => out.value::<cl_ulong>(1 << 16),
        CL_DEVICE_MAX_CONSTANT_ARGS => out.count(16),
        CL_DEVICE_MAX_GLOBAL_VARIABLE_SIZE | CL_DEVICE_GLOBAL_VARIABLE_PREFERRED_TOTAL_SIZE => out.value(variables),
        CL_DEVICE_SVM_CAPABILITIES => out.value(CL_DEVICE_SVM_COARSE_GRAIN_BUFFER),
        CL_DEVICE_PREFERRED_PLATFORM_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_GLOBAL_ATOMIC_ALIGNMENT
        | CL_DEVICE_PREFERRED_LOCAL_ATOMIC_ALIGNMENT => out.count(0),
        CL_DEVICE_HOST_MEM_CAPABILITIES_INTEL | CL_DEVICE_CROSS_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            out.value(access)
        }
        CL_DEVICE_DEVICE_MEM_CAPABILITIES_INTEL | CL_DEVICE_SINGLE_DEVICE_SHARED_MEM_CAPABILITIES_INTEL => {
            out.value(atomic_access)
        }
        CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL => out.value::<cl_bitfield>(0),
        _ => language(device, name, out),
    }
}

fn language(device: &Device, name: cl_device_info, out: Info) -> Result<()> {
    let family = device.properties().target.family();
    let has = |extension| has_extension(family, extension);
    let with = |feature, bits: cl_bitfield| if has_feature(feature) { bits } else { 0 };
    let atomics = CL_DEVICE_ATOMIC_ORDER_RELAXED
        | CL_DEVICE_ATOMIC_SCOPE_WORK_GROUP
        | with("__opencl_c_atomic_order_acq_rel", CL_DEVICE_ATOMIC_ORDER_ACQ_REL)
        | with("__opencl_c_atomic_order_seq_cst", CL_DEVICE_ATOMIC_ORDER_SEQ_CST)
        | with("__opencl_c_atomic_scope_device", CL_DEVICE_ATOMIC_SCOPE_DEVICE)
        | with("__opencl_c_atomic_scope_all_devices", CL_DEVICE_ATOMIC_SCOPE_ALL_DEVICES);
    let c_versions = [[1, 0], [1, 1], [1, 2], [3, 0], [3, 1]].into_iter().filter(|version| *version <= OPENCL_VERSION);
    let il_names = spirv::VERSIONS.iter().map(|[major, minor]| format!("SPIR-V_{major}.{minor}"));
    match name {
        CL_DEVICE_OPENCL_C_VERSION => out.text("OpenCL C 1.2 "),
        CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR => out.value(make_version(1, 2, 0)),
        CL_DEVICE_OPENCL_C_ALL_VERSIONS => {
            out.versions(c_versions.map(|[major, minor]| ("OpenCL C", [major, minor, 0])))
        }
        CL_DEVICE_OPENCL_C_FEATURES => out.versions(features::FEATURES.iter().map(|&feature| (feature, [3, 0, 0]))),
        CL_DEVICE_IL_VERSION => out.text(Vec::from_iter(il_names).join(" ")),
        CL_DEVICE_ILS_WITH_VERSION => {
            out.versions(spirv::VERSIONS.iter().map(|&[major, minor]| ("SPIR-V", [major, minor, 0])))
        }
        CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR => out.strings(spirv::INSTRUCTION_SETS),
        CL_DEVICE_SPIRV_EXTENSIONS_KHR => out.strings(&spirv::extensions(family)),
        CL_DEVICE_SPIRV_CAPABILITIES_KHR => out.slice(&spirv::capabilities(family)),
        CL_DEVICE_SINGLE_FP_CONFIG => out.value(IEEE | CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT),
        CL_DEVICE_DOUBLE_FP_CONFIG => out.value(IEEE),
        CL_DEVICE_HALF_FP_CONFIG if has("cl_khr_fp16") => out.value(IEEE & !(CL_FP_ROUND_TO_ZERO | CL_FP_ROUND_TO_INF)),
        CL_DEVICE_ATOMIC_MEMORY_CAPABILITIES => out.value(atomics),
        CL_DEVICE_ATOMIC_FENCE_CAPABILITIES => out.value(atomics | CL_DEVICE_ATOMIC_ORDER_ACQ_REL),
        CL_DEVICE_GENERIC_ADDRESS_SPACE_SUPPORT => out.flag(has_feature("__opencl_c_generic_address_space")),
        CL_DEVICE_WORK_GROUP_COLLECTIVE_FUNCTIONS_SUPPORT => {
            out.flag(has_feature("__opencl_c_work_group_collective_functions"))
        }
        CL_DEVICE_SINGLE_FP_ATOMIC_CAPABILITIES_EXT | CL_DEVICE_DOUBLE_FP_ATOMIC_CAPABILITIES_EXT
            if has("cl_ext_float_atomics") =>
        {
            out.value(ALL_FP_ATOMICS)
        }
        CL_DEVICE_HALF_FP_ATOMIC_CAPABILITIES_EXT if has("cl_ext_float_atomics") => {
            out.value(with("__opencl_c_ext_fp16_global_atomic_add", ALL_FP_ATOMICS))
        }
        CL_DEVICE_INTEGER_DOT_PRODUCT_CAPABILITIES_KHR if has("cl_khr_integer_dot_product") => out.value(
            CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_KHR | CL_DEVICE_INTEGER_DOT_PRODUCT_INPUT_4x8BIT_PACKED_KHR,
        ),
        CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_8BIT_KHR
        | CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR
            if has("cl_khr_integer_dot_product") =>
        {
            // `dp4a` takes every mix of signs, and does not saturate.
            let plain = cl_bool::from(device.properties().gpu.is_some());
            out.slice(&[plain, plain, plain, CL_FALSE, CL_FALSE, CL_FALSE])
        }
        CL_DEVICE_KERNEL_CLOCK_CAPABILITIES_KHR if has("cl_khr_kernel_clock") => out.value(
            with("__opencl_c_kernel_clock_scope_device", CL_DEVICE_KERNEL_CLOCK_SCOPE_DEVICE_KHR)
                | with("__opencl_c_kernel_clock_scope_work_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_WORK_GROUP_KHR)
                | with("__opencl_c_kernel_clock_scope_sub_group", CL_DEVICE_KERNEL_CLOCK_SCOPE_SUB_GROUP_KHR),
        ),
        _ => super::image::limits(name, out, |out| absent(device, name, out)),
    }
}

/// Pipes and queues on the device.
fn absent(device: &Device, name: cl_device_info, out: Info) -> Result<()> {
    match name {
        CL_DEVICE_PIPE_SUPPORT => out.flag(false),
        CL_DEVICE_MAX_PIPE_ARGS
        | CL_DEVICE_PIPE_MAX_ACTIVE_RESERVATIONS
        | CL_DEVICE_PIPE_MAX_PACKET_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_PREFERRED_SIZE
        | CL_DEVICE_QUEUE_ON_DEVICE_MAX_SIZE
        | CL_DEVICE_MAX_ON_DEVICE_QUEUES
        | CL_DEVICE_MAX_ON_DEVICE_EVENTS => out.count(0),
        CL_DEVICE_QUEUE_ON_DEVICE_PROPERTIES | CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES => out.value::<cl_bitfield>(0),
        _ => match (&device.properties().gpu, device.properties().target) {
            (Some(gpu), Target::Cuda { arch, .. }) => nvidia(gpu, arch, name, out),
            _ => out.unknown(name),
        },
    }
}

fn nvidia(gpu: &Gpu, arch: u32, name: cl_device_info, out: Info) -> Result<()> {
    match name {
        CL_DEVICE_COMPUTE_CAPABILITY_MAJOR_NV => out.value(arch / 10),
        CL_DEVICE_COMPUTE_CAPABILITY_MINOR_NV => out.value(arch % 10),
        CL_DEVICE_REGISTERS_PER_BLOCK_NV => out.value(gpu.registers_per_block),
        CL_DEVICE_WARP_SIZE_NV => out.count(32),
        CL_DEVICE_GPU_OVERLAP_NV => out.flag(gpu.copy_engines > 0),
        CL_DEVICE_KERNEL_EXEC_TIMEOUT_NV => out.flag(gpu.has_watchdog),
        CL_DEVICE_INTEGRATED_MEMORY_NV => out.flag(gpu.integrated),
        CL_DEVICE_ATTRIBUTE_ASYNC_ENGINE_COUNT_NV => out.value(gpu.copy_engines),
        CL_DEVICE_PCI_BUS_ID_NV => out.value(gpu.pci_bus),
        // The device in the high five bits, and the function in the low three.
        CL_DEVICE_PCI_SLOT_ID_NV => out.value(gpu.pci_device << 3),
        CL_DEVICE_PCI_DOMAIN_ID_NV => out.value(gpu.pci_domain),
        CL_DEVICE_PCI_BUS_INFO_KHR => out.slice(&[gpu.pci_domain, gpu.pci_bus, gpu.pci_device, 0]),
        _ => out.unknown(name),
    }
}

/// Root devices are not counted.
#[unsafe(no_mangle)]
pub extern "C" fn clRetainDevice(device: Handle<Device>) -> cl_int {
    device.call(|_| Ok(()))
}

#[unsafe(no_mangle)]
pub extern "C" fn clReleaseDevice(device: Handle<Device>) -> cl_int {
    device.call(|_| Ok(()))
}

/// Devices report their times on the host's clock.
#[unsafe(no_mangle)]
pub extern "C" fn clGetDeviceAndHostTimer(device: Handle<Device>, on_device: Out<u64>, on_host: Out<u64>) -> cl_int {
    device.call(|_| read_clock(&[on_device, on_host]))
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetHostTimer(device: Handle<Device>, on_host: Out<u64>) -> cl_int {
    device.call(|_| read_clock(&[on_host]))
}

fn read_clock(times: &[Out<u64>]) -> Result<()> {
    ensure!(times.iter().all(Out::is_wanted), CL_INVALID_VALUE, "a pointer for a time is null");
    let now = clock::now();
    times.iter().for_each(|time| time.set(now));
    Ok(())
}

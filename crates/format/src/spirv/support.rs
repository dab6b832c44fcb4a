//! The versions, capabilities and extensions of SPIR-V that Ferrule reads.

use spirv::Capability;

use crate::{Family, features};

/// Major and minor, newest first.
pub const VERSIONS: &[[u32; 2]] = &[[1, 6], [1, 5], [1, 4], [1, 3], [1, 2], [1, 1], [1, 0]];

/// The extended instruction sets. Those whose names start with `NonSemantic.` are accepted too.
pub const INSTRUCTION_SETS: &[&str] = &["OpenCL.std", "OpenCL.DebugInfo.100"];

/// The OpenCL extensions or features of which a device needs one to offer something. Empty if it needs none.
type Needs = &'static [&'static str];

const CAPABILITIES: &[(Capability, Needs)] = &[
    (Capability::Addresses, &[]),
    (Capability::Linkage, &[]),
    (Capability::Kernel, &[]),
    (Capability::Vector16, &[]),
    (Capability::Float16Buffer, &[]),
    (Capability::Int8, &[]),
    (Capability::Int16, &[]),
    (Capability::Int64, &[]),
    (Capability::Float16, &["cl_khr_fp16"]),
    (Capability::Float64, &["cl_khr_fp64"]),
    (Capability::Int64Atomics, &["cl_khr_int64_base_atomics"]),
    (Capability::ImageBasic, &["__opencl_c_images"]),
    (Capability::LiteralSampler, &["__opencl_c_images"]),
    (Capability::Sampled1D, &["__opencl_c_images"]),
    (Capability::Image1D, &["__opencl_c_images"]),
    (Capability::SampledBuffer, &["__opencl_c_images"]),
    (Capability::ImageBuffer, &["__opencl_c_images"]),
    (Capability::ImageReadWrite, &["__opencl_c_read_write_images"]),
    (Capability::GenericPointer, &["__opencl_c_generic_address_space"]),
    (Capability::Groups, &["__opencl_c_subgroups", "__opencl_c_work_group_collective_functions"]),
    (Capability::SubgroupDispatch, &["__opencl_c_subgroups"]),
    (Capability::GroupNonUniform, &["cl_khr_subgroup_non_uniform_vote"]),
    (Capability::GroupNonUniformVote, &["cl_khr_subgroup_non_uniform_vote"]),
    (Capability::GroupNonUniformBallot, &["cl_khr_subgroup_ballot"]),
    (Capability::GroupNonUniformArithmetic, &["cl_khr_subgroup_non_uniform_arithmetic"]),
    (Capability::GroupNonUniformShuffle, &["cl_khr_subgroup_shuffle"]),
    (Capability::GroupNonUniformShuffleRelative, &["cl_khr_subgroup_shuffle_relative"]),
    (Capability::GroupNonUniformClustered, &["cl_khr_subgroup_clustered_reduce"]),
    (Capability::GroupNonUniformRotateKHR, &["cl_khr_subgroup_rotate"]),
    (Capability::GroupUniformArithmeticKHR, &["cl_khr_work_group_uniform_arithmetic"]),
    (Capability::SubgroupShuffleINTEL, &[]),
    (Capability::SubgroupBufferBlockIOINTEL, &[]),
    (Capability::SubgroupImageBlockIOINTEL, &["__opencl_c_images"]),
    (Capability::BitInstructions, &["cl_khr_extended_bit_ops"]),
    (Capability::DotProduct, &["cl_khr_integer_dot_product"]),
    (Capability::DotProductInputAll, &["cl_khr_integer_dot_product"]),
    (Capability::DotProductInput4x8Bit, &["cl_khr_integer_dot_product"]),
    (Capability::DotProductInput4x8BitPacked, &["cl_khr_integer_dot_product"]),
    (Capability::ExpectAssumeKHR, &["cl_khr_expect_assume"]),
    (Capability::ShaderClockKHR, &["cl_khr_kernel_clock"]),
    (Capability::AtomicFloat16AddEXT, &["__opencl_c_ext_fp16_global_atomic_add"]),
    (Capability::AtomicFloat32AddEXT, &["__opencl_c_ext_fp32_global_atomic_add"]),
    (Capability::AtomicFloat64AddEXT, &["__opencl_c_ext_fp64_global_atomic_add"]),
    (Capability::AtomicFloat16MinMaxEXT, &["__opencl_c_ext_fp16_global_atomic_min_max"]),
    (Capability::AtomicFloat32MinMaxEXT, &["__opencl_c_ext_fp32_global_atomic_min_max"]),
    (Capability::AtomicFloat64MinMaxEXT, &["__opencl_c_ext_fp64_global_atomic_min_max"]),
    (Capability::UniformDecoration, &[]),
    (Capability::OptNoneEXT, &[]),
    (Capability::FPFastMathModeINTEL, &[]),
    (Capability::MemoryAccessAliasingINTEL, &[]),
    (Capability::UnstructuredLoopControlsINTEL, &[]),
];

const EXTENSIONS: &[(&str, Needs)] = &[
    ("SPV_EXT_optnone", &[]),
    ("SPV_EXT_relaxed_printf_string_address_space", &[]),
    ("SPV_EXT_shader_atomic_float16_add", &["__opencl_c_ext_fp16_global_atomic_add"]),
    ("SPV_EXT_shader_atomic_float_add", &["cl_ext_float_atomics"]),
    ("SPV_EXT_shader_atomic_float_min_max", &["cl_ext_float_atomics"]),
    ("SPV_INTEL_fp_fast_math_mode", &[]),
    ("SPV_INTEL_memory_access_aliasing", &[]),
    ("SPV_INTEL_optnone", &[]),
    ("SPV_INTEL_subgroups", &[]),
    ("SPV_INTEL_unstructured_loop_controls", &[]),
    ("SPV_KHR_bit_instructions", &["cl_khr_extended_bit_ops"]),
    ("SPV_KHR_expect_assume", &["cl_khr_expect_assume"]),
    ("SPV_KHR_integer_dot_product", &["cl_khr_integer_dot_product"]),
    ("SPV_KHR_linkonce_odr", &[]),
    ("SPV_KHR_no_integer_wrap_decoration", &[]),
    ("SPV_KHR_non_semantic_info", &[]),
    ("SPV_KHR_shader_clock", &["cl_khr_kernel_clock"]),
    ("SPV_KHR_subgroup_rotate", &["cl_khr_subgroup_rotate"]),
    ("SPV_KHR_uniform_group_instructions", &["cl_khr_work_group_uniform_arithmetic"]),
];

fn offered<T: Copy>(table: &'static [(T, Needs)], family: Family) -> impl Iterator<Item = T> {
    let has = move |name: &&str| features::has_feature(name) || features::has_extension(family, name);
    table.iter().filter(move |(_, needs)| needs.is_empty() || needs.iter().any(has)).map(|&(item, _)| item)
}

/// The answer to `CL_DEVICE_SPIRV_CAPABILITIES`.
pub fn capabilities(family: Family) -> Vec<u32> {
    offered(CAPABILITIES, family).map(|capability| capability as u32).collect()
}

/// The answer to `CL_DEVICE_SPIRV_EXTENSIONS`.
pub fn extensions(family: Family) -> Vec<&'static str> {
    offered(EXTENSIONS, family).collect()
}

/// Whether the reader translates what this capability allows.
pub fn knows_capability(capability: u32) -> bool {
    CAPABILITIES.iter().any(|&(known, _)| known as u32 == capability)
}

/// The capability's name in the specification, or its number if it has none.
pub fn capability_name(capability: u32) -> String {
    Capability::from_u32(capability).map_or_else(|| capability.to_string(), |known| format!("{known:?}"))
}

//! The optional parts of the kernel language that Ferrule implements. The compiler defines their macros and devices
//! advertise them from these lists, so the two cannot disagree.

use crate::Family;

/// The version of OpenCL that the platform and its devices report.
pub const OPENCL_VERSION: [u32; 2] = [3, 1];

/// An extension and its version.
pub type Extension = (&'static str, [u32; 3]);

const V1: [u32; 3] = [1, 0, 0];

const EXTENSIONS: &[Extension] = &[
    ("cl_ext_float_atomics", V1),
    ("cl_intel_required_subgroup_size", V1),
    ("cl_khr_3d_image_writes", V1),
    ("cl_khr_byte_addressable_store", V1),
    ("cl_khr_depth_images", V1),
    ("cl_khr_expect_assume", V1),
    ("cl_khr_extended_bit_ops", V1),
    ("cl_khr_fp16", V1),
    ("cl_khr_fp64", V1),
    ("cl_khr_global_int32_base_atomics", V1),
    ("cl_khr_global_int32_extended_atomics", V1),
    ("cl_khr_image2d_from_buffer", V1),
    ("cl_khr_int64_base_atomics", V1),
    ("cl_khr_int64_extended_atomics", V1),
    ("cl_khr_integer_dot_product", [2, 0, 0]),
    ("cl_khr_kernel_clock", V1),
    ("cl_khr_local_int32_base_atomics", V1),
    ("cl_khr_local_int32_extended_atomics", V1),
    ("cl_khr_spirv_linkonce_odr", V1),
    ("cl_khr_spirv_no_integer_wrap_decoration", V1),
    ("cl_khr_srgb_image_writes", V1),
    ("cl_khr_subgroup_ballot", V1),
    ("cl_khr_subgroup_clustered_reduce", V1),
    ("cl_khr_subgroup_extended_types", V1),
    ("cl_khr_subgroup_non_uniform_arithmetic", V1),
    ("cl_khr_subgroup_non_uniform_vote", V1),
    ("cl_khr_subgroup_rotate", V1),
    ("cl_khr_subgroup_shuffle", V1),
    ("cl_khr_subgroup_shuffle_relative", V1),
    ("cl_khr_work_group_uniform_arithmetic", V1),
];

/// `cl_khr_subgroups` promises that sub-groups make progress independently, as warps do.
const CUDA_EXTENSIONS: &[Extension] =
    &[("cl_khr_subgroups", V1), ("cl_nv_compiler_options", V1), ("cl_nv_pragma_unroll", V1)];

/// The GPU has these functions too, but does not say so: CLBlast takes any GPU that names the extension for Intel's,
/// with sub-groups of eight.
const CPU_EXTENSIONS: &[Extension] = &[("cl_intel_subgroups", V1)];

/// The feature macros of OpenCL C 3.0.
pub const FEATURES: &[&str] = &[
    "__opencl_c_3d_image_writes",
    "__opencl_c_atomic_order_acq_rel",
    "__opencl_c_atomic_order_seq_cst",
    "__opencl_c_atomic_scope_all_devices",
    "__opencl_c_atomic_scope_device",
    "__opencl_c_ext_fp16_global_atomic_add",
    "__opencl_c_ext_fp16_global_atomic_load_store",
    "__opencl_c_ext_fp16_global_atomic_min_max",
    "__opencl_c_ext_fp16_local_atomic_add",
    "__opencl_c_ext_fp16_local_atomic_load_store",
    "__opencl_c_ext_fp16_local_atomic_min_max",
    "__opencl_c_ext_fp32_global_atomic_add",
    "__opencl_c_ext_fp32_global_atomic_min_max",
    "__opencl_c_ext_fp32_local_atomic_add",
    "__opencl_c_ext_fp32_local_atomic_min_max",
    "__opencl_c_ext_fp64_global_atomic_add",
    "__opencl_c_ext_fp64_global_atomic_min_max",
    "__opencl_c_ext_fp64_local_atomic_add",
    "__opencl_c_ext_fp64_local_atomic_min_max",
    "__opencl_c_fp64",
    "__opencl_c_generic_address_space",
    "__opencl_c_images",
    "__opencl_c_int64",
    "__opencl_c_integer_dot_product_input_4x8bit",
    "__opencl_c_integer_dot_product_input_4x8bit_packed",
    "__opencl_c_kernel_clock_scope_device",
    "__opencl_c_kernel_clock_scope_sub_group",
    "__opencl_c_kernel_clock_scope_work_group",
    "__opencl_c_program_scope_global_variables",
    "__opencl_c_read_write_images",
    "__opencl_c_subgroups",
    "__opencl_c_work_group_collective_functions",
];

/// The extensions that have a macro in OpenCL C.
pub fn extensions(family: Family) -> impl Iterator<Item = Extension> {
    let own = match family {
        Family::Cuda => CUDA_EXTENSIONS,
        Family::Cpu => CPU_EXTENSIONS,
    };
    EXTENSIONS.iter().chain(own).copied()
}

pub fn has_feature(name: &str) -> bool {
    FEATURES.contains(&name)
}

pub fn has_extension(family: Family, name: &str) -> bool {
    extensions(family).any(|(extension, _)| extension == name)
}

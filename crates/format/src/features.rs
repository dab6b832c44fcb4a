//! The optional parts of the kernel language that Ferrule implements. The compiler defines their macros and devices
//! advertise them from these lists, so the two cannot disagree.

use crate::Family;

/// An extension and its version.
pub type Extension = (&'static str, [u32; 3]);

const V1: [u32; 3] = [1, 0, 0];

const EXTENSIONS: &[Extension] = &[
    ("cl_khr_byte_addressable_store", V1),
    ("cl_khr_fp64", V1),
    ("cl_khr_global_int32_base_atomics", V1),
    ("cl_khr_global_int32_extended_atomics", V1),
    ("cl_khr_int64_base_atomics", V1),
    ("cl_khr_int64_extended_atomics", V1),
    ("cl_khr_local_int32_base_atomics", V1),
    ("cl_khr_local_int32_extended_atomics", V1),
];

const CUDA_EXTENSIONS: &[Extension] = &[("cl_nv_compiler_options", V1), ("cl_nv_pragma_unroll", V1)];

/// The feature macros of OpenCL C 3.0.
pub const FEATURES: &[&str] = &["__opencl_c_fp64", "__opencl_c_int64"];

/// The extensions that have a macro in OpenCL C.
pub fn extensions(family: Family) -> impl Iterator<Item = Extension> {
    let own = match family {
        Family::Cuda => CUDA_EXTENSIONS,
        Family::Cpu => &[],
    };
    EXTENSIONS.iter().chain(own).copied()
}

pub fn has_feature(name: &str) -> bool {
    FEATURES.contains(&name)
}

pub fn has_extension(family: Family, name: &str) -> bool {
    extensions(family).any(|(extension, _)| extension == name)
}

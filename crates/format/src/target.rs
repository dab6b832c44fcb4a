//! What code is compiled for.

use serde::{Deserialize, Serialize};

/// A kind of device. The front end's output serves every device of one family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Family {
    Cuda,
    Cpu,
}

/// On a GPU, a kernel's symbol is this and then its name.
pub const ENTRY_PREFIX: &str = "cl_";

/// The alignment of a program's block of variables on every device, and so the most that one of them can have.
pub const VARIABLES_ALIGN: usize = 4096;

/// An x86-64 microarchitecture level of the System V ABI.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
pub enum CpuLevel {
    /// SSE4.2.
    V2,
    /// AVX2, FMA and F16C.
    V3,
    /// AVX-512.
    V4,
}

/// Everything about a device that decides its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Target {
    Cuda {
        /// The compute capability: 90 for 9.0.
        arch: u32,
        /// The version of CUDA that the driver implements, which bounds the PTX version: 12080 for 12.8.
        cuda: u32,
        /// The bytes of local memory that one work-group can have.
        local_memory: u32,
    },
    Cpu {
        level: CpuLevel,
    },
}

impl Target {
    pub fn family(&self) -> Family {
        match self {
            Self::Cuda { .. } => Family::Cuda,
            Self::Cpu { .. } => Family::Cpu,
        }
    }

    /// The bytes of local memory that one work-group can have.
    pub fn local_memory(&self) -> u32 {
        match *self {
            Self::Cuda { local_memory, .. } => local_memory,
            // More than any GPU has, so that every kernel tuned for one runs.
            Self::Cpu { .. } => 256 << 10,
        }
    }
}

//! What the library learns of a SPIR-V module without the compiler, and what the devices say that they accept.

mod binary;
mod outline;
mod support;

pub use binary::{Binary, Instruction, MAX_ID_BOUND, MAX_MODULE_BYTES, Malformed};
pub use outline::{ConstantKind, Outline, SpecConstant};
pub use support::{INSTRUCTION_SETS, VERSIONS, capabilities, capability_name, extensions, knows_capability};

//! Reads a SPIR-V module of the OpenCL environment into the LLVM IR that clang makes of OpenCL C.
//!
//! [`sections`] walks the module, and hands each instruction that computes something to one of the [`families`].
//! Whatever OpenCL C does with a builtin becomes a call of that builtin, by its mangled name.
//!
//! Producers emit slightly invalid modules, so the reader checks what decides the meaning of the code and not every
//! rule of the specification. What it cannot give a meaning is an error.

#[macro_use]
mod error;

mod annotations;
mod builtin;
mod constants;
mod control;
mod families;
mod functions;
mod kernels;
mod lines;
mod reader;
mod sections;
mod types;
mod variables;
mod work_items;

use ferrule_format::spirv::{Binary, Outline};
use ferrule_ir::Module;
use inkwell::targets::{TargetData, TargetTriple};

pub use error::Error;
pub use lines::LINE;

const TRIPLE: &str = "nvptx64-nvidia-nvcl";
const DATA_LAYOUT: &str = "e-p6:32:32-i64:64-i128:128-i256:256-v16:16-v32:32-n16:32:64";

/// Translates a module. `constants` has the bits of specialisation constants, by id. `is_builtin` says whether the
/// builtin library defines a symbol.
///
/// The caller must run LLVM's verifier, which alone finds a value that is used where its definition does not dominate.
pub fn read<'c>(
    context: &'c inkwell::context::Context,
    module: &[u8],
    constants: &[(u32, u64)],
    is_builtin: &dyn Fn(&str) -> bool,
) -> Result<inkwell::module::Module<'c>, Error> {
    let binary = Binary::read(module)?;
    sections::check_support(&Outline::of(&binary)?)?;

    let owner = context.create_module("");
    owner.set_triple(&TargetTriple::create(TRIPLE));
    owner.set_data_layout(&TargetData::create(DATA_LAYOUT).get_data_layout());
    reader::Reader::new(Module::of(&owner), constants, is_builtin).module(&binary)?;
    Ok(owner)
}

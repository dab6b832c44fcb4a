//! What must hold of Ferrule's parsers on any input. Each module's `check` panics where it does not.

pub mod binaries;
pub mod spirv;
pub mod text;

// Parsers that are private to a program or to the library, under the paths that they know their neighbours by.
#[allow(dead_code, unused_imports, unused_macros)]
#[path = "../../crates/compiler/src/error.rs"]
mod error;
#[path = "../../src/device/cpu/image.rs"]
mod image;
#[allow(dead_code)]
#[path = "../../src/device/cpu/mapping.rs"]
mod mapping;
#[allow(dead_code)]
#[path = "../../crates/compiler/src/front/options.rs"]
mod options;
#[path = "../../src/device/cpu/support.rs"]
mod support;
mod dialect {
    pub const OPENCL_VERSION: u32 = 310;
}

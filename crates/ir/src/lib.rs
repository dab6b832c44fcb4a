//! Untyped handles to LLVM's IR, for passes that look at any instruction.
//!
//! inkwell owns contexts and modules. A handle is a pointer into one of them, and the rules of LLVM's own classes hold:
//! don't use a handle after erasing what it names, and call a method only on the kind of value that it is for. Lists
//! are returned as snapshots, so a pass may change the IR as it walks one.
//!
//! The functions named `Ferrule...` are in the compiler's shim.

#[macro_use]
pub mod bind;

mod attributes;
mod block;
mod builder;
mod function;
mod module;
mod types;
mod value;

pub use inkwell::llvm_sys::{
    LLVMIntPredicate as Predicate, LLVMLinkage as Linkage, LLVMOpcode as Opcode, LLVMRealPredicate as RealPredicate,
    LLVMTypeKind as TypeKind,
};

pub use self::attributes::{Attribute, Place};
pub use self::block::Block;
pub use self::builder::Builder;
pub use self::module::Module;
pub use self::types::{Context, Type};
pub use self::value::Value;

/// The address spaces of the dialect.
pub mod space {
    /// Private memory has no space of its own.
    pub const GENERIC: u32 = 0;
    pub const GLOBAL: u32 = 1;
    pub const LOCAL: u32 = 3;
    pub const CONSTANT: u32 = 4;
}

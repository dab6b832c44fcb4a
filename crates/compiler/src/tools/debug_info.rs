//! Mends the debug information of code that was copied out of its module.

use std::collections::HashSet;

use inkwell::llvm_sys::core::{LLVMAddNamedMetadataOperand, LLVMIsAMDNode, LLVMValueAsMetadata};
use inkwell::llvm_sys::debuginfo::{LLVMGetMetadataKind, LLVMMetadataKind};
use inkwell::module::Module;

use crate::ir::{self, Value};

const UNITS: &str = "llvm.dbg.cu";

/// LLVM prints lines only for the compile units that a module lists, and a copied function brings a unit of its own.
pub fn list_units(owner: &Module) {
    let module = ir::Module::of(owner);
    let mut seen: HashSet<Value> = owner.get_global_metadata(UNITS).into_iter().map(Value::of).collect();
    let places = module.definitions().into_iter().chain(module.instructions());
    let mut pending: Vec<_> = places.filter_map(|place| place.metadata("dbg")).collect();
    while let Some(node) = pending.pop() {
        // SAFETY: the value is live, and is looked at as metadata only if it is a node.
        let kind = unsafe {
            (!LLVMIsAMDNode(node.raw()).is_null()).then(|| LLVMGetMetadataKind(LLVMValueAsMetadata(node.raw())))
        };
        match kind.filter(|_| seen.insert(node)) {
            // SAFETY: the module and the node are live and of one context.
            Some(LLVMMetadataKind::LLVMDICompileUnitMetadataKind) => unsafe {
                LLVMAddNamedMetadataOperand(module.raw(), c"llvm.dbg.cu".as_ptr(), node.raw());
            },
            Some(
                LLVMMetadataKind::LLVMDILocationMetadataKind
                | LLVMMetadataKind::LLVMDISubprogramMetadataKind
                | LLVMMetadataKind::LLVMDILexicalBlockMetadataKind
                | LLVMMetadataKind::LLVMDILexicalBlockFileMetadataKind,
            ) => pending.extend(node.node_operands()),
            _ => {}
        }
    }
}

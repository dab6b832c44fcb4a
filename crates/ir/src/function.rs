//! Functions.

use std::iter::successors;

use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;

use super::bind::{Cross, array};
use super::{Block, Module, Type, Value};

unsafe extern "C" {
    fn FerruleAddParameters(function: LLVMValueRef, types: *mut LLVMTypeRef, count: u32) -> LLVMValueRef;
    fn FerruleIsElementwise(function: LLVMValueRef) -> LLVMBool;
    fn FerruleOverload(intrinsic: LLVMValueRef, signature: LLVMTypeRef) -> LLVMValueRef;
    fn FerruleCloneFunction(function: LLVMValueRef) -> LLVMValueRef;
    fn FerruleRemoveUnreachableBlocks(function: LLVMValueRef);
}

impl<'c> Value<'c> {
    methods! { Self;
        /// Of a function or variable.
        pub fn module() -> Module<'c> = LLVMGetGlobalParent;
        pub fn entry() -> Block<'c> = LLVMGetEntryBasicBlock;
        pub fn parameter(index: u32) -> Value<'c> = LLVMGetParam;
        pub fn parameter_count() -> u32 = LLVMCountParams;
        pub fn convention() -> u32 = LLVMGetFunctionCallConv;
        pub fn set_convention(convention: u32) = LLVMSetFunctionCallConv;
        pub fn delete_function() = LLVMDeleteFunction;
        /// Whether it is an intrinsic that works on vectors lane by lane.
        pub fn is_elementwise() -> bool = FerruleIsElementwise;
        /// The same intrinsic, with another signature.
        pub fn overload(signature: Type<'c>) -> Value<'c> = FerruleOverload;
        pub fn clone_function() -> Value<'c> = FerruleCloneFunction;
        pub fn remove_unreachable_blocks() = FerruleRemoveUnreachableBlocks;
        pub(super) fn next_function() -> Option<Value<'c>> = LLVMGetNextFunction;
        fn first_block() -> Option<Block<'c>> = LLVMGetFirstBasicBlock;
        fn intrinsic_id() -> u32 = LLVMGetIntrinsicID;
    }

    pub fn is_intrinsic(self) -> bool {
        self.intrinsic_id() != 0
    }

    pub fn parameters(self) -> Vec<Value<'c>> {
        (0..self.parameter_count()).map(|index| self.parameter(index)).collect()
    }

    pub fn blocks(self) -> Vec<Block<'c>> {
        successors(self.first_block(), |block| block.next()).collect()
    }

    pub fn instructions(self) -> Vec<Value<'c>> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The calls of this function.
    pub fn calls(self) -> Vec<Value<'c>> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    pub fn append_block(self) -> Block<'c> {
        // SAFETY: a function, its context and a C string.
        Block::from_raw(unsafe { LLVMAppendBasicBlockInContext(self.context().raw(), self.raw(), c"".as_ptr()) })
    }

    /// Replaces a function that is only ever called with one that has more parameters, for which its calls pass poison.
    pub fn add_parameters(self, types: &[Type<'c>]) -> Value<'c> {
        // SAFETY: the pointer and count are one slice's.
        Value::from_raw(unsafe { FerruleAddParameters(self.raw(), array(types), types.len() as u32) })
    }
}

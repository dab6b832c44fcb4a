//! Modules, and the sizes that their data layout gives.

use std::ffi::CString;
use std::fmt;
use std::iter::successors;

use inkwell::llvm_sys::LLVMModule;
use inkwell::llvm_sys::analysis::{LLVMVerifierFailureAction, LLVMVerifyModule};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::debuginfo::LLVMStripModuleDebugInfo;
use inkwell::llvm_sys::target::*;

use super::bind::{Cross, array, message};
use super::{Context, Type, Value};

handle!(Module(LLVMModule));
handle!(DataLayout(LLVMOpaqueTargetData));

impl<'c> DataLayout<'c> {
    methods! { Self;
        fn size_of(ty: Type<'c>) -> u64 = LLVMABISizeOfType;
        fn stored_size_of(ty: Type<'c>) -> u64 = LLVMStoreSizeOfType;
        fn align_of(ty: Type<'c>) -> u32 = LLVMABIAlignmentOfType;
        fn offset_of(structure: Type<'c>, field: u32) -> u64 = LLVMOffsetOfElement;
    }
}

impl<'c> Module<'c> {
    methods! { Self;
        pub fn context() -> Context<'c> = LLVMGetModuleContext;
        pub fn strip_debug_info() -> bool = LLVMStripModuleDebugInfo;
        fn layout() -> DataLayout<'c> = LLVMGetModuleDataLayout;
        fn first_function() -> Option<Value<'c>> = LLVMGetFirstFunction;
        fn first_variable() -> Option<Value<'c>> = LLVMGetFirstGlobal;
    }

    pub fn of(owner: &inkwell::module::Module<'c>) -> Self {
        Self::from_raw(owner.as_mut_ptr())
    }

    /// Declarations too.
    pub fn functions(self) -> Vec<Value<'c>> {
        successors(self.first_function(), |function| function.next_function()).collect()
    }

    pub fn definitions(self) -> Vec<Value<'c>> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(self) -> Vec<Value<'c>> {
        successors(self.first_variable(), |variable| variable.next_variable()).collect()
    }

    pub fn instructions(self) -> Vec<Value<'c>> {
        self.functions().into_iter().flat_map(Value::instructions).collect()
    }

    pub fn function(self, name: &str) -> Option<Value<'c>> {
        // SAFETY: the pointer and length are one string's.
        Cross::from_raw(unsafe { LLVMGetNamedFunctionWithLength(self.raw(), name.as_ptr().cast(), name.len()) })
    }

    /// The calls of the function with this name, if there is one.
    pub fn calls_of(self, name: &str) -> Vec<Value<'c>> {
        self.function(name).map(Value::calls).unwrap_or_default()
    }

    /// Adds a function, under another name if this one is taken.
    pub fn add_function(self, name: &str, ty: Type<'c>) -> Value<'c> {
        let name = CString::new(name).expect("our own names have no NUL");
        // SAFETY: live handles and a C string.
        Value::from_raw(unsafe { LLVMAddFunction(self.raw(), name.as_ptr(), ty.raw()) })
    }

    /// The function with this name, declared now if need be.
    pub fn declare(self, name: &str, ty: Type<'c>) -> Value<'c> {
        self.function(name).unwrap_or_else(|| self.add_function(name, ty))
    }

    /// Declares an intrinsic, given the types on which it is overloaded.
    pub fn intrinsic(self, name: &str, overloads: &[Type<'c>]) -> Value<'c> {
        // SAFETY: each pointer and length are one slice's, and the id is checked.
        Value::from_raw(unsafe {
            let id = LLVMLookupIntrinsicID(name.as_ptr().cast(), name.len());
            assert_ne!(id, 0, "{name} is not an intrinsic");
            LLVMGetIntrinsicDeclaration(self.raw(), id, array(overloads), overloads.len())
        })
    }

    pub fn add_variable(self, name: &str, ty: Type<'c>, space: u32) -> Value<'c> {
        // SAFETY: live handles and a C string.
        let variable =
            Value::from_raw(unsafe { LLVMAddGlobalInAddressSpace(self.raw(), ty.raw(), c"".as_ptr(), space) });
        variable.set_name(name);
        variable
    }

    /// With padding, as in an array.
    pub fn size_of(self, ty: Type<'c>) -> u64 {
        self.layout().size_of(ty)
    }

    /// The bytes that a load or store touches.
    pub fn stored_size_of(self, ty: Type<'c>) -> u64 {
        self.layout().stored_size_of(ty)
    }

    pub fn align_of(self, ty: Type<'c>) -> u32 {
        self.layout().align_of(ty)
    }

    pub fn offset_of(self, structure: Type<'c>, field: u32) -> u64 {
        self.layout().offset_of(structure, field)
    }

    pub fn verify(self) -> Result<(), String> {
        let mut report = std::ptr::null_mut();
        // SAFETY: the verifier always allocates a report.
        let (broken, report) = unsafe {
            (
                LLVMVerifyModule(self.raw(), LLVMVerifierFailureAction::LLVMReturnStatusAction, &mut report),
                message(report),
            )
        };
        if broken == 0 { Ok(()) } else { Err(report) }
    }
}

impl fmt::Display for Module<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // SAFETY: the printed string is ours to free.
        formatter.write_str(&unsafe { message(LLVMPrintModuleToString(self.raw())) })
    }
}

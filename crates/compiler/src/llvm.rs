//! Contexts and whole modules: reading, writing, linking and copying them.

use std::cell::RefCell;
use std::ffi::{CStr, c_char, c_void};

use inkwell::context::{AsContextRef, Context};
use inkwell::llvm_sys::LLVMDiagnosticSeverity;
use inkwell::llvm_sys::bit_reader::{LLVMGetBitcodeModuleInContext2, LLVMParseBitcodeInContext2};
use inkwell::llvm_sys::core::*;
use inkwell::llvm_sys::prelude::*;
use inkwell::llvm_sys::transforms::pass_builder::LLVMRunPassesOnFunction;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;

use crate::error::{Result, internal, rejected};
use crate::ir::Value;
use crate::ir::bind::{Cross, bytes, message};

unsafe extern "C" {
    fn FerruleExtract(root: LLVMValueRef, into: LLVMModuleRef, from: u32, to: u32) -> LLVMValueRef;
    fn FerruleLink(into: LLVMModuleRef, from: LLVMModuleRef, only_needed: LLVMBool) -> LLVMBool;
    fn FerruleWriteBitcode(module: LLVMModuleRef) -> LLVMMemoryBufferRef;
    fn FerruleSetOption(name: *const c_char, value: *const c_char) -> LLVMBool;
}

thread_local! {
    /// The errors that LLVM has reported since [`check`] last looked.
    static ERRORS: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
}

/// A context that keeps its errors for [`check`], where LLVM would print them and exit.
pub fn context() -> Context {
    extern "C" fn report(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
        // SAFETY: the diagnostic is live during the call, and its description is ours to free.
        unsafe {
            if LLVMGetDiagInfoSeverity(diagnostic) == LLVMDiagnosticSeverity::LLVMDSError {
                ERRORS.with_borrow_mut(|errors| errors.push(message(LLVMGetDiagInfoDescription(diagnostic))));
            }
        }
    }
    let context = Context::create();
    // SAFETY: the context is live, and the handler needs no data.
    unsafe {
        LLVMContextSetDiagnosticHandler(context.raw(), Some(report), std::ptr::null_mut());
        LLVMContextSetDiscardValueNames(context.raw(), 1);
    }
    context
}

/// Fails if LLVM has reported an error, or else if an operation has not `succeeded`.
pub fn check(succeeded: bool) -> Result<()> {
    let errors = ERRORS.take();
    if errors.is_empty() && succeeded { Ok(()) } else { Err(rejected!("{}", errors.join("\nerror: ").trim_end())) }
}

type Reader = unsafe extern "C" fn(LLVMContextRef, LLVMMemoryBufferRef, *mut LLVMModuleRef) -> LLVMBool;

/// Reads a whole module.
pub fn read<'c>(context: &'c Context, bitcode: &[u8]) -> Result<Module<'c>> {
    let buffer = buffer(bitcode);
    let module = read_with(LLVMParseBitcodeInContext2, context.raw(), buffer);
    // SAFETY: this reader leaves the buffer to us, and is done with it.
    unsafe { LLVMDisposeMemoryBuffer(buffer) };
    module
}

/// Reads a module's globals, and leaves each function's body until [`extract`] or [`link_needed`] wants it.
pub fn read_lazily<'c>(context: impl AsContextRef<'c>, bitcode: &[u8]) -> Result<Module<'c>> {
    read_with(LLVMGetBitcodeModuleInContext2, context.as_ctx_ref(), buffer(bitcode))
}

fn buffer(contents: &[u8]) -> LLVMMemoryBufferRef {
    // SAFETY: the pointer and length are one slice's, which is copied.
    unsafe { LLVMCreateMemoryBufferWithMemoryRangeCopy(contents.as_ptr().cast(), contents.len(), c"".as_ptr()) }
}

fn read_with<'c>(reader: Reader, context: LLVMContextRef, buffer: LLVMMemoryBufferRef) -> Result<Module<'c>> {
    let mut module = std::ptr::null_mut();
    // SAFETY: the callers pass a live context and a new buffer.
    check(unsafe { reader(context, buffer, &mut module) } == 0)?;
    // SAFETY: the reader succeeded, so this is a module that nothing else owns.
    Ok(unsafe { Module::new(module) })
}

pub fn write(module: &Module) -> Vec<u8> {
    // SAFETY: the buffer is ours, and is copied before it is freed.
    unsafe {
        let buffer = FerruleWriteBitcode(module.as_mut_ptr());
        let bitcode = bytes(LLVMGetBufferStart(buffer), LLVMGetBufferSize(buffer));
        LLVMDisposeMemoryBuffer(buffer);
        bitcode
    }
}

pub fn link<'c>(into: &Module<'c>, from: Module<'c>) -> Result<()> {
    link_with(into, from, false)
}

/// Links only the definitions that `into` declares, and what they need.
pub fn link_needed<'c>(into: &Module<'c>, from: Module<'c>) -> Result<()> {
    link_with(into, from, true)
}

fn link_with<'c>(into: &Module<'c>, from: Module<'c>, only_needed: bool) -> Result<()> {
    let from = std::mem::ManuallyDrop::new(from);
    // SAFETY: both modules are live and of one context. The linker frees `from`, which is not dropped here.
    check(unsafe { FerruleLink(into.as_mut_ptr(), from.as_mut_ptr(), only_needed.into()) } != 0)
}

/// Copies a function, and all that it reaches, into a module of its own, at a cost that depends on nothing else in the
/// old one. Pointers of the address space `spaces[0]` become pointers of `spaces[1]`.
pub fn extract<'c>(old: &Module<'c>, function: Value<'c>, spaces: [u32; 2]) -> Result<(Module<'c>, Value<'c>)> {
    let module = old.get_context().create_module("");
    module.set_triple(&old.get_triple());
    module.set_data_layout(&old.get_data_layout());
    // SAFETY: the function and the module are live, and of one context.
    let copy = unsafe { FerruleExtract(function.raw(), module.as_mut_ptr(), spaces[0], spaces[1]) };
    check(!copy.is_null())?;
    Ok((module, Value::from_raw(copy)))
}

/// Runs LLVM's passes, written as for `opt -passes`, on one function and for no machine in particular.
pub fn run_on_function(function: Value, pipeline: &CStr) -> Result<()> {
    let options = PassBuilderOptions::create();
    // SAFETY: the function and the options are live, and the machine may be null.
    let error = unsafe {
        LLVMRunPassesOnFunction(function.raw(), pipeline.as_ptr(), std::ptr::null_mut(), options.as_mut_ptr())
    };
    if error.is_null() { Ok(()) } else { Err(internal!("LLVM cannot run {pipeline:?}")) }
}

/// Below this many blocks, LLVM's last pass over the IR starts again after each change, at a quadratic cost.
pub const LINEAR_PREPARATION: (&CStr, &CStr) = (c"cgpp-huge-func", c"100");

/// Runs `work` with some of LLVM's command-line options set. They are the whole process's.
pub fn with_options<T>(options: &[(&CStr, &CStr)], work: impl FnOnce() -> T) -> T {
    let set = |name: &CStr, value: *const c_char| {
        // SAFETY: C strings, or null for the default. Only one thread at a time runs the back end.
        assert!(unsafe { FerruleSetOption(name.as_ptr(), value) } != 0, "LLVM has no option {name:?}");
    };
    options.iter().for_each(|(name, value)| set(name, value.as_ptr()));
    let result = work();
    options.iter().for_each(|(name, _)| set(name, std::ptr::null()));
    result
}

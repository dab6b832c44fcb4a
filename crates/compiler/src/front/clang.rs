//! The call into clang.

use std::ffi::{CString, OsStr, c_char, c_void};
use std::os::unix::ffi::OsStrExt;

use inkwell::context::Context;
use inkwell::llvm_sys::prelude::{LLVMContextRef, LLVMModuleRef};
use inkwell::module::Module;

use super::files::Files;
use crate::ir::bind::message;

#[repr(C)]
struct File {
    text: *const u8,
    size: usize,
    identity: u64,
}

#[repr(C)]
struct Source {
    arguments: *const *const c_char,
    argument_count: usize,
    extensions: *const *const c_char,
    extension_count: usize,
    files: *mut c_void,
    open: unsafe extern "C" fn(*mut c_void, *const u8, usize) -> File,
}

#[repr(C)]
struct Parsed {
    module: LLVMModuleRef,
    log: *mut c_char,
    read_clock: bool,
}

unsafe extern "C" {
    fn FerruleParse(context: LLVMContextRef, source: &Source) -> Parsed;
}

/// # Safety
///
/// `files` points to [`Files`] that nothing else is using, and `path` to `size` bytes.
unsafe extern "C" fn open(files: *mut c_void, path: *const u8, size: usize) -> File {
    // SAFETY: the caller's promise.
    let (files, path) = unsafe { (&mut *files.cast::<Files>(), std::slice::from_raw_parts(path, size)) };
    let entry = files.open(OsStr::from_bytes(path));
    // `files` keeps the text alive.
    let (text, size) = entry.text.map_or((std::ptr::null(), 0), |text| (text.as_ptr(), text.len() - 1));
    File { text, size, identity: entry.identity }
}

/// Compiles with the arguments of `clang -cc1`. Returns the module, if there is no error, and the log.
pub fn parse<'c>(
    context: &'c Context,
    files: &mut Files,
    arguments: &[Vec<u8>],
    extensions: &[&str],
) -> (Option<Module<'c>>, String) {
    let string = |bytes: &[u8]| CString::new(bytes).expect("options end at their first NUL");
    let arguments: Vec<_> = arguments.iter().map(|argument| string(argument)).collect();
    let extensions: Vec<_> = extensions.iter().map(|name| string(name.as_bytes())).collect();
    let pointers = [&arguments, &extensions].map(|list| list.iter().map(|string| string.as_ptr()).collect::<Vec<_>>());
    let source = Source {
        arguments: pointers[0].as_ptr(),
        argument_count: arguments.len(),
        extensions: pointers[1].as_ptr(),
        extension_count: extensions.len(),
        files: std::ptr::from_mut(files).cast(),
        open,
    };
    // SAFETY: all that `source` points to outlives the call, after which clang keeps none of it.
    let parsed = unsafe { FerruleParse(context.raw(), &source) };
    files.observed.clock |= parsed.read_clock;
    // SAFETY: the shim hands over both the module and the log.
    unsafe { ((!parsed.module.is_null()).then(|| Module::new(parsed.module)), message(parsed.log)) }
}

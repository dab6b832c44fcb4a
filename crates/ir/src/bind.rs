//! Turns functions of LLVM's C API, and of the shim, into methods of handles.

use std::ffi::c_char;

/// A Rust type that crosses the C API as `Raw`.
pub trait Cross<Raw> {
    fn into_raw(self) -> Raw;
    fn from_raw(raw: Raw) -> Self;
}

impl<T> Cross<T> for T {
    fn into_raw(self) -> T {
        self
    }

    fn from_raw(raw: T) -> T {
        raw
    }
}

impl Cross<i32> for bool {
    fn into_raw(self) -> i32 {
        self.into()
    }

    fn from_raw(raw: i32) -> bool {
        raw != 0
    }
}

/// Declares a handle: a pointer that is not null, into a context that lives for `'c`.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($pointee:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name<'c>(std::ptr::NonNull<$pointee>, std::marker::PhantomData<&'c ()>);

        impl $name<'_> {
            pub fn raw(self) -> *mut $pointee {
                self.0.as_ptr()
            }
        }

        impl $crate::bind::Cross<*mut $pointee> for $name<'_> {
            fn into_raw(self) -> *mut $pointee {
                self.raw()
            }

            fn from_raw(raw: *mut $pointee) -> Self {
                Self(std::ptr::NonNull::new(raw).expect(concat!("a ", stringify!($name))), std::marker::PhantomData)
            }
        }

        impl $crate::bind::Cross<*mut $pointee> for Option<$name<'_>> {
            fn into_raw(self) -> *mut $pointee {
                self.map_or(std::ptr::null_mut(), $name::raw)
            }

            fn from_raw(raw: *mut $pointee) -> Self {
                std::ptr::NonNull::new(raw).map(|raw| $name(raw, std::marker::PhantomData))
            }
        }
    };
}

/// Declares methods that pass their receiver, their arguments, and then anything in brackets, to a C function.
macro_rules! methods {
    ($receiver:ty; $($(#[$doc:meta])* $vis:vis fn $name:ident($($argument:ident: $type:ty),*) $(-> $result:ty)?
        = $function:ident $([$($extra:expr),*])?;)*) => {$(
        $(#[$doc])*
        $vis fn $name(self: $receiver, $($argument: $type),*) $(-> $result)? {
            use $crate::bind::Cross;
            // SAFETY: the function takes only live handles and plain values, and keeps no pointer of ours.
            Cross::from_raw(unsafe { $function(self.raw(), $(Cross::into_raw($argument),)* $($($extra),*)?) })
        }
    )*};
}

/// Declares tests of a value's class.
macro_rules! classes {
    ($($name:ident = $function:ident;)*) => {$(
        pub fn $name(self) -> bool {
            // SAFETY: a class test takes any live value.
            !unsafe { $function(self.raw()) }.is_null()
        }
    )*};
}

/// A slice of handles as the C API takes it. LLVM does not write through the pointer.
pub fn array<Handle: Cross<Raw>, Raw>(handles: &[Handle]) -> *mut Raw {
    const { assert!(size_of::<Handle>() == size_of::<Raw>()) };
    handles.as_ptr().cast_mut().cast()
}

/// Copies a string that LLVM owns.
///
/// # Safety
///
/// `start` is null, or points to `length` bytes.
pub unsafe fn bytes(start: *const c_char, length: usize) -> Vec<u8> {
    if start.is_null() {
        return Vec::new();
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(start.cast(), length) }.to_vec()
}

/// As [`bytes`], for text.
///
/// # Safety
///
/// As for [`bytes`].
pub unsafe fn text(start: *const c_char, length: usize) -> String {
    // SAFETY: the caller's promise.
    String::from_utf8(unsafe { bytes(start, length) })
        .unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned())
}

/// Takes a message that LLVM allocated.
///
/// # Safety
///
/// `message` is a string that `LLVMDisposeMessage` frees, and is not used again.
pub unsafe fn message(message: *mut c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe {
        let copy = std::ffi::CStr::from_ptr(message).to_string_lossy().into_owned();
        inkwell::llvm_sys::core::LLVMDisposeMessage(message);
        copy
    }
}

//! What all objects share: a counted handle, and info queries.

use std::ffi::c_void;
use std::ptr::null_mut;

use bytemuck::Pod;

use crate::error::{Error, Result, check};
use crate::sys::{CL_INVALID_VALUE, cl_int};

/// Runs a `clGet*Info` call twice, for the size and for the value. `get` is given the call's last three arguments.
pub fn query<T: Pod>(call: &'static str, get: impl Fn(usize, *mut c_void, *mut usize) -> cl_int) -> Result<Vec<T>> {
    let mut size = 0;
    check(call, get(0, null_mut(), &mut size))?;
    if size % size_of::<T>() != 0 {
        return Err(wrong_size::<T>(call, size));
    }
    let mut values = vec![T::zeroed(); size / size_of::<T>()];
    if size != 0 {
        check(call, get(size, values.as_mut_ptr().cast(), null_mut()))?;
    }
    Ok(values)
}

/// The one value of an answer.
pub(crate) fn single<T: Pod>(call: &'static str, values: Vec<T>) -> Result<T> {
    match values[..] {
        [value] => Ok(value),
        _ => Err(wrong_size::<T>(call, size_of_val(&values[..]))),
    }
}

/// The text of an answer, without its terminator.
pub(crate) fn text(bytes: Vec<u8>) -> String {
    String::from_utf8_lossy(bytes.strip_suffix(&[0]).unwrap_or(&bytes)).into_owned()
}

fn wrong_size<T>(call: &'static str, size: usize) -> Error {
    let detail = format!("an answer of {size} bytes cannot be read as {}", std::any::type_name::<T>());
    Error { call, code: CL_INVALID_VALUE, detail }
}

/// Declares the wrapper of a handle, with its info queries.
macro_rules! handle {
    ($(#[$attribute:meta])* $name:ident($raw:ident), $get_info:ident) => {
        $(#[$attribute])*
        #[derive(Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name($crate::sys::$raw);

        // SAFETY: OpenCL objects belong to no thread.
        unsafe impl Send for $name {}

        impl $name {
            /// Wraps a handle, taking over one reference to it.
            ///
            /// # Safety
            /// The handle is live, and the caller owns that reference.
            pub unsafe fn from_raw(raw: $crate::sys::$raw) -> Self {
                Self(raw)
            }

            pub fn raw(&self) -> $crate::sys::$raw {
                self.0
            }

            /// An answer that is one value. Ask for a handle as a `usize`.
            pub fn info<T: bytemuck::Pod>(&self, name: u32) -> $crate::Result<T> {
                $crate::object::single(stringify!($get_info), self.info_vec(name)?)
            }

            pub fn info_string(&self, name: u32) -> $crate::Result<String> {
                self.info_vec(name).map($crate::object::text)
            }

            pub fn info_vec<T: bytemuck::Pod>(&self, name: u32) -> $crate::Result<Vec<T>> {
                // SAFETY: the handle is live, and `query` passes memory of the size that it states.
                $crate::query(stringify!($get_info), |size, value, size_ret| unsafe {
                    $crate::sys::$get_info(self.0, name, size, value, size_ret)
                })
            }
        }
    };
}

/// Makes `clone` retain a wrapper's handle, and `drop` release it.
macro_rules! counted {
    ($name:ident, $retain:ident, $release:ident) => {
        impl Clone for $name {
            fn clone(&self) -> Self {
                // SAFETY: the handle is live.
                let code = unsafe { $crate::sys::$retain(self.0) };
                $crate::check(stringify!($retain), code).expect("a live object can be retained");
                Self(self.0)
            }
        }

        impl Drop for $name {
            fn drop(&mut self) {
                // SAFETY: the wrapper owns this reference.
                unsafe { $crate::sys::$release(self.0) };
            }
        }
    };
}

/// Lets threads share wrappers.
macro_rules! thread_safe {
    ($($name:ident),*) => {$(
        // SAFETY: the specification makes every call thread-safe but those that change a kernel's arguments.
        unsafe impl Sync for $name {}
    )*};
}

/// Makes a call that returns its code. The caller supplies the `unsafe` block and its reason.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::check(stringify!($function), $crate::sys::$function($($argument),*))
    };
}

/// Makes a call whose last argument, left out here, is `errcode_ret`. The caller supplies the `unsafe` block.
macro_rules! make {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::create(stringify!($function), |code| $crate::sys::$function($($argument,)* code))
    };
}

pub(crate) use {call, counted, handle, make, thread_safe};

//! Calls of the C API as they are, for what the client does not wrap and for calls that are meant to be wrong.

use std::ptr::{null, null_mut};

use ferrule_client::Event;
use ferrule_client::sys::{CL_SUCCESS, cl_event, cl_int, cl_uint};

pub type Coded<T> = Result<T, cl_int>;

/// Calls a function of the loader, or with `@` one found as an extension, and gives what it returns.
macro_rules! raw {
    ($function:ident($($argument:expr),* $(,)?)) => {
        // SAFETY: a test passes what the specification asks for, or what it has the driver refuse.
        unsafe { ferrule_client::sys::$function($($argument),*) }
    };
    ($function:ident @ $type:ty, ($($argument:expr),* $(,)?)) => {
        // SAFETY: as above, and the type is the one that the headers give the function.
        unsafe {
            let (platform, name) = ($crate::support::platform().raw(), concat!(stringify!($function), "\0").as_ptr());
            let address = ferrule_client::sys::clGetExtensionFunctionAddressForPlatform(platform, name.cast());
            std::mem::transmute::<*mut std::ffi::c_void, $type>(address).expect(stringify!($function))($($argument),*)
        }
    };
}

/// Calls a function that makes an object, leaving out its `errcode_ret`, and wraps the object.
macro_rules! make {
    ($wrapper:ident: $function:ident($($argument:expr),* $(,)?)) => {
        $crate::support::made(|code| $crate::support::raw!($function($($argument,)* code)))
            // SAFETY: a call that succeeds gives a reference to a new object.
            .map(|handle| unsafe { ferrule_client::$wrapper::from_raw(handle) })
    };
}

/// Calls a `clEnqueue` function, leaving out its wait list and its event.
macro_rules! enqueue {
    ($function:ident($($argument:expr),* $(,)?), $after:expr) => {
        $crate::support::enqueued($after, |count, list, event| {
            $crate::support::raw!($function($($argument,)* count, list, event))
        })
    };
}

pub(crate) use {enqueue, make, raw};

pub fn coded(code: cl_int) -> Coded<()> {
    if code == CL_SUCCESS { Ok(()) } else { Err(code) }
}

/// The code of a call through the client.
pub fn code<T>(result: ferrule_client::Result<T>) -> cl_int {
    result.map_or_else(|error| error.code, |_| CL_SUCCESS)
}

/// Makes a call whose last argument is `errcode_ret`, and checks that it returns null exactly when it fails.
#[track_caller]
pub fn made<T>(call: impl FnOnce(*mut cl_int) -> *mut T) -> Coded<*mut T> {
    let mut code = 1;
    let object = call(&mut code);
    assert_eq!(object.is_null(), code != CL_SUCCESS, "the code is {code}");
    coded(code).map(|()| object)
}

/// Makes a call whose last arguments are a wait list and an event.
pub fn enqueued(
    after: &[&Event],
    call: impl FnOnce(cl_uint, *const cl_event, *mut cl_event) -> cl_int,
) -> Coded<Event> {
    let (list, mut event) = (Vec::from_iter(after.iter().map(|event| event.raw())), null_mut());
    coded(call(list.len() as cl_uint, if list.is_empty() { null() } else { list.as_ptr() }, &mut event))?;
    // SAFETY: a call that succeeds gives a reference to a new event.
    Ok(unsafe { Event::from_raw(event) })
}

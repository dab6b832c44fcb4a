//! Handles, pointers and errors as they cross the C boundary.
//!
//! [`Handle`] and [`Out`] have no constructor from a raw pointer. They come only from a C caller, as parameters, and so
//! carry the specification's promise that they are null or valid.

use std::ffi::{CStr, c_char};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use ferrule_format::observed::Work;
use opencl_sys::{CL_SUCCESS, cl_int};

use super::dispatch;
use crate::error::Result;
use crate::float_mode::DefaultMode;
use crate::observer;
use crate::runtime::context::Context;
use crate::runtime::object::{Header, Object};

/// Null, or some OpenCL object that ought to be a `T`.
#[repr(transparent)]
pub struct Handle<T>(*const T);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Self(std::ptr::null())
    }
}

impl<T: Object> Handle<T> {
    /// Names an object, which must be in an `Arc`, without adding a reference.
    pub fn of(object: &T) -> Self {
        object.header().dispatch.store(dispatch::table(), Relaxed);
        Self(object)
    }

    /// Gives the application a reference.
    pub fn give(object: Arc<T>) -> Self {
        object.header().references.fetch_add(1, Relaxed);
        Self::of(&object);
        Self(Arc::into_raw(object))
    }

    pub fn is_null(self) -> bool {
        self.0.is_null()
    }

    pub fn get(self) -> Result<ManuallyDrop<Arc<T>>> {
        // SAFETY: a handle is null or a live object, and every object begins with a header.
        match unsafe { self.0.cast::<Header>().as_ref() } {
            None => Err(T::invalid("is null")),
            Some(header) if !header.is::<T>() => Err(T::invalid("is of another type, released, or not Ferrule's")),
            // SAFETY: it is a `T`, and those are all in an `Arc`, whose count this borrows and never changes.
            Some(_) => Ok(ManuallyDrop::new(unsafe { Arc::from_raw(self.0) })),
        }
    }

    pub fn cloned(self) -> Result<Arc<T>> {
        self.get().map(|object| Arc::clone(&object))
    }

    /// For a parameter that may be null.
    pub fn optional(self) -> Result<Option<Arc<T>>> {
        (!self.is_null()).then(|| self.cloned()).transpose()
    }

    pub fn retain(self) -> Result<()> {
        Self::give(self.cloned()?);
        Ok(())
    }

    pub fn release(self) -> Result<()> {
        let object = self.get()?;
        let before = object.header().references.fetch_update(Relaxed, Relaxed, |count| count.checked_sub(1));
        if before.map_err(|_| T::invalid("was released more often than retained"))? == 1 {
            object.abandoned();
        }
        T::released(ManuallyDrop::into_inner(object));
        Ok(())
    }

    /// Runs an entry point on this object, and returns its error code.
    pub fn call<F: FnOnce(&Arc<T>) -> Result<()>>(self, body: F) -> cl_int {
        self.run(body).err().unwrap_or(CL_SUCCESS)
    }

    /// Runs an entry point on this object that returns a value, or null, and writes its error code.
    pub fn make<R: Default, F: FnOnce(&Arc<T>) -> Result<R>>(self, code: Out<cl_int>, body: F) -> R {
        code.take(self.run(body))
    }

    fn run<R, F: FnOnce(&Arc<T>) -> Result<R>>(self, body: F) -> Result<R, cl_int> {
        guard::<F, _>(|| body(&*self.get()?)).map_err(|error| {
            let object = self.get().ok();
            report::<F>(object.as_ref().and_then(|object| object.context()), error)
        })
    }
}

/// Runs an entry point that has no object, and returns its error code.
pub fn call<F: FnOnce() -> Result<()>>(body: F) -> cl_int {
    guard::<F, _>(body).map_or_else(|error| report::<F>(None, error), |()| CL_SUCCESS)
}

/// Runs an entry point that has no object and returns a value, or null, and writes its error code.
pub fn make<R: Default, F: FnOnce() -> Result<R>>(code: Out<cl_int>, body: F) -> R {
    code.take(guard::<F, _>(body).map_err(|error| report::<F>(None, error)))
}

/// Keeps a panic on this side of the boundary, and the floating-point mode on the other.
fn guard<F, R>(body: impl FnOnce() -> Result<R>) -> Result<R> {
    let _call = crate::background::Call::begin()?;
    let _mode = DefaultMode::enter();
    let call = || observer::span(body, |_, tell| tell(Work::Call(entry_point::<F>())));
    catch_unwind(AssertUnwindSafe(call)).unwrap_or_else(|_| Err(error!(CL_OUT_OF_HOST_MEMORY, "Ferrule has a bug")))
}

/// `F` is a closure written in the entry point, so its type's name says which that is.
#[cold]
fn entry_point<F>() -> &'static str {
    let path = std::any::type_name::<F>();
    path.split("::").find(|part| part.starts_with("cl")).unwrap_or(path)
}

#[cold]
fn report<F>(context: Option<&Context>, error: crate::error::Error) -> cl_int {
    ferrule_settings::init_logging();
    Context::report(context, &format!("{}: {error}", entry_point::<F>()));
    error.code
}

/// Null, or where the caller wants a `T` written.
#[repr(transparent)]
pub struct Out<T>(*mut T);

impl<T> Out<T> {
    pub fn none() -> Self {
        Self(std::ptr::null_mut())
    }

    pub fn is_wanted(&self) -> bool {
        !self.0.is_null()
    }

    pub fn set(&self, value: T) {
        if self.is_wanted() {
            // SAFETY: it is not null, so the caller made it valid for writing.
            unsafe { self.0.write_unaligned(value) };
        }
    }
}

impl Out<cl_int> {
    fn take<R: Default>(self, outcome: Result<R, cl_int>) -> R {
        self.set(outcome.as_ref().err().copied().unwrap_or(CL_SUCCESS));
        outcome.unwrap_or_default()
    }
}

/// The application's pointer for its own callback, which the specification lets any thread call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct UserData(usize);

impl UserData {
    pub fn check(self, has_callback: bool) -> Result<()> {
        ensure!(has_callback || self.0 == 0, CL_INVALID_VALUE, "there is user data but no callback");
        Ok(())
    }
}

/// A callback that the entry point can't do without.
pub fn callback<F>(callback: Option<F>) -> Result<F> {
    callback.ok_or_else(|| error!(CL_INVALID_VALUE, "the callback is null"))
}

/// A list that is null exactly when it is empty.
///
/// # Safety
///
/// `items` must be null or point to `count` values.
pub unsafe fn list<'a, T>(items: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    ensure!(
        items.is_null() == (count == 0),
        CL_INVALID_VALUE,
        "the pointer to {what} does not go with a count of {count}"
    );
    ensure!(count <= isize::MAX as usize / size_of::<T>(), CL_INVALID_VALUE, "{count} is too many for {what}");
    // SAFETY: as the caller promises.
    Ok(if count == 0 { &[] } else { unsafe { std::slice::from_raw_parts(items, count) } })
}

/// As [`list`], for a list that must not be empty.
///
/// # Safety
///
/// As for [`list`].
pub unsafe fn required<'a, T>(items: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    ensure!(count != 0, CL_INVALID_VALUE, "the size of {what} is zero");
    // SAFETY: as the caller promises.
    unsafe { list(items, count, what) }
}

pub fn objects<T: Object>(handles: &[Handle<T>]) -> Result<Vec<Arc<T>>> {
    handles.iter().map(|handle| handle.cloned()).collect()
}

/// Writes as many of the items as fit to a list that the caller may not want.
///
/// # Safety
///
/// `to` must be null or have room for `room` values.
pub unsafe fn write_list<T>(to: *mut T, room: usize, items: impl IntoIterator<Item = T>) {
    let room = if to.is_null() { 0 } else { room };
    // SAFETY: the index is below `room`.
    items.into_iter().take(room).enumerate().for_each(|(index, item)| unsafe { to.add(index).write(item) });
}

/// The bytes of a string, or none if it is null.
///
/// # Safety
///
/// `text` must be null or end in a NUL.
pub unsafe fn text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: as the caller promises.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// A property list, with its final zero, or nothing if it is null.
///
/// # Safety
///
/// `list` must be null or point to pairs that end in a zero.
pub unsafe fn property_list<'a, T: Copy + Default + PartialEq>(list: *const T) -> &'a [T] {
    if list.is_null() {
        return &[];
    }
    // SAFETY: nothing past the first name of zero is read.
    unsafe {
        let end = (0..).step_by(2).find(|&index| *list.add(index) == T::default()).unwrap_or(0);
        std::slice::from_raw_parts(list, end + 1)
    }
}

/// The names and values of a property list.
pub fn properties<T: Copy + PartialEq + std::fmt::LowerHex>(list: &[T]) -> Result<&[[T; 2]]> {
    let pairs = list.as_chunks::<2>().0;
    for (index, [name, _]) in pairs.iter().enumerate() {
        let repeated = pairs[..index].iter().any(|[earlier, _]| earlier == name);
        ensure!(!repeated, CL_INVALID_PROPERTY, "the property {name:#x} is given twice");
    }
    Ok(pairs)
}

/// A pointer to data, which only the runtime and the devices follow.
pub type Address = usize;

/// Defines the entry points that retain and release one type of object.
macro_rules! counted {
    ($type:ty, $retain:ident, $release:ident) => {
        #[unsafe(no_mangle)]
        pub extern "C" fn $retain(object: Handle<$type>) -> cl_int {
            object.call(|_| object.retain())
        }

        #[unsafe(no_mangle)]
        pub extern "C" fn $release(object: Handle<$type>) -> cl_int {
            // Not `object.call`, whose borrow of the object would outlive it.
            $crate::api::ffi::call(|| object.release())
        }
    };
}

//! What every object that an application can name has in common.

use std::ffi::c_void;
use std::mem::MaybeUninit;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU32};

use parking_lot::Mutex;

use super::context::Context;
use crate::error::Error;

/// An object whose address, in its `Arc`, is its handle.
///
/// # Safety
///
/// The type must be `repr(C)` and begin with a [`Header`] made by `Header::new::<Self>()`.
pub unsafe trait Object: Send + Sync + Sized {
    /// Tells this type from the others.
    const TAG: [u8; 4];

    /// The error for a handle that is not one of these.
    fn invalid(reason: &str) -> Error;

    /// The context that hears of errors in calls on this object.
    fn context(&self) -> Option<&Context> {
        None
    }

    /// Called when the application gives up its last reference.
    fn abandoned(self: &Arc<Self>) {}

    /// Disposes of a reference that may be the last, as is each that the application gives up.
    fn released(self: Arc<Self>) {}

    fn header(&self) -> &Header {
        // SAFETY: the implementor promises that it begins with a header.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }
}

#[repr(C)]
pub struct Header {
    /// Where loaders look for the dispatch table. It is set when the handle is first given out.
    pub dispatch: AtomicPtr<c_void>,
    tag: AtomicU32,
    /// The application's references. Each also counts in the `Arc`, which alone decides when the object goes.
    pub references: AtomicU32,
}

impl Header {
    pub fn new<T: Object>() -> Self {
        Self { dispatch: AtomicPtr::default(), tag: u32::from_le_bytes(T::TAG).into(), references: 0.into() }
    }

    pub fn is<T: Object>(&self) -> bool {
        self.tag.load(Relaxed) == u32::from_le_bytes(T::TAG)
    }
}

impl Drop for Header {
    /// Makes it likely that a stale handle is refused.
    fn drop(&mut self) {
        // SAFETY: the tag is ours to write. The write is volatile because an ordinary one before a free is elided.
        unsafe { self.tag.as_ptr().write_volatile(0) };
    }
}

/// The memory of objects that have gone, for new ones.
pub struct Spares<T>(Mutex<Vec<Arc<MaybeUninit<T>>>>);

impl<T> Spares<T> {
    const MOST: usize = 4096;

    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn make(&self, object: T) -> Arc<T> {
        let mut memory = self.0.lock().pop().unwrap_or_else(Arc::new_uninit);
        Arc::get_mut(&mut memory).expect("spare memory has no other owner").write(object);
        // SAFETY: it has just been written.
        unsafe { memory.assume_init() }
    }

    /// Drops a reference, and keeps the memory if that was the last.
    pub fn keep(&self, mut object: Arc<T>) {
        if Arc::get_mut(&mut object).is_none() {
            return;
        }
        let address = Arc::into_raw(object);
        // SAFETY: nothing else refers to the object, and once it is dropped its memory is known only as uninitialised.
        let memory = unsafe {
            address.cast_mut().drop_in_place();
            Arc::from_raw(address.cast())
        };
        let mut spares = self.0.lock();
        if spares.len() < Self::MOST {
            spares.push(memory);
        }
    }
}

type Destructor<T> = Box<dyn FnOnce(&T) + Send>;

/// The callbacks that run, last registered first, when a `T` goes.
pub struct Destructors<T>(Mutex<Vec<Destructor<T>>>);

impl<T> Destructors<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn push(&self, destructor: impl FnOnce(&T) + Send + 'static) {
        self.0.lock().push(Box::new(destructor));
    }

    pub fn is_empty(&self) -> bool {
        self.0.lock().is_empty()
    }

    pub fn run(&self, object: &T) {
        let destructors = std::mem::take(&mut *self.0.lock());
        destructors.into_iter().rev().for_each(|destructor| destructor(object));
    }
}

/// Implements [`Object`] for a type that begins with its header, from its tag, its error code and any methods.
macro_rules! object {
    ($type:ident, $tag:literal, $code:ident $(, $method:item)*) => {
        const _: () = assert!(std::mem::offset_of!($type, header) == 0);
        // SAFETY: the header comes first, as just checked.
        unsafe impl $crate::runtime::object::Object for $type {
            const TAG: [u8; 4] = *$tag;

            fn invalid(reason: &str) -> $crate::error::Error {
                error!($code, "the {} {reason}", stringify!($type).to_lowercase())
            }

            $($method)*
        }
    };
}
pub(super) use object;

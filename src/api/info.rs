//! The answer to a query. A query is a row in a `match`; sizes and short buffers are handled here.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use opencl_sys::{cl_bool, cl_name_version, cl_uint, make_version};
use parking_lot::Mutex;

use super::ffi::{Handle, Out};
use crate::error::Result;
use crate::runtime::object::Object;

pub struct Info {
    room: usize,
    value: *mut u8,
    size: Out<usize>,
}

impl Info {
    /// # Safety
    ///
    /// `value` must be null or have room for `room` bytes.
    pub unsafe fn new(room: usize, value: *mut u8, size: Out<usize>) -> Self {
        Self { room, value, size }
    }

    /// Reports the answer's size, and returns where it goes if the caller wants it.
    pub fn reserve(self, size: usize) -> Result<Option<*mut u8>> {
        let fits = self.value.is_null() || size <= self.room;
        ensure!(fits, CL_INVALID_VALUE, "the answer takes {size} bytes, and there is room for {}", self.room);
        self.size.set(size);
        Ok((!self.value.is_null()).then_some(self.value))
    }

    pub fn slice<T: Copy>(self, values: &[T]) -> Result<()> {
        if let Some(to) = self.reserve(size_of_val(values))? {
            // SAFETY: there is room, as just checked.
            unsafe { to.copy_from_nonoverlapping(values.as_ptr().cast(), size_of_val(values)) };
        }
        Ok(())
    }

    pub fn value<T: Copy>(self, value: T) -> Result<()> {
        self.slice(&[value])
    }

    pub fn flag(self, value: bool) -> Result<()> {
        self.value::<cl_bool>(value.into())
    }

    pub fn count(self, count: usize) -> Result<()> {
        self.value(count as cl_uint)
    }

    pub fn text(self, text: impl AsRef<[u8]>) -> Result<()> {
        self.slice(&[text.as_ref(), b"\0"].concat())
    }

    /// Pointers to strings that last as long as the process.
    pub fn strings(self, texts: &[&'static str]) -> Result<()> {
        static KEPT: Mutex<BTreeMap<&str, CString>> = Mutex::new(BTreeMap::new());
        let mut kept = KEPT.lock();
        let keep =
            |text: &&'static str| kept.entry(text).or_insert_with(|| CString::new(*text).unwrap_or_default()).as_ptr();
        self.slice(&Vec::from_iter(texts.iter().map(keep)))
    }

    pub fn handle<'a, T: Object + 'a>(self, object: impl Into<Option<&'a Arc<T>>>) -> Result<()> {
        self.value(object.into().map_or(Handle::<T>::default(), |object| Handle::of(object)))
    }

    pub fn handles<T: Object>(self, objects: &[Arc<T>]) -> Result<()> {
        self.slice(&Vec::from_iter(objects.iter().map(|object| Handle::<T>::of(object))))
    }

    /// The application's references, or one if only the runtime has any.
    pub fn references(self, object: &impl Object) -> Result<()> {
        self.value::<cl_uint>(object.header().references.load(Relaxed).max(1))
    }

    pub fn versions<'a>(self, named: impl IntoIterator<Item = (&'a str, [u32; 3])>) -> Result<()> {
        let entry = |(text, [major, minor, patch]): (&str, [u32; 3])| {
            let mut entry = cl_name_version { version: make_version(major, minor, patch), name: [0; _] };
            entry.name.iter_mut().zip(text.bytes()).for_each(|(to, byte)| *to = byte as _);
            entry
        };
        self.slice(&Vec::from_iter(named.into_iter().map(entry)))
    }

    pub fn unknown(self, name: cl_uint) -> Result<()> {
        bail!(CL_INVALID_VALUE, "{name:#x} is not a query that this object answers")
    }
}

/// Defines an entry point whose last parameters are a query's, from the function that answers it.
macro_rules! query {
    ($entry_point:ident, $type:ty, $answer:ident $(, $parameter:ident: $parameter_type:ty)*) => {
        #[unsafe(no_mangle)]
        pub unsafe extern "C" fn $entry_point(
            object: Handle<$type>,
            $($parameter: $parameter_type,)*
            name: cl_uint,
            room: usize,
            value: *mut u8,
            size: Out<usize>,
        ) -> cl_int {
            // SAFETY: the caller gives `room` bytes at `value`.
            let out = unsafe { Info::new(room, value, size) };
            object.call(|object| $answer(object, $($parameter,)* name, out))
        }
    };
}

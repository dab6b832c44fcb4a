//! Does something around calls, whatever their arguments are.

use crate::NEXT;

pub trait Around {
    fn around<R>(call: impl FnOnce() -> R) -> R;
}

/// The type of a function in the dispatch table.
pub trait Entry {
    /// Wraps the next layer's function, which is of this type and `OFFSET` bytes into its table.
    fn wrapped<const OFFSET: usize, W: Around>() -> Self;
}

macro_rules! entries {
    () => {};
    ($first:ident $($rest:ident)*) => {
        entries!(@ $first $($rest)*);
        entries!($($rest)*);
    };
    (@ $($A:ident)*) => {
        impl<R, $($A),*> Entry for Option<unsafe extern "C" fn($($A),*) -> R> {
            fn wrapped<const OFFSET: usize, W: Around>() -> Self {
                #[allow(non_snake_case)]
                unsafe extern "C" fn entry<const OFFSET: usize, W: Around, R, $($A),*>($($A: $A),*) -> R {
                    let table = &raw const NEXT.get().expect("the layer is initialised").0;
                    let next = table.wrapping_byte_add(OFFSET).cast::<unsafe extern "C" fn($($A),*) -> R>();
                    // SAFETY: the table has a function of this type there, and the arguments are the program's.
                    W::around(|| unsafe { next.read()($($A),*) })
                }
                Some(entry::<OFFSET, W, R, $($A),*>)
            }
        }
    };
}
entries!(A B C D E F G H I J K L M N);

/// Wraps the functions of these names. `..commands` adds those that send common work to a device or wait for it.
macro_rules! wrap {
    ($table:ident, $around:ty: $($name:ident)* ..commands) => {
        wrap! { $table, $around: $($name)*
            clEnqueueNDRangeKernel clFinish clWaitForEvents clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueMapBuffer
            clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueReadImage clEnqueueWriteImage clEnqueueMapImage
            clEnqueueCopyBuffer clEnqueueFillBuffer clEnqueueCopyImage clEnqueueFillImage clEnqueueUnmapMemObject
        }
    };
    ($table:ident, $around:ty: $($name:ident)*) => {
        $($table.$name = $crate::wrap::Entry::wrapped::<{ std::mem::offset_of!(cl_icd_dispatch, $name) }, $around>();)*
    };
}
pub(crate) use wrap;

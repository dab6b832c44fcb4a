//! CUDA as an application uses it beside OpenCL: NVIDIA's driver, or the simulated one.

use std::ffi::{c_int, c_uint};

use libloading::Library;

pub struct Cuda(Library);

/// Calls the driver, which must succeed.
macro_rules! cu {
    ($cuda:expr, $name:ident($($argument:expr => $type:ty),*)) => {{
        // SAFETY: the types are those of `cuda.h`, and each pointer is to a live value.
        let status = unsafe { $cuda.0.get::<unsafe extern "C" fn($($type),*) -> c_int>(stringify!($name)).unwrap()($($argument),*) };
        assert_eq!(status, 0, stringify!($name));
    }};
}

impl Cuda {
    /// Only for a process in which Ferrule has found a GPU, and so has started the driver.
    pub fn open() -> Self {
        // SAFETY: the driver is loaded already.
        Self(unsafe { Library::new("libcuda.so.1") }.unwrap())
    }

    /// Makes a context on the first GPU, and leaves it current.
    pub fn new_context(&self) -> usize {
        let mut context = 0;
        cu!(self, cuCtxCreate_v2(&mut context => *mut usize, 0 => c_uint, 0 => c_int));
        context
    }

    pub fn current(&self) -> usize {
        let mut context = 0;
        cu!(self, cuCtxGetCurrent(&mut context => *mut usize));
        context
    }

    /// Pins words for every context, for good. It needs a current context.
    pub fn pinned(&self, count: usize) -> &'static mut [u32] {
        const PORTABLE: c_uint = 1;
        let mut words = std::ptr::null_mut();
        cu!(self, cuMemHostAlloc(&mut words => *mut *mut u32, 4 * count => usize, PORTABLE => c_uint));
        // SAFETY: the driver has allocated so many words, which nothing else has.
        unsafe {
            words.write_bytes(0, count);
            std::slice::from_raw_parts_mut(words, count)
        }
    }

    /// The bytes of the GPU's memory that all processes use. It needs a current context.
    pub fn used_memory(&self) -> usize {
        let (mut free, mut total) = (0, 0);
        cu!(self, cuMemGetInfo_v2(&mut free => *mut usize, &mut total => *mut usize));
        total - free
    }
}

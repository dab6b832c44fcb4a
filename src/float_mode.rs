//! Keeps the application's floating-point mode from Ferrule's code and NVIDIA's, and from the threads that they start.
//!
//! Applications flush subnormals, round another way or trap exceptions. A new thread inherits all of that.

use std::arch::asm;
use std::ffi::c_int;

/// Rounding to nearest, subnormals kept, and every exception masked.
pub const DEFAULT_MXCSR: u32 = 0x1f80;
/// The bits that only tell which exceptions there have been.
const FLAGS: u32 = 0x3f;

/// `fenv_t`, which covers the x87 unit too.
#[derive(Default)]
#[repr(C)]
struct Environment([u32; 8]);

const FE_DFL_ENV: *const Environment = usize::MAX as _;

unsafe extern "C" {
    fn fegetenv(environment: *mut Environment) -> c_int;
    fn fesetenv(environment: *const Environment) -> c_int;
}

/// Gives this thread the default mode until it is dropped.
pub struct DefaultMode(Option<Environment>);

impl DefaultMode {
    #[inline]
    pub fn enter() -> Self {
        let mut mode = 0_u32;
        // SAFETY: the instruction only writes to `mode`.
        unsafe { asm!("stmxcsr [{}]", in(reg) &raw mut mode, options(nostack, preserves_flags)) };
        Self((mode & !FLAGS != DEFAULT_MXCSR).then(|| {
            let mut outer = Environment::default();
            // SAFETY: `outer` has the layout of `fenv_t`, and the default mode is the one that Rust assumes.
            unsafe { (fegetenv(&mut outer), fesetenv(FE_DFL_ENV)) };
            outer
        }))
    }
}

impl Drop for DefaultMode {
    #[inline]
    fn drop(&mut self) {
        if let Some(outer) = &self.0 {
            // SAFETY: it is what this thread had.
            unsafe { fesetenv(outer) };
        }
    }
}

//! What a thread needs to run kernels: local memory, private memory and a stack.
//!
//! Kernels also run on the application's threads, so they use neither the thread's stack, which may be small, nor its
//! floating-point mode.

use std::arch::asm;
use std::cell::Cell;
use std::io;

use ferrule_format::cpu::{Entry, Work};

use super::mapping::{Mapping, PAGE};
use crate::float_mode::DEFAULT_MXCSR;

/// Compiled code probes each page as it grows the stack, so one page guards it. Large arrays are in private memory.
const GUARD: usize = PAGE;
const STACK: usize = 16 << 20;

/// Private memory beyond this is given back after each launch.
const KEPT_PRIVATE: usize = 32 << 20;

/// The guard, the stack, local memory and private memory, in that order.
pub struct Scratch {
    pages: Mapping,
    local: usize,
    private: usize,
}

thread_local! {
    static KEPT: Cell<Option<Scratch>> = const { Cell::new(None) };
}

impl Scratch {
    /// Lends this thread's scratch, with at least so many bytes of local and private memory.
    pub fn with<T>(local: usize, private: usize, body: impl FnOnce(&mut Self) -> T) -> io::Result<T> {
        // An application may use OpenCL as its thread ends, when the kept one has gone.
        let kept = KEPT.try_with(Cell::take).ok().flatten();
        let mut scratch = match kept.filter(|kept| kept.local >= local && kept.private >= private) {
            Some(scratch) => scratch,
            None => Self::new(local.next_multiple_of(PAGE), private.max(KEPT_PRIVATE))?,
        };
        let result = body(&mut scratch);
        if scratch.private <= KEPT_PRIVATE {
            let _ = KEPT.try_with(|kept| kept.set(Some(scratch)));
        }
        Ok(result)
    }

    fn new(local: usize, private: usize) -> io::Result<Self> {
        let mut pages = Mapping::sparse((GUARD + STACK + local).saturating_add(private))?;
        pages.protect(0..GUARD, libc::PROT_NONE)?;
        Ok(Self { pages, local, private })
    }

    /// Calls a kernel in this memory.
    ///
    /// # Safety
    ///
    /// `entry` must be loaded, `block` must hold its arguments, and all that it touches must be valid.
    pub unsafe fn call(&mut self, entry: Entry, block: *const u8, work: Work) {
        let top = self.pages.address() + GUARD + STACK;
        let work = Work { scratch: [self.pages.address(), self.pages.size()], ..work };
        // SAFETY: the new stack is aligned and this thread's alone. The kernel follows the C ABI, so it preserves
        // r12, from which the old stack is restored, and it never unwinds.
        unsafe {
            asm!(
                "mov r12, rsp",
                "mov rsp, {stack}",
                "stmxcsr [rsp]",
                "mov dword ptr [rsp + 4], {mode}",
                "ldmxcsr [rsp + 4]",
                "call {entry}",
                "ldmxcsr [rsp]",
                "mov rsp, r12",
                stack = in(reg) top - 16,
                entry = in(reg) entry,
                mode = const DEFAULT_MXCSR,
                in("rdi") block,
                in("rsi") &raw const work,
                in("rdx") top,
                in("rcx") top + self.local,
                out("r12") _,
                clobber_abi("C"),
            );
        }
    }
}

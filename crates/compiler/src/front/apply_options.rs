//! Records in the IR the options that later stages need, alike for OpenCL C and SPIR-V.
//!
//! They go on instructions and functions, so that units compiled with different options can be linked.

use inkwell::llvm_sys::*;

use super::kernels::{self, UNIFORM_GROUPS};
use super::options::Options;
use crate::ir::{Module, Place};
use crate::lines;
use crate::passes::{flush_subnormals, reproducible};

/// The property of functions whose single-precision `sqrt` must be correctly rounded.
pub const CORRECTLY_ROUNDED: &str = "ferrule.correctly-rounded";
/// The property of kernels that limits their registers.
pub const MAX_REGISTERS: &str = "nvvm.maxnreg";
/// The property of kernels whose work-items the CPU runs one at a time, and not in the lanes of vectors.
pub const UNOPTIMISED: &str = "ferrule.unoptimised";

pub fn run(module: Module, options: &Options) {
    let flags = [
        (options.no_signed_zeros, LLVMFastMathNoSignedZeros),
        (options.finite_math, LLVMFastMathNoNaNs | LLVMFastMathNoInfs),
        (options.unsafe_math, LLVMFastMathAllowReassoc | LLVMFastMathAllowReciprocal | LLVMFastMathApproxFunc),
    ];
    let flags = flags.into_iter().filter(|&(wanted, _)| wanted).fold(0, |all, (_, flags)| all | flags);
    if flags != 0 {
        module.instructions().into_iter().filter(|i| i.takes_fast_math()).for_each(|i| i.add_fast_math(flags));
    }
    if options.lines {
        lines::forget_loops(module);
    }
    if options.reproducible {
        reproducible::request(module);
    } else if options.denorms_are_zero {
        flush_subnormals::request(module);
    }
    if options.correctly_rounded {
        module.instructions().into_iter().for_each(|instruction| instruction.set_metadata("fpmath", None));
        module
            .definitions()
            .into_iter()
            .for_each(|function| function.set_property(Place::Function, CORRECTLY_ROUNDED, ""));
    }
    for kernel in kernels::all(module) {
        if options.uniform_groups {
            kernel.set_property(Place::Function, UNIFORM_GROUPS, "true");
        }
        if options.unoptimised {
            kernel.set_property(Place::Function, UNOPTIMISED, "");
        }
        if let Some(registers) = options.max_registers {
            kernel.set_property(Place::Function, MAX_REGISTERS, &registers.clamp(24, 255).to_string());
        }
    }
}

//! Puts the variables of a huge function in registers while it is still the front end's.
//!
//! Usually that waits for the back end, which sees only the kernels that are used. But most of a huge function is its
//! loads of variables, and writing, reading and copying those takes longer than this does.

use super::reproducible;
use crate::error::Result;
use crate::ir::Module;
use crate::llvm;

/// In instructions.
const HUGE: usize = 200_000;

pub fn run(module: Module) -> Result<()> {
    for function in module.definitions() {
        // Nothing may fold the floats of a reproducible program.
        if function.instructions().len() > HUGE && !reproducible::is_requested(module) {
            llvm::run_on_function(function, c"mem2reg,instsimplify")?;
        }
    }
    Ok(())
}

//! What a kernel's code takes of its device, for profiles and for `-cl-nv-verbose`.

use std::sync::Arc;

use ferrule_format::observed::Registers;

use super::compiled::Compiled;
use crate::device::{Function, Properties};

/// `private` is what the compiler left in memory, before the assembler added to it.
pub(super) fn registers(function: &dyn Function, private: u32) -> Registers {
    let limits = function.limits();
    let private = private.min(limits.private_size);
    Registers { used: limits.registers, private, spilled: limits.private_size - private }
}

/// The bytes of local memory that a function has whatever its launch asks for.
pub(super) fn fixed_local_memory(function: &dyn Function, device: &Properties) -> u32 {
    device.target.local_memory().saturating_sub(function.limits().max_launch_local)
}

/// A line of the build log for each kernel's generic code, which must have been made.
pub(super) fn log(compiled: &Arc<Compiled>) -> String {
    let line = |name: &str| {
        let kernel = compiled.kernel(name)?;
        let (code, function) = (kernel.code().ok()?, &**kernel.function().ok()?);
        let Registers { used, private, spilled } = registers(function, code.private_size);
        let local = fixed_local_memory(function, compiled.device.properties()) + code.local_reserved;
        Some(format!(
            "kernel '{name}': Used {used} registers, {spilled} bytes spilled, {private} bytes of private memory, \
             {local} bytes of local memory\n"
        ))
    };
    compiled.module().kernels.iter().filter_map(|kernel| line(&kernel.name)).collect()
}

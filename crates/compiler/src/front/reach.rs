//! Which kernels depend on a value.

use std::collections::HashSet;

use super::kernels::is_kernel;
use crate::ir::Value;

/// The kernels that use a global or hold an instruction, themselves or through functions and variables.
pub fn kernels(value: Value) -> Vec<Value> {
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![value]);
    while let Some(value) = pending.pop() {
        let value = if value.is_instruction() { value.function() } else { value };
        if seen.insert(value) {
            found.extend(is_kernel(value).then_some(value));
            pending.extend(value.users());
        }
    }
    found
}

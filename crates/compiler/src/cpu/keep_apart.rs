//! Keeps large functions with several callers out of line, in a kernel that inlining would make huge.
//!
//! A call costs the CPU little, and x86 code generation takes time that grows faster than a function does.

use std::collections::HashMap;

use super::entry::array_bytes;
use crate::ir::{Place, Value};

/// In instructions before optimisation, of which about a quarter are left after it.
const HUGE: u64 = 100_000;
const LARGE: u64 = 3000;

/// A function with more bytes of arrays is inlined, so that they are not on the stack.
const MOST_ARRAYS: u64 = 64 << 10;

#[derive(Clone, Copy, Default)]
struct Size {
    instructions: u64,
    arrays: u64,
}

pub fn run(kernel: Value) {
    if measure(kernel, &mut HashMap::new(), u64::MAX).instructions > HUGE {
        measure(kernel, &mut HashMap::new(), LARGE);
    }
}

/// What inlining a function adds to its caller. Marks as `noinline` those from here down that are over `limit`.
fn measure<'c>(function: Value<'c>, known: &mut HashMap<Value<'c>, Size>, limit: u64) -> Size {
    if function.is_declaration() || function.has_attribute(Place::Function, "noinline") && function.is_used() {
        return Size::default();
    }
    if let Some(&size) = known.get(&function) {
        return size;
    }
    // This stands for it in calls from itself.
    known.insert(function, Size::default());
    let instructions = function.instructions();
    let mut size = Size { instructions: instructions.len() as u64, arrays: array_bytes(function) };
    for callee in instructions.into_iter().filter_map(Value::callee) {
        let added = measure(callee, known, limit);
        size.instructions = size.instructions.saturating_add(added.instructions);
        size.arrays = size.arrays.max(added.arrays);
    }
    if size.instructions > limit && size.arrays <= MOST_ARRAYS && function.calls().len() > 1 {
        function.remove_attribute(Place::Function, "alwaysinline");
        function.add_attribute(Place::Function, "noinline", 0);
        return Size::default();
    }
    known.insert(function, size);
    size
}

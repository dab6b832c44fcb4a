//! Keeps large functions with several callers out of line, in a kernel that inlining would make huge.
//!
//! A call of such a function costs little, and making code takes time that grows faster than a function does. If the
//! kernel turns out to be hot on a GPU, its variants have them inlined after all.

use std::collections::HashMap;

use crate::cpu::entry::array_bytes;
use crate::error::Result;
use crate::ir::{Place, Value};
use crate::unit::Unit;

/// In instructions before optimisation, of which about a quarter are left after it.
const HUGE: u64 = 100_000;
const LARGE: u64 = 3000;
/// Not even a variant is given the time for more.
const HOPELESS: u64 = 2_000_000;

/// The property of the functions that [`undo`] inlines.
const KEPT: &str = "ferrule.kept-apart";

/// A function with more bytes of arrays is inlined, so that they are not on the stack.
const MOST_ARRAYS: u64 = 64 << 10;

#[derive(Clone, Copy, Default)]
struct Size {
    instructions: u64,
    arrays: u64,
}

pub fn run(kernel: Value) {
    let instructions = measure(kernel, &mut HashMap::new(), u64::MAX).instructions;
    if instructions > HUGE {
        let mut inlined = kernel.module().definitions();
        inlined.retain(|function| !function.has_attribute(Place::Function, "noinline"));
        measure(kernel, &mut HashMap::new(), LARGE);
        if instructions <= HOPELESS {
            inlined.retain(|function| function.has_attribute(Place::Function, "noinline"));
            inlined.into_iter().for_each(|function| function.set_property(Place::Function, KEPT, ""));
        }
    }
}

/// Inlines what was kept out of line. The floats are settled by now, so no result changes.
pub fn undo(unit: &Unit) -> Result<()> {
    let mut kept = unit.module().definitions();
    kept.retain(|function| function.property(KEPT).is_some());
    for function in &kept {
        function.remove_attribute(Place::Function, "noinline");
        function.add_attribute(Place::Function, "alwaysinline", 0);
    }
    if kept.is_empty() { Ok(()) } else { unit.run_llvm("always-inline,globaldce,function(sroa)") }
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

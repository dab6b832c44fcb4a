//! The source lines of instructions, for `-g` and for the reports of `-cl-ferrule-check`.
//!
//! They are LLVM's debug locations, which its passes carry along, and which an inlined builtin takes from its call.

use ferrule_format::Line;
use inkwell::llvm_sys::core::{LLVMGetDebugLocColumn, LLVMGetDebugLocFilename, LLVMGetDebugLocLine};
use inkwell::llvm_sys::prelude::LLVMValueRef;

use crate::ir::bind::text;
use crate::ir::{Module, Value};

unsafe extern "C" {
    /// Also gives the instruction's function and module the descriptions that a location needs.
    fn FerruleSetLine(instruction: LLVMValueRef, file: *const u8, size: usize, line: u32, column: u32);
    /// Removes a branch's `llvm.loop` if that holds nothing but locations.
    fn FerruleDropBareLoop(branch: LLVMValueRef);
}

pub fn of(instruction: Value) -> Option<Line> {
    let (raw, mut length) = (instruction.raw(), 0);
    // SAFETY: it is a live instruction, and LLVM gives the name's start and length.
    unsafe {
        let number = LLVMGetDebugLocLine(raw);
        (number != 0).then(|| Line {
            file: text(LLVMGetDebugLocFilename(raw, &mut length), length as usize),
            number,
            column: LLVMGetDebugLocColumn(raw),
        })
    }
}

/// Makes locations of the marks that the SPIR-V reader leaves, if they are `wanted`.
pub fn from_spirv(module: Module, wanted: bool) {
    describe(module, |instruction| {
        let mark = instruction.metadata(ferrule_spirv::LINE)?.node_operands();
        instruction.set_metadata(ferrule_spirv::LINE, None);
        let number = |index: usize| mark[index].as_u64().unwrap_or(0) as u32;
        wanted.then(|| Line { file: mark[0].string(), number: number(1), column: number(2) })
    });
}

/// Describes the functions anew for printing. Passes move code between functions with no regard for its scopes.
pub fn renew(module: Module) {
    // PTX has no way to write a quote in a file's name, and takes only ASCII.
    let plain = |c: char| if c == ' ' || c.is_ascii_graphic() && c != '"' && c != '\\' { c } else { '_' };
    describe(module, |at| of(at).map(|line| Line { file: line.file.chars().map(plain).collect(), ..line }));
}

/// With lines, clang describes every loop, and passes take a loop that is described for one with a pragma.
pub fn forget_loops(module: Module) {
    for block in module.definitions().into_iter().flat_map(Value::blocks) {
        // SAFETY: it is a live instruction.
        unsafe { FerruleDropBareLoop(block.terminator().raw()) };
    }
}

/// Replaces the module's debug information with these lines, if there are any.
fn describe<'c>(module: Module<'c>, line: impl Fn(Value<'c>) -> Option<Line>) {
    let lines: Vec<_> = module.instructions().into_iter().filter_map(|at| Some((at, line(at)?))).collect();
    module.strip_debug_info();
    let set = |instruction: Value, file: &str, number, column| {
        // SAFETY: it is a live instruction in a function, and the pointer and length are one string's.
        unsafe { FerruleSetLine(instruction.raw(), file.as_ptr(), file.len(), number, column) }
    };
    lines.iter().for_each(|(instruction, line)| set(*instruction, &line.file, line.number, line.column));
    if let Some((_, first)) = lines.first() {
        // A module is not valid if a call that could be inlined has no location.
        let calls = module.definitions().into_iter().flat_map(Value::calls);
        calls.filter(|&call| of(call).is_none()).for_each(|call| set(call, &first.file, 0, 0));
    }
}

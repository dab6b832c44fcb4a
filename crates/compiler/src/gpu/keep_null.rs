//! Makes zero the one null pointer to `local` memory, and keeps a null pointer null between that space and the generic.
//!
//! The GPU converts an address by adding or removing a base, with no regard for null. So clang's null is the conversion
//! of the generic one, which no initialiser can hold, while SPIR-V's is zero.

use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Predicate, Value, space};
use crate::passes::pointers;
use crate::unit::Unit;

/// For a module that clang has just made. Constants belong to its context, which it must have to itself.
pub fn unify(module: Module) {
    let [generic, local] = [space::GENERIC, space::LOCAL].map(|space| module.context().pointer(space));
    generic.zero().constant_space_cast(local).replace_uses(local.zero());
}

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, context) = (unit.module(), unit.context());
    if !module.instructions().into_iter().any(converts_null) {
        return Ok(());
    }
    // The code generator does this too, and would make such conversions after they had been looked for.
    unit.run_llvm("function(infer-address-spaces)")?;
    for user in module.instructions() {
        for null in user.operands().into_iter().filter(|&operand| is_converted_null(operand)) {
            user.replace_operand(null, null.ty().zero());
        }
    }
    for cast in module.instructions().into_iter().filter(|&cast| may_convert_null(cast)) {
        let (builder, pointer, word) = (Builder::before(cast), cast.operand(0), context.int(64));
        // As integers, which the code generator does not follow.
        let converted = builder.cast_pointer(builder.cast_pointer(pointer, cast.ty()), word);
        let is_null = builder.compare(Predicate::LLVMIntEQ, pointer, pointer.ty().zero());
        cast.replace(builder.cast(Opcode::LLVMIntToPtr, builder.select(is_null, word.zero(), converted), cast.ty()));
    }
    Ok(())
}

/// Whether an object at address zero of `local` memory could be taken for null.
pub fn matters(module: Module) -> bool {
    let tests = |value: Value| value.is(Opcode::LLVMICmp) || value.is(Opcode::LLVMSelect) || value.is(Opcode::LLVMPHI);
    let is_null = |value: Value| is_local(value) && value.is_constant() && value.is_zero();
    let names_null = |value: Value| tests(value) && value.operands().into_iter().any(is_null);
    module.instructions().into_iter().any(|value| names_null(value) || converts_null(value))
}

fn is_local(pointer: Value) -> bool {
    pointer.ty().space() == Some(space::LOCAL)
}

/// Whether an instruction may do so, or has a constant that does.
fn converts_null(instruction: Value) -> bool {
    may_convert_null(instruction) || instruction.operands().into_iter().any(is_converted_null)
}

fn may_convert_null(cast: Value) -> bool {
    cast.is(Opcode::LLVMAddrSpaceCast)
        && (is_local(cast) || is_local(cast.operand(0)))
        && !pointers::origins(cast).into_iter().all(|origin| origin.is_variable())
}

/// Whether a value is the constant that converts null, as a pointer or as an integer.
fn is_converted_null(value: Value) -> bool {
    let pointer = if value.is(Opcode::LLVMPtrToInt) { value.operand(0) } else { value };
    value.is_constant_expression() && may_convert_null(pointer) && pointer.operand(0).is_zero()
}

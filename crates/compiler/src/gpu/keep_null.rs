//! Makes zero the one null pointer to `local` memory, and keeps a null pointer null between that space and the generic.
//!
//! The GPU converts an address by adding or removing a base, with no regard for null. So clang's null is the conversion
//! of the generic one, which no initialiser can hold, while SPIR-V's is zero.

use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Predicate, Value, space};
use crate::passes::pointers;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, context) = (unit.module(), unit.context());
    if !module.instructions().into_iter().any(may_convert_null) && converted_nulls(module).is_empty() {
        return Ok(());
    }
    // The code generator does this too, and would make such conversions after they had been looked for.
    unit.run_llvm("function(infer-address-spaces)")?;
    converted_nulls(module).into_iter().for_each(|null| null.replace_uses(null.ty().zero()));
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
    module.instructions().into_iter().any(|value| names_null(value) || may_convert_null(value))
        || !converted_nulls(module).is_empty()
}

fn is_local(pointer: Value) -> bool {
    pointer.ty().space() == Some(space::LOCAL)
}

fn may_convert_null(cast: Value) -> bool {
    cast.is(Opcode::LLVMAddrSpaceCast)
        && (is_local(cast) || is_local(cast.operand(0)))
        && !pointers::origins(cast).into_iter().all(|origin| origin.is_variable())
}

/// The constants, in either direction, that are in use.
fn converted_nulls(module: Module) -> Vec<Value> {
    let [generic, local] = [space::GENERIC, space::LOCAL].map(|space| module.context().pointer(space));
    let nulls = [generic.zero().constant_space_cast(local), local.zero().constant_space_cast(generic)];
    nulls.into_iter().filter(|null| null.is_used()).collect()
}

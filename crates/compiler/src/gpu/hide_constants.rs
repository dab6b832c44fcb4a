//! Keeps the assembler from computing approximate operations itself, which it would do exactly.
//!
//! An operand that was not constant when the floats were settled may have become so in one variant and not in another.

use crate::error::Result;
use crate::ir::{Builder, Opcode, Value};
use crate::passes::primitives::OPAQUE;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, context) = (unit.module(), unit.context());
    for call in
        module.functions().into_iter().filter(|function| function.name().starts_with(OPAQUE)).flat_map(Value::calls)
    {
        let (builder, mut value) = (Builder::before(call), call.operand(0));
        if value.is_constant() && value.ty().scalar().is_float() {
            let bits = context.int(8 * module.size_of(value.ty()) as u32);
            // No GPU has 2 GiB of shared memory, but the assembler does not know that.
            let size = builder.assembly("mov.u32 $0, %dynamic_smem_size;", "=r", false, context.int(32), &[]);
            let zero = builder.resize(builder.binary(Opcode::LLVMLShr, size, context.i32(31)), bits, false);
            value = builder.bitcast(builder.or(builder.bitcast(value, bits), zero), value.ty());
        }
        call.replace(value);
    }
    Ok(())
}

//! Keeps LLVM 22's `load-store-vectorizer` from taking `((uint2 *)p)[i]` to be at `p + i`.
//!
//! Where two addresses index one pointer with extended integers, it compares the indices and not the types indexed.
//! NVPTX's code generator runs it too.

use std::collections::{HashMap, HashSet};

use crate::error::Result;
use crate::ir::{Builder, Opcode, Type, TypeKind, Value};
use crate::unit::Unit;

/// Writes such addresses as offsets in bytes. No pass that combines instructions may run before that one does.
pub fn run(unit: &mut Unit) -> Result<()> {
    unit.module().definitions().into_iter().for_each(separate);
    Ok(())
}

pub fn separate<'c>(function: Value<'c>) {
    let mut by_base = HashMap::<_, HashSet<_>>::new();
    let mut addresses = function.instructions();
    addresses.retain(|address| {
        let is_extension = |index: Value| index.is(Opcode::LLVMSExt) || index.is(Opcode::LLVMZExt);
        address.is(Opcode::LLVMGetElementPtr)
            && address.ty().lanes().is_none()
            && is_extension(address.operand(address.operand_count() - 1))
    });
    for address in &addresses {
        by_base.entry(address.operand(0)).or_default().insert(address.indexed_type());
    }
    addresses.retain(|address| by_base[&address.operand(0)].len() > 1);
    for address in addresses {
        let (builder, last) = (Builder::before(address), address.operand_count() - 1);
        let index = address.operand(last);
        let member = |ty: Type<'c>, index| {
            if ty.kind() == TypeKind::LLVMStructTypeKind {
                ty.field(address.operand(index).as_u64().expect("a field's number") as u32)
            } else {
                ty.element()
            }
        };
        let size = function.module().size_of((2..=last).fold(address.indexed_type(), member));
        let start = address.duplicate();
        start.set_operand(last, index.ty().zero());
        start.drop_poison_flags();
        builder.insert(start);
        let bytes = builder.mul(builder.resize(index, address.context().int(64), true), address.context().i64(size));
        address.replace(builder.element_address(address.context().int(8), start, &[bytes], false));
    }
}

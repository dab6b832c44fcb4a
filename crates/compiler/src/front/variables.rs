//! Lays out the program-scope variables as one block, which the runtime owns.
//!
//! Each kernel is a module of its own, and would otherwise get a copy of its own. Read-only variables do get copies,
//! unless the block points to them or they point into it.

use std::collections::HashSet;

use ferrule_format::{VARIABLES_ALIGN, Variables};

use crate::error::{Result, rejected};
use crate::ir::{Linkage, Module, Opcode, TypeKind, Value, space};

/// The metadata that holds a variable's offset in the block.
const OFFSET: &str = "ferrule.offset";

/// Where a variable is in the block, if it is there.
pub fn offset(variable: Value) -> Option<u64> {
    variable.metadata(OFFSET)?.node_operands().first()?.as_u64()
}

/// Leaves the block's variables as declarations, so that no kernel pays for their contents or takes them for known.
pub fn forget_initial_values(module: Module) {
    for variable in module.variables().into_iter().filter(|&variable| offset(variable).is_some()) {
        variable.set_initializer(None);
        variable.set_linkage(Linkage::LLVMExternalLinkage);
    }
}

pub fn lay_out(module: Module) -> Result<Variables> {
    let mut members = members(module);
    // Zeros last, where they need not be stored.
    members.sort_by_key(|variable| variable.initializer().is_none_or(|value| value.is_zero() || value.is_undefined()));
    let mut block = Variables::default();
    for &variable in &members {
        let (name, align) = (variable.name(), variable.variable_alignment());
        if align as usize > VARIABLES_ALIGN {
            return Err(rejected!("'{name}' is aligned to {align} bytes, and the most is {VARIABLES_ALIGN}"));
        }
        let offset = block.size.next_multiple_of(align.into());
        variable.set_metadata(OFFSET, Some(module.context().node(&[module.context().i64(offset)])));
        block.size = offset + module.size_of(variable.value_type()).max(1);
    }
    for variable in members {
        let (value, at) = variable.initializer().zip(offset(variable)).expect("members are defined and placed");
        write(module, value, at, &mut block)
            .ok_or_else(|| rejected!("the initial value of '{}' is not a number or an address", variable.name()))?;
    }
    Ok(block)
}

/// The writable variables, and all that initialisers connect to them, in the module's order.
fn members(module: Module) -> Vec<Value> {
    let defined = |variable: &Value| !variable.is_declaration() && variable.ty().space() != Some(space::LOCAL);
    let variables: Vec<_> =
        module.variables().into_iter().filter(|v| defined(v) && !v.name().starts_with("llvm.")).collect();
    let mut pending: Vec<_> = variables.iter().copied().filter(|variable| !variable.is_read_only()).collect();
    let mut seen = HashSet::new();
    while let Some(value) = pending.pop() {
        if value.is_constant()
            && !value.is_function()
            && (value.is_variable() || value.operand_count() > 0)
            && seen.insert(value)
        {
            pending.extend(value.operands().into_iter().chain(value.users()));
        }
    }
    variables.into_iter().filter(|variable| seen.contains(variable)).collect()
}

fn write(module: Module, value: Value, at: u64, block: &mut Variables) -> Option<()> {
    let ty = value.ty();
    let mut put = |bytes: &[u8]| {
        let end = at as usize + bytes.len();
        block.initial.resize(end.max(block.initial.len()), 0);
        block.initial[at as usize..end].copy_from_slice(bytes);
    };
    if value.is_zero() || value.is_undefined() {
        return Some(());
    }
    let count = match ty.kind() {
        TypeKind::LLVMStructTypeKind => ty.field_count(),
        TypeKind::LLVMArrayTypeKind => ty.array_length().try_into().ok()?,
        TypeKind::LLVMVectorTypeKind => ty.lanes()?,
        _ => {
            let (bits, relative) = evaluate(module, value)?;
            put(bits.to_le_bytes().get(..module.stored_size_of(ty) as usize)?);
            block.relocations.extend(relative.then_some(at));
            return Some(());
        }
    };
    (0..count).try_for_each(|index| {
        let offset = match ty.kind() {
            TypeKind::LLVMStructTypeKind => module.offset_of(ty, index),
            _ => u64::from(index) * module.size_of(ty.element()),
        };
        write(module, value.constant_element(index)?, at + offset, block)
    })
}

/// A scalar's bits, and whether they are an offset into the block.
fn evaluate(module: Module, value: Value) -> Option<(u64, bool)> {
    let add = |(bits, relative): (u64, bool), more: u64| (bits.wrapping_add(more), relative);
    match value.opcode() {
        _ if value.is_variable() => Some((offset(value)?, true)),
        _ if value.is_zero() => Some((0, false)),
        None if value.is_constant_float() => {
            evaluate(module, value.constant_bitcast(module.context().int(8 * module.size_of(value.ty()) as u32)))
        }
        None => Some((value.as_u64()?, false)),
        Some(Opcode::LLVMGetElementPtr) => {
            Some(add(evaluate(module, value.operand(0))?, value.constant_offset(module)? as u64))
        }
        Some(Opcode::LLVMAdd) => Some(add(evaluate(module, value.operand(0))?, value.operand(1).as_u64()?)),
        Some(Opcode::LLVMAddrSpaceCast | Opcode::LLVMBitCast | Opcode::LLVMPtrToInt | Opcode::LLVMIntToPtr) => {
            evaluate(module, value.operand(0)).filter(|&(_, relative)| !relative || module.size_of(value.ty()) == 8)
        }
        Some(_) => None,
    }
}

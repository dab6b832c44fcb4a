//! Follows a pointer to the instructions that access memory through it, and a value back to where it comes from.

use std::collections::HashSet;

use crate::ir::{Opcode, Value};

#[derive(Default)]
pub struct Uses<'c> {
    /// The loads, stores, atomic operations, copies and fills whose address may come from the pointer.
    pub accesses: Vec<Value<'c>>,
    /// Whether one of them writes there.
    pub written: bool,
    /// Whether the pointer goes where it can't be followed: into memory, an integer or a call.
    pub escapes: bool,
    /// The pointer, and those made from it.
    pub derived: HashSet<Value<'c>>,
}

impl Uses<'_> {
    pub fn only_reads(&self) -> bool {
        !self.written && !self.escapes
    }
}

pub fn uses(pointer: Value) -> Uses {
    use Opcode::*;
    let mut found = Uses { derived: HashSet::from([pointer]), ..Uses::default() };
    let mut pending = vec![pointer];
    while let Some(pointer) = pending.pop() {
        for user in pointer.users() {
            let callee = user.callee().map(Value::name).unwrap_or_default();
            match user.opcode() {
                Some(LLVMGetElementPtr | LLVMAddrSpaceCast | LLVMPHI | LLVMSelect | LLVMFreeze) => {
                    pending.extend(found.derived.insert(user).then_some(user));
                }
                Some(LLVMICmp) => {}
                Some(LLVMLoad) => found.accesses.push(user),
                Some(LLVMStore | LLVMAtomicRMW | LLVMAtomicCmpXchg) => {
                    found.accesses.push(user);
                    found.written = true;
                    let addresses = usize::from(user.address() == Some(pointer));
                    found.escapes |= user.operands().iter().filter(|&&operand| operand == pointer).count() > addresses;
                }
                _ if ["llvm.memcpy", "llvm.memmove", "llvm.memset"].iter().any(|name| callee.starts_with(name)) => {
                    found.accesses.push(user);
                    found.written |= user.operand(0) == pointer;
                }
                _ if callee.starts_with("llvm.lifetime") => {}
                _ => found.escapes = true,
            }
        }
    }
    found
}

/// What a pointer may be an offset or a cast of.
pub fn origins(pointer: Value) -> Vec<Value> {
    let (mut found, mut seen, mut pending) = (Vec::new(), HashSet::new(), vec![pointer]);
    while let Some(pointer) = pending.pop() {
        let object = pointer.underlying_object();
        match object.opcode() {
            _ if !seen.insert(object) => {}
            Some(Opcode::LLVMPHI | Opcode::LLVMFreeze) => pending.extend(object.operands()),
            Some(Opcode::LLVMSelect) => pending.extend(&object.operands()[1..]),
            _ => found.push(object),
        }
    }
    found
}

/// These values, and all that they are computed from without passing through memory.
pub fn sources<'c>(values: impl IntoIterator<Item = Value<'c>>) -> HashSet<Value<'c>> {
    let (mut found, mut pending) = (HashSet::new(), Vec::from_iter(values));
    while let Some(value) = pending.pop() {
        if found.insert(value) && value.is_instruction() && !value.is(Opcode::LLVMLoad) {
            pending.extend(value.operands());
        }
    }
    found
}

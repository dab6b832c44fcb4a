//! Keeps LLVM from factoring the integer `a * b + a`, which a GPU does in one instruction.
//!
//! LLVM makes it `a * (b + 1)`, and in a chain of them goes on to forms that take half as many instructions again.

use ferrule_format::Family;

use super::{pointers, primitives};
use crate::error::Result;
use crate::ir::{Builder, Opcode, Value};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let instructions = unit.module().instructions();
    let shares_factor = |sum: Value, side: u32| {
        let (addend, product) = (sum.operand(side), sum.operand(1 - side));
        product.is(Opcode::LLVMMul)
            && product.operands().contains(&addend)
            && !product.operands().iter().any(|f| f.is_constant())
    };
    let sums = instructions.iter().filter(|sum| unit.target.family() == Family::Cuda && sum.is(Opcode::LLVMAdd));
    let found: Vec<_> = sums.filter_map(|&sum| Some((sum, (0..2).find(|&side| shares_factor(sum, side))?))).collect();
    if !found.is_empty() {
        // Addresses and loop bounds gain more from being understood.
        let steering = pointers::sources(instructions.iter().flat_map(|i| [i.address(), i.condition()]).flatten());
        for (sum, side) in found.into_iter().filter(|(sum, _)| !steering.contains(sum)) {
            sum.set_operand(side, primitives::opaque(&Builder::before(sum), sum.operand(side)));
        }
    }
    Ok(())
}

//! Runs an instruction that has no vector form for each active lane in turn.

use std::collections::HashMap;

use super::lanes::{put_together, scalar_types, take_apart};
use super::{Parts, Widener};
use crate::cpu::variable::{Variable, at_entry, repeat};
use crate::ir::{Builder, Predicate, Type, Value};

impl<'c> Widener<'_, 'c> {
    pub(super) fn take_turns(&mut self, instruction: Value<'c>) -> Parts<'c> {
        let (builder, lanes) = (self.builder, self.lanes);
        let mut taken = HashMap::new();
        let mut inputs = HashMap::new();
        for operand in instruction.operands() {
            if self.uniformity.varies(operand) && !inputs.contains_key(&operand) {
                let parts = self.parts(operand);
                let spill = |part: Value<'c>| {
                    let (ty, array) = (part.ty().element(), self.array(part.ty().element(), &mut taken));
                    builder.store(convert(builder, part, lanes.of(stored(ty))), array);
                    (ty, array)
                };
                inputs.insert(operand, parts.into_iter().map(spill).collect::<Vec<_>>());
            }
        }
        let results = if instruction.is_used() { scalar_types(instruction.ty()) } else { Vec::new() };
        let outputs: Vec<_> = results.into_iter().map(|ty| (ty, self.array(ty, &mut taken))).collect();

        let word = instruction.context().int(64);
        let left = Variable::holding(builder, builder.resize(lanes.bits(self.mask), word, false));
        repeat(builder, || {
            let bits = left.get(builder);
            let lane = builder.intrinsic("llvm.cttz", &[word], &[bits, word.context().bool(true)]);
            let element = |ty, array| builder.index(stored(ty), array, lane);
            let copy = self.copy(instruction, |this, operand| match inputs.get(&operand) {
                Some(arrays) => {
                    let load = |&(ty, array): &(Type<'c>, _)| {
                        convert(builder, builder.load(stored(ty), element(ty, array)), ty)
                    };
                    put_together(builder, operand.ty(), &mut arrays.iter().map(load))
                }
                None => this.scalar(operand),
            });
            if !outputs.is_empty() {
                for (&(ty, array), scalar) in outputs.iter().zip(take_apart(builder, copy)) {
                    builder.store(convert(builder, scalar, stored(ty)), element(ty, array));
                }
            }
            left.set(builder, builder.and(bits, builder.add(bits, word.ones())));
            builder.compare(Predicate::LLVMIntNE, left.get(builder), word.zero())
        });
        let load = |(ty, array)| convert(builder, builder.load(lanes.of(stored(ty)), array), lanes.of(ty));
        outputs.into_iter().map(load).collect()
    }

    /// An array with an element for each lane, other than those that this instruction has `taken`.
    fn array(&mut self, ty: Type<'c>, taken: &mut HashMap<Type<'c>, usize>) -> Value<'c> {
        let (arrays, taken) = (self.arrays.entry(ty).or_default(), taken.entry(ty).or_default());
        if arrays.len() == *taken {
            arrays.push(at_entry(self.builder).alloca(self.lanes.of(stored(ty))));
        }
        *taken += 1;
        arrays[*taken - 1]
    }
}

/// A vector of integers of an odd width is packed, so those are stored wider.
fn stored(ty: Type) -> Type {
    if ty.is_int() { ty.context().int(ty.bits().next_power_of_two().max(8)) } else { ty }
}

fn convert<'c>(builder: &Builder<'c>, value: Value<'c>, to: Type<'c>) -> Value<'c> {
    if value.ty() == to { value } else { builder.resize(value, to, false) }
}

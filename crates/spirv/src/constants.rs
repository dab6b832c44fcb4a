//! Constants. Specialisation constants get their values here, so that nothing later tells them from others.

use ferrule_format::spirv::Instruction;
use ferrule_ir::{Type, TypeKind, Value};
use spirv::{Decoration, Op};

use crate::error::Result;
use crate::families::{self, Outcome};
use crate::reader::{Inst, Reader};
use crate::types::{Class, part_count, part_type, scalar_bits};

/// How many parts a constant may have, with those of the constants in it. Each level of nesting can double that.
const MAX_PARTS: u64 = 1 << 26;

impl<'c> Reader<'_, 'c> {
    pub fn declare_constant(&mut self, inst: &Inst) -> Result<()> {
        let value = match inst.op {
            Op::ConstantTrue | Op::ConstantFalse => self.context.bool(inst.op == Op::ConstantTrue),
            Op::SpecConstantTrue | Op::SpecConstantFalse => {
                self.context.bool(self.specialization(inst)?.map_or(inst.op == Op::SpecConstantTrue, |bits| bits != 0))
            }
            Op::Constant | Op::SpecConstant => {
                let ty = self.result(inst, Class::Numbers)?.scalar();
                let given = if inst.op == Op::SpecConstant { self.specialization(inst)? } else { None };
                let bits = given.unwrap_or(inst.number(2, scalar_bits(ty))?);
                self.context.int(scalar_bits(ty)).constant(bits).constant_bitcast(ty)
            }
            Op::ConstantComposite | Op::SpecConstantComposite => self.constant_composite(inst)?,
            Op::ConstantSampler => self.constant_sampler(inst)?,
            Op::ConstantNull => self.result(inst, Class::Data)?.zero(),
            Op::Undef => self.result(inst, Class::Data)?.undefined(),
            Op::SpecConstantOp => self.fold(inst)?,
            _ => fail!("the instruction is not supported outside a function"),
        };
        self.define(inst, value)
    }

    /// The bits that the application gave the constant, if any.
    fn specialization(&self, inst: &Inst) -> Result<Option<u64>> {
        let id = self.annotations.operand(inst.word(1)?, Decoration::SpecId)?;
        Ok(id.and_then(|id| self.specialized.get(&id).copied()))
    }

    fn constant_composite(&mut self, inst: &Inst) -> Result<Value<'c>> {
        let ty = self.result(inst, Class::Data)?;
        ensure!(ty.is_aggregate() || ty.lanes().is_some(), "{ty:?} is not a composite");
        let parts = self.constituents(ty, inst.rest(2))?;
        let count = parts.iter().map(|part| self.constant_parts.get(part).unwrap_or(&1)).sum();
        ensure!(count <= MAX_PARTS, "the constant has more than {MAX_PARTS} parts in all");
        let constant = match ty.kind() {
            TypeKind::LLVMStructTypeKind => ty.constant_structure(&parts),
            TypeKind::LLVMArrayTypeKind => ty.element().constant_array(&parts),
            _ => self.context.constant_vector(&parts),
        };
        if !constant.is_zero() {
            self.constant_parts.insert(constant, count);
        }
        Ok(constant)
    }

    /// The values of `ids`, which must be one for each part of `ty`.
    pub fn constituents(&self, ty: Type<'c>, ids: &[u32]) -> Result<Vec<Value<'c>>> {
        ensure!(ids.len() as u64 == part_count(ty), "it has {} constituents, not {}", ids.len(), part_count(ty));
        (0..).zip(ids).map(|(index, &id)| self.value_as(id, part_type(ty, index)?)).collect()
    }

    /// Translates the operation as if it were in a function. With constant operands, the builder folds it.
    fn fold(&mut self, inst: &Inst) -> Result<Value<'c>> {
        let operands = [&[inst.word(0)?, inst.word(1)?], inst.rest(3)].concat();
        let opcode = u16::try_from(inst.word(2)?).unwrap_or(u16::MAX);
        let operation = Inst::new(Instruction { opcode, operands: &operands, at: inst.at })?;
        self.hand_on_volatile(&operation)?;
        match self.first_of(families::CONSTANT, &operation)? {
            Outcome::Result(value) if value.is_constant() => Ok(value.without_poison()),
            _ => fail!("Op{:?} of these operands is not a constant", operation.op),
        }
    }
}

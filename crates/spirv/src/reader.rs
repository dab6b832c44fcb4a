//! The state of a translation, and the operands of an instruction.

use std::ops::Deref;

use ferrule_format::spirv::Instruction;
use ferrule_ir::{Builder, Context, Module, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::Op;

use crate::annotations::Annotations;
use crate::control::Body;
use crate::error::{Error, Result};
use crate::families::InstructionSet;
use crate::functions::Function;
use crate::types::{Class, Pointer, TypeInfo};

pub type Id = u32;

/// An instruction with a known opcode.
#[derive(Clone, Copy)]
pub struct Inst<'a> {
    pub op: Op,
    pub raw: Instruction<'a>,
}

impl<'a> Inst<'a> {
    pub fn new(raw: Instruction<'a>) -> Result<Self> {
        match raw.op() {
            Some(op) => Ok(Self { op, raw }),
            None => fail!("the instruction at word {} has the unknown opcode {}", raw.at, raw.opcode),
        }
    }

    /// Names this instruction as the place of an error.
    pub fn blame(&self, error: Error) -> Error {
        error.within(format_args!("Op{:?} at word {}", self.op, self.at))
    }
}

impl<'a> Deref for Inst<'a> {
    type Target = Instruction<'a>;

    fn deref(&self) -> &Instruction<'a> {
        &self.raw
    }
}

/// What an id stands for. LLVM's pointers have no pointee, so the SPIR-V type is kept beside the value.
#[derive(Clone, Copy)]
pub struct Typed<'c> {
    pub value: Value<'c>,
    pub ty: Id,
}

pub struct Reader<'a, 'c> {
    pub module: Module<'c>,
    pub context: Context<'c>,
    pub builder: Builder<'c>,
    /// A function that gives the builder a place while it folds constants.
    pub scratch: Value<'c>,
    pub is_builtin: &'a dyn Fn(&str) -> bool,
    /// Whether LLVM's own SPIR-V back end wrote the module, as it does for clang 22.
    pub from_llvm: bool,
    pub specialized: FxHashMap<u32, u64>,
    pub annotations: Annotations<'a>,
    pub instruction_sets: FxHashMap<Id, InstructionSet>,
    pub types: FxHashMap<Id, TypeInfo<'a, 'c>>,
    /// Constants and module-scope variables.
    pub globals: FxHashMap<Id, Typed<'c>>,
    /// For each composite constant that is not all zeros, its parts and theirs.
    pub constant_parts: FxHashMap<Value<'c>, u64>,
    /// The pointers that are made from one which is decorated `Volatile`.
    pub volatile: FxHashSet<Id>,
    /// The variables that stand for built-in ones until their uses are replaced.
    pub work_item_variables: FxHashMap<Value<'c>, spirv::BuiltIn>,
    pub functions: FxHashMap<Id, Function<'a, 'c>>,
    /// The function that is being read.
    pub body: Body<'c>,
}

impl<'a, 'c> Reader<'a, 'c> {
    pub fn new(module: Module<'c>, constants: &[(u32, u64)], is_builtin: &'a dyn Fn(&str) -> bool) -> Self {
        let context = module.context();
        let scratch = module.add_function("", context.void().function(&[]));
        Self {
            module,
            context,
            builder: Builder::at_end(scratch.append_block()),
            scratch,
            is_builtin,
            from_llvm: false,
            specialized: constants.iter().copied().collect(),
            annotations: Annotations::default(),
            instruction_sets: FxHashMap::default(),
            types: FxHashMap::default(),
            globals: FxHashMap::default(),
            constant_parts: FxHashMap::default(),
            volatile: FxHashSet::default(),
            work_item_variables: FxHashMap::default(),
            functions: FxHashMap::default(),
            body: Body::default(),
        }
    }

    /// Gives the instruction's result id its value.
    pub fn define(&mut self, inst: &Inst, value: Value<'c>) -> Result<()> {
        let (ty, id) = (inst.word(0)?, inst.word(1)?);
        let expected = self.ty(ty)?;
        ensure!(value.ty() == expected, "its result is {:?}, not {expected:?}", value.ty());
        ensure!(self.typed(id).is_err(), "%{id} is defined twice");
        let scope = if self.body.function.is_some() { &mut self.body.values } else { &mut self.globals };
        scope.insert(id, Typed { value, ty });
        Ok(())
    }

    pub fn typed(&self, id: Id) -> Result<Typed<'c>> {
        let found = self.body.values.get(&id).or_else(|| self.globals.get(&id));
        found.copied().ok_or_else(|| Error::undefined(id, "a value"))
    }

    pub fn value(&self, id: Id) -> Result<Value<'c>> {
        Ok(self.typed(id)?.value)
    }

    /// The value of `id`, which must have this type.
    pub fn value_as(&self, id: Id, ty: Type<'c>) -> Result<Value<'c>> {
        match self.value(id)? {
            value if value.ty() == ty => Ok(value),
            // LLVM's SPIR-V back end guesses the types of nulls and pointers, and can guess wrong.
            value if value.is_constant() && value.is_zero() && Class::Data.contains(ty) => Ok(ty.zero()),
            value if value.ty().space().is_some() && ty.space().is_some() => Ok(self.cast_space(value, ty)),
            value => fail!("%{id} is {:?}, not {ty:?}", value.ty()),
        }
    }

    /// The result type, which must be of this class.
    pub fn result(&self, inst: &Inst, class: Class) -> Result<Type<'c>> {
        let ty = self.ty(inst.word(0)?)?;
        ensure!(class.contains(ty), "its result is {ty:?}, not {class}");
        Ok(ty)
    }

    /// The operand at `index`, which must be of this class.
    pub fn operand(&self, inst: &Inst, index: usize, class: Class) -> Result<Value<'c>> {
        let id = inst.word(index)?;
        let value = self.value(id)?;
        ensure!(class.contains(value.ty()), "%{id} is {:?}, not {class}", value.ty());
        Ok(value)
    }

    pub fn operand_as(&self, inst: &Inst, index: usize, ty: Type<'c>) -> Result<Value<'c>> {
        self.value_as(inst.word(index)?, ty)
    }

    /// The first two operands after the result, which must have one type of this class.
    pub fn pair(&self, inst: &Inst, class: Class) -> Result<(Value<'c>, Value<'c>)> {
        let left = self.operand(inst, 2, class)?;
        Ok((left, self.operand_as(inst, 3, left.ty())?))
    }

    /// An unsigned scalar operand of any width, made `bits` wide.
    pub fn count(&self, inst: &Inst, index: usize, bits: u32) -> Result<Value<'c>> {
        Ok(self.builder.resize(self.operand(inst, index, Class::Int)?, self.context.int(bits), false))
    }

    /// A pointer operand, and what it points to.
    pub fn pointer(&self, inst: &Inst, index: usize) -> Result<(Value<'c>, Pointer<'c>)> {
        let typed = self.typed(inst.word(index)?)?;
        Ok((typed.value, self.pointer_type(typed.ty)?))
    }

    /// The value of an integer constant.
    pub fn constant(&self, id: Id) -> Result<u64> {
        match self.value(id)?.as_u64() {
            Some(value) => Ok(value),
            None => fail!("%{id} is not an integer constant"),
        }
    }
}

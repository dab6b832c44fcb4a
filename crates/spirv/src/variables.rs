//! Variables, and the names and linkage of what a module shares.

use ferrule_ir::{Builder, Linkage, Type, Value, space};
use spirv::{Decoration, LinkageType, StorageClass};

use crate::error::Result;
use crate::reader::{Id, Inst, Reader};

/// The most that an `Alignment` or `Aligned` can ask for.
const MAX_ALIGNMENT: u64 = 1 << 29;

/// Only the lowest bit counts, because clang 22 writes 128 as a byte with its sign extended.
pub fn checked_alignment(bytes: u64) -> Result<u32> {
    let lowest = bytes & bytes.wrapping_neg();
    ensure!((1..=MAX_ALIGNMENT).contains(&lowest), "{bytes} is not an alignment");
    Ok(lowest as u32)
}

impl<'c> Reader<'_, 'c> {
    /// The alignment that a decoration gives a pointer.
    pub fn declared_alignment(&self, id: Id) -> Result<Option<u32>> {
        let bytes = match self.annotations.operand(id, Decoration::AlignmentId)? {
            Some(constant) => Some(self.constant(constant)?),
            None => self.annotations.operand(id, Decoration::Alignment)?.map(u64::from),
        };
        bytes.filter(|&bytes| bytes != 0).map(checked_alignment).transpose()
    }

    fn variable_alignment(&self, id: Id, ty: Type<'c>) -> Result<u32> {
        Ok(self.declared_alignment(id)?.unwrap_or(1).max(self.module.align_of(ty)))
    }

    /// Declares a variable outside any function. Its initialiser may come later.
    pub fn module_variable(&mut self, inst: &Inst) -> Result<()> {
        let (id, pointer_type) = (inst.word(1)?, self.ty(inst.word(0)?)?);
        let pointer = self.pointer_type(inst.word(0)?)?;
        let ty = self.data_type(pointer.pointee_id)?;
        let alignment = self.variable_alignment(id, ty)?;
        let space = pointer_type.space().unwrap_or(space::GENERIC);

        if let Some(built_in) = self.annotations.operand(id, Decoration::BuiltIn)? {
            let variable = self.module.add_variable("", ty, space);
            self.work_item_variables.insert(variable, enumerant!(BuiltIn, built_in)?);
            return self.define(inst, variable);
        }
        let space = match pointer.class {
            StorageClass::CrossWorkgroup | StorageClass::Workgroup | StorageClass::UniformConstant => space,
            // Producers leave the initialisers of private arrays, and the tables of switches, like this.
            StorageClass::Function | StorageClass::Private if self.annotations.has(id, Decoration::Constant) => {
                space::CONSTANT
            }
            class => fail!("a variable outside a function cannot be in the storage class {class:?}"),
        };
        let variable = self.module.add_variable("", ty, space);
        variable.set_alignment(alignment);
        variable.set_read_only(space == space::CONSTANT);
        if self.link(id, variable)? {
            variable.set_initializer(Some(if space == space::LOCAL { ty.undefined() } else { ty.zero() }));
        }
        self.define(inst, self.cast_space(variable, pointer_type))
    }

    pub fn initialize_variable(&self, inst: &Inst) -> Result<()> {
        if inst.rest(3).is_empty() {
            return Ok(());
        }
        let pointer = self.value(inst.word(1)?)?;
        let variable = if pointer.is_variable() { pointer } else { pointer.operand(0) };
        ensure!(!variable.is_declaration(), "an imported or built-in variable cannot have an initialiser");
        let initializer = self.operand_as(inst, 3, variable.value_type())?;
        let local = variable.ty().space() == Some(space::LOCAL);
        ensure!(!local || initializer.is_undefined(), "a Workgroup variable cannot have an initialiser");
        variable.set_initializer(Some(initializer));
        Ok(())
    }

    /// Gives a new function or variable its name and linkage, and says whether this module is to define it.
    pub fn link(&self, id: Id, global: Value<'c>) -> Result<bool> {
        let (name, linkage) = match self.annotations.linkage(id)? {
            Some((name, LinkageType::Import)) => (name, None),
            // A module that wraps an instruction in the builtin's own name must not capture the call of that builtin.
            Some((name, _)) if (self.is_builtin)(&name) => {
                (internal_name(&name, id), Some(Linkage::LLVMInternalLinkage))
            }
            Some((name, LinkageType::Export)) => (name, Some(Linkage::LLVMExternalLinkage)),
            Some((name, LinkageType::LinkOnceODR)) => (name, Some(Linkage::LLVMLinkOnceODRLinkage)),
            None => (internal_name(&self.annotations.name(id), id), Some(Linkage::LLVMInternalLinkage)),
        };
        global.set_name(&name);
        ensure!(global.name() == name || linkage == Some(Linkage::LLVMInternalLinkage), "{name:?} is declared twice");
        global.set_linkage(linkage.unwrap_or(Linkage::LLVMExternalLinkage));
        Ok(linkage.is_some())
    }

    pub fn function_variable(&mut self, inst: &Inst) -> Result<Value<'c>> {
        let pointer = self.pointer_type(inst.word(0)?)?;
        ensure!(pointer.class == StorageClass::Function, "a function's variable cannot be {:?}", pointer.class);
        let ty = self.data_type(pointer.pointee_id)?;
        let variable = temporary(self.builder.block().function(), ty);
        variable.set_alignment(self.variable_alignment(inst.word(1)?, ty)?);
        if !inst.rest(3).is_empty() {
            self.store(self.operand_as(inst, 3, ty)?, variable, variable.alignment());
        }
        Ok(variable)
    }
}

/// Private memory that lasts for the whole function.
pub fn temporary<'c>(function: Value<'c>, ty: Type<'c>) -> Value<'c> {
    function.entry().first().map_or_else(|| Builder::at_end(function.entry()), Builder::before).alloca(ty)
}

/// A name that reads well in a log, and that no builtin or intrinsic has.
pub fn internal_name(name: &str, id: Id) -> String {
    let plain = name.chars().take(200).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    format!("{}_.{id}", plain.collect::<String>())
}

//! The walk over a module: what it needs, then its declarations, then its functions.

use ferrule_format::spirv::{self as outline, Binary, Outline};
use spirv::{AddressingModel, Op};

use crate::error::Result;
use crate::families::InstructionSet;
use crate::reader::{Inst, Reader};

/// Its number in the registry of generators.
const LLVM_BACK_END: u32 = 43;

/// Refuses a module whose version or capabilities the reader does not know. An unknown extension is let through: what
/// it adds is refused where it is used.
pub fn check_support(module: &Outline) -> Result<()> {
    let [major, minor] = module.version;
    ensure!(outline::VERSIONS.contains(&module.version), "SPIR-V {major}.{minor} is not supported");
    if let Some(&capability) = module.capabilities.iter().find(|&&capability| !outline::knows_capability(capability)) {
        fail!("the capability {} is not supported", outline::capability_name(capability));
    }
    Ok(())
}

impl<'a> Reader<'a, '_> {
    pub fn module(mut self, binary: &'a Binary) -> Result<()> {
        self.from_llvm = binary.generator() == LLVM_BACK_END;
        let instructions = binary.instructions().map(Inst::new).collect::<Result<Vec<_>>>()?;
        let first_function = instructions.iter().position(|inst| inst.op == Op::Function);
        let (declarations, rest) = instructions.split_at(first_function.unwrap_or(instructions.len()));
        self.declarations(declarations)?;

        let mut functions = Vec::new();
        for part in rest.split_inclusive(|inst| inst.op == Op::FunctionEnd) {
            let (between, function) =
                part.split_at(part.iter().position(|inst| inst.op == Op::Function).unwrap_or(part.len()));
            self.declarations(between)?;
            if let [header, ..] = function {
                self.declare_function(function).map_err(|error| header.blame(error))?;
                functions.push(function);
            }
        }
        functions.into_iter().try_for_each(|function| self.define_function(function))?;

        self.scratch.delete_function();
        self.replace_work_item_variables()?;
        self.keep_inlining_hints();
        self.kernels()
    }

    fn declarations(&mut self, instructions: &[Inst<'a>]) -> Result<()> {
        // Producers put a constant that takes a variable's address before that variable, when the two form a cycle.
        let mut early = Vec::new();
        for inst in instructions {
            match self.declaration(inst) {
                Err(error) if error.undefined.is_some() => early.push(inst),
                result => result.map_err(|error| inst.blame(error))?,
            }
        }
        early.into_iter().try_for_each(|inst| self.declaration(inst).map_err(|error| inst.blame(error)))?;
        let mut variables = instructions.iter().filter(|inst| inst.op == Op::Variable);
        variables.try_for_each(|inst| self.initialize_variable(inst).map_err(|error| inst.blame(error)))
    }

    fn declaration(&mut self, inst: &Inst<'a>) -> Result<()> {
        match inst.op {
            Op::Nop | Op::Line | Op::NoLine | Op::Capability | Op::Extension => {}
            Op::MemoryModel => {
                let model = enumerant!(AddressingModel, inst.word(0)?)?;
                ensure!(model == AddressingModel::Physical64, "the device's addresses are Physical64, not {model:?}");
            }
            Op::ExtInstImport => {
                self.instruction_sets.insert(inst.word(0)?, InstructionSet::named(&inst.string(1)?.0)?);
            }
            Op::Variable => self.module_variable(inst)?,
            _ if self.is_ignored(inst)? || self.annotations.take(inst)? => {}
            op if op.is_type() || op == Op::TypeForwardPointer => self.declare_type(inst)?,
            _ => self.declare_constant(inst)?,
        }
        Ok(())
    }
}

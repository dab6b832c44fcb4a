//! One kernel on its way through the back end.

use ferrule_format::{KernelCode, KernelInfo, Target};

use crate::error::Result;
use crate::ir::{Context, Module, Value};
use crate::machine::Machine;

/// A step of a pipeline.
pub type Pass = fn(&mut Unit) -> Result<()>;

pub struct Unit<'c> {
    /// Holds the kernel and what it reaches, and nothing else.
    pub owner: inkwell::module::Module<'c>,
    /// The only function that is visible outside the module.
    pub kernel: Value<'c>,
    pub info: KernelInfo,
    pub target: Target,
    pub machine: &'c Machine,
    /// Whether the program itself, and not a builtin, has inline assembly in this kernel.
    pub has_assembly: bool,
    /// The result, which passes fill in.
    pub code: KernelCode,
}

impl<'c> Unit<'c> {
    pub fn module(&self) -> Module<'c> {
        Module::of(&self.owner)
    }

    pub fn context(&self) -> Context<'c> {
        self.kernel.context()
    }

    /// `observe` sees the unit after each pass.
    pub fn run(&mut self, passes: &[Pass], observe: &mut dyn FnMut(&Unit)) -> Result<()> {
        passes.iter().try_for_each(|pass| pass(self).map(|()| observe(self)))
    }

    /// Runs LLVM's passes, written as for `opt -passes`.
    pub fn run_llvm(&self, pipeline: &str) -> Result<()> {
        self.machine.run(&self.owner, pipeline)
    }
}

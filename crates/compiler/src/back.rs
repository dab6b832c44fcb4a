//! The back end: one kernel of an executable module, to PTX or to an x86-64 object.

use ferrule_format::{Family, KernelCode, Target};
use inkwell::module::Module;

use crate::error::{Result, rejected};
use crate::front::kernels;
use crate::ir::space;
use crate::machine::Machine;
use crate::passes::*;
use crate::unit::{Pass, Unit};
use crate::{cpu, gpu, ir, llvm};

/// To one optimised function that computes, to the bit, what the kernel will.
const SETTLE: &[Pass] = &[
    isolate::run,
    choose_precision::run,
    link_builtins::run,
    inline::run,
    lower_printf::run,
    copy_structures::run,
    fold_constant_space::run,
    describe_work_items::run,
    narrow_ids::run,
    describe_memory::run,
    simplify::run,
    settle_floats::run,
];

/// To the kernel ABI: a function of no parameters, which finds all that it needs through primitives.
const LOWER: &[Pass] = &[lower_arguments::run, lower_program_variables::run, lower_local_variables::run];

/// `observe` sees the unit after each pass.
pub fn generate(program: &Module, kernel: &str, target: Target, observe: &mut dyn FnMut(&Unit)) -> Result<KernelCode> {
    let mut unit = open(program, kernel, target)?;
    let device = match target.family() {
        Family::Cuda => gpu::PASSES,
        Family::Cpu => cpu::PASSES,
    };
    for pass in [SETTLE, LOWER, device].concat() {
        pass(&mut unit)?;
        observe(&unit);
    }
    Ok(unit.code)
}

/// Takes a kernel out of its program.
pub fn open<'c>(program: &Module<'c>, name: &str, target: Target) -> Result<Unit<'c>> {
    let kernel = ir::Module::of(program).function(name).filter(|&function| kernels::is_kernel(function));
    let kernel = kernel.ok_or_else(|| rejected!("the program has no kernel '{name}'"))?;
    let (owner, kernel) = llvm::extract(program, kernel, [space::GENERIC; 2])?;
    let info = kernels::describe(kernel, lower_local_variables::all(ir::Module::of(&owner)))?;
    let machine = Machine::of(target)?;
    machine.adopt(&owner);
    Ok(Unit { owner, kernel, info, target, machine, code: KernelCode::default() })
}

//! The back end: one kernel of an executable module, to PTX or to an x86-64 object.

use std::sync::Mutex;

use ferrule_format::variant::Variant;
use ferrule_format::{Family, KernelCode, Target};
use inkwell::module::Module;

use crate::error::{Result, rejected};
use crate::front::kernels;
use crate::ir::space;
use crate::machine::Machine;
use crate::passes::*;
use crate::unit::{Pass, Unit};
use crate::{check, cpu, gpu, ir, llvm, variants};

/// To one optimised function that computes, to the bit, what the kernel will.
const SETTLE: &[Pass] = &[
    reproducible::flush,
    check::prepare,
    isolate::run,
    guard_casts::run,
    guard_divisors::run,
    isolate::tidy,
    choose_precision::run,
    link_builtins::run,
    reproducible::settle_library,
    inline::run,
    check::run,
    lower_images::expand,
    lower_printf::run,
    copy_structures::run,
    fold_constant_space::run,
    describe_work_items::run,
    narrow_ids::run,
    wrap_data::run,
    describe_memory::run,
    keep_multiply_add::run,
    simplify::run,
    settle_floats::run,
];

/// To the kernel ABI: a function of no parameters, which finds all that it needs through primitives.
const LOWER: &[Pass] = &[lower_arguments::run, lower_program_variables::run, lower_local_variables::run];

/// `observe` sees the unit after each pass.
pub fn generate(
    program: &Module,
    kernel: &str,
    target: Target,
    forms: &[u64],
    variant: Option<&Variant>,
    observe: &mut dyn FnMut(&Unit),
) -> Result<KernelCode> {
    // LLVM's options are the whole process's, and tests compile on several threads.
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock();

    let mut unit = open(program, kernel, target)?;
    lower_images::bind(&mut unit, forms)?;
    unit.run(SETTLE, observe)?;
    match variant {
        Some(variant) => {
            let variant = check::prove::run(&mut unit, variant)?;
            variants::run(&mut unit, &variant, observe)?;
        }
        None => unit.code.leeway = variants::leeway::of(&unit),
    }
    unit.run(LOWER, observe)?;
    match target.family() {
        Family::Cuda => unit.run(gpu::PASSES, observe)?,
        Family::Cpu => unit.run(cpu::PASSES, observe)?,
    }
    Ok(unit.code)
}

/// The same for a GPU, but stops before printing, with names that are fit for PTX.
pub fn lower_for_linking(unit: &mut Unit) -> Result<()> {
    let but_printing = &gpu::PASSES[..gpu::PASSES.len() - 1];
    unit.run(&[SETTLE, LOWER, but_printing].concat(), &mut |_| {})
}

/// Takes a kernel out of its program.
pub fn open<'c>(program: &Module<'c>, name: &str, target: Target) -> Result<Unit<'c>> {
    let kernel = ir::Module::of(program).function(name).filter(|&function| kernels::is_kernel(function));
    let kernel = kernel.ok_or_else(|| rejected!("the program has no kernel '{name}'"))?;
    let (owner, kernel) = llvm::extract(program, kernel, [space::GENERIC; 2])?;
    let info = kernels::describe(kernel, lower_local_variables::all(ir::Module::of(&owner)))?;
    let is_assembly = |call: ir::Value| call.is(ir::Opcode::LLVMCall) && call.called().is_assembly();
    let has_assembly = ir::Module::of(&owner).instructions().into_iter().any(is_assembly);
    let machine = Machine::of(target)?;
    machine.adopt(&owner);
    Ok(Unit { owner, kernel, info, target, machine, has_assembly, code: KernelCode::default() })
}

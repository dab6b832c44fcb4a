//! Links modules into one file of PTX.
//!
//! Each kernel goes through the driver's own back end, so that the driver can launch it, and the results are printed
//! together with the other [exported functions](super::functions).

use ferrule_format::pack::Linked;
use ferrule_format::tools::{Link, Named, Outcome};
use ferrule_format::{Digest, Family, KernelCode, ModuleKind};
use inkwell::context::Context;
use inkwell::module::Module;

use super::{debug_info, expose_only, foreign, functions, globals, text};
use crate::error::{Result, rejected};
use crate::front::{self, kernels, variables};
use crate::ir::{self, Place, Value};
use crate::machine::Machine;
use crate::passes::{link_builtins, reproducible, simplify};
use crate::{back, gpu, llvm};

pub fn run(context: &Context, request: &Link) -> Result<Outcome> {
    let (machine, target) = (Machine::exactly(request.architecture)?, request.architecture.target());
    let whole = read_all(context, request)?;
    let mut stages = vec![text("linked.ll", &whole)];

    let (kernel_names, other_names) = exports(&whole, &request.exports)?;
    let [program, others] = [&kernel_names, &other_names].map(|names| keep_only(&whole, names, &machine));
    let (program, others) = (program?, others?);
    check_nothing_is_shared(&program, &others)?;
    stages.extend([text("kernels.ll", &program), text("functions.ll", &others)]);

    let output = functions::lower(others, &other_names, request)?;
    let (module, code) = lower_kernels(&program, &output, request)?;
    module.kernels.iter().try_for_each(|kernel| front::checks::kernel_fits(kernel, target))?;
    if request.debug {
        debug_info::list_units(&output);
    }
    stages.push(text("lowered.ll", &output));

    let ptx = Linked::write(request.architecture, &module, &code, &gpu::emit::print(&machine, &output)?);
    Ok([Named::new("ptx", ptx)].into_iter().chain(stages.into_iter().filter(|_| request.stages)).collect())
}

fn read_all<'c>(context: &'c Context, request: &Link) -> Result<Module<'c>> {
    let whole = context.create_module("");
    Machine::of(request.architecture.target())?.adopt(&whole);
    for Named { name, bytes } in &request.inputs {
        let linked = foreign::read(context, bytes, request.debug).and_then(|module| llvm::link(&whole, module));
        linked.map_err(|failure| rejected!("{name}: {}", failure.log.trim_start_matches("error: ").trim_end()))?;
    }
    let module = ir::Module::of(&whole);
    front::match_calls::run(module)?;
    if request.reproducible {
        reproducible::request(module);
    }
    for kernel in kernels::all(module) {
        kernel.set_property(Place::Function, simplify::LEVEL, &request.level.to_string());
    }
    Ok(whole)
}

/// The names of the kernels to keep, and of the other functions and variables.
fn exports(module: &Module, names: &[String]) -> Result<(Vec<String>, Vec<String>)> {
    let defined: Vec<_> = globals(module).into_iter().filter(|global| !global.is_declaration()).collect();
    if let Some(missing) = names.iter().find(|&name| !defined.iter().any(|global| global.name() == *name)) {
        return Err(rejected!("no input defines the export '{missing}'"));
    }
    let wanted =
        |global: &Value| if names.is_empty() { kernels::is_kernel(*global) } else { names.contains(&global.name()) };
    let (kernels, others): (Vec<_>, Vec<_>) =
        defined.into_iter().filter(wanted).partition(|&global| kernels::is_kernel(global));
    if kernels.is_empty() && others.is_empty() {
        return Err(rejected!("the inputs have no kernel, and --export names nothing"));
    }
    Ok((kernels.into_iter().map(Value::name).collect(), others.into_iter().map(Value::name).collect()))
}

/// A copy with these globals and what they need, all of which must be defined.
fn keep_only<'c>(whole: &Module<'c>, names: &[String], machine: &Machine) -> Result<Module<'c>> {
    let module = whole.clone();
    expose_only(&module, names);
    machine.run(&module, "globaldce")?;
    let is_undefined = |global: &Value| {
        global.is_declaration()
            && !link_builtins::is_lowered(*global)
            && ferrule_builtins::find(Family::Cuda, &global.name()).is_none()
    };
    match globals(&module).into_iter().find(is_undefined) {
        Some(global) => Err(rejected!("'{}' is used, and no input defines it", global.name())),
        None => Ok(module),
    }
}

/// The driver keeps the kernels' variables in a block of its own, where nothing else could find them.
fn check_nothing_is_shared(program: &Module, others: &Module) -> Result<()> {
    let mut writable = ir::Module::of(others).variables().into_iter().filter(|variable| !variable.is_read_only());
    match writable.find(|variable| program.get_global(&variable.name()).is_some()) {
        Some(shared) => Err(rejected!("a kernel uses the variable '{}', and so another export cannot", shared.name())),
        None => Ok(()),
    }
}

/// Adds each kernel to `output`, and describes them.
fn lower_kernels<'c>(
    program: &Module<'c>,
    output: &Module<'c>,
    request: &Link,
) -> Result<(ferrule_format::Module, Vec<KernelCode>)> {
    let module = ir::Module::of(program);
    let infos = kernels::describe_all(module)?;
    let variables = variables::lay_out(module)?;
    variables::forget_initial_values(module);
    let mut code = Vec::new();
    for info in &infos {
        if info.has_forms() {
            return Err(rejected!("the kernel '{}' takes images, and so needs a pack, which has IR", info.name));
        }
        let mut unit = back::open(program, &info.name, request.architecture.target())?;
        back::lower_for_linking(&mut unit)?;
        if ir::Module::of(output).function(&unit.code.symbol).is_some() {
            return Err(rejected!("the kernel '{}' is '{}' in PTX, as is another export", info.name, unit.code.symbol));
        }
        llvm::link(output, unit.owner)?;
        code.push(unit.code);
    }
    let (kind, bitcode, digest) = (ModuleKind::Executable, Vec::new(), Digest::default());
    Ok((ferrule_format::Module { kind, bitcode, digest, kernels: infos, variables, has_assembly: false }, code))
}

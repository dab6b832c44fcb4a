//! The front end: OpenCL C, SPIR-V or earlier modules, to one module of the dialect.
//!
//! It runs none of LLVM's passes, since most kernels of a large program are never used. Every error that a program can
//! have is found here.

mod apply_options;
pub mod checks;
mod clang;
mod dialect;
mod files;
pub mod kernels;
pub mod match_calls;
mod options;
mod reach;
pub mod variables;

use ferrule_format::protocol::{Action, Build, Built, Failure, Input, Observed};
use ferrule_format::{Digest, Module, ModuleKind};
use inkwell::context::Context;

pub use self::apply_options::{CORRECTLY_ROUNDED, MAX_REGISTERS, UNOPTIMISED};
use self::files::Files;
use self::options::Options;
use crate::error::{Result, rejected};
use crate::passes::shrink_huge;
use crate::{check, ir, lines, llvm};

pub fn build(request: &Build, observed: &mut Observed) -> Result<Built> {
    let options = Options::parse(&request.options, request.action)?;
    let family = request.target.family();
    let context = llvm::context();
    let mut log = String::new();
    let owner = match &request.input {
        Input::Source { text, headers } => {
            let mut files = Files::new(text, headers, &request.directory, observed);
            dialect::parse(&context, &mut files, &options, family, &mut log)?
        }
        Input::Spirv { module, constants } => {
            let is_builtin = |name: &str| ferrule_builtins::find(family, name).is_some();
            let read = ferrule_spirv::read(&context, module, constants, &is_builtin);
            let owner = verified(read.map_err(|error| rejected!("{error}"))?)?;
            lines::from_spirv(ir::Module::of(&owner), options.lines);
            owner
        }
        Input::Modules(modules) => link(&context, modules)?,
    };
    let module = ir::Module::of(&owner);
    if !matches!(request.input, Input::Modules(_)) {
        apply_options::run(module, &options);
    }
    if options.check {
        check::request(module);
    } else {
        shrink_huge::run(module)?;
    }

    let kind = match request.action {
        Action::Compile => ModuleKind::Object,
        Action::Link if options.create_library => ModuleKind::Library,
        Action::Build | Action::Link => ModuleKind::Executable,
    };
    let (mut kernels, mut variables, mut has_assembly) = Default::default();
    if kind == ModuleKind::Executable {
        let mut finish = || {
            checks::symbols_are_defined(module, family)?;
            has_assembly = checks::assembly_suits_the_device(module, family)?;
            kernels = kernels::describe_all(module)?;
            kernels.iter().try_for_each(|kernel| checks::kernel_fits(kernel, request.target))?;
            variables = variables::lay_out(module)?;
            Ok(())
        };
        finish().map_err(|failure: Failure| Failure { log: log.clone() + &failure.log, ..failure })?;
    }
    let bitcode = llvm::write(&owner);
    let digest = Digest::of_bytes(&bitcode);
    Ok(Built { module: Module { kind, bitcode, digest, kernels, variables, has_assembly }, log })
}

fn link<'c>(context: &'c Context, modules: &[impl AsRef<[u8]>]) -> Result<inkwell::module::Module<'c>> {
    let mut modules = modules.iter().map(|bitcode| verified(llvm::read(context, bitcode.as_ref())?));
    let linked = modules.next().ok_or_else(|| rejected!("there is nothing to link"))??;
    for module in modules {
        llvm::link(&linked, module?)?;
    }
    match_calls::run(ir::Module::of(&linked))?;
    Ok(linked)
}

/// LLVM's passes may do anything with invalid IR, which only clang can be trusted not to make.
fn verified(module: inkwell::module::Module) -> Result<inkwell::module::Module> {
    ir::Module::of(&module).verify().map_err(|report| rejected!("the module is not valid: {}", report.trim_end()))?;
    Ok(module)
}

//! The compiler's side of the `ferrule` command.

mod debug_info;
mod foreign;
mod functions;
mod link;
mod split;

use std::io;

use ferrule_format::tools::{Named, Outcome, Task};
use ferrule_format::{Digest, wire};
use inkwell::module::Module;

use crate::error::Result;
use crate::ir::{Linkage, Value};
use crate::{ir, lines, llvm};

/// Does the one task that is on standard input.
pub fn serve() -> io::Result<()> {
    let mut output = io::stdout().lock();
    wire::greet(&mut output)?;
    let task = wire::receive(&mut io::stdin().lock())?.ok_or(io::ErrorKind::UnexpectedEof)?;
    wire::send(&mut output, &perform(task))
}

fn perform(task: Task) -> Result<Outcome> {
    let context = llvm::context();
    match task {
        Task::Print(bitcode) => Ok(vec![text("", &llvm::read(&context, &bitcode)?)]),
        Task::Adopt { bitcode, keep_lines } => {
            let module = foreign::read(&context, &bitcode, keep_lines)?;
            lines::renew(ir::Module::of(&module));
            Ok(vec![Named::new("", llvm::write(&module))])
        }
        Task::Link(request) => link::run(&context, &request),
        Task::Split(bitcode) => split::run(&llvm::read(&context, &bitcode)?, Digest::of_bytes(&bitcode)),
    }
}

fn text(name: &str, module: &Module) -> Named {
    Named::new(name, ir::Module::of(module).to_string())
}

fn globals<'c>(module: &Module<'c>) -> Vec<Value<'c>> {
    [ir::Module::of(module).functions(), ir::Module::of(module).variables()].concat()
}

/// Makes these names, and no others, visible outside the module.
fn expose_only(module: &Module, names: &[String]) {
    for global in globals(module).into_iter().filter(|global| !global.is_declaration()) {
        let exposed = names.contains(&global.name());
        global.set_linkage(if exposed { Linkage::LLVMExternalLinkage } else { Linkage::LLVMInternalLinkage });
    }
}

//! Answers requests, and keeps the modules that were used last.

use std::cell::OnceCell;
use std::collections::VecDeque;
use std::mem::transmute;

use ferrule_format::protocol::{Generate, Observed, Reply, Request};
use ferrule_format::{Digest, KernelCode, ModuleKind};
use inkwell::context::Context;
use inkwell::module::Module;

use crate::error::Result;
use crate::{back, front, ir, llvm};

const HELD_MODULES: usize = 8;

#[derive(Default)]
pub struct Worker {
    /// The most recently used first.
    held: VecDeque<Program>,
}

impl Worker {
    pub fn answer(&mut self, request: Request) -> Reply {
        match request {
            Request::Build(build) => {
                let mut observed = Observed::default();
                let result = front::build(&build, &mut observed);
                if let Some(built) = result.as_ref().ok().filter(|built| built.module.kind == ModuleKind::Executable) {
                    self.recall(built.module.digest, Some(&built.module.bitcode));
                }
                Reply::Built { result, observed }
            }
            Request::Generate(generate) => match self.recall(generate.module, generate.bitcode.as_deref()) {
                Some(program) => Reply::Generated(program.generate(&generate)),
                None => Reply::NeedModule,
            },
        }
    }

    fn recall(&mut self, digest: Digest, bitcode: Option<&Vec<u8>>) -> Option<&Program> {
        let program = match self.held.iter().position(|program| program.digest == digest) {
            Some(index) => self.held.remove(index)?,
            None => Program::new(digest, bitcode?.clone()),
        };
        self.held.push_front(program);
        self.held.truncate(HELD_MODULES);
        self.held.front()
    }
}

/// An executable module, read when its first kernel is wanted.
pub struct Program {
    digest: Digest,
    bitcode: Vec<u8>,
    /// It lives in `context`, whatever its type says, and is declared first so that it is dropped first.
    module: OnceCell<Module<'static>>,
    context: OnceCell<Context>,
}

impl Program {
    pub fn new(digest: Digest, bitcode: Vec<u8>) -> Self {
        Self { digest, bitcode, module: OnceCell::new(), context: OnceCell::new() }
    }

    pub fn module(&self) -> Result<&Module<'_>> {
        if self.module.get().is_none() {
            let module = llvm::read_lazily(self.context.get_or_init(llvm::context), &self.bitcode)?;
            front::variables::forget_initial_values(ir::Module::of(&module));
            // SAFETY: the module points to LLVM's context, which stays where it is when `self` moves and is freed
            // after the module.
            self.module.get_or_init(|| unsafe { transmute::<Module<'_>, Module<'static>>(module) });
        }
        let module = self.module.get().expect("it was just set");
        // SAFETY: this gives the module its true lifetime back, or a shorter one.
        Ok(unsafe { transmute::<&Module<'static>, &Module<'_>>(module) })
    }

    fn generate(&self, request: &Generate) -> Result<KernelCode> {
        let Generate { kernel, target, forms, variant, .. } = request;
        back::generate(self.module()?, kernel, *target, forms, variant.as_ref(), &mut |_| {})
    }
}

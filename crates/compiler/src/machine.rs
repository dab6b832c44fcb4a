//! LLVM's target machines, which optimise and emit code.

use std::cell::RefCell;
use std::collections::hash_map::{Entry, HashMap};
use std::sync::Once;

use ferrule_format::{Architecture, CpuLevel, Target};
use inkwell::OptimizationLevel;
use inkwell::module::Module;
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{self, CodeModel, FileType, RelocMode, TargetMachine, TargetTriple};

use crate::error::{Result, internal, rejected};
use crate::gpu::versions;
use crate::llvm;

pub const DIALECT_TRIPLE: &str = "nvptx64-nvidia-nvcl";

unsafe extern "C" {
    safe fn LLVMInitializeNVPTXTargetInfo();
    safe fn LLVMInitializeNVPTXTarget();
    safe fn LLVMInitializeNVPTXTargetMC();
    safe fn LLVMInitializeNVPTXAsmPrinter();
    safe fn LLVMInitializeX86TargetInfo();
    safe fn LLVMInitializeX86Target();
    safe fn LLVMInitializeX86TargetMC();
    safe fn LLVMInitializeX86AsmPrinter();
    safe fn LLVMInitializeX86AsmParser();
}

pub struct Machine(TargetMachine);

impl Machine {
    /// Machines are kept for good: each takes long to set up, and a worker sees only a few.
    pub fn of(target: Target) -> Result<&'static Self> {
        thread_local! {
            static MADE: RefCell<HashMap<Target, &'static Machine>> = RefCell::default();
        }
        MADE.with_borrow_mut(|made| match made.entry(target) {
            Entry::Occupied(entry) => Ok(*entry.get()),
            Entry::Vacant(entry) => Ok(*entry.insert(Box::leak(Box::new(Self::new(target, None)?)))),
        })
    }

    /// For an architecture that may have a suffix, and so more instructions.
    pub fn exactly(architecture: Architecture) -> Result<Self> {
        Self::new(architecture.target(), Some(architecture.to_string()))
    }

    fn new(target: Target, exact: Option<String>) -> Result<Self> {
        static NVPTX: Once = Once::new();
        static X86: Once = Once::new();
        let (triple, processor, features) = match target {
            Target::Cuda { arch, cuda, .. } => {
                NVPTX.call_once(|| {
                    LLVMInitializeNVPTXTargetInfo();
                    LLVMInitializeNVPTXTarget();
                    LLVMInitializeNVPTXTargetMC();
                    LLVMInitializeNVPTXAsmPrinter();
                });
                let processor = versions::processor(arch).ok_or_else(|| rejected!("the GPU is older than Volta"))?;
                let features =
                    versions::features(cuda).ok_or_else(|| rejected!("the driver is older than CUDA 11.7"))?;
                ("nvptx64-nvidia-cuda", exact.unwrap_or(processor), features)
            }
            Target::Cpu { level } => {
                X86.call_once(|| {
                    LLVMInitializeX86TargetInfo();
                    LLVMInitializeX86Target();
                    LLVMInitializeX86TargetMC();
                    LLVMInitializeX86AsmPrinter();
                    LLVMInitializeX86AsmParser();
                });
                let processor = match level {
                    CpuLevel::V2 => "x86-64-v2",
                    CpuLevel::V3 => "x86-64-v3",
                    CpuLevel::V4 => "x86-64-v4",
                };
                ("x86_64-unknown-linux-gnu", processor.to_owned(), String::new())
            }
        };
        let triple = TargetTriple::create(triple);
        let target = targets::Target::from_triple(&triple).map_err(|error| internal!("{error}"))?;
        let level = OptimizationLevel::Aggressive;
        let machine =
            target.create_target_machine(&triple, &processor, &features, level, RelocMode::PIC, CodeModel::Small);
        machine.map(Self).ok_or_else(|| internal!("LLVM has no target {processor}"))
    }

    /// Gives a module this machine's triple and data layout.
    pub fn adopt(&self, module: &Module) {
        module.set_triple(&self.0.get_triple());
        module.set_data_layout(&self.0.get_target_data().get_data_layout());
    }

    /// Runs LLVM's passes, written as for `opt -passes`.
    pub fn run(&self, module: &Module, pipeline: &str) -> Result<()> {
        module.run_passes(pipeline, &self.0, PassBuilderOptions::create()).map_err(|error| internal!("{error}"))
    }

    pub fn emit(&self, module: &Module, file: FileType) -> Result<Vec<u8>> {
        let buffer = self.0.write_to_memory_buffer(module, file).map_err(|error| internal!("{error}"))?;
        llvm::check(true)?;
        Ok(buffer.as_slice().to_vec())
    }
}

//! Cuts a module into a piece for each name.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, anyhow};
use inkwell::OptimizationLevel;
use inkwell::attributes::AttributeLoc;
use inkwell::context::Context;
use inkwell::memory_buffer::MemoryBuffer;
use inkwell::module::{Linkage, Module};
use inkwell::passes::PassBuilderOptions;
use inkwell::targets::{CodeModel, InitializationConfig, RelocMode, Target, TargetMachine};
use inkwell::values::GlobalValue;

use crate::mangling;

/// A module, and the symbols that it defines.
pub struct Piece {
    pub symbols: Vec<String>,
    pub bitcode: Vec<u8>,
}

impl Piece {
    pub fn definitions(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.symbols.iter().map(|symbol| (symbol.as_str(), self.bitcode.as_slice()))
    }
}

pub fn initialize() {
    Target::initialize_nvptx(&InitializationConfig::default());
}

pub fn split(bitcode: &[u8]) -> Result<Vec<Piece>> {
    let context = Context::create();
    let buffer = MemoryBuffer::create_from_memory_range_copy(bitcode, "builtins");
    let module = Module::parse_bitcode_from_buffer(&buffer, &context).map_err(|error| anyhow!("{error}"))?;
    // Both devices use the code, at whatever level of their hardware.
    for function in module.get_functions() {
        for key in ["target-cpu", "target-features", "stack-protector-buffer-size"] {
            function.remove_string_attribute(AttributeLoc::Function, key);
        }
    }
    module.set_source_file_name("");

    let mut groups: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for (symbol, value) in exports(&module) {
        // The sources make a function weak only to keep clang from copying it into its callers.
        value.set_linkage(Linkage::External);
        groups.entry(mangling::split(&symbol).0.to_owned()).or_default().push(symbol);
    }

    let triple = module.get_triple();
    let machine = Target::from_triple(&triple)
        .map_err(|error| anyhow!("{error}"))?
        .create_target_machine(&triple, "", "", OptimizationLevel::None, RelocMode::Default, CodeModel::Default)
        .ok_or_else(|| anyhow!("LLVM has no target machine for {triple}"))?;
    let mut pieces = Vec::new();
    halve(module, &groups.into_values().collect::<Vec<_>>(), &machine, &mut pieces)?;
    Ok(pieces)
}

fn exports<'c>(module: &Module<'c>) -> impl Iterator<Item = (String, GlobalValue<'c>)> {
    let values = module.get_functions().map(|function| function.as_global_value()).chain(module.get_globals());
    values
        .filter(|value| !value.is_declaration() && matches!(value.get_linkage(), Linkage::External | Linkage::WeakAny))
        .map(|value| (value.get_name().to_string_lossy().into_owned(), value))
}

/// Drops all that `groups` do not need, and goes on with each half of them. Copying the whole module for each group
/// would take quadratic time.
fn halve(module: Module, groups: &[Vec<String>], machine: &TargetMachine, pieces: &mut Vec<Piece>) -> Result<()> {
    let kept: HashSet<&String> = groups.iter().flatten().collect();
    for (_, value) in exports(&module).filter(|(symbol, _)| !kept.contains(symbol)) {
        value.set_linkage(Linkage::AvailableExternally);
    }
    module
        .run_passes("elim-avail-extern,globaldce", machine, PassBuilderOptions::create())
        .map_err(|error| anyhow!("{error}"))?;
    match groups {
        [] => {}
        [symbols] => {
            let bitcode = module.write_bitcode_to_memory().as_slice().to_vec();
            pieces.push(Piece { symbols: symbols.clone(), bitcode });
        }
        _ => {
            let (first, second) = groups.split_at(groups.len() / 2);
            halve(module.clone(), first, machine, pieces)?;
            halve(module, second, machine, pieces)?;
        }
    }
    Ok(())
}

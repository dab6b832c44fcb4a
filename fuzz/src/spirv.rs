//! SPIR-V: the outline that the library takes, and the compiler's reader, up to LLVM's verifier.

use ferrule_format::spirv::Outline;
use inkwell::context::Context;

pub fn check(bytes: &[u8]) {
    let Ok(outline) = Outline::read(bytes) else { return };
    assert!(outline.constants.iter().all(|constant| constant.size <= 8 && outline.constant(constant.id).is_some()));

    // The header's last word has no meaning, so it chooses what the caller would.
    let choice = u64::from(u32::from_le_bytes(bytes.as_chunks().0[4]));
    let constants = outline.constants.iter().filter(|_| choice > 1);
    let constants: Vec<_> =
        constants.map(|constant| (constant.id, choice >> 2 & (u64::MAX >> (64 - 8 * constant.size)))).collect();
    match ferrule_spirv::read(&Context::create(), bytes, &constants, &|_| choice % 2 == 0) {
        Ok(module) => drop(ferrule_ir::Module::of(&module).verify()),
        Err(error) => assert!(!error.to_string().is_empty()),
    };
}

/// Damages the first `size` bytes in place, and gives their new size. Changing bytes seldom leaves a module whose
/// instructions fill it, so for three seeds in four this changes whole instructions.
pub fn mutate(bytes: &mut [u8], size: usize, seed: u32) -> Option<usize> {
    let damaged = ferrule_producers::damage(&bytes[..size], seed.into()).filter(|_| !seed.is_multiple_of(4))?;
    bytes.get_mut(..damaged.len())?.copy_from_slice(&damaged);
    Some(damaged.len())
}

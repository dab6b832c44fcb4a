//! Names the symbols, and prints PTX.

use inkwell::module::Module;
use inkwell::targets::FileType;

use crate::error::Result;
use crate::llvm;
use crate::machine::Machine;
use crate::unit::Unit;

pub fn name(unit: &mut Unit) -> Result<()> {
    // A program's names may be anything in SPIR-V, and only the kernel's is of use, to profilers.
    let module = unit.module();
    let globals = module.definitions().into_iter().chain(module.variables());
    globals.enumerate().for_each(|(index, global)| global.set_name(&format!("g{index}_")));
    let plain = unit.info.name.chars().take(200).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    unit.code.symbol = "cl_".chars().chain(plain).collect();
    unit.kernel.set_name(&unit.code.symbol);
    Ok(())
}

pub fn run(unit: &mut Unit) -> Result<()> {
    unit.code.image = print(unit.machine, &unit.owner)?;
    Ok(())
}

pub fn print(machine: &Machine, module: &Module) -> Result<Vec<u8>> {
    // There is no library to call for conversions between floats and `long long`.
    let options = [(c"expand-fp-convert-bits", c"64")];
    let mut ptx = llvm::with_options(&options, || machine.emit(module, FileType::Assembly))?;
    sign_equalities(&mut ptx);
    Ok(ptx)
}

/// To the assembler a loop that ends on an untyped test counts unsigned, and it then unrolls with a turn of
/// instructions that are almost never needed, but always issued.
fn sign_equalities(ptx: &mut [u8]) {
    for line in ptx.split_mut(|&byte| byte == b'\n') {
        if [b"\tsetp.ne.b32", b"\tsetp.eq.b32"].iter().any(|start| line.starts_with(*start)) {
            line["\tsetp.ne.".len()] = b's';
        }
    }
}

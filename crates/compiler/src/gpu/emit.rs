//! Names the symbols, and prints PTX.

use ferrule_format::{ENTRY_PREFIX, Target};
use inkwell::module::Module;
use inkwell::targets::FileType;

use crate::error::Result;
use crate::machine::Machine;
use crate::unit::Unit;
use crate::{lines, llvm};

/// The property of a kernel whose loads from global memory are to bring their whole line into the second-level cache.
pub const FETCHES_AHEAD: &str = "ferrule.fetches-ahead";

pub fn name(unit: &mut Unit) -> Result<()> {
    // A program's names may be anything in SPIR-V, and only the kernel's is of use, to profilers.
    let module = unit.module();
    let globals = module.definitions().into_iter().chain(module.variables());
    globals.enumerate().for_each(|(index, global)| global.set_name(&format!("g{index}_")));
    let plain = unit.info.name.chars().take(200).map(|c| if c.is_ascii_alphanumeric() { c } else { '_' });
    unit.code.symbol = ENTRY_PREFIX.chars().chain(plain).collect();
    unit.kernel.set_name(&unit.code.symbol);
    lines::renew(module);
    Ok(())
}

pub fn run(unit: &mut Unit) -> Result<()> {
    unit.code.image = print(unit.machine, &unit.owner)?;
    unit.code.private_size = frames(&String::from_utf8_lossy(&unit.code.image));
    if unit.kernel.property(FETCHES_AHEAD).is_some() && matches!(unit.target, Target::Cuda { arch: 75.., .. }) {
        unit.code.image = fetching_ahead(&unit.code.image);
    }
    Ok(())
}

/// LLVM has no way to say this.
fn fetching_ahead(ptx: &[u8]) -> Vec<u8> {
    let hinted = |line: &[u8]| {
        let load = [&b"\tld.global.nc."[..], b"\tld.global."].into_iter().find(|load| line.starts_with(load));
        load.map_or_else(|| line.to_vec(), |load| [load, b"L2::128B.", &line[load.len()..]].concat())
    };
    ptx.split_inclusive(|&byte| byte == b'\n').flat_map(hinted).collect()
}

/// The bytes of private variables that stay in memory, which LLVM declares as `__local_depotN[BYTES]`.
fn frames(ptx: &str) -> u32 {
    let size = |rest: &str| rest.split_once('\n')?.0.strip_suffix("];")?.split_once('[')?.1.parse::<u32>().ok();
    ptx.split(".b8 \t__local_depot").skip(1).filter_map(size).fold(0, u32::saturating_add)
}

pub fn print(machine: &Machine, module: &Module) -> Result<Vec<u8>> {
    // There is no library to call for conversions between floats and `long long`.
    let options = [(c"expand-fp-convert-bits", c"64"), llvm::LINEAR_PREPARATION];
    let mut ptx = llvm::with_options(&options, || machine.emit(module, FileType::Assembly))?;
    sign_equalities(&mut ptx);
    Ok(super::narrow_stores::rewrite(&ptx))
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

//! The built-in kernels. Their source is in `src/built_in`, and the library holds the pack that is made of it.

use std::sync::{Arc, LazyLock};

use ferrule_cache::Compiler;
use ferrule_format::Module;
use ferrule_format::binary::Products;
use ferrule_format::pack::Pack;
use ferrule_format::protocol::{Action, Build, Built, Input};

use super::compiled::Compiled;
use super::platform::Device;
use crate::error::Result;

static PACK: LazyLock<Pack> =
    LazyLock::new(|| Pack::read(include_bytes!("../built_in/kernels.pack")).expect("the library's pack is whole"));

pub fn names() -> &'static [String] {
    &PACK.kernels
}

/// The kernels of a list with semicolons, and no others.
pub fn select(device: &Arc<Device>, list: &str) -> Result<Arc<Compiled>> {
    let wanted: Vec<_> = list.split(';').map(str::trim).filter(|name| !name.is_empty()).collect();
    ensure!(!wanted.is_empty(), CL_INVALID_VALUE, "the list of built-in kernels is empty");
    for name in &wanted {
        ensure!(names().iter().any(|known| known == name), CL_INVALID_VALUE, "there is no built-in kernel {name:?}");
    }
    let Products { module, code } = unpack(&PACK, device)?;
    let kept: Vec<_> =
        (0..module.kernels.len()).filter(|&index| wanted.contains(&&*module.kernels[index].name)).collect();
    let code = code.into_iter().filter_map(|(index, code)| Some((kept.binary_search(&index).ok()?, code))).collect();
    let kernels = kept.iter().map(|&index| module.kernels[index].clone()).collect();
    let built = Built { module: Module { kernels, ..module }, log: String::new() };
    Ok(Compiled::new(device.clone(), Arc::new(built), code))
}

/// A GPU takes the pack's PTX, and so needs no compiler. The CPU's code is made from its IR.
pub(super) fn unpack(pack: &Pack, device: &Device) -> Result<Products> {
    let toolchain = device.toolchain();
    let binary = pack.unpack(&toolchain).map_err(|why| error!(CL_OUT_OF_RESOURCES, "the library's pack: {why}"))?;
    if let Some(products) = binary.products {
        return Ok(products);
    }
    let (input, target) = (Input::Modules(vec![binary.bitcode.into()]), toolchain.target);
    let build = Build { action: Action::Build, input, options: Default::default(), target, directory: "/".into() };
    let built = Compiler::global().build(&build);
    let built = built.map_err(|failure| error!(CL_OUT_OF_RESOURCES, "the library's kernels don't build: {failure}"))?;
    Ok(Products { module: built.module.clone(), code: Vec::new() })
}

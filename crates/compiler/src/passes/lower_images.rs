//! Compiles a kernel for the forms of its images and samplers.
//!
//! Each of those arguments becomes a constant, from which the builtin library takes the format and the place of the
//! descriptor. Its long functions are inlined last, when their arguments are known, so that a read costs the compiler
//! and the device only the few instructions of its own case.

use ferrule_format::ArgumentKind;
use ferrule_format::abi::Layout;
use ferrule_format::image::{self, Sampling};

use super::primitives::LAUNCH;
use crate::error::{Result, internal, rejected};
use crate::ir::{Builder, Opcode, Place, Value};
use crate::unit::Unit;

/// `float4 (uint offset, uint axes, float x, float y, float z)`: a read through the texture at that offset of the
/// argument block. `axes` is a literal, 2 or 3.
pub const TEXTURE: &str = "__ferrule_texture";

/// Whether the function is left for [`expand`] to inline.
pub fn is_deferred(function: Value) -> bool {
    function.name().starts_with("__image_")
}

/// `forms` has one for each argument, or none to stand for the usual ones.
pub fn bind(unit: &mut Unit, forms: &[u64]) -> Result<()> {
    let arguments = &unit.info.arguments;
    let forms = match forms.len() {
        0 => image::usual_forms(arguments, unit.target.family()).collect(),
        count if count == arguments.len() => forms.to_vec(),
        _ => return Err(rejected!("the forms are not of a launch of '{}'", unit.info.name)),
    };
    let layout = Layout::of(arguments);
    // Until `expand` knows better, the kernel may read any texture.
    let is_image = |index: usize| matches!(arguments[index].kind, ArgumentKind::Image { .. });
    let textured = (0..forms.len()).filter(|&index| is_image(index) && image::is_textured(forms[index]));
    unit.code.textures = textured.flat_map(|index| Sampling::ALL.map(|sampling| (index, sampling))).collect();
    for (index, parameter) in unit.kernel.parameters().into_iter().enumerate() {
        let handle = match arguments[index].kind {
            ArgumentKind::Image { .. } => image::handle(forms[index], layout.offsets[index]),
            ArgumentKind::Sampler => forms[index],
            _ => continue,
        };
        let builder = Builder::before(unit.kernel.entry().start());
        parameter.replace_uses(builder.cast(Opcode::LLVMIntToPtr, unit.context().i64(handle), parameter.ty()));
    }
    Ok(())
}

pub fn expand(unit: &mut Unit) -> Result<()> {
    let module = unit.module();
    let deferred: Vec<_> = module.definitions().into_iter().filter(|&function| is_deferred(function)).collect();
    if deferred.is_empty() {
        unit.code.textures.clear();
        return Ok(());
    }
    // From the kernel downwards, since inlining a call makes the arguments of the next ones constant.
    let outermost = || {
        let calls = deferred.iter().flat_map(|function| function.calls());
        Some(Vec::from_iter(calls.filter(|call| !is_deferred(call.function())))).filter(|calls| !calls.is_empty())
    };
    while let Some(calls) = outermost() {
        if !calls.into_iter().all(Value::inline) {
            return Err(internal!("an image function cannot be inlined"));
        }
    }
    unit.run_llvm("globaldce,function(sroa,early-cse,simplifycfg)")?;

    // Descriptors can then be loaded once, ahead of the branches and loops that use them.
    let layout = Layout::of(&unit.info.arguments);
    for call in module.calls_of(LAUNCH) {
        call.add_attribute(Place::Result, "dereferenceable", layout.size as u64);
    }
    let reads = module.calls_of(TEXTURE);
    reads.iter().copied().chain(module.function(TEXTURE)).for_each(Value::mark_pure);
    // An offset is not a constant in a kernel that chooses among its images or samplers as it runs.
    unit.code.textures.retain(|&(index, sampling)| {
        let offset = sampling.offset(&layout, index) as u64;
        reads.iter().any(|read| read.operand(0).as_u64().is_none_or(|known| known == offset))
    });
    Ok(())
}

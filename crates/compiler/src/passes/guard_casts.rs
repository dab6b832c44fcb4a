//! Gives a value to the cast of a float that is out of an integer's range, by leaving casts to the builtins.
//!
//! OpenCL leaves that value to the device, and programs clamp it afterwards. To LLVM it is poison, so where unrolling
//! or a variant showed it the float, it would delete the code that uses the integer.

use super::reproducible;
use crate::error::Result;
use crate::ir::{Builder, Module, Opcode, Place, Type, Value};
use crate::unit::Unit;

/// The property of the functions in which clang has written each cast as LLVM's saturating conversion.
const FROM_CLANG: &str = "ferrule.casts-saturate";

/// Tells those conversions from the ones that other languages mean as LLVM defines them.
pub fn mark(module: Module) {
    module.definitions().into_iter().for_each(|function| function.set_property(Place::Function, FROM_CLANG, ""));
}

pub fn run(unit: &mut Unit) -> Result<()> {
    let is_reproducible = reproducible::is_requested(unit.module());
    for cast in unit.module().instructions() {
        let Some(signed) = is_signed_cast(cast) else { continue };
        let (builder, float, ty) = (Builder::before(cast), cast.operand(0), cast.ty());
        cast.replace(match ty.lanes() {
            _ if is_reproducible => saturate(&builder, float, ty, signed),
            None => convert(&builder, float, ty, signed),
            Some(lanes) => (0..lanes).map(|lane| unit.context().i32(lane)).fold(ty.poison(), |vector, lane| {
                let element = convert(&builder, builder.extract_lane(float, lane), ty.scalar(), signed);
                builder.insert_lane(vector, element, lane)
            }),
        });
    }
    Ok(())
}

/// `None` for all but a cast from floats to integers.
fn is_signed_cast(value: Value) -> Option<bool> {
    let callee = value.callee().filter(|_| value.function().property(FROM_CLANG).is_some()).map(Value::name);
    let is = |opcode, name| value.is(opcode) || callee.as_ref().is_some_and(|callee| callee.starts_with(name));
    let signed = is(Opcode::LLVMFPToSI, "llvm.fptosi.sat.");
    (signed || is(Opcode::LLVMFPToUI, "llvm.fptoui.sat.")).then_some(signed)
}

/// Saturates at 32 or 64 bits, as a GPU's instructions do, and cuts a narrower integer from that.
fn convert<'c>(builder: &Builder<'c>, float: Value<'c>, to: Type<'c>, signed: bool) -> Value<'c> {
    let context = builder.context();
    let (bits, name) = match to.bits() {
        ..=32 => (32, "int"),
        33..=64 => (64, "long"),
        _ => return saturate(builder, float, to, signed),
    };
    let function = format!("convert_{}{name}", if signed { "" } else { "u" });
    let (from, letter) = if float.ty() == context.double() { (context.double(), 'd') } else { (context.float(), 'f') };
    let float = if float.ty() == from { float } else { builder.cast(Opcode::LLVMFPExt, float, from) };
    let whole = builder.call_named(&format!("_Z{}{function}{letter}", function.len()), context.int(bits), &[float]);
    builder.resize(whole, to, signed)
}

/// LLVM's own conversion that saturates, and gives zero for NaN. It is slow on both devices.
pub fn saturate<'c>(builder: &Builder<'c>, float: Value<'c>, to: Type<'c>, signed: bool) -> Value<'c> {
    builder.intrinsic(if signed { "llvm.fptosi.sat" } else { "llvm.fptoui.sat" }, &[to, float.ty()], &[float])
}

//! Writes reads through textures in PTX. Until here they are calls, which variants are free to move and repeat.

use crate::error::Result;
use crate::ir::Builder;
use crate::passes::lower_images::TEXTURE;
use crate::passes::primitives;
use crate::unit::Unit;

const PLANE: &str = "tex.2d.v4.f32.f32 {$0, $1, $2, $3}, [$4, {$5, $6}];";
const VOLUME: &str = "tex.3d.v4.f32.f32 {$0, $1, $2, $3}, [$4, {$5, $6, $7, $7}];";

pub fn run(unit: &mut Unit) -> Result<()> {
    let context = unit.context();
    for call in unit.module().calls_of(TEXTURE) {
        let builder = Builder::before(call);
        let offset = builder.resize(call.operand(0), context.int(64), false);
        let texture =
            builder.load(context.int(64), builder.index(context.int(8), primitives::launch(&builder), offset));
        texture.mark_invariant();
        let (code, axes) = if call.operand(1).as_u64() == Some(3) { (VOLUME, 3) } else { (PLANE, 2) };
        let operands = [&[texture], &call.arguments()[2..][..axes]].concat();
        let (constraints, result) =
            (format!("=f,=f,=f,=f,l{}", ",f".repeat(axes)), context.structure(&[context.float(); 4]));
        let read = builder.assembly(code, &constraints, false, result, &operands);
        read.mark_pure();
        call.replace((0..4).fold(call.ty().poison(), |channels, lane| {
            builder.insert_lane(channels, builder.extract_field(read, lane), context.i32(lane))
        }));
    }
    Ok(())
}

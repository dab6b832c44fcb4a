//! Writes reads through textures in PTX. Until here they are calls, which variants are free to move and repeat.

use crate::error::Result;
use crate::ir::Builder;
use crate::passes::lower_images::TEXTURE;
use crate::passes::primitives;
use crate::unit::Unit;

const READ: &str = "tex.2d.v4.f32.f32 {$0, $1, $2, $3}, [$4, {$5, $6}];";

pub fn run(unit: &mut Unit) -> Result<()> {
    let context = unit.context();
    for call in unit.module().calls_of(TEXTURE) {
        let builder = Builder::before(call);
        let offset = builder.resize(call.operand(0), context.int(64), false);
        let texture =
            builder.load(context.int(64), builder.index(context.int(8), primitives::launch(&builder), offset));
        texture.mark_invariant();
        let (result, operands) =
            (context.structure(&[context.float(); 4]), [texture, call.operand(1), call.operand(2)]);
        let read = builder.assembly(READ, "=f,=f,=f,=f,l,f,f", false, result, &operands);
        read.mark_pure();
        call.replace((0..4).fold(call.ty().poison(), |channels, lane| {
            builder.insert_lane(channels, builder.extract_field(read, lane), context.i32(lane))
        }));
    }
    Ok(())
}

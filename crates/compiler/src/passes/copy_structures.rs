//! Makes the structures that a kernel takes by value read-only, so that they can be read where they lie in the block.
//! A kernel that changes one gets a private copy.

use super::lower_arguments::BLOCK_ALIGN;
use super::pointers;
use crate::error::Result;
use crate::ir::{Builder, Place};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let kernel = unit.kernel;
    let builder = Builder::before(kernel.entry().start());
    for (index, argument) in (0..).zip(&unit.info.arguments) {
        let (parameter, place) = (kernel.parameter(index), Place::Parameter(index));
        let Some(structure) = kernel.attribute(place, "byval") else { continue };
        let (size, align) = argument.kind.slot();
        let (size, align, block_align) = (size as u64, align as u32, BLOCK_ALIGN.min(align as u32));
        if align > block_align || !pointers::uses(parameter).only_reads() {
            let copy = builder.alloca(structure.ty());
            copy.set_alignment(align);
            parameter.replace_uses(copy);
            builder.copy(copy, align, parameter, block_align, unit.context().i64(size));
        }

        kernel.remove_attribute(place, "byval");
        for (name, value) in
            [("noalias", 0), ("readonly", 0), ("align", block_align.into()), ("dereferenceable", size.max(1))]
        {
            kernel.add_attribute(place, name, value);
        }
    }
    Ok(())
}

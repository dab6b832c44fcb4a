//! Finds program-scope variables in the runtime's block of them.

use std::mem::offset_of;

use ferrule_format::abi::Launch;

use super::primitives;
use crate::error::Result;
use crate::front::variables;
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    for variable in unit.module().variables() {
        if let Some(offset) = variables::offset(variable) {
            primitives::replace_variable(variable, |builder| {
                let field = builder.offset(primitives::launch(builder), offset_of!(Launch, variables) as u64);
                let block = builder.load(variable.ty(), field);
                block.mark_invariant();
                builder.offset(block, offset)
            });
        }
    }
    Ok(())
}

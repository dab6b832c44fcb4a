//! Makes a work-item a thread, and a work-group a block.

use crate::error::Result;
use crate::ir::{Builder, Opcode, Place};
use crate::passes::describe_work_items;
use crate::passes::primitives::{BARRIER, GRID_GROUP, LOCAL_ID, LOCAL_SIZE, SUB_GROUP_BARRIER, dimension};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let module = unit.module();
    describe_work_items::expand_grid_ids(module);
    describe_work_items::bound_local_ids(unit);
    for (primitive, register) in [(LOCAL_ID, "tid"), (LOCAL_SIZE, "ntid"), (GRID_GROUP, "ctaid")] {
        for call in module.calls_of(primitive) {
            let name = format!("llvm.nvvm.read.ptx.sreg.{register}.{}", ["x", "y", "z"][dimension(call)]);
            let read = Builder::before(call).intrinsic(&name, &[], &[]);
            read.set_metadata("range", call.metadata("range"));
            call.replace(read);
        }
    }
    for call in module.calls_of(BARRIER) {
        Builder::before(call).intrinsic("llvm.nvvm.barrier.cta.sync.aligned.all", &[], &[unit.context().i32(0)]);
        call.erase();
    }
    for call in module.calls_of(SUB_GROUP_BARRIER) {
        // A variant may cut a warp into several sub-groups. Its blocks have one dimension.
        let (builder, context, size) =
            (Builder::before(call), unit.context(), unit.info.required_sub_group_size.unwrap_or(32));
        let first = builder.and(builder.intrinsic("llvm.nvvm.read.ptx.sreg.tid.x", &[], &[]), context.i32(32 - size));
        let lanes = builder.binary(Opcode::LLVMShl, context.i32(u32::MAX >> (32 - size)), first);
        builder.intrinsic("llvm.nvvm.bar.warp.sync", &[], &[lanes]);
        call.erase();
    }
    if let Some([x, y, z]) = unit.info.required_group_size {
        // The assembler fits the kernel's registers to this.
        let bound = if unit.info.uniform_groups { "nvvm.reqntid" } else { "nvvm.maxntid" };
        unit.kernel.set_property(Place::Function, bound, &format!("{x},{y},{z}"));
    }
    unit.code.sub_group_size = 32;
    Ok(())
}

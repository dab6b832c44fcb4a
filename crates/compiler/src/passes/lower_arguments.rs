//! Replaces the kernel with a function of no parameters that loads them from the argument block.

use ferrule_format::ArgumentKind;
use ferrule_format::abi::Layout;

use super::primitives;
use crate::error::{Result, internal};
use crate::front::{MAX_REGISTERS, UNOPTIMISED};
use crate::gpu::emit::FETCHES_AHEAD;
use crate::ir::{Builder, Opcode, Place, Value};
use crate::unit::Unit;

/// The alignment that a block is sure to have. A GPU's parameter space has no more.
pub const BLOCK_ALIGN: u32 = 16;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, context, kernel) = (unit.module(), unit.context(), unit.kernel);
    let entry = module.add_function("kernel", context.void().function(&[]));
    entry.add_attribute(Place::Function, "convergent", 0);
    entry.add_attribute(Place::Function, "nounwind", 0);
    for key in [MAX_REGISTERS, UNOPTIMISED, FETCHES_AHEAD] {
        kernel.property(key).inspect(|value| entry.set_property(Place::Function, key, value));
    }
    let builder = Builder::at_end(entry.append_block());
    let block = primitives::launch(&builder);
    let layout = Layout::of(&unit.info.arguments);

    let mut arguments = Vec::new();
    for ((index, argument), &offset) in (0..).zip(&unit.info.arguments).zip(&layout.offsets) {
        let parameter = kernel.parameter(index);
        let (_, align) = argument.kind.slot();
        let (address, known_align) = (builder.offset(block, offset as u64), BLOCK_ALIGN.min(align as u32));
        let load = |ty| {
            let value = builder.load(ty, address);
            value.set_alignment(known_align);
            value.mark_invariant();
            value
        };
        arguments.push(match argument.kind {
            _ if !parameter.is_used() => parameter.ty().zero(),
            ArgumentKind::Local { align } => {
                // The mask changes nothing, but shows the alignment.
                let offset = builder.and(load(context.int(32)), context.i32(!(align - 1)));
                builder.index(
                    context.int(8),
                    primitives::local_memory(&builder),
                    builder.resize(offset, context.int(64), false),
                )
            }
            // A structure.
            ArgumentKind::Value { .. } if parameter.ty().space().is_some() => address,
            _ => load(parameter.ty()),
        });
    }
    let call = builder.call(kernel, &arguments);
    builder.ret_void();
    if !call.inline() {
        return Err(internal!("the kernel cannot be inlined into its entry point"));
    }
    kernel.delete_function();
    if Layout::spilled(layout.size) {
        // Thousands of values that are all live at once take a register allocator seconds.
        for load in arguments.into_iter().filter(|value| value.is(Opcode::LLVMLoad) && value.has_one_use()) {
            load.users().into_iter().filter(|user| !user.is(Opcode::LLVMPHI)).for_each(|user| load.move_before(user));
        }
    }
    // `restrict` holds for the whole launch, and not only from here on.
    module.calls_of("llvm.experimental.noalias.scope.decl").into_iter().for_each(Value::erase);
    unit.kernel = entry;
    Ok(())
}

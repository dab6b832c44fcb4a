//! Gives the kernel its one parameter, the argument block, and its dynamic shared memory.

use ferrule_format::abi::{Layout, MAX_ALIGN};

use crate::error::Result;
use crate::front::kernels::KERNEL_CONVENTION;
use crate::ir::{Builder, Place, space};
use crate::passes::lower_arguments::BLOCK_ALIGN;
use crate::passes::primitives::{self, LAUNCH, LOCAL_MEMORY};
use crate::unit::Unit;

pub fn run(unit: &mut Unit) -> Result<()> {
    let (module, context) = (unit.module(), unit.context());
    let calls = module.calls_of(LOCAL_MEMORY);
    if !calls.is_empty() {
        let memory = module.add_variable("local_memory", context.bytes(0), space::LOCAL);
        memory.set_alignment(MAX_ALIGN as u32);
        calls.into_iter().for_each(|call| call.replace(memory));
    }

    let (size, generic) = (Layout::of(&unit.info.arguments).size_for(&unit.code), context.pointer(space::GENERIC));
    let (calls, place) = (module.calls_of(LAUNCH), Place::Parameter(0));
    if Layout::spilled(size) {
        let global = context.pointer(space::GLOBAL);
        let addresses = calls.into_iter().map(|call| {
            let builder = Builder::before(call);
            let address = builder.call_named("block_address", global, &[]);
            call.replace(builder.cast_pointer(address, generic));
            address
        });
        unit.kernel = primitives::bind_to_parameter(unit.kernel, global, &addresses.collect::<Vec<_>>());
    } else {
        unit.kernel = primitives::bind_to_parameter(unit.kernel, generic, &calls);
        unit.kernel.add_type_attribute(place, "byval", context.bytes(size as u64));
        // Else each thread would copy the block wherever its address is taken.
        unit.kernel.set_property(place, "nvvm.grid_constant", "");
    }
    unit.kernel.add_attribute(place, "align", BLOCK_ALIGN.into());
    unit.kernel.set_convention(KERNEL_CONVENTION);
    Ok(())
}

//! Living in other people's processes, and across releases.

mod allocation;
mod cuda;
mod fixtures;
mod handles;
mod host;
mod life;
mod neighbours;
mod process;
mod soak;

use crate::support::{assemble, each_device};

#[test]
fn a_kernels_name_stays_text_whatever_it_holds() {
    for name in ["a b", "k() { trap; } .entry j", "line\n.version 1.0", "%r1", "0", "größe", "memcpy"] {
        let module = assemble(
            &format!(
                "OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
                OpEntryPoint Kernel %k \"{name}\"
                %void = OpTypeVoid %int = OpTypeInt 32 0 %pointer = OpTypePointer CrossWorkgroup %int
                %type = OpTypeFunction %void %pointer %seven = OpConstant %int 7
                %k = OpFunction %void None %type %out = OpFunctionParameter %pointer
                %entry = OpLabel OpStore %out %seven OpReturn OpFunctionEnd"
            ),
            "spv1.0",
        );
        each_device(|d| {
            let out = d.zeroed::<i32>(1);
            d.run(&d.build_il(&module, ""), name, 1, &[&out]);
            assert_eq!(d.read::<i32>(&out), [7], "{name:?}");
        });
    }
}

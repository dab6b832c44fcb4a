//! A module that cannot be run fails its build, with a log that says why.

use ferrule_client::Program;
use ferrule_client::sys::CL_BUILD_PROGRAM_FAILURE;

use super::Module;
use crate::support::{assemble, code, each_device};

#[track_caller]
fn refused(il: &[u8], reason: &str) {
    each_device(|d| {
        let program = Program::from_il(&d.context, il).unwrap();
        assert_eq!(code(program.build("")), CL_BUILD_PROGRAM_FAILURE, "{reason}");
        let log = program.log(d.device).unwrap();
        assert!(log.contains(reason), "{log:?} does not say {reason:?}");
    });
}

const EMPTY: Module = Module { needs: "", annotations: "", declarations: "", body: "" };

#[test]
fn what_is_not_supported_is_named() {
    for (module, name) in [
        (Module { needs: "OpCapability Pipes", ..EMPTY }, "capability Pipes"),
        (Module { needs: "OpCapability DeviceEnqueue", ..EMPTY }, "capability DeviceEnqueue"),
        (Module { needs: "%glsl = OpExtInstImport \"GLSL.std.450\"", ..EMPTY }, "GLSL.std.450"),
        (Module { annotations: "OpExecutionMode %k Initializer", ..EMPTY }, "execution mode Initializer"),
        (Module { annotations: "OpDecorate %i32_ptr ArrayStride 8", ..EMPTY }, "decoration ArrayStride"),
        (Module { declarations: "%queue = OpTypeQueue", ..EMPTY }, "OpTypeQueue"),
        (Module { declarations: "%p = OpTypePointer PushConstant %i32", ..EMPTY }, "storage class PushConstant"),
        (Module { body: "%slope = OpDPdx %f32 %n0", ..EMPTY }, "OpDPdx"),
        (Module { body: "OpControlBarrier %n1 %n1 %n0", ..EMPTY }, "execution scope Device"),
    ] {
        refused(&module.assemble(), name);
    }
}

#[test]
fn a_module_for_another_address_size_or_a_later_version_is_refused() {
    refused(&assemble("OpCapability Kernel OpMemoryModel Physical32 OpenCL", "spv1.0"), "Physical32");
    let mut later = EMPTY.assemble();
    later[5] = 7;
    refused(&later, "SPIR-V 1.7");
}

#[test]
fn code_that_has_no_meaning_is_refused() {
    let declarations = "%real = OpConstant %f32 1";
    for (body, reason) in [
        ("%x = OpIAdd %i32 %n1 %real", "is float, not i32"),
        ("%x = OpIAdd %i32 %n1 %nowhere", "is not a value"),
        ("%x = OpExtInst %f64 %std sin %real", "sin: its result cannot be double"),
        ("%x = OpExtInst %i32 %std sin %n1", "no sin for these operands"),
        ("%x = OpCompositeExtract %i32 %n1 0", "has no part 0"),
        ("%x = OpBitcast %i64 %n1", "cannot be reinterpreted"),
        ("OpBranch %entry %dead = OpLabel", "a branch to the first block"),
        (
            "%x = OpLoad %i32 %out %c = OpIEqual %bool %x %n0 OpBranchConditional %c %then %end
            %then = OpLabel %y = OpIAdd %i32 %x %x OpBranch %end
            %end = OpLabel OpStore %out %y",
            "does not dominate",
        ),
    ] {
        refused(&Module { declarations, body, ..EMPTY }.assemble(), reason);
    }
}

#[test]
fn a_module_cannot_import_the_compilers_own_functions() {
    for name in ["llvm.trap", "__ferrule_launch"] {
        let annotations = &format!("OpDecorate %f LinkageAttributes \"{name}\" Import");
        let declarations = "%none = OpTypeFunction %void %f = OpFunction %void None %none OpFunctionEnd";
        refused(&Module { annotations, declarations, ..EMPTY }.assemble(), "is reserved");
    }
}

#[test]
fn types_past_the_limits_are_refused() {
    let nest = |count, level: fn(usize) -> String| {
        let levels: String = (1..=count).map(|depth| format!("%t{depth} = {}\n", level(depth - 1))).collect();
        Module { declarations: &format!("%t0 = OpTypeStruct %i32 {levels}"), ..EMPTY }.assemble()
    };
    refused(&nest(2000, |inner| format!("OpTypeStruct %t{inner}")), "nest more than");
    refused(&nest(100, |inner| format!("OpTypeStruct %t{inner} %t{inner}")), "members");
    refused(&nest(100, |inner| format!("OpTypeArray %t{inner} %n9")), "too large");
}

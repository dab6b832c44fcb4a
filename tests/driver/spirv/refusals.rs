//! A module that cannot be run fails its build, with a log that says why.

use ferrule_client::Program;
use ferrule_client::sys::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_VALUE};

use super::Module;
use crate::support::{assemble, child, code, each_device};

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

/// Declares `%t0`, and then what `level` gives for each level and the one inside it.
fn nest(count: usize, level: fn(usize, usize) -> String) -> Vec<u8> {
    let levels: String = (1..=count).map(|depth| level(depth, depth - 1) + "\n").collect();
    let declarations = &format!("%t0 = OpTypeStruct %i32 %c0 = OpConstantComposite %t0 %n1 {levels}");
    Module { declarations, ..EMPTY }.assemble()
}

#[test]
fn small_modules_that_stand_for_huge_things_are_refused_within_little_memory() {
    let mut run = child(|| {
        refused(&nest(2000, |t, inner| format!("%t{t} = OpTypeStruct %t{inner}")), "nest more than");
        refused(&nest(100, |t, inner| format!("%t{t} = OpTypeStruct %t{inner} %t{inner}")), "members");
        refused(&nest(100, |t, inner| format!("%t{t} = OpTypeArray %t{inner} %n9")), "too large");
        let doubling = |t, i| format!("%t{t} = OpTypeArray %t{i} %n2 %c{t} = OpConstantComposite %t{t} %c{i} %c{i}");
        refused(&nest(35, doubling), "the constant has more than");

        let declarations = "%many = OpConstant %i32 60000 %most = OpConstant %i32 1000000000
            %huge = OpTypeArray %i32 %most %zeros = OpConstantNull %huge
            %loose = OpTypeStruct %i32 %row = OpTypeArray %loose %many %from = OpTypeArray %row %many
            %tight = OpTypeStruct %i32 %line = OpTypeArray %tight %many %to = OpTypeArray %line %many
            %null = OpConstantNull %from";
        for body in ["%x = OpCompositeInsert %huge %n1 %zeros 1", "%x = OpCopyLogical %to %null"] {
            let module = Module { annotations: "OpDecorate %tight CPacked", declarations, body, ..EMPTY };
            refused(&module.assemble(), "its composite has more than");
        }
    });
    run.env("FERRULE_COMPILER_MEMORY", "512M").env("FERRULE_COMPILER_TIMEOUT", "60").run();
}

#[test]
fn a_module_past_the_limits_on_size_and_ids_is_refused_unread() {
    let mut high_ids = EMPTY.assemble();
    high_ids[12..16].copy_from_slice(&((1_u32 << 24) + 1).to_le_bytes());
    // Zeros that are never touched take no memory.
    let mut large = vec![0; (512 << 20) + 4];
    large[..20].copy_from_slice(&EMPTY.assemble()[..20]);
    let mut run = child(|| {
        each_device(|d| {
            assert_eq!([&high_ids, &large].map(|il| code(Program::from_il(&d.context, il))), [CL_INVALID_VALUE; 2]);
        });
    });
    let log = run.env("FERRULE_LOG", "warn").run().stderr;
    assert!(log.contains("the limit is 16777216") && log.contains("the limit is 536870912"), "{log}");
}

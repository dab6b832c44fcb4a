//! Modules that import from each other, and from OpenCL C.

use ferrule_client::Program;
use ferrule_client::sys::{CL_LINK_PROGRAM_FAILURE, CL_SUCCESS};

use super::run;
use crate::api::programs::{compile, link};
use crate::support::{Producer, Rig, each_device, spirv};

/// An object from SPIR-V, or with no producer from source.
fn object(d: &Rig, producer: Option<Producer>, source: &str) -> Program {
    let program = match producer {
        Some(producer) => Program::from_il(&d.context, &spirv(producer, source, "--spirv-ext=+SPV_KHR_linkonce_odr")),
        None => Program::from_source(&d.context, source),
    };
    let program = program.unwrap();
    compile(&program, &[]).unwrap();
    program
}

/// Links a library and its user, from each pair of origins, and checks what the kernel `k` writes.
fn linked_pairs_write(library: &str, user: &str, expected: i32) {
    let origins = [None, Some(Producer::Clang22O2), Some(Producer::Translator15O0)];
    each_device(|d| {
        for (from, to) in origins.iter().flat_map(|&from| origins.map(|to| (from, to))) {
            let (linked, code) = link(d, c"", &[&object(d, from, library), &object(d, to, user)]);
            let linked = linked.unwrap();
            assert_eq!(code, CL_SUCCESS, "from {from:?} to {to:?}: {}", linked.log(d.device).unwrap());
            assert_eq!(run(d, &linked, &[0]), [expected], "from {from:?} to {to:?}");
        }
    });
}

#[test]
fn functions_and_variables_are_imported() {
    linked_pairs_write(
        "constant int scale = 6; int scaled(short n) { return n * scale; }",
        "extern constant int scale; int scaled(short); kernel void k(global int *out) { *out = scaled(-7) + scale; }",
        -36,
    );
}

#[test]
fn structures_cross_between_modules() {
    let declaration = "typedef struct { int a, b, c; } S; S turned(S s)";
    linked_pairs_write(
        &format!("{declaration} {{ return (S){{s.b, s.c, s.a}}; }}"),
        &format!(
            "{declaration}; kernel void k(global int *out) {{ S s = turned((S){{1, 2, 3}}); *out = 10 * s.a + s.c; }}"
        ),
        21,
    );
}

#[test]
fn a_kernel_of_another_module_can_be_called() {
    linked_pairs_write(
        "kernel void add(global int *out, int n) { *out += n; }",
        "kernel void add(global int *, int); kernel void k(global int *out) { add(out, 4); add(out, 5); }",
        9,
    );
}

#[test]
fn a_function_that_is_imported_with_another_type_fails_the_link() {
    each_device(|d| {
        let library = object(d, Some(Producer::Clang22O2), "float f(float x) { return x; }");
        let user = object(d, None, "int f(int); kernel void k(global int *out) { *out = f(1); }");
        let (linked, code) = link(d, c"", &[&library, &user]);
        assert_eq!(code, CL_LINK_PROGRAM_FAILURE);
        assert!(linked.unwrap().log(d.device).unwrap().contains("'f' is called as i32 (i32)"));
    });
}

#[test]
fn only_a_linkonce_function_may_be_defined_twice() {
    let module = |linkage, kernel| {
        let text = format!(
            "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpExtension \"SPV_KHR_linkonce_odr\"
            OpMemoryModel Physical64 OpenCL OpEntryPoint Kernel %k \"{kernel}\"
            OpDecorate %f LinkageAttributes \"f\" {linkage}
            %void = OpTypeVoid %int = OpTypeInt 32 0 %pointer = OpTypePointer CrossWorkgroup %int
            %gives = OpTypeFunction %int %takes = OpTypeFunction %void %pointer %eight = OpConstant %int 8
            %f = OpFunction %int None %gives %1 = OpLabel OpReturnValue %eight OpFunctionEnd
            %k = OpFunction %void None %takes %out = OpFunctionParameter %pointer
            %2 = OpLabel %3 = OpFunctionCall %int %f OpStore %out %3 OpReturn OpFunctionEnd"
        );
        crate::support::assemble(&text, "spv1.0")
    };
    each_device(|d| {
        let both = |linkage| {
            let [first, second] = ["j", "k"].map(|name| Program::from_il(&d.context, &module(linkage, name)).unwrap());
            compile(&first, &[]).and(compile(&second, &[])).unwrap();
            link(d, c"", &[&first, &second])
        };
        assert_eq!(run(d, &both("LinkOnceODR").0.unwrap(), &[0]), [8]);
        assert_eq!(both("Export").1, CL_LINK_PROGRAM_FAILURE);
    });
}

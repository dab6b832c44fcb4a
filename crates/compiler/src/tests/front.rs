//! The front end.

use std::fs;

use ferrule_format::protocol::{Action, Cause, Header, Input};
use ferrule_format::{ArgumentKind, Digest, Family, ModuleKind, features};
use ferrule_producers::Producer;

use super::*;

fn error(text: &str, options: &str, target: Target) -> String {
    let failure = build(text, options, target).expect_err(text);
    assert_eq!(failure.cause, Cause::Program, "{failure}");
    failure.log
}

fn modules(built: &[&Built]) -> Input {
    Input::Modules(built.iter().map(|built| built.module.bitcode.clone().into()).collect())
}

#[test]
fn an_error_has_its_file_line_and_column() {
    assert!(error("kernel void k() {\n  oops = 1;\n}", "", GPU).starts_with("<kernel>:2:3: error: "));
}

#[test]
fn warnings_are_logged_silenced_or_made_errors() {
    let text = "kernel void k(global int *p) { *p == 1; }";
    assert!(build(text, "", GPU).unwrap().log.contains("warning"));
    assert_eq!(build(text, "-w", GPU).unwrap().log, "");
    assert!(error(text, "-Werror", GPU).contains("error"));
}

#[test]
fn source_as_people_save_it_builds_like_the_clean_file() {
    let clean = build("// note\nkernel void k(global int *p) {\n*p = \\\n1; }\n", "", GPU).unwrap();
    let saved = b"\xef\xbb\xbf// n\xf6te\r\nkernel void k(global int *p) {\r\n*p = \\\r\n1; }\x1a\0";
    assert_eq!(build(saved, "", GPU).unwrap(), clean);
    assert_eq!(clean.log, "");
}

#[test]
fn files_that_are_joined_may_each_have_a_byte_order_mark() {
    let joined = |between, within| {
        let text = format!(
            "#define A 1\n{between}typedef int B;{between}kernel void k(global B *p) {{ *p = A + sizeof(\"{within}\"); }}"
        );
        build(text, "", GPU).unwrap()
    };
    assert_eq!(joined("\u{feff}", ""), joined("", ""));
    assert_eq!(joined("", "\u{feff}"), joined("", "abc"));
}

#[test]
fn a_program_scope_variable_cannot_be_aligned_to_more_than_a_page() {
    let text = "global int x __attribute__((aligned(8192))); kernel void k() { x++; }";
    assert!(error(text, "-cl-std=CL2.0", GPU).contains("'x' is aligned to 8192 bytes"));
}

#[test]
fn each_advertised_extension_has_its_macro_and_a_quiet_pragma() {
    for target in [GPU, CPU] {
        let mut text = String::new();
        for (name, _) in features::extensions(target.family()) {
            text += &format!("#ifndef {name}\n#error {name}\n#endif\n#pragma OPENCL EXTENSION {name} : enable\n");
        }
        features::FEATURES.iter().for_each(|name| text += &format!("#ifndef {name}\n#error {name}\n#endif\n"));
        text += "#if defined cl_amd_media_ops || defined __opencl_c_pipes || defined __CUDA_ARCH__\n#error\n#endif\n";
        let nvidia = i32::from(target.family() == Family::Cuda);
        text += &format!("#if defined __NV_CL_C_VERSION != {nvidia} || __OPENCL_VERSION__ < 300\n#error\n#endif\n");
        assert_eq!(build(text, "-cl-std=CL3.0", target).unwrap_or_else(|failure| panic!("{failure}")).log, "");
    }
}

#[test]
fn the_language_is_1_2_unless_the_options_say_otherwise() {
    for (options, version) in [("", 120), ("-cl-std=CL1.1", 110), ("-cl-std=CL2.0", 200), ("-cl-std=CL3.0", 300)] {
        // The call needs a generic pointer, which 1.x gets on a second parse.
        let text = format!(
            "#if __OPENCL_C_VERSION__ != {version}\n#error\n#endif\nvoid f(int *p) {{}} kernel void k(global int *p) {{ {} }}",
            if version < 300 { "f(p);" } else { "" }
        );
        assert_eq!(build(text, options, GPU).unwrap().module.kernels[0].uniform_groups, version < 200);
    }
}

#[test]
fn every_file_that_was_read_or_looked_for_is_observed() {
    let directory = tempfile::tempdir().unwrap();
    fs::create_dir(directory.path().join("a dir")).unwrap();
    fs::write(directory.path().join("a dir/one.h"), "#pragma once\nconstant int one = 1;").unwrap();
    let text = "#include <one.h>\n#include \"a dir/one.h\"\n#if __has_include(\"two.h\")\n#error\n#endif\n";
    let (result, observed) = request(Action::Build, source(text), "-I missing -I\"a dir\"", GPU, directory.path());
    result.unwrap();
    let seen = |path: &str| observed.files.iter().find(|(name, _)| name == path).map(|(_, digest)| *digest);
    assert_eq!(seen("a dir/one.h"), Some(Some(Digest::of_bytes(b"#pragma once\nconstant int one = 1;"))));
    assert_eq!(["missing/one.h", "./two.h", "a dir/two.h"].map(seen), [Some(None); 3]);
    assert!(!observed.clock);
    assert!(request(Action::Build, source("constant char t[] = __TIME__;"), "", GPU, directory.path()).1.clock);
}

#[test]
fn embedded_headers_come_before_the_disk() {
    let directory = tempfile::tempdir().unwrap();
    fs::write(directory.path().join("b.h"), "#error").unwrap();
    let header = |name: &str, text: &str| Header {
        name: name.as_bytes().to_vec().into(),
        text: text.as_bytes().to_vec().into(),
    };
    let headers = vec![header("lib/a.h", "#include \"../b.h\""), header("b.h", "#define B 1"), header("b.h", "#error")];
    let input = Input::Source { text: b"#include <lib/a.h>\nconstant int b = B;".to_vec().into(), headers };
    assert_eq!(request(Action::Compile, input, "", GPU, directory.path()).0.unwrap().module.kind, ModuleKind::Object);
}

#[test]
fn objects_from_source_and_spirv_link_through_a_library() {
    let shared = "inline int twice(int x) { return 2 * x; } int f(int), g(int);";
    let compile = |input| front(Action::Compile, input, "", GPU).unwrap();
    let kernel = compile(source(format!("{shared} kernel void k(global int *p) {{ *p = twice(f(*p)); }}")));
    let f = compile(source(format!("{shared} int f(int x) {{ return twice(g(x)); }}")));
    let module = Producer::Clang22O2.compile("int g(int x) { return x + 12345; }", "").unwrap().into();
    let g = compile(Input::Spirv { module, constants: Vec::new() });

    let library = front(Action::Link, modules(&[&f, &g]), "-create-library", GPU).unwrap();
    assert_eq!(library.module.kind, ModuleKind::Library);
    let program = front(Action::Link, modules(&[&kernel, &library]), "", GPU).unwrap();
    let ptx = String::from_utf8(generate(generation(&program.module, "k", GPU)).image).unwrap();
    assert!(ptx.contains(&(4 * 12345).to_string()), "{ptx}");

    assert!(
        front(Action::Link, modules(&[&kernel, &f]), "", GPU).unwrap_err().log.contains("'g', which is not defined")
    );
    assert!(front(Action::Link, modules(&[&f, &f]), "", GPU).unwrap_err().log.contains("multiply defined"));
}

#[test]
fn what_a_launch_would_trip_over_fails_the_build() {
    let undefined = "void f(void); void g() { f(); }";
    assert!(
        error(&format!("{undefined} kernel void k() {{ g(); }}"), "", GPU).contains("kernel 'k' uses the function 'f'")
    );
    build(format!("{undefined} kernel void k() {{}}"), "", GPU).unwrap();

    let local =
        "kernel void k(global int *p) { local int a[30000]; a[*p] = 1; } kernel void j(global int *p) { k(p); }";
    assert!(error(local, "", GPU).contains("120000 bytes of local memory"));
    assert!(build(local, "", CPU).unwrap().module.kernels.iter().all(|kernel| kernel.local_variables == 120_000));

    assert!(
        error("typedef struct { int a[9000]; } S; kernel void k(S s) {}", "", GPU).contains("36000 bytes of arguments")
    );

    let assembly = "kernel void k() { asm volatile(\"exit;\"); }";
    assert!(error(assembly, "", CPU).contains("inline PTX"));
    assert!(build(assembly, "", GPU).unwrap().module.has_assembly);
    assert!(!build("kernel void k() { asm volatile(\"\" ::: \"memory\"); }", "", CPU).unwrap().module.has_assembly);
}

#[test]
fn kernels_are_described_in_source_order() {
    let text = "typedef struct { char c; double2 d; } S;
        __attribute__((reqd_work_group_size(8, 4, 1), vec_type_hint(uint4)))
        kernel void z(global const float *restrict in, constant int *c, volatile local long16 *l, float3 v, S s) {}
        kernel void a() {}";
    let kernels = build(text, "", GPU).unwrap().module.kernels;
    assert_eq!(kernels.iter().map(|kernel| &*kernel.name).collect::<Vec<_>>(), ["z", "a"]);
    assert_eq!(kernels[0].attributes, "vec_type_hint(uint4) reqd_work_group_size(8,4,1)");
    assert_eq!(kernels[0].required_group_size, Some([8, 4, 1]));
    let [input, constant, local, vector, structure] = &kernels[0].arguments[..] else { panic!("{kernels:?}") };
    assert_eq!((&*input.name, &*input.type_name), ("in", "float*"));
    assert!(input.qualifiers.constant && input.qualifiers.restrict && local.qualifiers.volatile);
    assert_eq!([constant.kind, local.kind], [ArgumentKind::Constant, ArgumentKind::Local { align: 128 }]);
    assert_eq!([vector.kind.slot(), structure.kind.slot()], [(16, 16), (32, 16)]);
}

#[test]
fn program_scope_variables_are_one_block_with_relocations() {
    let text = "global int zeros[1000]; global short a[2] = {1, -2}; global short *p = &a[1];
        constant char name[] = \"x\"; constant char *global q = name; constant float alone = 1;";
    let block = build(text, "-cl-std=CL2.0", GPU).unwrap().module.variables;
    let word = |at: u64| u64::from_le_bytes(block.initial[at as usize..][..8].try_into().unwrap()) as usize;
    let targets: Vec<_> = block.relocations.iter().map(|&at| &block.initial[word(at)..][..1]).collect();
    assert_eq!(targets, [[0xfe], [b'x']]);
    assert_eq!((block.initial.len(), block.size), (32, 4032));
}

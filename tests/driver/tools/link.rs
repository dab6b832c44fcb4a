//! `ferrule link`, on inputs that need no other compiler.

use std::process::Command;

use ferrule_client::Program;
use ferrule_client::sys::CL_INVALID_BINARY;

use super::{Desk, answer};
use crate::support::{Producer, code, each_device, ptxas, spirv, stdout_of};

const KERNELS: &[u8] = b"global int count = 20, spare = 123456; int twice(int);
    int unused(int n) { return n * 987654; }
    int lane(void) { return get_local_id(0) + spare; }
    int place(void) { return get_global_id(0); }
    int counted(void) { return count; }
    kernel void add(global int *out) { local int copy; copy = ++count; barrier(CLK_LOCAL_MEM_FENCE); *out = copy; }
    kernel void answer(global int *out) { *out = twice(count) + (int)sin((float)*out); }";

fn inputs() -> Desk {
    let helper = spirv(Producer::Translator15O0, "int twice(int n) { return 2 * n; }", "");
    Desk::with(&[("helper.spv", &helper), ("k.cl", KERNELS)])
}

fn link(options: &str) -> String {
    format!("link k.cl helper.spv -o k.ptx {options} -- -cl-std=CL2.0")
}

#[test]
fn a_gpu_runs_linked_ptx_at_every_level_and_the_cpu_refuses_it() {
    let desk = inputs();
    for options in ["-O0", "-O1", "-O3", "--float native"] {
        desk.ferrule(&link(&format!("--arch sm_70 {options}")));
        each_device(|d| {
            if !d.is_gpu() {
                return assert_eq!(
                    code(Program::from_binary(&d.context, d.device, &desk.read("k.ptx"))),
                    CL_INVALID_BINARY
                );
            }
            let program = desk.load(d, "k.ptx");
            assert_eq!(["add", "answer"].map(|name| answer(d, &program, name)), [21, 42], "{options}");
            assert!(program.binaries().unwrap() == [desk.read("k.ptx")]);
        });
    }
}

#[test]
fn ptx_for_another_gpu_or_from_another_tool_is_an_invalid_binary() {
    let desk = inputs();
    desk.ferrule(&link("--arch sm_121a"));
    let ptx = desk.text("k.ptx");
    each_device(|d| {
        for text in [&ptx, ptx.split_once('\n').unwrap().1] {
            assert_eq!(code(Program::from_binary(&d.context, d.device, text.as_bytes())), CL_INVALID_BINARY);
        }
    });
}

#[test]
fn only_the_exports_are_kept() {
    let desk = inputs();
    let visible = |options| {
        desk.ferrule(&link(options));
        let names = ["cl_add", "cl_answer", "twice", "lane", "spare", "unused"].into_iter();
        let ptx = desk.text("k.ptx");
        assert!(!ptx.contains("987654"));
        names
            .filter(|name| ptx.lines().any(|line| line.starts_with(".visible") && line.contains(name)))
            .collect::<Vec<_>>()
    };
    assert_eq!(visible("--arch sm_90"), ["cl_add", "cl_answer"]);
    assert_eq!(
        visible("--arch sm_90 --export answer,twice --export lane,spare"),
        ["cl_answer", "twice", "lane", "spare"]
    );
}

#[test]
fn ptxas_takes_linked_ptx_at_every_level() {
    let desk = inputs();
    for (architecture, level) in [("sm_70", 0), ("sm_80", 1), ("sm_90a", 2), ("sm_100f", 3), ("sm_120", 0)] {
        desk.ferrule(&link(&format!("--arch {architecture} -O{level} --export add,answer,lane,spare")));
        stdout_of(Command::new(ptxas()).args(["-c", "-arch", architecture, "k.ptx"]).current_dir(&desk.0));
    }
}

#[test]
fn floats_are_reproducible_unless_native_ones_are_asked_for() {
    let desk = Desk::with(&[("k.cl", b"kernel void k(global float *x) { x[0] = x[0] * x[1] + x[2]; }")]);
    for (options, instruction) in [("", "mul.rn.ftz.f32"), ("--float native", "fma.rn.f32")] {
        desk.ferrule(&format!("link k.cl --arch sm_90 -o k.ptx {options}"));
        assert!(desk.text("k.ptx").contains(instruction), "{options}");
    }
}

#[test]
fn the_stages_can_be_kept() {
    let desk = inputs();
    desk.ferrule(&link("--arch sm_90 --save-temps"));
    assert!(desk.text("k.ptx.linked.ll").contains("@unused") && !desk.text("k.ptx.kernels.ll").contains("@unused"));
    assert!(desk.text("k.ptx.lowered.ll").contains("@cl_answer"));
}

#[test]
fn what_cannot_be_linked_is_named() {
    let desk = inputs();
    desk.refuses("link k.cl --arch sm_90 -o k.ptx -- -cl-std=CL2.0", "'twice' is used, and no input defines it");
    desk.refuses("link helper.spv helper.spv --arch sm_90 -o k.ptx", "helper.spv: Linking globals named 'twice'");
    desk.refuses("link helper.spv --arch sm_90 -o k.ptx", "no kernel");
    desk.refuses(&link("--arch sm_90 --export absent"), "no input defines the export 'absent'");
    desk.refuses(&link("--arch sm_90 --export place"), "asks about the NDRange");
    desk.refuses(&link("--arch sm_90 --export add,counted"), "a kernel uses the variable 'count'");
    desk.refuses(&link("--arch sm_90b"), "an architecture is sm_");
}

#[test]
fn source_lines_reach_ptx_that_ptxas_takes_and_change_no_instruction() {
    let source = b"float half_of(float x) {\n return x / 2;\n}
        kernel void k(global float *p, int n) {\n for (int i = 0; i < n; i++)\n p[i] = half_of(sqrt(p[i]));\n}";
    let desk = Desk::with(&[("k.cl", source)]);
    desk.ferrule("link k.cl --arch sm_90 --export k,half_of -g -o k.ptx");
    let [plain, with_lines] = ["", "-g"].map(|g| desk.ferrule(&format!("compile k.cl --arch sm_90 --emit ptx -- {g}")));
    let checked = desk.ferrule("compile k.cl --arch sm_90 --emit ptx -- -cl-ferrule-check");
    for ptx in [&with_lines, &checked, &desk.text("k.ptx")] {
        let lines = ptx.lines().filter_map(|line| line.strip_prefix("\t.loc\t")?.split(' ').nth(1));
        let lines: Vec<_> = lines.collect();
        assert!(["2", "5", "6"].iter().all(|line| lines.contains(line)) && ptx.contains("\"k.cl\""), "{ptx}");
        assert!(ptx.contains(".target sm_90\n"), "{ptx}");
        std::fs::write(desk.path("one.ptx"), ptx).unwrap();
        let mut assembler = Command::new(ptxas());
        stdout_of(assembler.args(["-c", "-arch", "sm_90", "one.ptx"]).current_dir(&desk.0));
    }
    let operations = |ptx: &str| {
        let lines = ptx.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t."));
        Vec::from_iter(lines.filter_map(|line| Some(line.split_whitespace().next()?.to_owned())))
    };
    assert_eq!(operations(&plain), operations(&with_lines));
}

#[test]
fn ptx_that_is_cut_short_is_not_described() {
    let desk = Desk::with(&[("k.cl", b"kernel void k(global int *p) { *p = 1; }")]);
    desk.ferrule("link k.cl --arch sm_90 -o k.ptx");
    let ptx = desk.text("k.ptx");
    std::fs::write(desk.path("k.ptx"), ptx.split_once("\tret;").unwrap().0).unwrap();
    desk.refuses("inspect k.ptx", "truncated");
}

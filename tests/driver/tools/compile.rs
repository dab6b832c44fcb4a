//! `ferrule compile`, `pack` and `inspect`.

use std::{env, fs};

use ferrule_client::Program;
use ferrule_client::sys::CL_INVALID_BINARY;

use super::{Desk, answer};
use crate::support::{Producer, Rig, assemble, child, code, each_device, library, platform, spirv, stdout_of};

const ANSWER: &[u8] = b"#include \"value.h\"\nkernel void answer(global int *out) { *out = VALUE + MORE; }";

fn sources() -> Desk {
    Desk::with(&[("src/k.cl", ANSWER), ("src/value.h", b"#define VALUE 40")])
}

fn specialized() -> Desk {
    let text = "OpCapability Addresses OpCapability Kernel OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"answer\" OpName %n \"a \\\"name\\\"\" OpName %out \"out\" OpDecorate %n SpecId 3
        %void = OpTypeVoid %int = OpTypeInt 32 0 %n = OpSpecConstant %int 5
        %pointer = OpTypePointer CrossWorkgroup %int %takes = OpTypeFunction %void %pointer
        %k = OpFunction %void None %takes %out = OpFunctionParameter %pointer
        %1 = OpLabel OpStore %out %n OpReturn OpFunctionEnd";
    Desk::with(&[("k.spv", &assemble(text, "spv1.1"))])
}

fn first_device() -> Rig {
    Rig::new(platform().default_device().unwrap())
}

#[test]
fn a_compiled_binary_runs_where_there_is_no_compiler() {
    let mut runs = child(|| {
        let (d, binary) = (first_device(), fs::read(env::var("BINARY").unwrap()).unwrap());
        let program = Program::from_binary(&d.context, d.device, &binary).unwrap();
        program.build("").unwrap();
        assert_eq!(answer(&d, &program, "answer"), 42);
    });
    let desk = sources();
    stdout_of(desk.command("compile -c src/k.cl --").arg("-DMORE=1 + 1"));
    // A compiler with so little memory fails every request.
    runs.env("FERRULE_CACHE_SIZE", "0").env("FERRULE_COMPILER_MEMORY", "1M");
    runs.env("BINARY", desk.path("src/k.cl.clo")).run();
}

#[test]
fn each_of_several_devices_gets_a_numbered_binary() {
    let desk = sources();
    let on_two = |words| stdout_of(desk.command(words).env("FERRULE_DEVICES", "cpu,cpu"));
    assert!(on_two("compile -l").contains("\n0/1 "));
    on_two("compile src/k.cl -a ferrule -o out -- -DMORE=0");
    assert!(desk.path("out.0").exists() && desk.path("out.1").exists() && !desk.path("out").exists());
    assert!(desk.ferrule("inspect out.1").contains("answer(global int* out)"));
}

#[test]
fn a_constant_is_set_from_the_command_line() {
    let (desk, d) = (specialized(), first_device());
    desk.ferrule("compile k.spv --spec 3=-7 -o k.bin");
    assert_eq!(answer(&d, &desk.load(&d, "k.bin"), "answer"), -7);
    desk.refuses("compile k.spv --spec 4=1", "k.spv: there is no specialisation constant 4");
    desk.refuses("compile k.spv --spec 3=1.5", "constant 3 is int32");
}

#[test]
fn a_failure_names_the_file_and_the_cause_and_leaves_nothing() {
    let desk = sources();
    desk.refuses("compile src/k.cl -o out", "src/k.cl:2:54: error");
    desk.refuses("pack src/k.cl --arch sm_90 -o out", "src/k.cl:2:54: error");
    desk.refuses("compile absent.cl", "absent.cl: No such file");
    desk.refuses("compile src/k.cl -a 0/9", "no such device");
    desk.refuses("compile src/k.cl -o out -- -cl-fast", "-cl-fast");
    desk.refuses("compile src/k.cl --arch sm_91", "an architecture is sm_");
    desk.refuses("compile src/k.cl -o absent/out -- -DMORE=0", "absent/out");
    desk.refuses("compile src/k.cl -o src/k.cl -- -DMORE=0", "src/k.cl: it is an input");
    desk.refuses("inspect src/k.cl", "src/k.cl: it is not SPIR-V");
}

#[test]
fn the_code_can_be_shown() {
    let desk = sources();
    let ptx = desk.ferrule("compile src/k.cl --arch sm_90a --emit ptx -- -DMORE=2");
    assert!(ptx.contains(".target sm_90a\n") && ptx.contains(".entry cl_answer"), "{ptx}");
    assert!(desk.ferrule("compile src/k.cl --arch sm_90 --emit llvm -- -DMORE=2").contains("ptx_kernel void @answer"));
}

#[test]
fn a_binary_for_an_architecture_runs_on_gpus_and_is_refused_by_the_cpu() {
    let desk = sources();
    desk.ferrule("compile src/k.cl --arch sm_70 -o k.bin -- -DMORE=2");
    each_device(|d| match d.is_gpu() {
        true => assert_eq!(answer(d, &desk.load(d, "k.bin"), "answer"), 42),
        false => assert_eq!(code(Program::from_binary(&d.context, d.device, &desk.read("k.bin"))), CL_INVALID_BINARY),
    });
}

#[test]
fn a_pack_of_several_sources_runs_on_every_device_whatever_its_architectures() {
    let helper = spirv(Producer::Clang22O2, "int twice(int n) { return 2 * n; }", "");
    let kernels = b"global int count = 20; int twice(int);
        kernel void add(global int *out) { *out = ++count; } kernel void answer(global int *out) { *out = twice(count); }";
    let desk = Desk::with(&[("helper.spv", &helper), ("k.cl", kernels)]);
    for architectures in ["sm_70,sm_90", "sm_121a"] {
        desk.ferrule(&format!("pack helper.spv k.cl --arch {architectures} -o k.pack -- -cl-std=CL2.0"));
        each_device(|d| {
            let program = desk.load(d, "k.pack");
            assert_eq!(["add", "answer"].map(|name| answer(d, &program, name)), [21, 42]);
        });
    }
}

#[test]
fn a_gpu_runs_a_pack_and_the_built_in_kernels_with_no_compiler() {
    let mut runs = child(|| {
        each_device(|d| {
            let program = Program::from_binary(&d.context, d.device, &fs::read(env::var("PACK").unwrap()).unwrap());
            let built_in = Program::from_built_in_kernels(&d.context, d.device, "ferrule_fill_int");
            assert_eq!([program.as_ref().unwrap().build("").is_ok(), built_in.is_ok()], [d.is_gpu(); 2]);
            if d.is_gpu() {
                assert_eq!(answer(d, &program.unwrap(), "answer"), 42);
            }
        });
    });
    let desk = sources();
    desk.ferrule("pack src/k.cl --arch sm_70 -o k.pack -- -DMORE=2");
    fs::copy(library(), desk.path("libferrule.so")).unwrap();
    runs.env("OCL_ICD_VENDORS", desk.path("libferrule.so")).env("OCL_ICD_FILENAMES", desk.path("libferrule.so"));
    runs.env("PACK", desk.path("k.pack")).run();
}

#[test]
fn a_pack_is_out_of_date_once_a_header_or_an_option_changes() {
    let (desk, words) = (sources(), "pack src/k.cl --arch sm_70 -o k.pack");
    desk.ferrule(&format!("{words} -- -DMORE=2"));
    desk.ferrule(&format!("{words} --check -- -DMORE=2"));
    desk.refuses(&format!("{words} --check -- -DMORE=3"), "k.pack is out of date");
    fs::write(desk.path("src/value.h"), "#define VALUE 41").unwrap();
    desk.refuses(&format!("{words} --check -- -DMORE=2"), "k.pack is out of date");
}

#[test]
fn a_module_is_described_as_text_and_as_json() {
    let desk = specialized();
    let expected = "format       SPIR-V 1.1\n\
        capabilities Addresses Kernel\n\
        constant     3: int32 a \\\"name\\\" = 5\n\
        kernel       answer(global int* out)\n";
    assert_eq!(desk.ferrule("inspect k.spv"), expected);
    let json: String = desk.ferrule("inspect k.spv --json").lines().map(str::trim).collect();
    assert!(json.contains(r#""constants": [{"id": 3,"name": "a \"name\"","type": "int32","default": "5"}]"#), "{json}");

    desk.ferrule("pack k.spv --arch sm_90,sm_70 -o k.pack");
    let report = desk.ferrule("inspect k.pack");
    let targets: Vec<_> =
        report.lines().filter_map(|line| line.strip_prefix("target")?.trim().split(':').next()).collect();
    assert_eq!(targets, ["sm_70", "sm_90", "any GPU", "CPU"]);
}

#[test]
fn a_pack_warns_once_and_needs_a_kernel() {
    let desk = Desk::with(&[("k.cl", b"kernel void k(global int *p) { *p = 1.5f; }"), ("empty.cl", b"")]);
    let output = desk.command("pack k.cl --arch sm_70,sm_90 -o k.pack").output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stderr).matches("warning:").count(), 1);
    desk.refuses("pack empty.cl --arch sm_90 -o empty.pack", "no kernel");
}

#[test]
fn a_binary_for_the_cpu_shows_its_code() {
    let desk = Desk::with(&[("k.cl", b"kernel void k() {}")]);
    stdout_of(desk.command("compile k.cl -o k.bin").env("FERRULE_DEVICES", "cpu"));
    assert!(desk.ferrule("inspect k.bin").contains("bytes of machine code"));
}

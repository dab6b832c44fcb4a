//! Names from a program stay text in all that Ferrule writes. SPIR-V's may hold any character.

use std::fs;
use std::path::Path;
use std::process::Command;

use crate::support::{assemble, each_device, products, ptxas, python, stdout_of};

/// Each would end a string, a comment or a line in one of the languages, or is a word that has a meaning there.
const NAMES: [&str; 12] = [
    "a b",
    "k() { trap; } .entry j",
    "line\n.version 1.0",
    "\"}], */ \\\n#error ??/",
    "back\\",
    "%r1",
    "0",
    "größe\u{7}",
    "memcpy",
    "self",
    "linux",
    "LLVMValueRef",
];

/// A module that has the name for its kernel, a variable, a function, parameters and its source file.
fn module(name: &str, exported: bool) -> Vec<u8> {
    let name = name.replace('\\', "\\\\").replace('"', "\\\"");
    let export = if exported { format!("OpDecorate %f LinkageAttributes \"{name}\" Export") } else { String::new() };
    let kernel = if exported { "k" } else { &name };
    let names: String = ["out", "f", "x", "y", "variable"].map(|id| format!("OpName %{id} \"{name}\"\n")).concat();
    let text = format!(
        "OpCapability Addresses OpCapability Kernel OpCapability Linkage OpMemoryModel Physical64 OpenCL
        OpEntryPoint Kernel %k \"{kernel}\" %file = OpString \"{name}\" {names} {export}
        %void = OpTypeVoid %int = OpTypeInt 32 0 %pointer = OpTypePointer CrossWorkgroup %int
        %type = OpTypeFunction %void %pointer %binary = OpTypeFunction %int %int %int %three = OpConstant %int 3
        %four = OpConstant %int 4 %variable = OpVariable %pointer CrossWorkgroup %four
        %f = OpFunction %int DontInline %binary %x = OpFunctionParameter %int %y = OpFunctionParameter %int
        %start = OpLabel OpLine %file 1 1 %sum = OpIAdd %int %x %y OpReturnValue %sum OpFunctionEnd
        %k = OpFunction %void None %type %out = OpFunctionParameter %pointer
        %entry = OpLabel OpLine %file 2 1 %held = OpLoad %int %variable %seven = OpFunctionCall %int %f %three %held
        OpStore %out %seven OpReturn OpFunctionEnd"
    );
    assemble(&text, "spv1.0")
}

/// Runs `test` for each name, in a directory that has its module as `m.spv`.
fn each_file(exported: bool, test: impl Fn(&str, &Path)) {
    for name in NAMES {
        let directory = tempfile::tempdir().unwrap();
        fs::write(directory.path().join("m.spv"), module(name, exported)).unwrap();
        test(name, directory.path());
    }
}

fn run(directory: &Path, program: impl AsRef<Path>, words: &str) -> String {
    stdout_of(Command::new(program.as_ref()).args(words.split(' ')).current_dir(directory))
}

#[test]
fn a_kernel_runs_whatever_its_names_hold() {
    for name in NAMES {
        let module = module(name, false);
        each_device(|d| {
            for options in ["", "-g"] {
                let out = d.zeroed::<i32>(1);
                d.run(&d.build_il(&module, options), name, 1, &[&out]);
                assert_eq!(d.read::<i32>(&out), [7], "{name:?}");
            }
        });
    }
}

#[test]
fn ptxas_finds_one_kernel_whatever_its_names_hold() {
    each_file(false, |name, directory| {
        let ptx = run(directory, products().join("ferrule"), "compile m.spv --arch sm_90 --emit ptx -- -g");
        assert_eq!(ptx.lines().filter(|line| line.starts_with(".visible .entry")).count(), 1, "{name:?}: {ptx}");
        fs::write(directory.join("m.ptx"), ptx).unwrap();
        run(directory, ptxas(), "-arch=sm_90 m.ptx");
    });
}

#[test]
fn a_json_parser_reads_the_names_back() {
    each_file(false, |name, directory| {
        fs::write(directory.join("m.json"), run(directory, products().join("ferrule"), "inspect m.spv --json"))
            .unwrap();
        let script = "import json; print(json.load(open('m.json'))['kernels'][0]['name'], end='')";
        assert_eq!(stdout_of(Command::new(python()).args(["-c", script]).current_dir(directory)), name);
    });
}

#[test]
fn bindings_for_libllvm_are_c_and_rust_whatever_the_names_hold() {
    let headers = stdout_of(Command::new("llvm-config-22").arg("--includedir"));
    each_file(true, |name, directory| {
        for outputs in ["m.c m.h", "m.rs"] {
            run(directory, products().join("ferrule"), &format!("bindgen m.spv {outputs}"));
        }
        run(directory, "cc", &format!("-fsyntax-only -Wall -Werror -I{} -include m.h m.c", headers.trim_end()));
        let rust = stdout_of(Command::new("rustfmt").args(["--emit", "stdout"]).arg(directory.join("m.rs")));
        assert!(rust.contains(&format!("emit(builder, module, {name:?}, ")), "{name:?}");
    });
}

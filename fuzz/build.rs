//! Links the SPIR-V fuzzer with the part of LLVM and of the compiler's shim that the reader needs.

use std::env;
use std::process::Command;

const SHIM: &str = "../crates/compiler/shim/ir.cpp";

fn words_of(command: &mut Command) -> Vec<String> {
    let output = command.output().expect("LLVM is missing: `cargo xtask build` installs it");
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).split_whitespace().map(String::from).collect()
}

fn main() {
    println!("cargo::rerun-if-changed={SHIM}");
    if env::var_os("CARGO_FEATURE_LIBFUZZER").is_none() {
        return;
    }
    let config = |arguments: &[&str]| words_of(Command::new("llvm-config-22").arg("--link-static").args(arguments));
    let shim = env::var("OUT_DIR").expect("cargo sets OUT_DIR") + "/shim.o";
    let options = ["-fPIC", "-DNDEBUG", "-ffunction-sections", "-c", SHIM, "-o", &shim];
    words_of(Command::new("clang++-22").args(config(&["--cxxflags"])).args(options));
    let libraries = config(&["--ldflags", "--libs", "executionengine", "transformutils"]).join(" ");
    for argument in [&*shim].into_iter().chain(libraries.split(' ')).chain(["-lstdc++", "-lz", "-lzstd", "-lm", "-lc"])
    {
        println!("cargo::rustc-link-arg-bin=spirv={argument}");
    }
}

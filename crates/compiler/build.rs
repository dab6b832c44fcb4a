//! Builds the C++ shim, and links clang and LLVM statically so that the compiler runs where neither is installed.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const LLVM_COMPONENTS: &str = "nvptxcodegen x86codegen x86asmparser passes linker option irreader bitwriter coverage \
                               frontenddriver frontendhlsl frontendopenmp windowsdriver plugins executionengine";
const CLANG_LIBRARIES: &str = "CodeGen Frontend Driver Options Serialization Parse Sema Analysis \
                               AnalysisLifetimeSafety APINotes Edit ASTMatchers AST Lex Basic Support";

fn llvm_config(arguments: &str) -> String {
    let output = Command::new("llvm-config-22").args(arguments.split_whitespace()).output();
    let output = output.expect("llvm-config-22 is missing: `cargo xtask build` installs it");
    assert!(output.status.success(), "llvm-config-22: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).expect("llvm-config-22 prints text").trim().to_owned()
}

/// Compiles one file of the shim, unless its object is newer: clang's headers take most of a minute.
fn compile(source: &Path, out: &Path) -> PathBuf {
    let object = out.join(source.file_name().expect("a file")).with_extension("o");
    let modified = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if modified(&object) < modified(source) {
        let status = Command::new(Path::new(&llvm_config("--bindir")).join("clang++"))
            .args(llvm_config("--cxxflags").split_whitespace())
            .args(["-O1", "-fPIC", "-DNDEBUG", "-ffunction-sections", "-c", "-o"])
            .args([&object, source])
            .status();
        assert!(status.expect("clang++-22 is missing").success(), "{} does not compile", source.display());
    }
    object
}

fn main() {
    let link = |argument: &str| println!("cargo::rustc-link-arg={argument}");
    let out = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    let libraries = llvm_config("--libdir");
    println!("cargo::rerun-if-changed=shim");
    println!("cargo::rustc-env=CLANG_HEADERS={libraries}/clang/22/include");

    let mut sources: Vec<_> =
        fs::read_dir("shim").expect("the shim").map(|file| file.expect("a file").path()).collect();
    sources.sort();
    for source in sources {
        link(&compile(&source, &out).to_string_lossy());
    }

    link(&format!("-L{libraries}"));
    link("-Wl,-Bstatic,--start-group");
    CLANG_LIBRARIES.split_whitespace().for_each(|name| link(&format!("-lclang{name}")));
    llvm_config(&format!("--link-static --libs {LLVM_COMPONENTS}")).split_whitespace().for_each(link);
    ["-lstdc++", "-lz", "-lzstd", "-Wl,--end-group,-Bdynamic", "-lm", "-lc", "-lgcc_s", "-lgcc"]
        .into_iter()
        .for_each(link);
    // See `shim/zeros.cpp`.
    link("-Wl,--wrap=_ZN4llvm18matchSelectPatternEPNS_5ValueERS1_S2_PNS_11Instruction7CastOpsEj");
    // Relocating LLVM's tables would take longer than compiling a small kernel.
    link("-no-pie");
    // The build id names the compiler in cache keys.
    link("-Wl,--build-id=sha1");
}

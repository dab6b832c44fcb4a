//! The library against the functions that clang declares.

use std::io::Write;
use std::process::{Command, Stdio};

use ferrule_builtins::{DECLARATIONS, correctly_rounded, find, relaxed, reproducible};
use ferrule_format::{Family, features};

const FAMILIES: [Family; 2] = [Family::Cuda, Family::Cpu];

/// What clang prints for OpenCL C with these features.
fn clang(features: &[&str], arguments: &[&str], source: &str) -> String {
    let mut child = Command::new("clang-22")
        .args(["--target=nvptx64", "-xcl", "-cl-std=CL3.0", "-w", "-o-", "-"])
        .args(["-Xclang", &format!("-cl-ext=-all,+{}", features.join(",+"))])
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

/// A function that calls the one of this line of clang's syntax tree, which ends in `name 'result (parameters)'`.
fn caller(number: usize, line: &str) -> Option<String> {
    let (before, signature) = line.strip_prefix("|-FunctionDecl")?.split_once(" '")?;
    let name = before.rsplit(' ').next().filter(|&name| name != "printf")?;
    let parameters = signature.split_once('(')?.1.split_once(')')?.0;
    // The header also has atomics in private memory, by an oversight.
    if parameters.starts_with("volatile __private") {
        return None;
    }
    let types = parameters.split(", ").filter(|&parameter| parameter != "void");
    let (declared, passed): (Vec<_>, Vec<_>) =
        types.enumerate().map(|(i, ty)| (format!("{ty} a{i}"), format!("a{i}"))).unzip();
    Some(format!("void f{number}({}) {{ {name}({}); }}\n", declared.join(", "), passed.join(", ")))
}

/// The symbols of a program that calls everything in clang's long header. Programs get their declarations from clang's
/// own table, which differs from that header in places.
fn called(features: &[&str]) -> Vec<String> {
    let tree = clang(features, &["-cl-no-stdinc", "-fsyntax-only", "-Xclang", "-ast-dump"], "#include <opencl-c.h>");
    let callers: String = tree.lines().enumerate().filter_map(|(number, line)| caller(number, line)).collect();
    let source = format!("{DECLARATIONS}\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n{callers}");
    let code = clang(features, &["-S", "-emit-llvm", "-O0"], &source);
    let symbol = |line: &str| Some(line.strip_prefix("declare")?.split_once('@')?.1.split('(').next()?.to_owned());
    code.lines().filter_map(symbol).filter(|name| name.starts_with("_Z")).collect()
}

#[test]
fn every_builtin_of_every_advertised_feature_is_defined() {
    let extensions = features::extensions(Family::Cpu).map(|(name, _)| name);
    let all: Vec<_> = extensions.chain(features::FEATURES.iter().copied()).collect();
    // Without the generic address space, clang declares a form for each named one.
    let named: Vec<_> = all.iter().copied().filter(|&name| name != "__opencl_c_generic_address_space").collect();
    for symbols in [called(&all), called(&named)] {
        assert!(symbols.len() > 10_000, "clang listed only {} functions", symbols.len());
        for family in FAMILIES {
            let missing: Vec<_> = symbols.iter().filter(|symbol| find(family, symbol).is_none()).collect();
            assert!(missing.is_empty(), "{family:?} lacks {missing:?}");
        }
    }
}

#[test]
fn other_names_are_not_found() {
    for name in ["", "sin", "_Z3sin", "_Z3sini", "_Z99sinf", "_Z", "__ferrule_barrier", "~"] {
        assert!(find(Family::Cpu, name).is_none() && relaxed(Family::Cpu, name).is_none(), "{name}");
    }
}

#[test]
fn build_options_change_only_functions_in_single_precision() {
    for family in FAMILIES {
        assert_eq!(relaxed(family, "_Z3powDv4_fS_").as_deref(), Some("_Z13__relaxed_powDv4_fS_"));
        assert_eq!(correctly_rounded(family, "_Z4sqrtf").as_deref(), Some("_Z14__correct_sqrtf"));
        assert_eq!((relaxed(family, "_Z3sind"), correctly_rounded(family, "_Z4sqrtd")), (None, None));
    }
}

#[test]
fn reproducible_math_is_the_cpus_and_the_rest_stays_the_gpus() {
    for (name, owner) in [("_Z3expf", Family::Cpu), ("_Z9mem_fencej", Family::Cuda)] {
        assert!(find(Family::Cuda, name) != find(Family::Cpu, name));
        assert!(reproducible(Family::Cuda, name) == find(owner, name), "{name}");
    }
}

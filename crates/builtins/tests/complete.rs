//! The library against the functions that clang declares.

use std::process::Command;

use ferrule_builtins::{correctly_rounded, find, relaxed};
use ferrule_format::{Family, features};

const FAMILIES: [Family; 2] = [Family::Cuda, Family::Cpu];

/// The symbols of the builtins that clang's header declares with these features.
fn declared(names: &[&str]) -> Vec<String> {
    let output = Command::new("clang-22")
        .args(["--target=nvptx64", "-xcl", "-cl-std=CL3.0", "-cl-no-stdinc", "-fsyntax-only"])
        .args(["-Xclang", &format!("-cl-ext=-all,+{}", names.join(",+")), "-Xclang", "-ast-dump=json"])
        .args(["-include", "opencl-c.h", "/dev/null"])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let symbol =
        |line: &str| Some(line.trim_start().strip_prefix("\"mangledName\": \"")?.split('"').next()?.to_owned());
    str::from_utf8(&output.stdout).unwrap().lines().filter_map(symbol).filter(|name| name.starts_with("_Z")).collect()
}

#[test]
fn every_builtin_of_every_advertised_feature_is_defined() {
    let all: Vec<_> =
        features::extensions(Family::Cpu).map(|(name, _)| name).chain(features::FEATURES.to_vec()).collect();
    // Without the generic address space, clang declares a form for each named one.
    let named: Vec<_> = all.iter().copied().filter(|&name| name != "__opencl_c_generic_address_space").collect();
    for symbols in [declared(&all), declared(&named)] {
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

//! The benchmark as a user runs it, on the CPU device of the library that was built beside it.

use std::env;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// Runs the benchmark, and gives its rows from the JSON report.
fn bench(arguments: &[&str]) -> (Output, Vec<Value>) {
    let python = PathBuf::from(env::var_os("FERRULE_TEST_PYTHON").unwrap_or_default());
    let usual = env::var_os("PATH").unwrap();
    let path =
        env::join_paths(python.parent().map(Path::to_owned).into_iter().chain(env::split_paths(&usual))).unwrap();
    let json = tempfile::NamedTempFile::new().unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_ferrule-bench"));
    command.env("PATH", path).env("FERRULE_DEVICES", "cpu").args(["--timeout", "300", "--json"]).arg(json.path());
    let output = command.args(arguments).output().unwrap();
    let report: Value = serde_json::from_reader(json).unwrap_or_default();
    (output, report["rows"].as_array().cloned().unwrap_or_default())
}

fn outcomes(rows: &[Value]) -> Vec<&str> {
    rows.iter().map(|row| row["outcome"].as_str().unwrap()).collect()
}

#[test]
fn every_row_is_right_from_source_and_from_each_producer() {
    let (output, rows) = bench(&["--check", "--full"]);
    let wrong: Vec<_> = rows.iter().filter(|row| row["outcome"] != "checked").map(Value::to_string).collect();
    assert!(output.status.success() && wrong.is_empty(), "{wrong:#?}\n{}", String::from_utf8_lossy(&output.stderr));
    assert!(rows.len() > 300, "only {} rows ran", rows.len());
}

#[test]
fn the_unseen_kernels_and_those_of_pyopencl_are_right() {
    for (arguments, count) in [(["unseen", "*"], 30), (["packaged", "pyopencl"], 9)] {
        let (_, rows) = bench(&[&["--check", "--full", "--prepare-ahead", "--set"], &arguments[..]].concat());
        assert_eq!(outcomes(&rows), vec!["checked"; count], "{rows:#?}");
    }
}

#[test]
fn a_measured_row_has_a_ratio_inside_its_interval() {
    let library = ferrule_producers::products().unwrap().join("libferrule.so");
    let (output, rows) = bench(&["--baseline", library.to_str().unwrap(), "--budget", "0", "saxpy/small"]);
    assert!(output.status.success(), "{output:?}");
    let [low, median, high] = ["low", "median", "high"].map(|part| rows[0]["ratio"][part].as_f64().unwrap());
    assert!(0.0 < low && low <= median && median <= high);
    assert_eq!(rows[0]["rounds"], 6);
    assert_eq!(rows[0]["bound"]["resource"], "memory");
}

#[test]
fn a_wrong_result_or_a_crash_fails_only_its_own_row() {
    let sabotage = "FERRULE_BUILD_OPTIONS=-Dmin=max -Derf(x)=(*(volatile/**/global/**/float*)16)";
    let names = ["brighten_u8/small", "saxpy/small", "black_scholes/small", "jacobi/small"];
    let (output, rows) = bench(&[&["--check", "--subject-env", sabotage], &names[..]].concat());
    assert_eq!(outcomes(&rows), ["failed", "checked", "failed", "checked"], "{rows:#?}");
    assert!(rows[0]["reason"].as_str().unwrap().contains("wrong result"), "{}", rows[0]);
    assert!(rows[2]["reason"].as_str().unwrap().contains("the process ended"), "{}", rows[2]);
    assert!(!output.status.success());
}

#[test]
fn a_missing_platform_is_named() {
    let (output, _) = bench(&["--baseline", "No Such Vendor"]);
    assert!(!output.status.success());
    assert!(String::from_utf8_lossy(&output.stderr).contains("no platform is named \"No Such Vendor\""), "{output:?}");
}

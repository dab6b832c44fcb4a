//! Source that is past the compiler's limits fails its own build, and nothing else.

use ferrule_client::Program;
use ferrule_client::sys::CL_BUILD_PROGRAM_FAILURE;

use crate::support::{Rig, child, code, platform};

#[test]
fn source_that_nests_or_expands_without_end_fails_with_a_log_and_the_next_build_works() {
    let mut run = child(|| {
        let d = Rig::new(platform().default_device().unwrap());
        let doubling: String = (1..40).map(|level| format!("#define M{level} M{0} M{0}\n", level - 1)).collect();
        for (source, reason) in [
            (format!("kernel void k() {}", "{".repeat(100_000)), "nesting level exceeded"),
            ("#include __FILE__".into(), "nested too deeply"),
            (format!("constant int x = {}1;", "!".repeat(1_000_000)), "error: the compiler"),
            (format!("#define M0 \"{}\"\n{doubling} constant char x[] = M39;", "x".repeat(100)), "COMPILER_MEMORY"),
        ] {
            let program = Program::from_source(&d.context, &source).unwrap();
            assert_eq!(code(program.build("")), CL_BUILD_PROGRAM_FAILURE);
            let log = program.log(d.device).unwrap();
            assert!(log.contains(reason), "{reason}: {log:.500}");
            d.build(&format!("kernel void k() {{}} // {reason}"), "");
        }
    });
    run.env("FERRULE_COMPILER_MEMORY", "384M").env("FERRULE_COMPILER_TIMEOUT", "60").run();
}

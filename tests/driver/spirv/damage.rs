//! Damaged modules: each is refused with a reason or is built, and none takes the compiler down.

use ferrule_client::Program;
use ferrule_client::sys::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_VALUE, CL_SUCCESS};
use ferrule_producers::damage;

use super::producers::{OPTIONS, SOURCE};
use crate::support::{Producer, code, each_device, spirv};

/// How many damaged copies of each module are tried, unless `FERRULE_TEST_ROUNDS` says otherwise.
const ROUNDS: u64 = 150;

#[test]
fn a_damaged_module_is_refused_with_a_reason_or_is_built() {
    let rounds = std::env::var("FERRULE_TEST_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    for producer in Producer::ALL {
        let module = spirv(producer, SOURCE, OPTIONS);
        each_device(|d| {
            let mut refused_builds = 0;
            for seed in 0..rounds {
                let program = match Program::from_il(&d.context, &damage(&module, seed).unwrap()) {
                    Ok(program) => program,
                    Err(error) if error.code == CL_INVALID_VALUE => continue,
                    Err(error) => panic!("{producer}, seed {seed}: {error}"),
                };
                let (outcome, log) = (code(program.build("")), program.log(d.device).unwrap());
                let is_refusal =
                    outcome == CL_BUILD_PROGRAM_FAILURE && log.starts_with("error: ") && !log.contains("compiler");
                assert!(outcome == CL_SUCCESS || is_refusal, "{producer}, seed {seed}: {outcome}, {log}");
                refused_builds += u64::from(is_refusal);
            }
            assert!(refused_builds > rounds / 4, "the damage seldom reaches the reader");
        });
    }
}

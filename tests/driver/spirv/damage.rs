//! Damaged modules: each is refused with a reason or is built, and none takes the compiler down.

use ferrule_client::Program;
use ferrule_client::sys::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_VALUE, CL_SUCCESS};

use super::producers::{OPTIONS, SOURCE};
use crate::support::{Producer, code, each_device, spirv};

/// How many damaged copies of each module are tried, unless `FERRULE_TEST_ROUNDS` says otherwise.
const ROUNDS: u64 = 150;

struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (self.0 >> 33) as usize % limit
    }
}

/// Changes an opcode or an operand, or drops, repeats or moves an instruction. Most results are still well-formed, and
/// so reach the reader.
fn damage(words: &[u32], seed: u64) -> Vec<u32> {
    let (random, (header, mut rest)) = (&mut Random(seed), words.split_at(5));
    let mut instructions = Vec::new();
    while let Some(first) = rest.first() {
        instructions.extend(rest.split_off(..(first >> 16) as usize).map(<[u32]>::to_vec));
    }
    for _ in 0..1 + random.below(2) {
        let [this, other] = [(); 2].map(|()| random.below(instructions.len()));
        let (word, donor) = (random.below(instructions[this].len()), instructions[other].clone());
        match random.below(10) {
            0 => _ = instructions.remove(this),
            1 => instructions.insert(this, donor),
            2 => instructions.swap(this, other),
            3 => instructions[this][word] ^= 1 << random.below(32),
            4 => instructions[this][0] = instructions[this][0] & !0xffff | random.below(400) as u32,
            _ if word == 0 => instructions[this][0] = instructions[this][0] & !0xffff | donor[0] & 0xffff,
            5 => instructions[this][word] = [0, 1, 1 << 31, u32::MAX][random.below(4)],
            _ => instructions[this][word] = random.below(header[3] as usize) as u32,
        }
    }
    [header, &instructions.concat()].concat()
}

#[test]
fn a_damaged_module_is_refused_with_a_reason_or_is_built() {
    let rounds = std::env::var("FERRULE_TEST_ROUNDS").map_or(ROUNDS, |rounds| rounds.parse().unwrap());
    for producer in Producer::ALL {
        let words: Vec<u32> = spirv(producer, SOURCE, OPTIONS).chunks(4).map(bytemuck::pod_read_unaligned).collect();
        each_device(|d| {
            let mut refused_builds = 0;
            for seed in 0..rounds {
                let program = match Program::from_il(&d.context, bytemuck::cast_slice(&damage(&words, seed))) {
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

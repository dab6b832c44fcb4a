//! The fuzzers' checks, on their seeds with random damage. SPIR-V has its own such test among the driver's.

use fastrand::Rng;
use ferrule_fuzz::{binaries, text};

const ROUNDS: u64 = 3000;

fn damage(seed: &[u8], donor: &[u8], random: &mut Rng) -> Vec<u8> {
    let mut bytes = seed.to_vec();
    for _ in 0..random.usize(1..=3) {
        let (start, from) = (random.usize(..=bytes.len()), random.usize(..=donor.len()));
        let length = random.usize(1..=8);
        let (removed, added) = match random.u8(..5) {
            0 => (length, Vec::new()),
            1 => (0, donor[from..].iter().copied().take(length).collect()),
            2 => (length, vec![0xff; length]),
            _ => (1, vec![random.u8(..)]),
        };
        bytes.splice(start..bytes.len().min(start + removed), added);
    }
    bytes
}

fn holds_near(seeds: Vec<Vec<u8>>, check: fn(&[u8])) {
    for (index, seed) in seeds.iter().enumerate() {
        check(seed);
        for round in 0..ROUNDS {
            let bytes = damage(seed, &seeds[round as usize % seeds.len()], &mut Rng::with_seed(round));
            assert!(std::panic::catch_unwind(|| check(&bytes)).is_ok(), "seed {index}, round {round}");
        }
    }
}

#[test]
fn damaged_binaries_packs_messages_and_objects_are_read_or_refused() {
    holds_near(binaries::seeds(), binaries::check);
}

#[test]
fn damaged_options_formats_and_settings_are_read_or_refused() {
    holds_near(text::seeds(), text::check);
}

//! The CPU runs work-items in the lanes of vectors, and must get what it gets when it runs them one at a time.

use ferrule_client::{Local, Range};

use super::each_cpu;
use super::random::{self, INPUT_WORDS, OUTPUT_WORDS, Random};
use crate::support::{Form, Producer, child};

/// Global size, local size and offset. Some offsets make ids pass the ends of `int` and `uint` within a vector.
const LAUNCHES: [[[usize; 2]; 3]; 5] = [
    [[192, 1], [64, 1], [0, 0]],
    [[111, 2], [37, 1], [(1 << 31) - 45, 0]],
    [[48, 6], [16, 3], [0, 5]],
    [[35, 6], [7, 3], [(1 << 32) - 21, 0]],
    [[67, 1], [1, 1], [3, 0]],
];

/// When it optimises these kernels, clang 15 makes integers of widths that its translator refuses.
const PRODUCERS: [Producer; 3] = [Producer::Clang22O0, Producer::Clang22O2, Producer::Translator15O0];

/// `FERRULE_TEST_SEEDS`, as in `1000..5000`, chooses other kernels. Those run only from source, since a producer
/// crashes on about one in a hundred, and miscompiles as many.
fn agree(seeds: std::ops::Range<u64>) {
    let chosen = std::env::var("FERRULE_TEST_SEEDS").ok().map(|text| {
        let (start, end) = text.split_once("..").expect("a range of seeds");
        start.parse().unwrap()..end.parse().unwrap()
    });
    each_cpu(|d| {
        for seed in chosen.clone().unwrap_or(seeds.clone()) {
            let source = random::kernel(seed);
            let mut random = Random(!seed);
            let input =
                d.buffer(&(0..INPUT_WORDS).map(|_| random.word() >> (random.word() % 4 * 8)).collect::<Vec<_>>());
            // A kernel that asks about its sub-group is always in lanes.
            let scalar = d.build(&source, "-cl-std=CL3.0 -cl-opt-disable -Dget_max_sub_group_size()=0");
            // The seed's remainders by 3 and by 4 choose the kind of kernel, and each producer must meet all kinds.
            let forms = Form::both(PRODUCERS[(seed + seed / 12) as usize % PRODUCERS.len()]);
            let forms = forms.into_iter().filter(|&form| chosen.is_none() || form == Form::Source);
            let vectors = Vec::from_iter(forms.map(|form| (form, form.build(d, &source, "-cl-std=CL3.0"))));
            for [global, local, offset] in LAUNCHES {
                let (items, big) = (global[0] * global[1], random.word());
                let run = |program| {
                    let out = d.zeroed::<u32>(items * OUTPUT_WORDS);
                    let range = Range::new(global).local(local).offset(offset);
                    d.run(program, "test", range, &[&out, &input, &Local(4 * local[0] * local[1]), &1u32, &5u32, &big]);
                    let mut words = d.read::<u32>(&out);
                    words[17 * items..18 * items].fill(0);
                    words
                };
                let expected = run(&scalar);
                for (form, vector) in &vectors {
                    let found = run(vector);
                    if let Some(word) = expected.iter().zip(&found).position(|(expected, found)| expected != found) {
                        let (section, within, expected, found) =
                            (word / items, word % items, expected[word], found[word]);
                        panic!(
                            "seed {seed} {form}, {global:?} in groups of {local:?}: OUT({section})[{within}] is {found}, not {expected}\n{source}"
                        );
                    }
                }
            }
        }
    });
}

#[test]
fn random_kernels_give_the_same_in_lanes() {
    agree(0..48);
}

#[test]
fn random_kernels_give_the_same_with_avx2() {
    child(|| agree(100..136)).env("FERRULE_CPU_LEVEL", "3").run();
}

#[test]
fn random_kernels_give_the_same_with_sse() {
    child(|| agree(200..212)).env("FERRULE_CPU_LEVEL", "2").run();
}

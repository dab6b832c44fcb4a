//! Variants drop the tests that their facts decide, and must drop no other.
//!
//! `FERRULE_TEST_PROOFS=200` tries more kernels, from source.

use fastrand::Rng;
use ferrule_client::Range;

use super::{CHECK, faults};
use crate::support::{Form, Producer, child_per_form, each_device};

const WIDTH: i32 = 24;
const HEIGHT: i32 = 6;
const TURNS: i32 = 40;
const SEEDS: u64 = 8;

type Meaning = Box<dyn Fn([i32; 3]) -> i32>;

/// An expression in `x`, `y` and `k`, and its value.
fn expression(rng: &mut Rng, depth: u32) -> (String, Meaning) {
    if depth == 0 {
        let number = rng.i32(-9..10);
        return match rng.usize(..5) {
            index @ ..3 => (["x", "y", "k"][index].into(), Box::new(move |at| at[index])),
            3 => ("w".into(), Box::new(|_| WIDTH)),
            _ => (format!("({number})"), Box::new(move |_| number)),
        };
    }
    let ((a, first), (b, second), n) = (expression(rng, depth - 1), expression(rng, depth / 2), rng.i32(1..6));
    let (text, operation): (_, fn(i32, i32, i32) -> i32) = match rng.usize(..14) {
        0..3 => (format!("{a} + {b}"), |a, b, _| a + b),
        3 => (format!("{a} - {b}"), |a, b, _| a - b),
        4 => (format!("{a} * {n} + {b}"), |a, b, n| a * n + b),
        5 => (format!("{a} / {n} + {b}"), |a, b, n| a / n + b),
        6 => (format!("{a} % {n} + {b}"), |a, b, n| a % n + b),
        7 => (format!("({a} >> {n}) - ({b} & {n})"), |a, b, n| (a >> n) - (b & n)),
        8 => (format!("min({a}, {b})"), |a, b, _| a.min(b)),
        9 => {
            (format!("(int)min((uint){a}, {n}u) + max({a}, {b})"), |a, b, n| (a as u32).min(n as u32) as i32 + a.max(b))
        }
        10 => (format!("(char)({a} * 9) + (uchar){b}"), |a, b, _| i32::from((a * 9) as i8) + i32::from(b as u8)),
        11 => (format!("2 * {a} - {a} % {n} + {b}"), |a, b, n| 2 * a - a % n + b),
        12 => (format!("{a} - ({a} & {n}) + ({b} & 12)"), |a, b, n| a - (a & n) + (b & 12)),
        _ => (format!("{a} < {n} ? {a} : {b}"), |a, b, n| if a < n { a } else { b }),
    };
    (format!("({text})"), Box::new(move |at| operation(first(at), second(at), n)))
}

#[test]
fn a_variant_catches_an_index_that_is_one_too_far_at_either_end() {
    let children = child_per_form(Producer::Translator15O2, |form| {
        // A GPU's machine has only the modules that were stored for it.
        let chosen = std::env::var("FERRULE_TEST_PROOFS").ok().filter(|_| form == Form::Source);
        let seeds = chosen.map_or(SEEDS, |count| count.parse().unwrap());
        for mut rng in (0..seeds).map(Rng::with_seed) {
            let ((index, value), (guard, guarded)) = (expression(&mut rng, 3), expression(&mut rng, 1));
            let points = (0..WIDTH * HEIGHT * TURNS).map(|n| [n % WIDTH, n / WIDTH % HEIGHT, n / WIDTH / HEIGHT]);
            let (bound, [left, bottom]) = (guarded([7, 2, 11]), [rng.i32(-1..2), HEIGHT - rng.i32(0..3)]);
            let is_inner = |[x, y, _]: [i32; 3]| x != left && x != WIDTH - 1 && y != bottom;
            let reached: Vec<_> = points.filter(|&at| is_inner(at) && guarded(at) <= bound).map(value).collect();
            let (least, most) = (*reached.iter().min().unwrap(), *reached.iter().max().unwrap());
            let source = format!(
                "kernel void k(global int *out, global const int *in, int w, int turns, int base) {{
                    int x = get_global_id(0), y = get_global_id(1), sum = 0;
                    if (x == {left} || x == w - 1 || y == {bottom}) return;
                    for (int k = 0; k < turns; k++) if ({guard} <= {bound}) sum += in[{index} + base];
                    out[y * w + x] = sum;
                }}"
            );
            each_device(|d| {
                for (before, after) in [(0, 0), (0, 1), (1, 0)].into_iter().filter(|_| least < most) {
                    // A new program each time, so that all of its arguments are facts.
                    let (program, out) = (form.build(d, &source, CHECK), d.zeroed::<i32>((WIDTH * HEIGHT) as usize));
                    let input = d.zeroed::<i32>((most - least + 1 - after) as usize);
                    let range = Range::new([WIDTH as usize, HEIGHT as usize]).local([8, 2]);
                    let failed = faults(d, &program, "k", range, &[&out, &input, &WIDTH, &TURNS, &(-least - before)]);
                    assert_eq!(failed, before + after != 0, "{before} {after} {source}");
                }
            });
        }
    });
    for mut child in children {
        let log = child.log_with_variants_forced();
        assert!(log.contains("k: specialised") && !log.contains("was not made"), "{log}");
    }
}

#[test]
fn an_index_that_overflows_is_caught_where_it_lands() {
    const SOURCE: &str = "kernel void k(global char *p, int big) { p[(int)get_global_id(0) + big - 0x7fffff00L] = 1; }";
    let children = child_per_form(Producer::Translator15O0, |form| {
        each_device(|d| {
            // Without wrapping, every index would be within the buffer.
            assert!(faults(d, &form.build(d, SOURCE, CHECK), "k", 512, &[&d.zeroed::<u8>(512), &0x7fff_ff00]));
        });
    });
    for mut run in children {
        for variants in ["off", "force"] {
            let printed = run.env("FERRULE_VARIANTS", variants).run().stderr;
            assert!(printed.contains("writes 1 byte at offset -429496"), "{printed}");
        }
    }
}

#[test]
fn a_kernel_whose_accesses_are_all_proved_is_laid_on_threads_as_freely_as_ever() {
    const SOURCE: &str = "
        kernel void stencil(global float *out, global const float *in, int w, int h) {
            int x = get_global_id(0), y = get_global_id(1), i = y * w + x;
            if (x > 0 && y > 0 && x < w - 1 && y < h - 1) out[i - i % 8 + x % 8] = cos(in[i - w - 1] + in[i + w + 1]);
        }
        kernel void gather(global float *out, global const int *in, int w, int h) { out[in[get_global_id(0)]] = 0; }";
    let children = child_per_form(Producer::Clang22O2, |form| {
        each_device(|d| {
            let (program, out, input) =
                (form.build(d, SOURCE, CHECK), d.zeroed::<f32>(64 * 16), d.zeroed::<i32>(64 * 16));
            // Twice, since one launch may get the CPU's own variant, which has no threads.
            for name in ["stencil", "gather"].repeat(2) {
                d.run(&program, name, Range::new([64, 16]).local([16, 4]), &[&out, &input, &64, &16]);
            }
        });
    });
    // A report's atomic operations are what keeps a kernel to one work-item to a thread.
    for mut child in children {
        let log = child.log_with_variants_forced();
        for (name, has_tests) in [("stencil", false), ("gather", true)] {
            let is_for_threads =
                |line: &&str| line.contains(&format!("{name}: specialised")) && line.contains("thread");
            let line = log.lines().find(is_for_threads).unwrap();
            assert_eq!(line.contains("may wait"), has_tests, "{log}");
        }
    }
}

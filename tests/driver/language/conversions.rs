//! Conversions in every rounding mode.

use super::numbers::{DOUBLE, FLOAT, Format, HALF, random_bits};
use super::{apply, everywhere};
use crate::support::each_device;

type Mode = (&'static str, fn(f64) -> f64);

const MODES: [Mode; 4] = [("rte", f64::round_ties_even), ("rtz", f64::trunc), ("rtp", f64::ceil), ("rtn", f64::floor)];

const INTEGERS: [(&str, i128, i128); 8] = [
    ("char", i8::MIN as _, i8::MAX as _),
    ("uchar", 0, u8::MAX as _),
    ("short", i16::MIN as _, i16::MAX as _),
    ("ushort", 0, u16::MAX as _),
    ("int", i32::MIN as _, i32::MAX as _),
    ("uint", 0, u32::MAX as _),
    ("long", i64::MIN as _, i64::MAX as _),
    ("ulong", 0, u64::MAX as _),
];

/// A kernel that gives each of `expressions` of each input `x`.
fn source(output: &str, input: &str, expressions: &[String]) -> String {
    let count = expressions.len();
    let stores =
        expressions.iter().enumerate().map(|(k, expression)| format!("out[{count} * i + {k}] = {expression};"));
    format!(
        "kernel void k(global {output} *out, global const {input} *in) {{
            size_t i = get_global_id(0);
            {input} x = in[i];
            {}
        }}",
        stores.collect::<String>()
    )
}

fn floats(format: Format) -> Vec<f64> {
    let bounds = INTEGERS.iter().flat_map(|&(_, least, most)| [least as f64, most as f64]);
    let near_bounds = bounds.flat_map(|x| [x - 0.5, x, x + 0.5]).chain([65519.0, 65520.0, 1.00048828125 + 1e-12]);
    format
        .edges()
        .into_iter()
        .chain(near_bounds.map(|x| format.nearest(x)))
        .chain(format.samples())
        .take(2048)
        .collect()
}

fn integers() -> Vec<i64> {
    let near_powers = (0..64).flat_map(|bit| [-1, 0, 1].map(|step| (1i64 << bit).wrapping_add(step)));
    let random = random_bits().map(|bits| bits as i64 >> (bits % 64));
    near_powers.flat_map(|x| [x, x.wrapping_neg()]).chain(random).take(2048).collect()
}

/// `x` as a cast to the type leaves it.
fn wrapped(x: i64, (_, least, most): (&str, i128, i128)) -> i128 {
    (i128::from(x) - least).rem_euclid(most - least + 1) + least
}

#[test]
fn floating_point_rounds_and_saturates_to_integers() {
    let cases: Vec<_> = INTEGERS.iter().flat_map(|&integer| MODES.map(|mode| (integer, mode))).collect();
    for format in [HALF, FLOAT, DOUBLE] {
        let call =
            |((to, ..), (mode, _)): &((&str, _, _), Mode)| format!("convert_{to}_sat_{mode}(({})x)", format.name);
        let (expressions, inputs): (Vec<_>, _) = (cases.iter().map(call).collect(), floats(format));
        everywhere(&source("long", "double", &expressions), "", |d, program| {
            let results: Vec<i64> = apply(d, program, "k", inputs.len(), &inputs, inputs.len() * cases.len());
            for (&x, row) in inputs.iter().zip(results.chunks(cases.len())) {
                let expected =
                    cases.iter().map(|&((_, least, most), (_, whole))| (whole(x) as i128).clamp(least, most));
                assert_eq!(row, expected.map(|n| n as i64).collect::<Vec<_>>(), "from the {} {x}", format.name);
            }
        });
    }
}

#[test]
fn integers_saturate_to_each_other() {
    let cases: Vec<_> = INTEGERS.iter().flat_map(|&to| INTEGERS.map(|from| (to, from))).collect();
    let expressions: Vec<_> = cases.iter().map(|(to, from)| format!("convert_{}_sat(({})x)", to.0, from.0)).collect();
    let inputs = integers();
    everywhere(&source("long", "long", &expressions), "", |d, program| {
        let results: Vec<i64> = apply(d, program, "k", inputs.len(), &inputs, inputs.len() * cases.len());
        for (&x, row) in inputs.iter().zip(results.chunks(cases.len())) {
            let expected = cases.iter().map(|&(to, from)| wrapped(x, from).clamp(to.1, to.2) as i64);
            assert_eq!(row, expected.collect::<Vec<_>>(), "from {x}");
        }
    });
}

/// `n` in a format. Only its leading digits are rounded, with two more and a bit for all the rest.
fn round_integer(n: i128, format: Format, whole: fn(f64) -> f64) -> f64 {
    let dropped = (128 - n.unsigned_abs().leading_zeros() as i32 - format.digits).max(0);
    let (kept, rest) = (n >> dropped, n & ((1 << dropped) - 1));
    let fraction = if rest == 0 { 0.0 } else { 0.5 + 0.25 * (2 * rest - (1 << dropped)).signum() as f64 };
    // A small number with the same sign and parity rounds the same way.
    let stand_in = (kept.rem_euclid(2) + 4 * n.signum()) as f64;
    let step = whole(stand_in + fraction) - stand_in;
    format.round(((kept + step as i128) << dropped) as f64, whole)
}

#[test]
fn integers_round_to_floating_point_in_each_direction() {
    let inputs = integers();
    let cases: Vec<_> = INTEGERS[2..].iter().flat_map(|&from| MODES.map(|mode| (from, mode))).collect();
    for format in [HALF, FLOAT, DOUBLE] {
        let call = |(from, mode): &((&str, _, _), Mode)| format!("convert_{}_{}(({})x)", format.name, mode.0, from.0);
        everywhere(&source("double", "long", &cases.iter().map(call).collect::<Vec<_>>()), "", |d, program| {
            let results: Vec<f64> = apply(d, program, "k", inputs.len(), &inputs, inputs.len() * cases.len());
            for (&x, row) in inputs.iter().zip(results.chunks(cases.len())) {
                let expected = cases.iter().map(|&(from, (_, whole))| round_integer(wrapped(x, from), format, whole));
                assert_eq!(row, expected.collect::<Vec<_>>(), "from {x} to {}", format.name);
            }
        });
    }
}

#[test]
fn floating_point_narrows_in_each_direction() {
    let inputs = [floats(DOUBLE), floats(FLOAT)].concat();
    for (to, from) in [(FLOAT, DOUBLE), (HALF, DOUBLE), (HALF, FLOAT)] {
        let expressions = MODES.map(|(mode, _)| format!("convert_{}2_{mode}(({}2)x).y", to.name, from.name));
        everywhere(&source("double", "double", &expressions), "", |d, program| {
            let results: Vec<[f64; 4]> = apply(d, program, "k", inputs.len(), &inputs, inputs.len());
            for (&x, row) in inputs.iter().zip(results) {
                for (got, (mode, whole)) in row.into_iter().zip(MODES) {
                    let expected = to.round(from.nearest(x), whole);
                    assert_eq!(to.error(got, expected), 0.0, "{x:e} to {} {mode} is {got:e}", to.name);
                }
            }
        });
    }
}

#[test]
fn a_cast_out_of_range_saturates_whether_or_not_the_compiler_knows_the_float() {
    let casts = ["(int)x", "(uint)x", "(uchar)x", "(long)x", "(ulong)(double)x", "convert_int2((float2)x).y"];
    let stores = String::from_iter(casts.iter().enumerate().map(|(k, cast)| format!("out[{k}] = {cast};")));
    let source = format!(
        "void cast(global long *out, float x) {{ {stores} }}
        kernel void k(global long *out, global const float *in) {{
            cast(out, in[0]), cast(out + 6, in[1]), cast(out + 12, -1.5f), cast(out + 18, 1e30f);
        }}"
    );
    let expected = [[-1, 0, 0, -1, 0, -1], [i32::MAX.into(), u32::MAX.into(), 255, i64::MAX, -1, i32::MAX.into()]];
    everywhere(&source, "", |d, program| {
        assert_eq!(apply::<f32, [i64; 6]>(d, program, "k", 1, &[-1.5, 1e30], 4), expected.repeat(2));
    });
}

/// A producer of SPIR-V would fold these casts to undefined values. `spirv::instructions` has a module that keeps one.
#[test]
fn a_literal_out_of_range_saturates_too() {
    let source = "kernel void k(global int *out, global const int *in) {
        int least = INFINITY;
        float large = 1e10f;
        out[0] = min(least, in[0]), out[1] = (int)large, out[2] = (uint)-1.5f + 1;
    }";
    each_device(|d| {
        for options in ["-w", "-w -cl-ferrule-reproducible"] {
            assert_eq!(apply::<_, i32>(d, &d.build(source, options), "k", 1, &[5], 3), [5, i32::MAX, 1], "{options}");
        }
    });
}

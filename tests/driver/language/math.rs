//! Math functions against the host's, within the specification's bounds and with its special cases.

use std::f64::consts::PI;

use super::numbers::{DOUBLE, FLOAT, Format, HALF};
use super::{apply, everywhere};
use crate::support::each_device;

unsafe extern "C" {
    safe fn erf(x: f64) -> f64;
    safe fn erfc(x: f64) -> f64;
    safe fn tgamma(x: f64) -> f64;
    safe fn lgamma(x: f64) -> f64;
    safe fn asinh(x: f64) -> f64;
    safe fn acosh(x: f64) -> f64;
    safe fn atanh(x: f64) -> f64;
    safe fn remainder(x: f64, y: f64) -> f64;
    safe fn ldexp(x: f64, n: i32) -> f64;
    safe fn logb(x: f64) -> f64;
}

/// An expression of `x`, `y` and the integer `n`, its bound in ulp, and its value.
type Case = (&'static str, f64, fn(f64, f64) -> f64);

/// The `n` that goes with `y`.
fn whole(y: f64) -> i32 {
    (y as i32).clamp(-2000, 2000)
}

fn sinpi(x: f64) -> f64 {
    let turn = x.abs() % 2.0;
    let folded = (turn % 1.0).min(1.0 - turn % 1.0);
    (PI * folded).sin() * if turn > 1.0 { -x.signum() } else { x.signum() }
}

fn cospi(x: f64) -> f64 {
    sinpi(0.5 - x.abs() % 2.0) + 0.0
}

fn powr(x: f64, y: f64) -> f64 {
    let no_limit = (y == 0.0 && (x == 0.0 || x.is_infinite())) || (x == 1.0 && y.is_infinite());
    if x < 0.0 || x.is_nan() || y.is_nan() || no_limit { f64::NAN } else { x.abs().powf(y) }
}

const ROUNDED: &[Case] = &[
    ("exp(x)", 3.0, |x, _| x.exp()),
    ("exp2(x)", 3.0, |x, _| x.exp2()),
    ("exp10(x)", 3.0, |x, _| 10f64.powf(x)),
    ("expm1(x)", 3.0, |x, _| x.exp_m1()),
    ("log(x)", 3.0, |x, _| x.ln()),
    ("log2(x)", 3.0, |x, _| x.log2()),
    ("log10(x)", 3.0, |x, _| x.log10()),
    ("log1p(x)", 2.0, |x, _| x.ln_1p()),
    ("pow(x, y)", 16.0, f64::powf),
    ("powr(x, y)", 16.0, powr),
    ("pown(x, n)", 16.0, |x, y| x.powf(whole(y).into())),
    ("rootn(x, 3)", 16.0, |x, _| x.cbrt()),
    ("rootn(x, -2)", 16.0, |x, _| 1.0 / (x + 0.0).sqrt()),
    ("x / y", 2.5, |x, y| x / y),
    ("sqrt(x)", 3.0, |x, _| x.sqrt()),
    ("rsqrt(x)", 2.0, |x, _| 1.0 / x.sqrt()),
    ("cbrt(x)", 2.0, |x, _| x.cbrt()),
    ("hypot(x, y)", 4.0, f64::hypot),
    ("sin(x)", 4.0, |x, _| x.sin()),
    ("cos(x)", 4.0, |x, _| x.cos()),
    ("tan(x)", 5.0, |x, _| x.tan()),
    ("sincos(x, &y)", 4.0, |x, _| x.sin()),
    ("(sincos(x, &y), y)", 4.0, |x, _| x.cos()),
    ("sinpi(x)", 4.0, |x, _| sinpi(x)),
    ("cospi(x)", 4.0, |x, _| cospi(x)),
    ("tanpi(x)", 6.0, |x, _| sinpi(x) / cospi(x)),
    ("asin(x)", 4.0, |x, _| x.asin()),
    ("acos(x)", 4.0, |x, _| x.acos()),
    ("atan(x)", 5.0, |x, _| x.atan()),
    ("atan2(x, y)", 6.0, f64::atan2),
    ("asinpi(x)", 5.0, |x, _| x.asin() / PI),
    ("acospi(x)", 5.0, |x, _| x.acos() / PI),
    ("atanpi(x)", 5.0, |x, _| x.atan() / PI),
    ("atan2pi(x, y)", 6.0, |x, y| x.atan2(y) / PI),
    ("sinh(x)", 4.0, |x, _| x.sinh()),
    ("cosh(x)", 4.0, |x, _| x.cosh()),
    ("tanh(x)", 5.0, |x, _| x.tanh()),
    ("asinh(x)", 4.0, |x, _| asinh(x)),
    ("acosh(x)", 4.0, |x, _| acosh(x)),
    ("atanh(x)", 5.0, |x, _| atanh(x)),
    ("erf(x)", 16.0, |x, _| erf(x)),
    ("erfc(x)", 16.0, |x, _| erfc(x)),
    ("tgamma(x)", 16.0, |x, _| tgamma(x)),
    // The specification gives no bound, and there is no good one near the zeros at negative arguments.
    ("lgamma(fabs(x))", 16.0, |x, _| lgamma(x.abs())),
];

const EXACT: &[Case] = &[
    ("fmod(x, y)", 0.0, |x, y| x % y),
    ("remainder(x, y)", 0.0, |x, y| remainder(x, y)),
    ("ldexp(x, n)", 0.5, |x, y| ldexp(x, whole(y))),
    ("logb(x)", 0.0, |x, _| logb(x)),
    ("(y = frexp(x, &n), fabs(y) < 1 && fabs(y) >= (T)0.5 ? ldexp(y, n) : y)", 0.0, |x, _| x),
    ("round(x)", 0.0, |x, _| x.round()),
    ("rint(x)", 0.0, |x, _| x.round_ties_even()),
    ("modf(x, &y)", 0.0, |x, _| if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x)),
    ("fdim(x, y)", 0.5, |x, y| if x <= y { 0.0 } else { x - y }),
    ("fmax(x, y) + 0", 0.0, |x, y| x.max(y) + 0.0),
    ("sign(x)", 0.0, |x, _| {
        if x.is_nan() {
            0.0
        } else if x == 0.0 {
            x
        } else {
            x.signum()
        }
    }),
];

/// Checks each case on `pairs`, with `slack` ulp beyond its bound. Values travel as doubles, which hold every format.
fn check(format: Format, options: &str, cases: &[Case], slack: f64, pairs: &[[f64; 2]]) {
    let kernels = cases.iter().enumerate().map(|(i, (expression, ..))| {
        format!(
            "kernel void k{i}(global double *out, global const double *in) {{
                size_t i = get_global_id(0);
                T x = in[2 * i], y = in[2 * i + 1];
                int n = clamp(convert_int_sat(y), -2000, 2000);
                out[i] = (T)({expression});
            }}\n"
        )
    });
    everywhere(&format!("#define T {}\n{}", format.name, kernels.collect::<String>()), options, |d, program| {
        let failures = cases.iter().enumerate().filter_map(|(i, &(expression, bound, exact))| {
            let results: Vec<f64> = apply(d, program, &format!("k{i}"), pairs.len(), pairs, pairs.len());
            let bound = if format == HALF { bound.min(1.0) } else { bound + slack };
            let wrong = |&(&[x, y], got): &(&[f64; 2], f64)| format.error(got, exact(x, y)) > bound;
            let (&[x, y], got) = pairs.iter().zip(results).find(wrong)?;
            Some(format!("{expression} at {x:e}, {y:e} is {got:e}, not {:e}", exact(x, y)))
        });
        assert_eq!(failures.collect::<Vec<_>>(), [""; 0], "in {}", format.name);
    });
}

fn pairs(format: Format) -> Vec<[f64; 2]> {
    let edges = format.edges();
    let special = edges.iter().flat_map(|&x| edges.iter().map(move |&y| [x, y]));
    special.chain(format.samples().zip(format.samples().skip(7919)).map(<[f64; 2]>::from)).take(16384).collect()
}

#[test]
fn half_precision_is_within_one_ulp() {
    check(HALF, "", &[ROUNDED, EXACT].concat(), 0.0, &pairs(HALF));
}

#[test]
fn single_precision_is_within_its_bounds() {
    check(FLOAT, "", &[ROUNDED, EXACT].concat(), 0.0, &pairs(FLOAT));
}

#[test]
fn double_precision_is_within_its_bounds() {
    // The host's results are rounded too.
    check(DOUBLE, "", ROUNDED, 1.0, &pairs(DOUBLE));
    check(DOUBLE, "", EXACT, 0.0, &pairs(DOUBLE));
}

#[test]
fn an_option_makes_square_roots_and_quotients_correctly_rounded() {
    let cases: &[Case] = &[("sqrt(x)", 0.5, |x, _| x.sqrt()), ("x / y", 0.5, |x, y| x / y)];
    check(FLOAT, "-cl-fp32-correctly-rounded-divide-sqrt", cases, 0.0, &pairs(FLOAT));
}

#[test]
fn the_quick_forms_are_near_the_exact_ones() {
    // Away from the functions' zeros and poles, where only an absolute error is promised.
    let pairs: Vec<_> = (0..512).map(|i| [1.1 + f64::from(i) / 2048.0, f64::from(i % 7 - 3)]).collect();
    let pairs: Vec<_> = pairs.iter().map(|pair| pair.map(|x| FLOAT.nearest(x))).collect();
    let cases: &[Case] = &[
        ("F(sin)(x)", 0.0, |x, _| x.sin()),
        ("F(cos)(x)", 0.0, |x, _| x.cos()),
        ("F(tan)(x)", 0.0, |x, _| x.tan()),
        ("F(exp)(x)", 0.0, |x, _| x.exp()),
        ("F(exp2)(x)", 0.0, |x, _| x.exp2()),
        ("F(exp10)(x)", 0.0, |x, _| 10f64.powf(x)),
        ("F(log)(x)", 0.0, |x, _| x.ln()),
        ("F(log2)(x)", 0.0, |x, _| x.log2()),
        ("F(log10)(x)", 0.0, |x, _| x.log10()),
        ("F(powr)(x, y)", 0.0, f64::powf),
        ("F(sqrt)(x)", 0.0, |x, _| x.sqrt()),
        ("F(rsqrt)(x)", 0.0, |x, _| 1.0 / x.sqrt()),
        ("pow(-x, y)", 0.0, |x, y| (-x).powf(y)),
    ];
    for options in ["-DF(f)=native_##f", "-DF(f)=half_##f", "-DF(f)=f -cl-fast-relaxed-math"] {
        check(FLOAT, options, cases, 256.0, &pairs);
    }
}

#[test]
fn sines_and_cosines_reach_one_and_never_pass_it() {
    let source = "kernel void k(global double *out, global const double *in) {
        size_t i = get_global_id(0);
        float x = in[i];
        out[4 * i] = sin(x), out[4 * i + 1] = cos(x - M_PI_2_F);
        out[4 * i + 2] = sin(M_PI_2 + (in[i] - M_PI_2) / 1e4), out[4 * i + 3] = cos((in[i] - M_PI_2) / 1e4);
    }";
    let angles: Vec<_> = (0..8192).map(|i| PI / 2.0 + f64::from(i) * 1e-7).collect();
    everywhere(source, "", |d, program| {
        let results: Vec<f64> = apply(d, program, "k", angles.len(), &angles, 4 * angles.len());
        assert_eq!(results[..4], [1.0; 4]);
        assert!(results.iter().all(|result| (0.999..=1.0).contains(result)));
    });
}

#[test]
fn a_gpu_flushes_subnormal_numbers_only_where_the_options_allow() {
    let source = "kernel void k(global float *out, global const float *in) {
        float tiny = in[0], one = in[1];
        out[0] = tiny + tiny, out[1] = tiny * one, out[2] = sqrt(tiny), out[3] = one + one, out[4] = logb(tiny);
    }";
    let tiny = f32::from_bits(1 << 9);
    for option in ["", "-cl-denorms-are-zero"] {
        super::everywhere(source, option, |d, program| {
            let results = super::apply::<_, f32>(d, program, "k", 1, &[tiny, 1.0], 5);
            let kept = if d.is_gpu() && !option.is_empty() { 0.0 } else { 1.0 };
            assert_eq!(results, [2.0 * tiny * kept, tiny * kept, 2f32.powi(-70) * kept, 2.0, -140.0]);
        });
    }
}

#[test]
fn a_lane_that_was_never_set_harms_no_other() {
    let source = "kernel void k(global float4 *out, global const float4 *in) {
        float4 colour;
        colour.xyz = in[0].xyz;
        int4 powers;
        powers.xyz = 1;
        colour = logb(pown(pow(colour, (float4)2), powers));
        colour.w = 1;
        out[0] = colour;
    }";
    everywhere(source, "", |d, program| {
        assert_eq!(apply::<f32, f32>(d, program, "k", 1, &[3.0, 5.0, 9.0, 0.0], 4), [3.0, 4.0, 6.0, 1.0]);
    });
}

#[test]
fn nan_is_a_constant_expression() {
    let source = "constant float table[] = {1, NAN};
        kernel void k(global float *out, global const int *in) { *out = table[*in]; }";
    // A producer of SPIR-V has clang's definition, which is not one.
    each_device(|d| assert!(apply::<i32, f32>(d, &d.build(source, ""), "k", 1, &[1], 1)[0].is_nan()));
}

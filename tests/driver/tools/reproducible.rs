//! `-cl-ferrule-reproducible`.

use ferrule_format::Digest;

use crate::support::{Form, Producer, Rig, each_device};

/// The second is for the producer: what that fuses stays fused.
const OPTIONS: &str = "-cl-ferrule-reproducible -ffp-contract=off";
const PRODUCER: Producer = Producer::Translator15O0;
const COUNT: usize = 4096;

/// Bits of floats: special values and their pairs, then numbers of ordinary size, then any at all.
fn operands() -> [Vec<u32>; 2] {
    let edges = [0, 1, 0x007f_ffff, 0x0080_0000, 0x0080_0001, 0x00ff_ffff, 0x0100_0000, 0x3eff_ffff, 0x3f00_0000];
    let others =
        [0x3f7f_ffff, 0x3f80_0000, 0x3f80_0001, 0x4000_0000, 0x4f00_0000, 0x7f7f_ffff, 0x7f80_0000, 0x7fc0_0000];
    let special: Vec<u32> = edges.into_iter().chain(others).flat_map(|bits| [bits, bits | 1 << 31]).collect();
    [0, 1].map(|side| {
        let pick = |index: usize| {
            let random = u32::from_le_bytes(Digest::of(&(side, index as u32)).0[..4].try_into().unwrap());
            match [index / special.len(), index % special.len()] {
                pair if pair[0] < special.len() => special[pair[side as usize]],
                _ if index < 3 * COUNT / 4 => (random & 0x87ff_ffff) + 0x3c00_0000,
                _ => random,
            }
        };
        (0..COUNT).map(pick).collect()
    })
}

/// The bits of each expression for each pair of operands, with one NaN for all.
fn evaluate(d: &Rig, form: Form, ty: &str, expressions: &[String]) -> Vec<Vec<u64>> {
    results(d, &form.build(d, &kernel(ty, expressions), OPTIONS), expressions.len())
}

fn kernel(ty: &str, expressions: &[String]) -> String {
    let statements = expressions.iter().map(|expression| format!("*out = bits({expression}); out += {COUNT};\n"));
    format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #define bits(x) ({{ __auto_type r = x; ulong all = 0; __builtin_memcpy(&all, &r, sizeof r); r != r ? ~0UL : all; }})
        typedef {ty} T;
        kernel void k(global ulong *out, global const float *first, global const float *second) {{
            T a = first[get_global_id(0)], b = second[get_global_id(0)], t;
            int n = as_int(second[get_global_id(0)]) % 9, i;
            out += get_global_id(0);
            {}
        }}",
        statements.collect::<String>()
    )
}

fn results(d: &Rig, program: &ferrule_client::Program, rows: usize) -> Vec<Vec<u64>> {
    let (out, [first, second]) = (d.zeroed::<u64>(rows * COUNT), operands());
    d.run(program, "k", COUNT, &[&out, &d.buffer(&first), &d.buffer(&second)]);
    d.read::<u64>(&out).chunks(COUNT).map(<[u64]>::to_vec).collect()
}

/// A model in doubles, which hold a product exactly and round the other operations harmlessly.
fn flushed(exact: f64) -> f64 {
    const SCALE: f64 = (1u64 << 40) as f64;
    let is_tiny = ((exact * SCALE) as f32).abs() < f32::MIN_POSITIVE * SCALE as f32;
    if is_tiny { 0f64.copysign(exact) } else { (exact as f32).into() }
}

#[test]
fn single_precision_flushes_rounds_correctly_and_never_fuses() {
    type Model = fn(f64, f64) -> f64;
    let model: [(&str, Model); 9] = [
        ("a + b", |a, b| flushed(a + b)),
        ("a - b", |a, b| flushed(a - b)),
        ("a * b", |a, b| flushed(a * b)),
        ("a / b", |a, b| flushed(a / b)),
        ("sqrt(a)", |a, _| flushed(a.sqrt())),
        ("a * b - a", |a, b| flushed(flushed(a * b) - a)),
        ("((float4)a * b + b).z", |a, b| flushed(flushed(a * b) + b)),
        ("(float)((double)a * b)", |a, b| flushed(a * b)),
        ("a < b ? 1.0f : 0.0f", |a, b| f64::from(a < b)),
    ];
    let (source, [first, second]) = (kernel("float", &model.map(|(text, _)| text.to_owned())), operands());
    each_device(|d| {
        let relaxed = Form::Source.build(d, &source, &format!("{OPTIONS} -cl-fast-relaxed-math"));
        for program in Form::both(PRODUCER).map(|form| form.build(d, &source, OPTIONS)).into_iter().chain([relaxed]) {
            for ((text, compute), row) in model.iter().zip(results(d, &program, model.len())) {
                for ((&a, &b), got) in first.iter().zip(&second).zip(row) {
                    let value = compute(flushed(f32::from_bits(a).into()), flushed(f32::from_bits(b).into())) as f32;
                    let expected = if value.is_nan() { u64::MAX } else { value.to_bits().into() };
                    assert_eq!(got, expected, "{text} of {a:#x} and {b:#x}");
                }
            }
        }
    });
}

#[test]
fn constants_flush_as_values_do_and_doubles_do_not() {
    // These have no SPIR-V form: the producer works them out.
    let literal = [
        ("0x1p-126f * 0x1.fffffep-1f", 0),
        ("as_float(0x00800000) * as_float(0x3f7fffff)", 0),
        ("-0x1p-130f * 0x1p100f", 0x8000_0000),
        ("(t = 0x1p-130f) == 0 ? 5 : 6", 5),
    ];
    let others = [
        ("(t = 0x1p-126f, t * 0x1.fffffep-1f)", 0),
        ("(t = -0x1p-130f, t * 0x1p100f)", 0x8000_0000),
        ("(t = 0x1p-126f, t / 2)", 0),
        ("(t = 0x1p-130f, t == 0 ? 5 : 6)", 5),
        ("ldexp(1.0f, -130)", 0),
        ("fabs(-0x1p-149f)", 1),
        ("(0x1p-1022 + n / 100) / 4", 1 << 50),
        ("(int)(1e20f + n)", i32::MAX as u64),
    ];
    each_device(|d| {
        for (form, rows) in [(Form::Source, &[&literal[..], &others].concat()[..]), (Form::Spirv(PRODUCER), &others)] {
            let results = evaluate(d, form, "float", &Vec::from_iter(rows.iter().map(|&(text, _)| text.to_owned())));
            rows.iter().zip(results).for_each(|((text, expected), row)| assert_eq!(row[0], *expected, "{text} {form}"));
        }
    });
}

fn library(ty: &str) -> Vec<String> {
    let mut lists = vec![
        ("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 exp10", "a"),
        ("expm1 floor ilogb lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt tan tanh tanpi", "a"),
        ("tgamma trunc degrees radians sign convert_int_sat_rtp convert_ulong_sat convert_half_rtn", "a"),
        ("atan2 atan2pi fdim fmax fmin fmod hypot max min maxmag minmag nextafter pow powr remainder step", "a, b"),
        ("fma mad mix", "a, b, a"),
        ("ldexp pown rootn", "a, n"),
        ("fract modf sincos", "a, &t"),
        ("frexp", "a, &i"),
    ];
    let vector = format!("({ty}3)(a, b, a)");
    lists.push(("length", &vector));
    if ty == "float" {
        lists.push(("native_sin native_exp native_log native_rsqrt native_recip half_cos half_sqrt", "a"));
    }
    let calls =
        lists.iter().flat_map(|(names, arguments)| names.split(' ').map(move |name| format!("{name}({arguments})")));
    let others = [
        "a * b + a".to_owned(),
        "a / b".to_owned(),
        format!("dot({vector}, {vector})"),
        format!("normalize({vector}).y"),
    ];
    calls.chain(others).collect()
}

/// These record what the CPU computes, so they change when the library's math does.
const DIGESTS: [(&str, &str); 3] =
    [("half", "3b2339a255ec106b"), ("float", "5ac95413b9d684a8"), ("double", "819ccf7882cb247c")];

#[test]
fn every_device_gives_the_stored_bits_of_the_math_library() {
    Form::both(PRODUCER).into_iter().for_each(check_library);
}

fn check_library(form: Form) {
    let mut by_device = Vec::new();
    each_device(|d| by_device.push(DIGESTS.map(|(ty, _)| evaluate(d, form, ty, &library(ty)))));
    let mut differing = Vec::new();
    for (index, (ty, _)) in DIGESTS.into_iter().enumerate() {
        for (row, text) in library(ty).into_iter().enumerate() {
            let [first, last] = [0, by_device.len() - 1].map(|device| &by_device[device][index][row]);
            let at = (0..COUNT).find(|&at| first[at] != last[at]);
            differing.extend(at.map(|at| format!("{ty} {text} at {at}: {:#x} and {:#x}", first[at], last[at])));
        }
    }
    assert!(differing.is_empty(), "the devices differ {form}: {differing:#?}");
    for results in by_device {
        assert_eq!(
            results.map(|rows| format!("{:.16}", Digest::of(&rows))),
            DIGESTS.map(|(_, digest)| digest),
            "{form}"
        );
    }
}

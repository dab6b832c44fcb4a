//! The common math functions: in float and double, under relaxed math, and in their `native_` forms.

use std::rc::Rc;

use super::Row;
use super::kernels::Launches;
use crate::case::Case;
use crate::data::{Element, Noise};
use crate::plain::erf;

const SOURCE: &str = include_str!("../../kernels/builtins.cl");

type Function = fn(f64, f64) -> f64;

/// Each function's name, its value at `x` and `y`, and whether it has a `native_` form.
const FUNCTIONS: [(&str, Function, bool); 12] = [
    ("sin", |x, _| x.sin(), true),
    ("cos", |x, _| x.cos(), true),
    ("tan", |x, _| x.tan(), true),
    ("exp", |x, _| x.exp(), true),
    ("log", |x, _| x.ln(), true),
    ("pow", f64::powf, true),
    ("erf", |x, _| erf(x), false),
    ("tanh", |x, _| x.tanh(), false),
    ("atan2", f64::atan2, false),
    ("sqrt", |x, _| x.sqrt(), true),
    ("rsqrt", |x, _| x.sqrt().recip(), true),
    ("divide", |x, y| x / y, true),
];

/// Each form's name, its build options, and the error that a sum may have.
const FORMS: [(&str, &str, f64); 4] = [
    ("float", "-DREAL=float", 2e-5),
    ("double", "-DREAL=double", 1e-13),
    ("relaxed", "-DREAL=float -cl-fast-relaxed-math", 2e-3),
    ("native", "-DREAL=float -DNATIVE", 2e-3),
];

pub fn rows(reduced: bool) -> Vec<Row> {
    let items = if reduced { 1 << 12 } else { 1 << 20 };
    let mut rows = Vec::new();
    for (form, options, tolerance) in FORMS {
        for (name, function, _) in FUNCTIONS.into_iter().filter(|function| form != "native" || function.2) {
            let row = Row::new(format!("kernels/builtin/{name}/{form}"), move |session| {
                let kernel = session.program(SOURCE, options, None)?.kernel(&format!("time_{name}"))?;
                let case =
                    if form == "double" { case(items, function, |x| x) } else { case(items, function, |x| x as f32) };
                Launches::new(kernel, Rc::new(case.tolerance(tolerance).stage(session)?))
            });
            rows.push(Row { group: Some("kernels/builtin".into()), ..row.target(0.95) });
        }
    }
    rows
}

fn case<T: Element>(items: usize, function: Function, round: fn(f64) -> T) -> Case {
    const COUNT: usize = 128;
    const STEP: f64 = 1.0 / 256.0;
    // Every `x` is exact as a float, and lies between 1/8 and 11/8.
    let first = |byte: u8| 0.125 + 3.0 * f64::from(byte) / 1024.0;
    let sum = |byte| (0..COUNT).map(|k| first(byte) + k as f64 * STEP).map(|x| function(x, 2.0 - x)).sum();
    let sums: Vec<f64> = (0..=u8::MAX).map(sum).collect();
    Case::covering([items], [256])
        .output(items, move |i| round(sums[usize::from(Noise(1).byte(i))]))
        .input(items, move |i| round(first(Noise(1).byte(i))))
        .value(round(STEP))
        .ints([COUNT])
}

//! Array arithmetic on 8 to 64 bits.

use super::{A, B, C, Size, category};
use crate::case::Case;

category!("arrays.cl": brighten_u8, mix_i16, saxpy, triad_f64, clamp_i64, black_scholes);

fn brighten_u8(size: Size) -> Case {
    let n = size.line(26);
    Case::covering([n], [256])
        .output(n, |i| A.byte(i).saturating_add(B.byte(i) / 4))
        .input(n, |i| A.byte(i))
        .input(n, |i| B.byte(i))
        .ints([n])
}

fn mix_i16(size: Size) -> Case {
    let (n, gain) = (size.line(25), 96);
    let (a, b) = (|i| A.bits(i) as i16, |i| B.bits(i) as i16);
    Case::new(n)
        .output(n, move |i| ((i32::from(a(i)) * gain + i32::from(b(i)) * (256 - gain)) >> 8) as i16)
        .input(n, a)
        .input(n, b)
        .value(gain)
}

fn saxpy(size: Size) -> Case {
    let n = size.line(24);
    Case::covering([n], [128])
        .update(n, |i| A.float(i), |i| 3.0 * B.float(i) + A.float(i))
        .input(n, |i| B.float(i))
        .value(3.0f32)
        .ints([n])
}

fn triad_f64(size: Size) -> Case {
    let n = size.line(24);
    let (a, b) = (|i| f64::from(A.bits(i)), |i| f64::from(B.bits(i)));
    Case::new(n).output(n, move |i| a(i) + 0.4 * b(i)).input(n, a).input(n, b).value(0.4f64).tolerance(1e-14)
}

fn clamp_i64(size: Size) -> Case {
    let (n, limit) = (size.line(24), 1i64 << 50);
    let value = |i| i64::from(A.bits(i) as i32) << 20;
    Case::covering([n], [256])
        .output(n, move |i| value(i).clamp(-limit, limit))
        .value(0i64)
        .value(1i64)
        .input(n, value)
        .value(0i64)
        .value(1i64)
        .value(-limit)
        .value(limit)
        .value(n as i64)
}

fn black_scholes(size: Size) -> Case {
    let (n, rate, volatility) = (size.line(24), 0.02, 0.3);
    let (spot, strike, years) = (|i| 1.0 + A.float(i) / 8.0, |i| 1.0 + B.float(i) / 8.0, |i| 2.0 + C.float(i));
    let call = move |i| {
        let [spot, strike, years] = [spot(i), strike(i), years(i)].map(f64::from);
        let normal_cdf = |x: f64| 0.5 * (1.0 + erf(x / 2f64.sqrt()));
        let spread = volatility * years.sqrt();
        let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
        (spot * normal_cdf(d) - strike * (-rate * years).exp() * normal_cdf(d - spread)) as f32
    };
    Case::new(n)
        .output(n, call)
        .input(n, spot)
        .input(n, strike)
        .input(n, years)
        .value(rate as f32)
        .value(volatility as f32)
        .cost(100)
}

pub fn erf(x: f64) -> f64 {
    // SAFETY: this is the C library's declaration, and the function is defined for every argument.
    unsafe extern "C" {
        safe fn erf(x: f64) -> f64;
    }
    erf(x)
}

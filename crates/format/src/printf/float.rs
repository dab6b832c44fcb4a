//! The floating-point conversions. The C library's would follow the application's locale and rounding mode.

use super::conversion::Conversion;

const FRACTION_BITS: usize = 52;

/// The value of a `half`, `float` or `double`. Nothing here is subnormal as a `double`, or an operand of arithmetic
/// while it is subnormal, so the application's flush-to-zero mode has no say.
pub(super) fn widen(bits: u64, size: usize) -> f64 {
    let (exponent_bits, fraction_bits) = match size {
        2 => (5, 10),
        4 => (8, 23),
        _ => return f64::from_bits(bits),
    };
    let all_ones = (1 << exponent_bits) - 1;
    let (exponent, fraction) = ((bits >> fraction_bits) as i32 & all_ones, bits & ((1 << fraction_bits) - 1));
    let unit =
        |exponent: i32| f64::from_bits(((exponent - all_ones / 2 - fraction_bits + 1023) as u64) << FRACTION_BITS);
    let magnitude = match exponent {
        0 => fraction as f64 * unit(1),
        _ if exponent < all_ones => (fraction | 1 << fraction_bits) as f64 * unit(exponent),
        _ if fraction == 0 => f64::INFINITY,
        _ => f64::NAN,
    };
    if bits >> (8 * size - 1) == 1 { -magnitude } else { magnitude }
}

pub(super) fn write(conversion: &Conversion, value: f64, out: &mut Vec<u8>) {
    let mut prefix = conversion.sign(value.is_sign_negative()).to_owned();
    let (value, precision) = (value.abs(), conversion.precision.unwrap_or(6));
    let style = conversion.specifier.to_ascii_lowercase();
    let (mut digits, exponent) = match style {
        _ if value.is_nan() => ("nan".to_owned(), String::new()),
        _ if value.is_infinite() => ("inf".to_owned(), String::new()),
        b'f' => fixed(value, precision),
        b'e' => scientific(value, precision),
        b'g' => general(value, precision.max(1)),
        _ => {
            prefix += "0x";
            hexadecimal(value, conversion.precision)
        }
    };
    match (conversion.has(b'#'), digits.contains('.')) {
        (true, false) if value.is_finite() => digits.push('.'),
        (false, true) if style == b'g' => digits.truncate(digits.trim_end_matches('0').trim_end_matches('.').len()),
        _ => {}
    }
    digits += &exponent;
    if conversion.specifier.is_ascii_uppercase() {
        prefix.make_ascii_uppercase();
        digits.make_ascii_uppercase();
    }
    conversion.field(&prefix, digits.as_bytes(), value.is_finite(), out);
}

/// Digits, and the exponent that follows them.
type Parts = (String, String);

fn fixed(value: f64, precision: usize) -> Parts {
    (format!("{value:.precision$}"), String::new())
}

fn decimal(value: f64, precision: usize) -> (String, isize) {
    let text = format!("{value:.precision$e}");
    let (digits, exponent) = text.split_once('e').expect("a finite number has an exponent");
    (digits.to_owned(), exponent.parse().expect("an exponent is an integer"))
}

fn scientific(value: f64, precision: usize) -> Parts {
    let (digits, exponent) = decimal(value, precision);
    (digits, format!("e{exponent:+03}"))
}

fn general(value: f64, significant: usize) -> Parts {
    let exponent = decimal(value, significant - 1).1;
    match (significant - 1).checked_add_signed(-exponent) {
        Some(precision) if exponent >= -4 => fixed(value, precision),
        _ => scientific(value, significant - 1),
    }
}

fn hexadecimal(value: f64, precision: Option<usize>) -> Parts {
    let (biased, fraction) = (value.to_bits() >> FRACTION_BITS, value.to_bits() & ((1 << FRACTION_BITS) - 1));
    let (significand, exponent) = match (biased, fraction) {
        (0, 0) => (0, 0),
        (0, _) => (fraction, -1022),
        _ => (fraction | 1 << FRACTION_BITS, biased as i64 - 1023),
    };
    let exact = (FRACTION_BITS / 4).saturating_sub(fraction.trailing_zeros() as usize / 4);
    let count = precision.unwrap_or(exact);
    let kept = count.min(FRACTION_BITS / 4);
    let rounded = match FRACTION_BITS - 4 * kept {
        0 => significand,
        dropped => (significand + (1 << (dropped - 1)) - 1 + (significand >> dropped & 1)) >> dropped,
    };
    let mut digits = format!("{rounded:0width$x}{}", "0".repeat(count - kept), width = kept + 1);
    if count > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}

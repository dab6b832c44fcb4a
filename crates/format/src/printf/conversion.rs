//! Conversion specifications: how they are spelt, and how they print integers and strings.

use super::float;

/// A wider field or a longer precision is cut to this, so that a short format cannot ask for gigabytes.
const MAX_FIELD: usize = 32 << 10;

pub(super) enum Piece<'a> {
    Plain(&'a [u8]),
    Conversion(Conversion<'a>),
}

pub(super) enum Argument<'a> {
    Text(&'a [u8]),
    /// Values of `size` bytes each.
    Numbers {
        float: bool,
        size: usize,
        bytes: &'a [u8],
    },
}

pub(super) struct Conversion<'a> {
    /// As it stands in the format.
    spelling: &'a [u8],
    flags: &'a [u8],
    width: usize,
    pub precision: Option<usize>,
    /// The bytes of an integer that the length modifier keeps.
    length: usize,
    pub specifier: u8,
}

/// Splits a format. What is no valid conversion is plain text.
pub(super) fn pieces(mut format: &[u8]) -> impl Iterator<Item = Piece<'_>> {
    std::iter::from_fn(move || {
        if format.starts_with(b"%%") {
            return format.split_off(..2).map(|both| Piece::Plain(&both[1..]));
        }
        if let Some(conversion) = Conversion::parse(format) {
            format = &format[conversion.spelling.len()..];
            return Some(Piece::Conversion(conversion));
        }
        let plain = 1 + format.get(1..)?.iter().take_while(|&&byte| byte != b'%').count();
        format.split_off(..plain).map(Piece::Plain)
    })
}

fn take_any<'a>(text: &mut &'a [u8], of: &[u8]) -> &'a [u8] {
    let (taken, rest) = text.split_at(text.iter().take_while(|byte| of.contains(byte)).count());
    *text = rest;
    taken
}

fn take_number(text: &mut &[u8]) -> usize {
    let digits = take_any(text, b"0123456789");
    digits.iter().fold(0, |number, digit| (number * 10 + usize::from(digit - b'0')).min(MAX_FIELD))
}

impl<'a> Conversion<'a> {
    fn parse(format: &'a [u8]) -> Option<Self> {
        let rest = &mut format.strip_prefix(b"%")?;
        let flags = take_any(rest, b"-+ #0");
        let width = take_number(rest);
        let precision = (take_any(rest, b".") == b".").then(|| take_number(rest));
        // The argument's own type says how many lanes it has.
        let vector = take_any(rest, b"v") == b"v" && take_number(rest) > 0;
        let length = match take_any(rest, b"hlztj") {
            b"hh" => 1,
            b"h" => 2,
            b"" if !vector => 4,
            _ => 8,
        };
        let specifier = *rest.split_off_first().filter(|byte| b"diouxXfFeEgGaAcsp".contains(byte))?;
        Some(Self { spelling: &format[..format.len() - rest.len()], flags, width, precision, length, specifier })
    }

    pub fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    /// A conversion that has no argument, or one that it cannot print, is printed as it is spelt.
    pub fn write(&self, argument: Option<Argument>, out: &mut Vec<u8>) {
        match argument {
            Some(Argument::Text(text)) if self.specifier == b's' => {
                self.field("", &text[..text.len().min(self.precision.unwrap_or(usize::MAX))], false, out);
            }
            Some(Argument::Numbers { float, size, bytes }) if self.specifier != b's' => {
                for (index, lane) in bytes.chunks(size).enumerate() {
                    if index > 0 {
                        out.push(b',');
                    }
                    self.number(lane.iter().rfold(0, |bits, &byte| bits << 8 | u64::from(byte)), float, size, out);
                }
            }
            _ => out.extend(self.spelling),
        }
    }

    fn number(&self, bits: u64, is_float: bool, size: usize, out: &mut Vec<u8>) {
        match self.specifier {
            b'c' => self.field("", &[bits as u8], false, out),
            b'p' => self.field("0x", format!("{bits:016x}").as_bytes(), false, out),
            b'd' | b'i' | b'o' | b'u' | b'x' | b'X' => self.integer(bits, size.min(self.length), out),
            _ => float::write(self, if is_float { float::widen(bits, size) } else { f64::from_bits(bits) }, out),
        }
    }

    fn integer(&self, bits: u64, size: usize, out: &mut Vec<u8>) {
        let unused = 64 - 8 * size;
        let (signed, unsigned) = ((bits << unused) as i64 >> unused, bits << unused >> unused);
        let alternative = |prefix| if self.has(b'#') && unsigned != 0 { prefix } else { "" };
        let (prefix, digits) = match self.specifier {
            b'u' => ("", unsigned.to_string()),
            b'o' => ("", format!("{unsigned:o}")),
            b'x' => (alternative("0x"), format!("{unsigned:x}")),
            b'X' => (alternative("0X"), format!("{unsigned:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let digits = digits.trim_start_matches('0');
        let least = if self.specifier == b'o' && self.has(b'#') { digits.len() + 1 } else { 0 };
        let count = self.precision.unwrap_or(1).max(least);
        self.field(prefix, format!("{digits:0>count$}").as_bytes(), self.precision.is_none(), out);
    }

    pub fn sign(&self, negative: bool) -> &'static str {
        match () {
            _ if negative => "-",
            _ if self.has(b'+') => "+",
            _ if self.has(b' ') => " ",
            _ => "",
        }
    }

    /// Pads to the field's width. `zeros` says whether the `0` flag applies.
    pub fn field(&self, prefix: &str, body: &[u8], zeros: bool, out: &mut Vec<u8>) {
        let padding = self.width.saturating_sub(prefix.len() + body.len());
        let (before, between, after) = match () {
            _ if self.has(b'-') => (0, 0, padding),
            _ if zeros && self.has(b'0') => (0, padding, 0),
            _ => (padding, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.bytes());
        out.resize(out.len() + between, b'0');
        out.extend(body);
        out.resize(out.len() + after, b' ');
    }
}

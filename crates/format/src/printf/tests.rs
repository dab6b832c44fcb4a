use std::ffi::CString;

use super::*;

fn literal(text: &str) -> Operand {
    Operand::Literal(ByteBuf::from(text))
}

fn render(operands: Vec<Operand>, words: &[u64]) -> String {
    String::from_utf8(Formats { calls: vec![Call { operands }] }.render(bytemuck::cast_slice(words))).unwrap()
}

fn print(format: &str, float: bool, size: u8, lanes: u8, word: u64) -> String {
    render(vec![literal(format), Operand::Numbers { float, size, lanes }], &[0, word])
}

/// What the C library prints.
macro_rules! c_print {
    ($format:expr, $value:expr) => {{
        let (format, mut text) = (CString::new($format.as_str()).unwrap(), vec![0u8; 1024]);
        // SAFETY: the buffer has the size given, and the format converts one argument of the type passed.
        let length = unsafe { libc::snprintf(text.as_mut_ptr().cast(), text.len(), format.as_ptr(), $value) };
        String::from_utf8(text[..length as usize].to_vec()).unwrap()
    }};
}

fn formats(specifiers: &[&str]) -> Vec<String> {
    let mut formats = Vec::new();
    for flags in ["", "-", "+", " ", "#", "0", "+#0", "-0"] {
        for field in ["", "14", ".0", ".1", "9.3", ".20"] {
            formats.extend(specifiers.iter().map(|specifier| format!("<%{flags}{field}{specifier}>")));
        }
    }
    formats
}

#[test]
fn integers_print_as_in_c() {
    for format in formats(&["d", "u", "o", "x", "X", "hhd", "hhu", "hi", "hx", "ld", "lo", "zu", "td"]) {
        for value in [0, 1, -1, 8, 200, -40000, i64::from(i32::MIN), i64::MAX, i64::MIN] {
            assert_eq!(print(&format, false, 8, 1, value as u64), c_print!(format, value), "{format}");
        }
    }
}

#[test]
fn floats_print_as_in_c() {
    let values = [0., -0., 0.5, 1.5, 2.5, -0.1, 1e-5, 1e-4, 99.96, 123456789., 1e100, 5e-324, f64::MAX, 1.03125];
    for format in formats(&["f", "F", "e", "E", "g", "G", "a", "A"]) {
        for value in values.into_iter().chain([f64::INFINITY, f64::NEG_INFINITY, f64::NAN]) {
            assert_eq!(print(&format, true, 8, 1, value.to_bits()), c_print!(format, value), "{format}");
        }
    }
}

#[test]
fn vectors_print_each_lane_in_its_own_field() {
    assert_eq!(print("%#v4hhx", false, 1, 4, 0xfdfc_fbfa), "0xfa,0xfb,0xfc,0xfd");
    assert_eq!(print("%3v3hd", false, 2, 3, 0x0007_ffff_0001), "  1, -1,  7");
    assert_eq!(print("%v4hg", true, 2, 4, 0xfc00_0001_c100_3c00), "1,-2.5,5.96046e-08,-inf");
    assert_eq!(print("%v2hlg", true, 4, 2, 0x0000_0001_3fc0_0000), "1.5,1.4013e-45");
}

#[test]
fn strings_come_from_the_table_or_from_the_record() {
    let operands = vec![literal("%-5.3s|%4s|100%%"), literal("table"), Operand::Text];
    assert_eq!(render(operands, &[0, 2, u64::from_le_bytes(*b"ok......")]), "tab  |  ok|100%");
}

#[test]
fn what_cannot_be_converted_is_printed_as_it_is_spelt() {
    assert_eq!(print("%n %s %d %", false, 4, 1, 7), "%n %s %d %");
}

#[test]
fn output_stops_at_the_end_mark_and_at_a_cut_record() {
    let operands = || vec![literal("%d;"), Operand::Numbers { float: false, size: 4, lanes: 1 }];
    assert_eq!(render(operands(), &[0, 1, 0, 2, END, 0, 3]), "1;2;");
    assert_eq!(render(operands(), &[0, 1, 0]), "1;");
    assert_eq!(render(vec![Operand::Text], &[0, u64::MAX]), "");
}

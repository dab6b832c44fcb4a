//! Makes the truncation in a narrow store explicit, where its register may hold a float.
//!
//! PTX lets a store take the low bits of a wider register, and LLVM keeps floats and integers in the same registers. But
//! if an instruction on floats wrote the register, the assembler converts its value to an integer instead.

use std::collections::HashSet;

/// In the types of instructions, and at the start of constants.
const FLOAT_MARKS: [&str; 6] = [".f16", ".bf16", ".f32", ".f64", " 0f", " 0d"];

pub fn rewrite(ptx: &[u8]) -> Vec<u8> {
    let text = String::from_utf8_lossy(ptx);
    let near_floats = text.lines().filter(|line| FLOAT_MARKS.iter().any(|mark| line.contains(mark)));
    let floats: HashSet<_> = near_floats.flat_map(registers).map(|(name, _)| name).collect();
    let mut rewritten = Vec::with_capacity(ptx.len());
    for line in ptx.split_inclusive(|&byte| byte == b'\n') {
        let store = str::from_utf8(line).ok().and_then(|line| explicit(line, &floats));
        rewritten.extend(store.as_ref().map_or(line, String::as_bytes));
    }
    rewritten
}

/// The general registers that some text names, with their bits.
fn registers(text: &str) -> impl Iterator<Item = (&str, u32)> {
    text.split(|c: char| !c.is_ascii_alphanumeric() && c != '%').filter_map(|word| {
        match word.trim_end_matches(|c: char| c.is_ascii_digit()) {
            "%rs" => Some((word, 16)),
            "%r" => Some((word, 32)),
            "%rd" => Some((word, 64)),
            _ => None,
        }
    })
}

/// What replaces a line such as `st.global.v2.b16 [%rd1], {%r1, %r2};`, if it narrows one of `floats`.
fn explicit(line: &str, floats: &HashSet<&str>) -> Option<String> {
    let (operation, values) = line.strip_prefix("\tst.")?.split_once("], ")?;
    let bits: u32 = operation.split_whitespace().next()?.rsplit_once(".b")?.1.parse().ok()?;
    if !registers(values).any(|(name, width)| width > bits && floats.contains(name)) {
        return None;
    }
    let (mut conversions, mut parts) = (String::new(), Vec::new());
    for (index, value) in values.split_once(';')?.0.trim_matches(['{', '}']).split(", ").enumerate() {
        parts.push(registers(value).next().map_or(value.into(), |(name, width)| {
            conversions += &format!("cvt.u{bits}.u{width} part{index}, {name}; ");
            format!("part{index}")
        }));
    }
    let (count, parts) = (parts.len(), parts.join(", "));
    let parts = if count > 1 { format!("{{{parts}}}") } else { parts };
    Some(format!("\t{{ .reg .b{bits} part<{count}>; {conversions}st.{operation}], {parts}; }}\n"))
}

#[cfg(test)]
mod tests {
    #[test]
    fn each_register_of_a_vector_is_truncated_and_other_stores_stay() {
        let same = "\tadd.rn.f32 \t%r1, %r2, %r2;\n\tst.global.b32 \t[%rd1], %r1;\n\tst.global.b8 \t[%rd1], %r11;\n";
        let rewritten = super::rewrite(format!("{same}\tst.shared.v2.b16 \t[%rd1+4], {{7, %r1}};\n").as_bytes());
        let store = "\t{ .reg .b16 part<2>; cvt.u16.u32 part1, %r1; st.shared.v2.b16 \t[%rd1+4], {7, part1}; }\n";
        assert_eq!(String::from_utf8(rewritten).unwrap(), format!("{same}{store}"));
    }
}

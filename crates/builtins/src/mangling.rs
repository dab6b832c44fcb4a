//! As much of the Itanium mangling as the library needs. The build script shares this file.

/// Splits `_Z3sinf` into the function's name and its parameters: `("sin", "f")`. A plain name has no parameters.
pub fn split(symbol: &str) -> (&str, &str) {
    let parts = symbol.strip_prefix("_Z").and_then(|rest| {
        let (length, rest) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        rest.split_at_checked(length.parse().ok()?)
    });
    parts.unwrap_or((symbol, ""))
}

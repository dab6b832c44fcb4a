//! The builtin library of OpenCL C, for both devices.
//!
//! The build script compiles `cl/` and cuts the result into pieces: small bitcode modules that each define the
//! overloads of one name. A piece may call functions of other pieces, and those that `cl/primitives.h` leaves to the
//! compiler.

mod mangling;

use ferrule_format::Family;

/// A header that declares the builtins of extensions which clang does not. It follows clang's base header.
pub const DECLARATIONS: &str = include_str!("../cl/declarations.h");

/// Symbols and pieces, end to end.
static DATA: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/data.bin"));

/// A row for each symbol, in order: the spans in [`DATA`] of the symbol, and of its pieces for the GPU, for the CPU and
/// for the GPU with reproducible floats. A span is an offset and a length, and is empty where there is no piece.
static INDEX: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/index.bin"));

type Row = [u8; 32];

fn span(row: &Row, column: usize) -> &'static [u8] {
    let (words, _) = row.as_chunks();
    let [offset, length] = [0, 1].map(|word| u32::from_le_bytes(words[2 * column + word]) as usize);
    &DATA[offset..][..length]
}

fn piece(name: &str, column: usize) -> Option<&'static [u8]> {
    let (rows, _) = INDEX.as_chunks();
    let row = &rows[rows.binary_search_by_key(&name.as_bytes(), |row| span(row, 0)).ok()?];
    Some(span(row, column)).filter(|piece| !piece.is_empty())
}

/// A bitcode module that defines the function or variable with this symbol.
pub fn find(family: Family, name: &str) -> Option<&'static [u8]> {
    match family {
        Family::Cuda => piece(name, 1),
        Family::Cpu => piece(name, 2),
    }
}

/// The same as [`find`], but with math that makes the same operations on every device.
pub fn reproducible(family: Family, name: &str) -> Option<&'static [u8]> {
    match family {
        Family::Cuda => piece(name, 3),
        Family::Cpu => find(family, name),
    }
}

/// The symbol of the faster form that `-cl-fast-relaxed-math` allows in place of this function, if it has one.
pub fn relaxed(family: Family, name: &str) -> Option<String> {
    other_form(family, name, "__relaxed_")
}

/// The symbol of the form that `-cl-fp32-correctly-rounded-divide-sqrt` asks for, if this function has one.
pub fn correctly_rounded(family: Family, name: &str) -> Option<String> {
    other_form(family, name, "__correct_")
}

/// The symbol of the faster form that `-cl-denorms-are-zero` allows, if this function has one.
pub fn flushing(family: Family, name: &str) -> Option<String> {
    other_form(family, name, "__flushing_")
}

fn other_form(family: Family, name: &str, prefix: &str) -> Option<String> {
    let (function, parameters) = mangling::split(name);
    let symbol = format!("_Z{}{prefix}{function}{parameters}", prefix.len() + function.len());
    find(family, &symbol).map(|_| symbol)
}

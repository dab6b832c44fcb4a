//! `ferrule bindgen`.

mod c;
mod rust;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Result, bail, ensure};
use clap::Args;
use ferrule_format::spirv::Binary;
use ferrule_format::tools::{Named, Task};
use spirv::{Decoration, Op};

use crate::files;
use crate::source::{BuildOptions, Kind, Source};
use crate::toolchain::{ANY_CPU, Toolchain};

/// Writes functions that emit a SPIR-V library's functions into an LLVM module of yours
#[derive(Args)]
#[command(after_help = "Examples:\n  ferrule bindgen noise.spv noise.c noise.h\n  ferrule bindgen noise.spv noise.rs")]
pub struct Options {
    /// The library, whose exported functions get bindings
    #[arg(value_name = "LIB.spv")]
    library: PathBuf,
    /// OUT.c for LLVM's C API, or OUT.rs for inkwell
    #[arg(value_name = "OUT")]
    output: PathBuf,
    /// The header, for C
    #[arg(value_name = "OUT.h")]
    header: Option<PathBuf>,
    #[command(flatten)]
    build: BuildOptions,
}

/// One function of the library. Its names are identifiers in both languages.
struct Binding {
    name: String,
    parameters: Vec<String>,
    /// The function's name in `bitcode`, which may be any text.
    symbol: String,
    bitcode: Vec<u8>,
}

pub fn run(options: &Options) -> Result<()> {
    let sources = [Source::read(&options.library)?];
    let ([library], name) = (&sources, options.library.display());
    ensure!(matches!(library.kind, Kind::Spirv(_)), "{name}: it is not SPIR-V");
    options.build.check(&sources)?;
    let toolchain = Toolchain::new()?;
    let modules = toolchain.perform(&Task::Split(toolchain.object(library, &options.build, ANY_CPU)?.into()))?;
    ensure!(!modules.is_empty(), "{name}: it exports no function");
    let bindings = bindings(modules, &parameter_names(&Binary::read(&library.bytes)?)?);

    let output = options.output.clone();
    match (output.extension().and_then(|extension| extension.to_str()), &options.header) {
        (Some("rs"), None) => files::write_all(&[(output, rust::write(&bindings))]),
        (Some("c"), Some(header)) => {
            let prefix = identifier(&stem(header), "library", &mut HashSet::new());
            let (code, declarations) = c::write(&prefix, &bindings);
            files::write_all(&[(output, code), (header.clone(), declarations)])
        }
        _ => bail!("{}: give OUT.rs, or OUT.c and OUT.h", output.display()),
    }
}

fn stem(path: &Path) -> String {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned()
}

fn bindings(modules: Vec<Named>, parameters: &HashMap<String, Vec<String>>) -> Vec<Binding> {
    let mut names = HashSet::from(["emit".to_owned()]);
    let binding = |Named { name: symbol, bytes }| {
        let mut taken = ["builder", "module", "emit", "arguments", "bitcode"].map(str::to_owned).into();
        let given = parameters.get(&symbol).into_iter().flatten().enumerate();
        let parameters = given.map(|(index, name)| identifier(name, &format!("argument{index}"), &mut taken)).collect();
        Binding { name: identifier(&symbol, "function", &mut names), parameters, symbol, bitcode: bytes.into_vec() }
    };
    modules.into_iter().map(binding).collect()
}

/// The names of each exported function's parameters, which are empty where the module has none.
fn parameter_names(module: &Binary) -> Result<HashMap<String, Vec<String>>> {
    let (mut names, mut symbols, mut functions) = (HashMap::new(), HashMap::new(), Vec::new());
    for instruction in module.instructions() {
        match instruction.op() {
            Some(Op::Name) => _ = names.insert(instruction.word(0)?, instruction.string(1)?.0),
            Some(Op::Decorate) if instruction.word(1)? == Decoration::LinkageAttributes as u32 => {
                symbols.insert(instruction.word(0)?, instruction.string(2)?.0);
            }
            Some(Op::Function) => {
                functions.push((symbols.remove(&instruction.word(1)?).unwrap_or_default(), Vec::new()))
            }
            Some(Op::FunctionParameter) => {
                let name = names.remove(&instruction.word(1)?).unwrap_or_default();
                functions.last_mut().into_iter().for_each(|(_, parameters)| parameters.push(name.clone()));
            }
            _ => {}
        }
    }
    Ok(functions.into_iter().collect())
}

/// The words of C, C++ and Rust that OpenCL C allows as names, or that SPIR-V might.
const KEYWORDS: &str = "abstract alignas alignof and as asm async auto await become bool box break case catch char class \
    const constexpr continue crate default delete do double dyn else enum explicit export extern false final float fn for \
    friend gen goto if impl in inline int let long loop macro match mod move mut mutable namespace new not nullptr operator \
    or override priv private protected pub public ref register restrict return self Self short signed sizeof static struct \
    super switch template this throw trait true try type typedef typeid typename typeof union unsafe unsigned unsized use \
    using virtual void volatile where while xor yield None Some Ok Err NULL linux unix errno offsetof";

/// A name like `text` that is not `taken`.
fn identifier(text: &str, otherwise: &str, taken: &mut HashSet<String>) -> String {
    let plain: String = text.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect();
    let mut name = match plain.trim_start_matches('_') {
        "" => otherwise.to_owned(),
        rest if rest.starts_with(|c: char| c.is_ascii_digit()) => format!("{otherwise}_{rest}"),
        rest => rest.to_owned(),
    };
    // A macro or a type may have any name in capitals, and LLVM's header has many.
    if name.starts_with("LLVM") || name.len() > 2 && name == name.to_ascii_uppercase() {
        name.push('_');
    }
    while KEYWORDS.split(' ').any(|keyword| keyword == name) || !taken.insert(name.clone()) {
        name.push('_');
    }
    name
}

/// The elements of an array of bytes, in lines.
fn byte_list(bytes: &[u8], indent: &str) -> String {
    let line = |chunk: &[u8]| format!("{indent}{}\n", chunk.iter().map(|byte| format!("{byte},")).collect::<String>());
    bytes.chunks(28).map(line).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_becomes_a_new_identifier() {
        let taken = &mut HashSet::new();
        let names = ["x", "x", "x.addr", "type", "9lives", "", "_Z1f", "*/ evil(); /*"]
            .map(|text| identifier(text, "a", taken));
        assert_eq!(names, ["x", "x_", "x_addr", "type_", "a_9lives", "a", "Z1f", "evil______"]);
    }
}

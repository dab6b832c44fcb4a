//! Input files, told apart by their contents, and the options that they are built with.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use ferrule_format::protocol::Input;
use ferrule_format::spirv::{ConstantKind, Malformed, Outline, SpecConstant};

use crate::files;

pub struct Source {
    pub path: PathBuf,
    pub bytes: Vec<u8>,
    pub kind: Kind,
}

pub enum Kind {
    OpenClC,
    Spirv(Outline),
    Bitcode,
}

pub fn is_bitcode(bytes: &[u8]) -> bool {
    bytes.starts_with(b"BC\xc0\xde")
}

impl Source {
    pub fn read(path: &Path) -> Result<Self> {
        Self::new(path, files::read(path)?)
    }

    pub fn new(path: &Path, bytes: Vec<u8>) -> Result<Self> {
        let kind = match Outline::read(&bytes) {
            Ok(outline) => Kind::Spirv(outline),
            Err(Malformed::Magic) if is_bitcode(&bytes) => Kind::Bitcode,
            Err(Malformed::Magic) if !bytes.contains(&0) => Kind::OpenClC,
            Err(Malformed::Magic) => {
                bail!("{}: it is not OpenCL C, SPIR-V or LLVM bitcode: source is UTF-8, with no NUL", path.display())
            }
            Err(malformed) => bail!("{}: {malformed}", path.display()),
        };
        Ok(Self { path: path.to_owned(), bytes, kind })
    }

    pub fn name(&self) -> String {
        self.path.display().to_string()
    }

    /// OpenCL C, preceded by its file's name so that every compiler's log has it.
    pub fn text(&self) -> Vec<u8> {
        let name = self.name().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        let text = self.bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&self.bytes);
        [format!("#line 1 \"{name}\"\n").as_bytes(), text].concat()
    }

    pub fn input(&self, options: &BuildOptions) -> Result<Input> {
        Ok(match &self.kind {
            Kind::OpenClC => Input::Source { text: self.text().into(), headers: Vec::new() },
            Kind::Spirv(_) => {
                let constants = options.constants(self)?.into_iter().map(|(constant, bits)| (constant.id, bits));
                Input::Spirv { module: self.bytes.clone().into(), constants: constants.collect() }
            }
            Kind::Bitcode => Input::Modules(vec![self.bytes.clone().into()]),
        })
    }

    fn constant(&self, id: u32) -> Option<&SpecConstant> {
        if let Kind::Spirv(outline) = &self.kind { outline.constant(id) } else { None }
    }
}

#[derive(Args, Clone, Default)]
pub struct BuildOptions {
    /// Sets a specialisation constant of SPIR-V: true, false, an integer (0x for hexadecimal) or a float
    #[arg(long = "spec", value_name = "ID=VALUE", value_parser = assignment)]
    specs: Vec<(u32, String)>,
    /// Options as for clBuildProgram
    #[arg(last = true, value_name = "BUILD OPTION")]
    pub words: Vec<String>,
}

fn assignment(text: &str) -> Result<(u32, String)> {
    let (id, value) = text.split_once('=').context("it has no =")?;
    Ok((id.parse().context("the id is not a number")?, value.to_owned()))
}

impl BuildOptions {
    /// As one string, in which a source's own directory is searched for headers last.
    pub fn text(&self, source: &Source) -> String {
        let directory = source.path.parent().filter(|_| matches!(source.kind, Kind::OpenClC));
        let include = directory.map(|directory| format!("-I{}", Path::new(".").join(directory).display()));
        let quoted = self.words.iter().chain(&include).map(|word| {
            let word = word.replace('"', "\\\"");
            match word.split_at_checked(2).filter(|_| word.contains(char::is_whitespace)) {
                Some((flag @ ("-D" | "-I"), value)) => format!("{flag}\"{value}\""),
                Some(_) => format!("\"{word}\""),
                None => word,
            }
        });
        quoted.collect::<Vec<_>>().join(" ")
    }

    /// Fails if a constant is set that none of the sources has.
    pub fn check(&self, sources: &[Source]) -> Result<()> {
        for &(id, _) in &self.specs {
            let names = || sources.iter().map(Source::name).collect::<Vec<_>>().join(", ");
            let is_known = sources.iter().any(|source| source.constant(id).is_some());
            ensure!(is_known, "{}: there is no specialisation constant {id}", names());
        }
        Ok(())
    }

    /// The source's constants that are set, with their bits.
    pub fn constants<'s>(&self, source: &'s Source) -> Result<Vec<(&'s SpecConstant, u64)>> {
        let own = self.specs.iter().filter_map(|(id, value)| Some((source.constant(*id)?, value)));
        let parsed = own.map(|(constant, value)| {
            let wrong = || {
                format!(
                    "{}: constant {} is {}, and cannot be {value:?}",
                    source.name(),
                    constant.id,
                    type_name(constant)
                )
            };
            Ok((constant, bits(constant, value).with_context(wrong)?))
        });
        parsed.collect()
    }
}

pub fn type_name(constant: &SpecConstant) -> String {
    match constant.kind {
        ConstantKind::Bool => "bool".to_owned(),
        ConstantKind::Int => format!("int{}", 8 * constant.size),
        ConstantKind::Float => format!("float{}", 8 * constant.size),
    }
}

/// Hexadecimal gives the bits of any type. An integer may be signed or not, since SPIR-V does not say.
fn bits(constant: &SpecConstant, text: &str) -> Option<u64> {
    let all = u64::MAX >> (64 - 8 * constant.size);
    let bits = match (constant.kind, constant.size, text.strip_prefix("0x")) {
        (ConstantKind::Bool, ..) => ["false", "true", "0", "1"].iter().position(|word| *word == text)? as u64 % 2,
        (.., Some(digits)) => u64::from_str_radix(digits, 16).ok()?,
        (ConstantKind::Int, ..) => match text.parse::<i64>() {
            Ok(negative @ ..0) => (negative >= -1 << (8 * constant.size - 1)).then_some(negative as u64 & all)?,
            _ => text.parse().ok()?,
        },
        (ConstantKind::Float, 2, _) => half::f16::from_f64(text.parse().ok()?).to_bits().into(),
        (ConstantKind::Float, 4, _) => text.parse::<f32>().ok()?.to_bits().into(),
        (ConstantKind::Float, ..) => text.parse::<f64>().ok()?.to_bits(),
    };
    (bits <= all).then_some(bits)
}

/// The default, as `--spec` would be given it.
pub fn default_text(constant: &SpecConstant) -> String {
    match (constant.kind, constant.size) {
        (ConstantKind::Bool, _) => (constant.default != 0).to_string(),
        (ConstantKind::Int, _) => constant.default.to_string(),
        (ConstantKind::Float, 2) => format!("{:?}", half::f16::from_bits(constant.default as u16)),
        (ConstantKind::Float, 4) => format!("{:?}", f32::from_bits(constant.default as u32)),
        (ConstantKind::Float, _) => format!("{:?}", f64::from_bits(constant.default)),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_must_fit_its_constant() {
        use ConstantKind::*;
        for (kind, size, text, expected) in [
            (Bool, 1, "true", Some(1)),
            (Bool, 1, "2", None),
            (Int, 1, "255", Some(255)),
            (Int, 1, "256", None),
            (Int, 1, "-128", Some(128)),
            (Int, 1, "-129", None),
            (Int, 8, "18446744073709551615", Some(u64::MAX)),
            (Int, 4, "1.5", None),
            (Float, 2, "-2", Some(0xc000)),
            (Float, 4, "0x7f800001", Some(0x7f80_0001)),
            (Float, 8, "1e-1", Some(0.1f64.to_bits())),
        ] {
            let constant = SpecConstant { id: 0, kind, size, default: 0, name: String::new() };
            assert_eq!(bits(&constant, text), expected, "{text}");
        }
    }
}

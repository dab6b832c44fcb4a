//! The options of `clBuildProgram`, `clCompileProgram` and `clLinkProgram`.

use ferrule_format::protocol::Action;

use crate::error::{Result, failure};

macro_rules! invalid {
    ($($format:tt)*) => { failure!(Options, "error", $($format)*) };
}

#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// `-D`, `-U` and `-I`, in order, each joined to its value.
    pub preprocessor: Vec<Vec<u8>>,
    /// `-w` and `-W...`, in order.
    pub warnings: Vec<String>,
    /// The version of OpenCL C, as `__OPENCL_C_VERSION__` has it.
    pub language: Option<u32>,
    pub single_precision_constants: bool,
    pub uniform_groups: bool,
    pub unoptimised: bool,
    pub correctly_rounded: bool,
    pub denorms_are_zero: bool,
    pub no_signed_zeros: bool,
    pub unsafe_math: bool,
    pub finite_math: bool,
    pub relaxed_math: bool,
    pub reproducible: bool,
    pub check: bool,
    /// Whether instructions are to know their source lines.
    pub lines: bool,
    pub max_registers: Option<u32>,
    pub create_library: bool,
}

impl Options {
    pub fn parse(text: &[u8], action: Action) -> Result<Self> {
        let linking = action == Action::Link;
        let mut options = Self::default();
        let mut enable_link_options = false;
        let mut words = split(text)?.into_iter();
        while let Some(word) = words.next() {
            let name = String::from_utf8_lossy(&word).into_owned();
            let mut next =
                || words.next().filter(|word| !word.is_empty()).ok_or_else(|| invalid!("{name} needs a value"));
            if let (false, [b'-', b'D' | b'U' | b'I', value @ ..]) = (linking, &word[..]) {
                let value = if value.is_empty() { next()? } else { value.to_vec() };
                options.preprocessor.push([&word[..2], &value].concat());
                continue;
            }
            let (key, joined) = name.split_once('=').map_or((&*name, None), |(key, value)| (key, Some(value)));
            let mut value = || match joined {
                Some(value) => Ok(value.to_owned()),
                None => next().map(|word| String::from_utf8_lossy(&word).into_owned()),
            };
            match (key, joined) {
                ("-cl-std", Some(version)) => options.language = Some(language(version)?),
                ("-cl-single-precision-constant", None) => options.single_precision_constants = true,
                ("-cl-uniform-work-group-size", None) => options.uniform_groups = true,
                ("-cl-opt-disable", None) => options.unoptimised = true,
                ("-cl-fp32-correctly-rounded-divide-sqrt", None) => options.correctly_rounded = true,
                ("-cl-denorms-are-zero", None) => options.denorms_are_zero = true,
                ("-cl-no-signed-zeros", None) => options.no_signed_zeros = true,
                ("-cl-unsafe-math-optimizations", None) => options.unsafe_math = true,
                ("-cl-finite-math-only", None) => options.finite_math = true,
                ("-cl-fast-relaxed-math", None) => options.relaxed_math = true,
                ("-cl-ferrule-reproducible", None) => options.reproducible = true,
                ("-cl-ferrule-check", None) => options.check = true,
                ("-g", None) => options.lines = true,
                ("-cl-nv-maxrregcount", _) => options.max_registers = Some(number(key, &value()?)?).filter(|&n| n > 0),
                ("-cl-nv-opt-level", _) => drop(number(key, &value()?)?),
                ("-cl-nv-arch", _) => drop(value()?),
                ("-create-library", None) if linking => options.create_library = true,
                ("-enable-link-options", None) if linking => enable_link_options = true,
                (_, None) if WITHOUT_EFFECT.contains(&key) => {}
                _ if matches!(key, "-w" | "-Werror" | "-Wall") || key.starts_with("-Wno-") => {
                    options.warnings.push(name.clone());
                }
                _ => return Err(invalid!("'{name}' is not a {} option", if linking { "link" } else { "compile" })),
            }
        }
        if enable_link_options && !options.create_library {
            return Err(invalid!("-enable-link-options needs -create-library"));
        }
        options.lines |= options.check;
        options.unsafe_math |= options.relaxed_math;
        options.finite_math |= options.relaxed_math;
        options.no_signed_zeros |= options.unsafe_math;
        Ok(options)
    }
}

/// Options that permit what would gain nothing, or ask for what is done anyway.
const WITHOUT_EFFECT: &[&str] =
    &["-cl-kernel-arg-info", "-cl-mad-enable", "-cl-no-subgroup-ifp", "-cl-nv-verbose", "-cl-strict-aliasing"];

fn language(version: &str) -> Result<u32> {
    match &*version.to_ascii_uppercase() {
        "CL1.0" => Ok(100),
        "CL1.1" => Ok(110),
        "CL1.2" => Ok(120),
        "CL2.0" => Ok(200),
        "CL3.0" => Ok(300),
        "CL3.1" if super::dialect::OPENCL_VERSION >= 310 => Ok(310),
        _ => Err(invalid!("-cl-std={version} is not a version of OpenCL C that the device has")),
    }
}

fn number(option: &str, value: &str) -> Result<u32> {
    value.parse().map_err(|_| invalid!("{option} takes a number, not '{value}'"))
}

/// Splits at white space outside double quotes. A backslash escapes only a double quote or a space, and single quotes
/// are plain, so that `-DC='\n'` defines a character.
fn split(text: &[u8]) -> Result<Vec<Vec<u8>>> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<Vec<u8>>, false);
    let mut bytes = text.iter().copied().take_while(|&byte| byte != 0).peekable();
    while let Some(byte) = bytes.next() {
        match byte {
            _ if byte.is_ascii_whitespace() && !quoted => words.extend(word.take()),
            b'"' => {
                word.get_or_insert_default();
                quoted = !quoted;
            }
            b'\\' => word.get_or_insert_default().push(bytes.next_if(|next| b"\" ".contains(next)).unwrap_or(byte)),
            _ => word.get_or_insert_default().push(byte),
        }
    }
    if quoted {
        return Err(invalid!("the options end inside quotes"));
    }
    words.extend(word);
    Ok(words)
}

#[cfg(test)]
mod tests {
    use ferrule_format::protocol::Cause;

    use super::*;

    #[test]
    fn quotes_keep_spaces_and_escaped_quotes_stay() {
        let text = br#"-I"a dir" -I other\ dir  -D SUM="1 + 2" -DNAME=\"x\" -DC='\n'"#;
        let expected = ["-Ia dir", "-Iother dir", "-DSUM=1 + 2", "-DNAME=\"x\"", r"-DC='\n'"];
        assert_eq!(Options::parse(text, Action::Build).unwrap().preprocessor, expected.map(str::as_bytes));
    }

    #[test]
    fn relaxed_math_implies_the_options_beneath_it() {
        let options = Options::parse(b"-cl-fast-relaxed-math", Action::Compile).unwrap();
        assert!(options.unsafe_math && options.finite_math && options.no_signed_zeros);
    }

    #[test]
    fn nvidia_options_take_their_value_joined_or_apart() {
        for text in ["-cl-nv-maxrregcount=40 -cl-nv-opt-level=3", "-cl-nv-verbose -cl-nv-maxrregcount 40"] {
            assert_eq!(Options::parse(text.as_bytes(), Action::Build).unwrap().max_registers, Some(40));
        }
    }

    #[test]
    fn bad_options_are_named() {
        for (text, action, named) in [
            ("-cl-fast", Action::Build, "-cl-fast"),
            ("-cl-std=CL9.9", Action::Build, "CL9.9"),
            ("-cl-mad-enable=1", Action::Build, "-cl-mad-enable=1"),
            ("-D", Action::Compile, "-D needs"),
            ("-I\"open", Action::Build, "quotes"),
            ("-cl-nv-maxrregcount=many", Action::Build, "many"),
            ("-create-library", Action::Build, "-create-library"),
            ("-DX", Action::Link, "-DX"),
            ("-enable-link-options", Action::Link, "-create-library"),
        ] {
            let failure = Options::parse(text.as_bytes(), action).unwrap_err();
            assert!(failure.cause == Cause::Options && failure.log.contains(named), "{text}: {failure:?}");
        }
    }
}

//! SPIR-V from the packaged compilers, for the tests and the benchmark.
//!
//! Each module is kept in a store under a hash of its input and of the commands that made it. A bundle carries the
//! store, so a machine that has none of those compilers can still run everything.

mod damage;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fmt, fs};

use anyhow::{Context, Result, ensure};

pub use damage::damage;

/// The store's name in the directory of the built programs.
pub const STORE: &str = "spirv-store";

/// A compiler from OpenCL C to SPIR-V.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Producer {
    /// `clang-22 --target=spirv64`, unoptimised.
    Clang22O0,
    Clang22O2,
    /// `clang-15` followed by `llvm-spirv-15`, unoptimised.
    Translator15O0,
    Translator15O2,
}

impl Producer {
    pub const ALL: [Self; 4] = [Self::Clang22O0, Self::Clang22O2, Self::Translator15O0, Self::Translator15O2];

    /// Compiles OpenCL C 1.2, unless `options` say otherwise. Those are clang's, separated by spaces, but for those
    /// that start with `--spirv-`: `--spirv-ext=+NAME` serves both producers, and the rest go to the translator.
    pub fn compile(self, source: &str, options: &str) -> Result<Vec<u8>> {
        let (for_spirv, for_clang): (Vec<_>, Vec<_>) =
            options.split_whitespace().partition(|option| option.starts_with("--spirv-"));
        let level = if matches!(self, Self::Clang22O0 | Self::Translator15O0) { "-O0" } else { "-O2" };
        let front_end = [&["-c", "-x", "cl", "-cl-std=CL1.2", level, INPUT], &for_clang[..]].concat();
        match self {
            Self::Clang22O0 | Self::Clang22O2 => {
                let extensions = for_spirv.iter().filter(|option| option.starts_with("--spirv-ext="));
                let back_end: Vec<_> = extensions.flat_map(|option| ["-mllvm", option]).collect();
                stored(source, &[[&["clang-22", "--target=spirv64", "-o", OUTPUT], &front_end[..], &back_end].concat()])
            }
            Self::Translator15O0 | Self::Translator15O2 => {
                // The translator of this release reads only typed pointers. Nor does it know `freeze`, which the
                // optimiser adds and which later releases drop, so that becomes an operation that changes nothing.
                let clang = ["clang-15", "--target=spir64", "-emit-llvm", "-Xclang", "-no-opaque-pointers"];
                let thaw = r"s/= freeze (i[0-9]+|<[0-9]+ x i[0-9]+>) ([^,]+)/= or \1 \2, zeroinitializer/";
                let commands = [
                    // The vectorisers make integers of widths that SPIR-V lacks.
                    [&clang, &front_end[..], &["-fno-vectorize", "-fno-slp-vectorize", "-S", "-o", "ir.ll"]].concat(),
                    vec!["sed", "-E", "-i", thaw, "ir.ll"],
                    [&clang[..], &["-c", "-Xclang", "-disable-llvm-passes", "ir.ll", "-o", "ir.bc"]].concat(),
                    [&["llvm-spirv-15", "ir.bc", "-o", OUTPUT], &for_spirv[..]].concat(),
                ];
                stored(source, &commands)
            }
        }
    }
}

impl fmt::Display for Producer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Clang22O0 => "clang-22-O0",
            Self::Clang22O2 => "clang-22-O2",
            Self::Translator15O0 => "llvm-spirv-15-O0",
            Self::Translator15O2 => "llvm-spirv-15-O2",
        })
    }
}

/// Assembles SPIR-V text with `spirv-as`, for an environment such as `spv1.2`.
pub fn assemble(text: &str, environment: &str) -> Result<Vec<u8>> {
    stored(text, &[vec!["spirv-as", "--target-env", environment, INPUT, "-o", OUTPUT]])
}

/// The directory of the built programs: Cargo's output directory, or an unpacked bundle.
pub fn products() -> Result<PathBuf> {
    let program = std::env::current_exe().context("cannot find the running program")?;
    let directory = program.parent().context("the running program is in no directory")?;
    let is_nested = directory.ends_with("deps") || directory.ends_with("examples");
    Ok(directory.parent().filter(|_| is_nested).unwrap_or(directory).to_owned())
}

const INPUT: &str = "input";
const OUTPUT: &str = "output";

/// What `commands`, run in turn, leave in the file `OUTPUT` when `input` is in the file `INPUT`.
fn stored(input: &str, commands: &[Vec<&str>]) -> Result<Vec<u8>> {
    let key = blake3::hash(format!("{commands:?}\n{input}").as_bytes());
    let store = products()?.join(STORE);
    let path = store.join(format!("{}.spv", &key.to_hex()[..32]));
    if let Ok(module) = fs::read(&path) {
        return Ok(module);
    }

    let scratch = tempfile::tempdir()?;
    fs::write(scratch.path().join(INPUT), input)?;
    commands.iter().try_for_each(|command| run(command, scratch.path()))?;
    let module = fs::read(scratch.path().join(OUTPUT))?;

    // Tests run in parallel, and none may read half a module.
    fs::create_dir_all(&store)?;
    let mut file = tempfile::Builder::new()
        .permissions(scratch.path().join(OUTPUT).metadata()?.permissions())
        .tempfile_in(&store)?;
    file.write_all(&module)?;
    file.persist(path)?;
    Ok(module)
}

fn run(command: &[&str], directory: &Path) -> Result<()> {
    let output = Command::new(command[0]).args(&command[1..]).current_dir(directory).output();
    let output = output.with_context(|| format!("the module is not in the store, and {} cannot be run", command[0]))?;
    ensure!(output.status.success(), "`{}` failed:\n{}", command.join(" "), String::from_utf8_lossy(&output.stderr));
    Ok(())
}

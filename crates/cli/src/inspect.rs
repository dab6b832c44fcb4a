//! `ferrule inspect`.

use std::fmt::{self, Display};
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use ferrule_format::Target::Cpu;
use ferrule_format::binary::{self, Binary, Unreadable};
use ferrule_format::pack::{ABI, Linked, Pack};
use ferrule_format::protocol::{Action, Input};
use ferrule_format::spirv::{Malformed, Outline, capability_name};
use ferrule_format::{Architecture, ArgumentKind, CpuLevel, Family, KernelInfo, ModuleKind};
use serde::Serialize;

use crate::toolchain::{ANY_CPU, Toolchain};
use crate::{files, source};

/// Describes a SPIR-V module, a program binary, a pack or linked PTX
#[derive(Args)]
#[command(after_help = "Example:\n  ferrule inspect blur.spv --json")]
pub struct Options {
    /// A SPIR-V module, a program binary, a pack, or linked PTX
    file: PathBuf,
    /// Prints JSON
    #[arg(long)]
    json: bool,
}

#[derive(Default, Serialize)]
struct Report {
    format: String,
    targets: Vec<Target>,
    capabilities: Vec<String>,
    extensions: Vec<String>,
    constants: Vec<Constant>,
    kernels: Vec<Kernel>,
    /// Why the kernels' arguments are not known.
    problem: Option<String>,
}

#[derive(Serialize)]
struct Target {
    name: String,
    /// `IR`, `PTX` or `machine code`.
    form: &'static str,
    size: usize,
    stored_size: usize,
}

#[derive(Serialize)]
struct Constant {
    id: u32,
    name: String,
    r#type: String,
    default: String,
}

#[derive(Default, Serialize)]
struct Kernel {
    name: String,
    arguments: Option<Vec<Argument>>,
    attributes: String,
    local_memory: u32,
}

#[derive(Serialize)]
struct Argument {
    name: String,
    r#type: String,
    space: &'static str,
    qualifiers: Vec<&'static str>,
}

pub fn run(options: &Options) -> Result<()> {
    let report = describe(&files::read(&options.file)?).with_context(|| options.file.display().to_string())?;
    files::print(if options.json { serde_json::to_string_pretty(&report)? + "\n" } else { report.to_string() })
}

fn describe(bytes: &[u8]) -> Result<Report> {
    match Outline::read(bytes) {
        Err(Malformed::Magic) => {}
        outline => return of_spirv(outline?, bytes),
    }
    match Pack::read(bytes) {
        Err(Unreadable::Foreign) => {}
        pack => return of_pack(&pack?),
    }
    match Linked::read(bytes) {
        Err(Unreadable::Foreign) => {}
        linked => return of_ptx(&linked?, bytes),
    }
    // Only the toolchain that made a binary's code can read it. A GPU's includes its driver, which is not known here.
    let compiler = Toolchain::new()?.compiler.build_id();
    let read = |level| Binary::read(&binary::Toolchain { compiler, target: Cpu { level }, driver: None }, bytes);
    let levels = [CpuLevel::V4, CpuLevel::V3, CpuLevel::V2];
    let level = levels.into_iter().find(|&level| read(level).is_ok_and(|binary| binary.products.is_some()));
    match read(level.unwrap_or(CpuLevel::V2)) {
        Err(Unreadable::Foreign) => bail!("it is not SPIR-V, nor a program binary, a pack or linked PTX of Ferrule's"),
        binary => of_binary(binary?, level),
    }
}

fn of_spirv(outline: Outline, bytes: &[u8]) -> Result<Report> {
    let constants = outline.constants.iter().map(|constant| Constant {
        id: constant.id,
        name: constant.name.clone(),
        r#type: source::type_name(constant),
        default: source::default_text(constant),
    });
    let report = Report {
        format: format!("SPIR-V {}.{}", outline.version[0], outline.version[1]),
        capabilities: outline.capabilities.iter().copied().map(capability_name).collect(),
        constants: constants.collect(),
        extensions: outline.extensions,
        ..Report::default()
    };
    report.with_kernels(
        Input::Spirv { module: bytes.to_vec().into(), constants: Vec::new() },
        Family::Cpu,
        outline.kernels,
    )
}

fn of_pack(pack: &Pack) -> Result<Report> {
    let ir = pack
        .ir
        .iter()
        .map(|(family, block)| Target { stored_size: block.compressed.len(), ..Target::ir(*family, block.size) });
    let ptx = pack.ptx.iter().map(|(architecture, blocks)| Target {
        stored_size: blocks.iter().map(|block| block.compressed.len()).sum(),
        ..Target::ptx(*architecture, blocks.iter().map(|block| block.size).sum())
    });
    let format = if pack.abi == ABI { "pack" } else { "pack, whose PTX is for another release" };
    let report = Report { format: format.to_owned(), targets: ptx.chain(ir).collect(), ..Report::default() };
    let bitcode = pack.bitcode(Family::Cuda)?.unwrap_or_default();
    report.with_kernels(Input::Modules(vec![bitcode.into()]), Family::Cuda, pack.kernels.clone())
}

fn of_ptx(linked: &Linked, bytes: &[u8]) -> Result<Report> {
    let (targets, described) = (vec![Target::ptx(linked.architecture, bytes.len())], linked.describe());
    // A function ends with a brace at the start of a line.
    let text = String::from_utf8_lossy(bytes);
    let is_whole = |symbol: &str| {
        let rest = text.split_once(&format!(".entry {symbol}("));
        rest.is_some_and(|(_, rest)| rest.contains("\n}"))
    };
    let mut code = described.iter().flat_map(|(_, code)| code);
    ensure!(text.ends_with('\n') && code.all(|code| is_whole(&code.symbol)), Unreadable::Damaged);
    let kernels = described.iter().flat_map(|(module, _)| &module.kernels).map(Kernel::of).collect();
    let problem = described.err().map(|why| why.to_string());
    Ok(Report { format: "linked PTX".to_owned(), targets, kernels, problem, ..Report::default() })
}

fn of_binary(binary: Binary, level: Option<CpuLevel>) -> Result<Report> {
    let kind = match binary.kind {
        ModuleKind::Object => "object",
        ModuleKind::Library => "library",
        ModuleKind::Executable => "executable",
    };
    let size = binary.products.iter().flat_map(|products| &products.code).map(|(_, code)| code.image.len()).sum();
    let code = level.filter(|_| size != 0).map(|level| {
        let name = format!("x86-64-{level:?}").to_lowercase();
        Target { name, form: "machine code", size, stored_size: size }
    });
    let targets = code.into_iter().chain([Target::ir(binary.family, binary.bitcode.len())]).collect();
    let report = Report { format: format!("program binary ({kind})"), targets, ..Report::default() };
    report.with_kernels(Input::Modules(vec![binary.bitcode.into()]), binary.family, Vec::new())
}

impl Report {
    /// Asks the front end. If the program does not build by itself, only the `names` are known.
    fn with_kernels(self, input: Input, family: Family, names: Vec<String>) -> Result<Self> {
        let target = if family == Family::Cpu { ANY_CPU } else { Architecture::OLDEST.target() };
        Ok(match Toolchain::new()?.front_end(Action::Build, input, "", target) {
            Ok(module) => Self { kernels: module.kernels.iter().map(Kernel::of).collect(), ..self },
            Err(error) => {
                let kernels = names.into_iter().map(|name| Kernel { name, ..Kernel::default() }).collect();
                Self { kernels, problem: Some(error.to_string().trim_end().to_owned()), ..self }
            }
        })
    }
}

impl Target {
    fn ir(family: Family, size: usize) -> Self {
        let name = if family == Family::Cpu { "CPU" } else { "any GPU" };
        Self { name: name.to_owned(), form: "IR", size, stored_size: size }
    }

    fn ptx(architecture: Architecture, size: usize) -> Self {
        Self { name: architecture.to_string(), form: "PTX", size, stored_size: size }
    }
}

impl Kernel {
    fn of(info: &KernelInfo) -> Self {
        let arguments = info.arguments.iter().map(|argument| {
            let space = match argument.kind {
                ArgumentKind::Global => "global",
                ArgumentKind::Constant => "constant",
                ArgumentKind::Local { .. } => "local",
                _ => "private",
            };
            let has = argument.qualifiers;
            let words = [(has.constant, "const"), (has.volatile, "volatile"), (has.restrict, "restrict")].into_iter();
            let qualifiers = words.filter_map(|(present, word)| present.then_some(word)).collect();
            let r#type = match argument.kind {
                ArgumentKind::Value { size, .. } if argument.type_name.is_empty() => format!("{size} bytes"),
                _ => argument.type_name.clone(),
            };
            Argument { name: argument.name.clone(), r#type, space, qualifiers }
        });
        let (name, attributes) = (info.name.clone(), info.attributes.clone());
        Self { name, arguments: Some(arguments.collect()), attributes, local_memory: info.local_variables }
    }
}

/// Names are escaped, so that a file cannot write to the terminal.
impl Display for Report {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |label: &str, text: String| writeln!(out, "{label:<13}{}", text.trim_end().escape_debug());
        line("format", self.format.clone())?;
        for Target { name, form, size, stored_size } in &self.targets {
            let stored = if stored_size == size { String::new() } else { format!(", stored in {stored_size}") };
            line("target", format!("{name}: {size} bytes of {form}{stored}"))?;
        }
        for (label, names) in [("capabilities", &self.capabilities), ("extensions", &self.extensions)] {
            if !names.is_empty() {
                line(label, names.join(" "))?;
            }
        }
        for Constant { id, name, r#type, default } in &self.constants {
            line("constant", format!("{id}: {type} {name}").trim_end().to_owned() + " = " + default)?;
        }
        for Kernel { name, arguments, attributes, local_memory } in &self.kernels {
            let list =
                arguments.as_ref().map(|list| list.iter().map(Argument::to_string).collect::<Vec<_>>().join(", "));
            let local =
                if *local_memory > 0 { format!(" [{local_memory} bytes of local memory]") } else { String::new() };
            line("kernel", format!("{name}({}){local} {attributes}", list.as_deref().unwrap_or("?")))?;
        }
        self.problem.iter().flat_map(|problem| problem.lines()).try_for_each(|text| line("problem", text.to_owned()))
    }
}

impl Display for Argument {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (after, before): (Vec<&str>, Vec<&str>) = self.qualifiers.iter().partition(|&&word| word == "restrict");
        let space = if self.space == "private" { "" } else { self.space };
        let words = [&[space], &before[..], &[&self.r#type], &after, &[&self.name]].concat();
        out.write_str(&words.into_iter().filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" "))
    }
}

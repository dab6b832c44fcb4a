//! Names, strings, decorations, entry points and execution modes: what the start of a module says about its ids.

use ferrule_format::spirv::Instruction;
use rustc_hash::FxHashMap;
use spirv::{Decoration, FunctionParameterAttribute, LinkageType, Op};

use crate::error::Result;
use crate::reader::{Id, Inst};

/// No valid module comes near this, and without it decoration groups could multiply a small one.
const MAX_DECORATIONS: usize = 64;

#[derive(Default)]
pub struct Annotations<'a> {
    names: FxHashMap<Id, Instruction<'a>>,
    pub strings: FxHashMap<Id, String>,
    /// Each is an `OpDecorate`, whose own operands start at index 2.
    decorations: FxHashMap<Id, Vec<Instruction<'a>>>,
    pub entry_points: Vec<Inst<'a>>,
    pub execution_modes: FxHashMap<Id, Vec<Inst<'a>>>,
}

impl<'a> Annotations<'a> {
    /// Keeps the instruction if it is an annotation, and says whether it was.
    pub fn take(&mut self, inst: &Inst<'a>) -> Result<bool> {
        match inst.op {
            Op::Name => _ = self.names.insert(inst.word(0)?, inst.raw),
            Op::String => _ = self.strings.insert(inst.word(0)?, inst.string(1)?.0),
            Op::EntryPoint => self.entry_points.push(*inst),
            Op::ExecutionMode | Op::ExecutionModeId => {
                self.execution_modes.entry(inst.word(0)?).or_default().push(*inst);
            }
            Op::Decorate | Op::DecorateId => self.decorate(inst.word(0)?, inst.raw)?,
            Op::MemberDecorate => check_layout(inst.word(2)?)?,
            Op::GroupDecorate => {
                for decoration in self.decorations.get(&inst.word(0)?).cloned().unwrap_or_default() {
                    inst.rest(1).iter().try_for_each(|&target| self.decorate(target, decoration))?;
                }
            }
            Op::DecorationGroup | Op::GroupMemberDecorate | Op::DecorateString | Op::MemberDecorateString => {}
            Op::Source | Op::SourceContinued | Op::SourceExtension | Op::MemberName | Op::ModuleProcessed => {}
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn decorate(&mut self, target: Id, decoration: Instruction<'a>) -> Result<()> {
        check_layout(decoration.word(1)?)?;
        let decorations = self.decorations.entry(target).or_default();
        ensure!(decorations.len() < MAX_DECORATIONS, "%{target} has more than {MAX_DECORATIONS} decorations");
        decorations.push(decoration);
        Ok(())
    }

    /// Empty if the id has none.
    pub fn name(&self, id: Id) -> String {
        self.names.get(&id).and_then(|name| name.string(1).ok()).unwrap_or_default().0
    }

    fn all(&self, id: Id, decoration: Decoration) -> impl Iterator<Item = &Instruction<'a>> {
        self.decorations.get(&id).into_iter().flatten().filter(move |found| found.operands[1] == decoration as u32)
    }

    pub fn has(&self, id: Id, decoration: Decoration) -> bool {
        self.all(id, decoration).next().is_some()
    }

    /// The operand of a decoration that takes one.
    pub fn operand(&self, id: Id, decoration: Decoration) -> Result<Option<u32>> {
        Ok(self.all(id, decoration).next().map(|found| found.word(2)).transpose()?)
    }

    pub fn has_attribute(&self, id: Id, attribute: FunctionParameterAttribute) -> bool {
        self.all(id, Decoration::FuncParamAttr).any(|found| found.rest(2) == [attribute as u32])
    }

    /// Whether a pointer parameter is the only way to the memory that it reaches.
    pub fn is_restricted(&self, id: Id) -> bool {
        self.has(id, Decoration::Restrict) || self.has_attribute(id, FunctionParameterAttribute::NoAlias)
    }

    /// The name by which other modules know the id, and how.
    pub fn linkage(&self, id: Id) -> Result<Option<(String, LinkageType)>> {
        let Some(decoration) = self.all(id, Decoration::LinkageAttributes).next() else { return Ok(None) };
        let (name, &[kind, ..]) = decoration.string(2)? else { fail!("the linkage of %{id} has no type") };
        check_symbol(&name)?;
        Ok(Some((name, enumerant!(LinkageType, kind)?)))
    }
}

/// Refuses a name that LLVM or the compiler's passes would take for one of their own.
pub fn check_symbol(name: &str) -> Result<()> {
    let reserved = name.is_empty() || ["llvm.", "__ferrule_"].iter().any(|prefix| name.starts_with(prefix));
    ensure!(!reserved, "the name {name:?} is reserved");
    Ok(())
}

/// Types are laid out as in OpenCL C, so a layout of the module's own would be silently lost.
fn check_layout(decoration: u32) -> Result<()> {
    match Decoration::from_u32(decoration) {
        Some(found @ (Decoration::Offset | Decoration::ArrayStride)) => {
            fail!("the decoration {found:?} is not supported")
        }
        _ => Ok(()),
    }
}

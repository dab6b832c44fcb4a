//! A module's kernels, specialisation constants and needs, found in one pass.

use std::collections::{BTreeMap, HashMap, HashSet};

use spirv::{Capability, Decoration, ExecutionModel, MemoryModel, Op};

use super::{Binary, Instruction, Malformed};

/// What a well-formed OpenCL module declares. Whether a device can run it is known only when it is built.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Outline {
    /// Major and minor.
    pub version: [u32; 2],
    pub capabilities: Vec<u32>,
    pub extensions: Vec<String>,
    /// The names of the entry points.
    pub kernels: Vec<String>,
    /// Sorted by id, one for each id.
    pub constants: Vec<SpecConstant>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SpecConstant {
    pub id: u32,
    pub kind: ConstantKind,
    /// In bytes. A boolean takes one.
    pub size: u32,
    /// The bits of the default value, zero-extended.
    pub default: u64,
    /// Empty if the module gives none.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstantKind {
    Bool,
    Int,
    Float,
}

impl Outline {
    /// Takes time and memory in proportion to the module's size.
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        Self::of(&Binary::read(bytes)?)
    }

    pub fn of(binary: &Binary) -> Result<Self, Malformed> {
        let mut scan = Scan { bound: binary.id_bound(), ..Scan::default() };
        scan.outline.version = binary.version();
        binary.instructions().try_for_each(|instruction| scan.visit(instruction))?;
        scan.finish()
    }

    /// The specialisation constant with this id.
    pub fn constant(&self, id: u32) -> Option<&SpecConstant> {
        self.constants.binary_search_by_key(&id, |constant| constant.id).ok().map(|index| &self.constants[index])
    }
}

#[derive(Default)]
struct Scan<'a> {
    outline: Outline,
    bound: u32,
    memory_model: Option<u32>,
    in_function: bool,
    /// Entry points whose function has not come yet.
    awaited: HashSet<u32>,
    names: HashMap<u32, Instruction<'a>>,
    spec_ids: HashMap<u32, u32>,
    /// The kind and bits of each numerical type.
    scalars: HashMap<u32, (ConstantKind, u32)>,
    constants: BTreeMap<u32, SpecConstant>,
}

impl<'a> Scan<'a> {
    fn visit(&mut self, instruction: Instruction<'a>) -> Result<(), Malformed> {
        let Some(op) = instruction.op() else { return Ok(()) };
        let word = |index| instruction.word(index);
        match op {
            Op::Capability => self.outline.capabilities.push(word(0)?),
            Op::Extension => self.outline.extensions.push(instruction.string(0)?.0),
            Op::MemoryModel if self.memory_model.is_none() => self.memory_model = Some(word(1)?),
            Op::MemoryModel => return Err(instruction.malformed("is a second OpMemoryModel")),
            Op::EntryPoint => {
                if word(0)? != ExecutionModel::Kernel as u32 {
                    return Err(Malformed::Shader);
                }
                self.awaited.insert(word(1)?);
                self.outline.kernels.push(instruction.string(2)?.0);
            }
            Op::Name => _ = self.names.insert(word(0)?, instruction),
            Op::Decorate if word(1)? == Decoration::SpecId as u32 => _ = self.spec_ids.insert(word(0)?, word(2)?),
            Op::GroupDecorate => {
                if let Some(&id) = self.spec_ids.get(&word(0)?) {
                    self.spec_ids.extend(instruction.rest(1).iter().map(|&target| (target, id)));
                }
            }
            Op::TypeInt => _ = self.scalars.insert(word(0)?, (ConstantKind::Int, word(1)?)),
            Op::TypeFloat => _ = self.scalars.insert(word(0)?, (ConstantKind::Float, word(1)?)),
            Op::SpecConstantTrue | Op::SpecConstantFalse | Op::SpecConstant => self.constant(op, instruction)?,
            Op::Function => {
                if std::mem::replace(&mut self.in_function, true) {
                    return Err(instruction.malformed("starts a function inside another"));
                }
                self.awaited.remove(&self.result(instruction)?);
            }
            Op::FunctionEnd if !std::mem::take(&mut self.in_function) => {
                return Err(instruction.malformed("ends a function that was not started"));
            }
            _ => {}
        }
        Ok(())
    }

    fn result(&self, instruction: Instruction) -> Result<u32, Malformed> {
        let id = instruction.word(1)?;
        if (1..self.bound).contains(&id) { Ok(id) } else { Err(instruction.malformed("has an id outside the bound")) }
    }

    fn constant(&mut self, op: Op, instruction: Instruction) -> Result<(), Malformed> {
        let result = self.result(instruction)?;
        let Some(id) = self.spec_ids.remove(&result) else { return Ok(()) };
        let (kind, size, default) = match self.scalars.get(&instruction.word(0)?) {
            _ if op != Op::SpecConstant => (ConstantKind::Bool, 1, u64::from(op == Op::SpecConstantTrue)),
            Some(&(kind, bits @ 1..=64)) => (kind, bits.div_ceil(8), instruction.number(2, bits)?),
            _ => return Err(instruction.malformed("is a specialisation constant that is no number of up to 64 bits")),
        };
        let name = self.names.get(&result).map(|name| name.string(1)).transpose()?.unwrap_or_default().0;
        let first = self.constants.entry(id).or_insert(SpecConstant { id, kind, size, default, name });
        if first.size != size {
            return Err(instruction.malformed("shares its SpecId with a constant of another size"));
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Outline, Malformed> {
        let declares = |capability| self.outline.capabilities.contains(&(capability as u32));
        if declares(Capability::Shader) && !declares(Capability::Kernel) {
            return Err(Malformed::Shader);
        }
        match self.memory_model {
            None => Err(Malformed::Module("has no OpMemoryModel")),
            Some(model) if model != MemoryModel::OpenCL as u32 => {
                Err(Malformed::Module("does not have OpenCL's memory model"))
            }
            _ if self.in_function => Err(Malformed::Module("ends inside a function")),
            _ if !self.awaited.is_empty() => Err(Malformed::Module("has an entry point with no function")),
            _ => {
                self.outline.constants = self.constants.into_values().collect();
                Ok(self.outline)
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: u32 = u32::from_le_bytes(*b"run\0");

    fn module(instructions: &[(Op, &[u32])]) -> Vec<u32> {
        let mut words = vec![spirv::MAGIC_NUMBER, 0x0001_0200, 0, 20, 0];
        for &(op, operands) in instructions {
            words.push((operands.len() as u32 + 1) << 16 | op as u32);
            words.extend(operands);
        }
        words
    }

    fn kernel() -> Vec<u32> {
        let spec_id = Decoration::SpecId as u32;
        module(&[
            (Op::Capability, &[Capability::Kernel as u32]),
            (Op::MemoryModel, &[2, MemoryModel::OpenCL as u32]),
            (Op::EntryPoint, &[ExecutionModel::Kernel as u32, 10, NAME]),
            (Op::Name, &[5, NAME]),
            (Op::Decorate, &[4, spec_id, 9]),
            (Op::Decorate, &[5, spec_id, 2]),
            (Op::Decorate, &[6, spec_id, 4]),
            (Op::TypeInt, &[1, 16, 0]),
            (Op::TypeFloat, &[2, 64]),
            (Op::TypeBool, &[3]),
            (Op::SpecConstant, &[1, 4, 0xffff_fffe]),
            (Op::SpecConstant, &[2, 5, 0, 0x3ff0_0000]),
            (Op::SpecConstantTrue, &[3, 6]),
            (Op::SpecConstantFalse, &[3, 7]),
            (Op::Function, &[8, 10, 0, 9]),
            (Op::FunctionEnd, &[]),
        ])
    }

    fn read(words: &[u32]) -> Result<Outline, Malformed> {
        Outline::read(bytemuck::cast_slice(words))
    }

    #[test]
    fn constants_are_listed_by_id_with_size_default_and_name() {
        let outline = read(&kernel()).unwrap();
        let rows: Vec<_> = outline.constants.iter().map(|c| (c.id, c.kind, c.size, c.default, &*c.name)).collect();
        let expected = [
            (2, ConstantKind::Float, 8, 1f64.to_bits(), "run"),
            (4, ConstantKind::Bool, 1, 1, ""),
            (9, ConstantKind::Int, 2, 0xfffe, ""),
        ];
        assert_eq!(rows, expected);
        assert_eq!((outline.version, outline.kernels), ([1, 2], vec!["run".to_owned()]));
    }

    #[test]
    fn either_byte_order_gives_the_same_outline() {
        let swapped: Vec<u32> = kernel().into_iter().map(u32::swap_bytes).collect();
        assert_eq!(read(&swapped).unwrap(), read(&kernel()).unwrap());
    }

    #[test]
    fn a_shader_is_named_as_one() {
        let shader = module(&[(Op::Capability, &[Capability::Shader as u32]), (Op::MemoryModel, &[0, 1])]);
        assert_eq!(read(&shader), Err(Malformed::Shader));
    }

    #[test]
    fn a_module_cut_anywhere_after_its_entry_point_is_refused() {
        let words = kernel();
        let bytes: &[u8] = bytemuck::cast_slice(&words);
        for length in (0..40).chain(41..bytes.len()) {
            assert!(Outline::read(&bytes[..length]).is_err(), "{length} bytes");
        }
    }

    #[test]
    fn an_id_bound_past_the_limit_is_refused() {
        let mut words = kernel();
        words[3] = u32::MAX;
        assert_eq!(read(&words), Err(Malformed::IdBound(u32::MAX)));
    }
}

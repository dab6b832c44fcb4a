//! The physical layout of a module: a header, then instructions of whole words.

use spirv::Op;

/// The size of the largest module that is read.
pub const MAX_MODULE_BYTES: usize = 512 << 20;

/// The largest id bound that is read: four times what the specification asks for.
pub const MAX_ID_BOUND: u32 = 1 << 24;

const HEADER_WORDS: usize = 5;

/// Why bytes are not a well-formed OpenCL SPIR-V module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Malformed {
    #[error("not SPIR-V: it does not start with SPIR-V's magic number")]
    Magic,
    #[error("not SPIR-V: {0} bytes are not a header and whole words")]
    Length(usize),
    #[error("the module has {0} bytes, and the limit is {MAX_MODULE_BYTES}")]
    TooLarge(usize),
    #[error("the module's id bound is {0}, and the limit is {MAX_ID_BOUND}")]
    IdBound(u32),
    #[error("the module's version word, {0:#x}, is not a version of SPIR-V")]
    Version(u32),
    #[error("the module is a Vulkan or OpenGL shader, not an OpenCL kernel")]
    Shader,
    #[error("the instruction at word {at} {problem}")]
    Instruction { at: usize, problem: &'static str },
    #[error("the module {0}")]
    Module(&'static str),
}

/// A module in the host's byte order, whose instructions are known to fill it exactly.
#[derive(Clone, Debug)]
pub struct Binary {
    words: Vec<u32>,
}

impl Binary {
    pub fn read(bytes: &[u8]) -> Result<Self, Malformed> {
        let (chunks, rest) = bytes.as_chunks::<4>();
        let words = match chunks.first() {
            _ if bytes.len() > MAX_MODULE_BYTES => return Err(Malformed::TooLarge(bytes.len())),
            Some(&first) if first == spirv::MAGIC_NUMBER.to_le_bytes() => {
                chunks.iter().copied().map(u32::from_le_bytes).collect()
            }
            Some(&first) if first == spirv::MAGIC_NUMBER.to_be_bytes() => {
                chunks.iter().copied().map(u32::from_be_bytes).collect()
            }
            _ => return Err(Malformed::Magic),
        };
        let binary = Self { words };
        if !rest.is_empty() || chunks.len() < HEADER_WORDS {
            return Err(Malformed::Length(bytes.len()));
        }
        if binary.words[1] & 0xffff_00ff != 0x0001_0000 {
            return Err(Malformed::Version(binary.words[1]));
        }
        if binary.id_bound() > MAX_ID_BOUND {
            return Err(Malformed::IdBound(binary.id_bound()));
        }
        let mut at = HEADER_WORDS;
        while let Some(first) = binary.words.get(at) {
            match (first >> 16) as usize {
                0 => return Err(Malformed::Instruction { at, problem: "has a word count of zero" }),
                count if count > binary.words.len() - at => {
                    return Err(Malformed::Instruction { at, problem: "runs past the end of the module" });
                }
                count => at += count,
            }
        }
        Ok(binary)
    }

    /// The major and minor version.
    pub fn version(&self) -> [u32; 2] {
        [self.words[1] >> 16, (self.words[1] >> 8) & 0xff]
    }

    /// The registered number of the tool that wrote the module.
    pub fn generator(&self) -> u32 {
        self.words[2] >> 16
    }

    /// A number above every id.
    pub fn id_bound(&self) -> u32 {
        self.words[3]
    }

    pub fn instructions(&self) -> impl Iterator<Item = Instruction<'_>> + Clone {
        let mut at = HEADER_WORDS;
        std::iter::from_fn(move || {
            let first = *self.words.get(at)?;
            let end = at + (first >> 16) as usize;
            let instruction = Instruction { opcode: first as u16, operands: &self.words[at + 1..end], at };
            at = end;
            Some(instruction)
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Instruction<'a> {
    pub opcode: u16,
    /// Every word after the first.
    pub operands: &'a [u32],
    /// The index of its first word in the module.
    pub at: usize,
}

impl<'a> Instruction<'a> {
    /// `None` for an opcode that no known version or extension defines.
    pub fn op(&self) -> Option<Op> {
        Op::from_u32(self.opcode.into())
    }

    pub fn word(&self, index: usize) -> Result<u32, Malformed> {
        self.operands.get(index).copied().ok_or_else(|| self.malformed("has too few operands"))
    }

    /// The operands from `index` on, of which there may be none.
    pub fn rest(&self, index: usize) -> &'a [u32] {
        self.operands.get(index..).unwrap_or_default()
    }

    /// The string that starts at operand `index`, and the operands after it.
    pub fn string(&self, index: usize) -> Result<(String, &'a [u32]), Malformed> {
        let words = self.rest(index);
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).take_while(|&byte| byte != 0).collect();
        let rest = words.get(bytes.len() / 4 + 1..).ok_or_else(|| self.malformed("has a string with no end"))?;
        Ok((String::from_utf8_lossy(&bytes).into_owned(), rest))
    }

    /// The low `bits` bits, 1 to 64, of the number that starts at operand `index`.
    pub fn number(&self, index: usize, bits: u32) -> Result<u64, Malformed> {
        let high = if bits > 32 { self.word(index + 1)? } else { 0 };
        Ok((u64::from(high) << 32 | u64::from(self.word(index)?)) & (u64::MAX >> (64 - bits.clamp(1, 64))))
    }

    pub fn malformed(&self, problem: &'static str) -> Malformed {
        Malformed::Instruction { at: self.at, problem }
    }
}

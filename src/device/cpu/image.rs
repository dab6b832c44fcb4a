//! Links an ELF object in memory. Its pages are never writable and executable at once.

use std::collections::HashMap;
use std::error::Error;

use object::read::elf::{ElfFile64, ElfSection64};
use object::{
    LittleEndian, Object, ObjectSection, ObjectSymbol, RelocationFlags, RelocationTarget, SectionFlags, SectionIndex,
    SymbolIndex, elf,
};

use super::mapping::{Mapping, PAGE};
use super::support;

type File<'a> = ElfFile64<'a, LittleEndian>;
type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// A `jmp` through the address that follows it. Calls reach distant functions by it, and that address serves as the
/// symbol's entry in the global offset table.
const STUB: [u8; 8] = [0xff, 0x25, 2, 0, 0, 0, 0xcc, 0xcc];

pub struct Image {
    pages: Mapping,
    /// The offset and size of each global symbol.
    exports: HashMap<String, (usize, usize)>,
}

/// The sections and stubs one after another: code, then from a new page, constants.
#[derive(Default)]
struct Layout {
    bytes: Vec<u8>,
    sections: HashMap<SectionIndex, usize>,
    stubs: HashMap<SymbolIndex, usize>,
    code_size: usize,
}

impl Image {
    pub fn load(object: &[u8]) -> Result<Self> {
        let file = File::parse(object)?;
        let mut layout = Layout::of(&file)?;
        let size = layout.bytes.len();
        let mut pages = Mapping::new(size)?;
        layout.relocate(&file, pages.address())?;
        // SAFETY: the pages are new and writable, and as large as the bytes.
        unsafe { (pages.address() as *mut u8).copy_from_nonoverlapping(layout.bytes.as_ptr(), size) };
        pages.protect(0..layout.code_size, libc::PROT_READ | libc::PROT_EXEC)?;
        pages.protect(layout.code_size..size, libc::PROT_READ)?;

        let mut exports = HashMap::new();
        for symbol in file.symbols().filter(ObjectSymbol::is_global) {
            if let Some(&section) = symbol.section_index().and_then(|index| layout.sections.get(&index)) {
                exports.insert(
                    symbol.name()?.to_owned(),
                    (layout.place(section, symbol.address())?, symbol.size() as usize),
                );
            }
        }
        Ok(Self { pages, exports })
    }

    /// The bytes of a function or constant.
    pub fn symbol(&self, name: &str) -> Result<&[u8]> {
        let inside = |&&(offset, size): &&(usize, usize)| offset.saturating_add(size) <= self.pages.size();
        let (offset, size) =
            self.exports.get(name).filter(inside).ok_or_else(|| format!("it doesn't define {name}"))?;
        // SAFETY: the bytes lie in the pages, which stay readable and unchanged for as long as the image lives.
        Ok(unsafe { std::slice::from_raw_parts((self.pages.address() + offset) as *const u8, *size) })
    }
}

fn has_flag(section: &ElfSection64<'_, '_, LittleEndian>, flag: elf::SectionFlags) -> bool {
    matches!(section.flags(), SectionFlags::Elf { sh_flags, .. } if sh_flags.contains(flag))
}

impl Layout {
    fn of(file: &File<'_>) -> Result<Self> {
        let mut layout = Self::default();
        layout.add_sections(file, true)?;
        for (_, relocation) in file.sections().flat_map(|section| section.relocations()) {
            if let RelocationTarget::Symbol(symbol) = relocation.target()
                && !layout.stubs.contains_key(&symbol)
                && (file.symbol_by_index(symbol)?.is_undefined() || through_table(relocation.flags()))
            {
                let offset = layout.append(&[STUB, [0; 8]].concat(), 16);
                layout.stubs.insert(symbol, offset);
            }
        }
        layout.code_size = layout.append(&[], PAGE);
        layout.add_sections(file, false)?;
        Ok(layout)
    }

    fn append(&mut self, bytes: &[u8], align: usize) -> usize {
        let offset = self.bytes.len().next_multiple_of(align);
        self.bytes.resize(offset, 0);
        self.bytes.extend_from_slice(bytes);
        offset
    }

    fn add_sections(&mut self, file: &File<'_>, code: bool) -> Result<()> {
        for section in file.sections() {
            if !has_flag(&section, elf::SHF_ALLOC) || has_flag(&section, elf::SHF_EXECINSTR) != code {
                continue;
            }
            let name = section.name()?;
            // Constants that hold addresses are marked writable, but only for their relocation.
            if has_flag(&section, elf::SHF_WRITE) && !name.starts_with(".data.rel.ro") {
                return Err(format!("its section {name} is writable").into());
            }
            if section.align() > PAGE as u64 {
                return Err(format!("its section {name} is aligned to more than a page").into());
            }
            let offset = self.append(section.data()?, section.align().max(1) as usize);
            self.sections.insert(section.index(), offset);
        }
        Ok(())
    }

    /// The offset of what lies so far into the section that begins at `start`.
    fn place(&self, start: usize, offset: u64) -> Result<usize> {
        let place = start.checked_add(offset as usize).filter(|&place| place <= self.bytes.len());
        Ok(place.ok_or("a symbol or a relocation lies outside it")?)
    }

    fn address_of(&self, file: &File<'_>, symbol: SymbolIndex, base: usize) -> Result<usize> {
        let symbol = file.symbol_by_index(symbol)?;
        let name = symbol.name()?;
        let address = match symbol.section_index() {
            Some(section) => match self.sections.get(&section) {
                Some(&start) => Some(base + self.place(start, symbol.address())?),
                None => None,
            },
            None => support::address_of(name),
        };
        Ok(address.ok_or_else(|| format!("it needs {name}, which is not defined"))?)
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<()> {
        let place = self.bytes.get_mut(offset..).and_then(|rest| rest.get_mut(..bytes.len()));
        place.ok_or("a relocation lies outside it")?.copy_from_slice(bytes);
        Ok(())
    }

    fn relocate(&mut self, file: &File<'_>, base: usize) -> Result<()> {
        for (symbol, stub) in self.stubs.clone() {
            self.write(stub + STUB.len(), &self.address_of(file, symbol, base)?.to_le_bytes())?;
        }
        for section in file.sections() {
            let Some(&start) = self.sections.get(&section.index()) else { continue };
            for (offset, relocation) in section.relocations() {
                let (RelocationTarget::Symbol(symbol), RelocationFlags::Elf { r_type }) =
                    (relocation.target(), relocation.flags())
                else {
                    return Err("a relocation has no symbol".into());
                };
                let offset = self.place(start, offset)?;
                let address = self.address_of(file, symbol, base)?;
                let stub = self.stubs.get(&symbol).map(|stub| base + stub);
                let value = |target: usize| (target as i64).wrapping_add(relocation.addend());
                let relative = |target| i32::try_from(value(target).wrapping_sub((base + offset) as i64));
                match (r_type, stub) {
                    (elf::R_X86_64_64, _) => self.write(offset, &value(address).to_le_bytes())?,
                    (elf::R_X86_64_PLT32, Some(stub)) => self.write(offset, &relative(stub)?.to_le_bytes())?,
                    (elf::R_X86_64_PLT32 | elf::R_X86_64_PC32, _) => {
                        self.write(offset, &relative(address)?.to_le_bytes())?
                    }
                    (_, Some(stub)) if through_table(relocation.flags()) => {
                        self.write(offset, &relative(stub + STUB.len())?.to_le_bytes())?;
                    }
                    _ => return Err(format!("it has a relocation of type {r_type:?}").into()),
                }
            }
        }
        Ok(())
    }
}

fn through_table(flags: RelocationFlags) -> bool {
    matches!(
        flags,
        RelocationFlags::Elf { r_type: elf::R_X86_64_GOTPCREL | elf::R_X86_64_GOTPCRELX | elf::R_X86_64_REX_GOTPCRELX }
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_symbol_whose_address_wraps_around_is_refused() {
        let binary = include_bytes!("../../../tests/driver/reliability/fixtures/cpu-1.bin");
        let mut object = binary[binary.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap()..].to_vec();
        assert!(Image::load(&object).is_ok());
        // The last symbol ends with its address and its size.
        let (start, size) = File::parse(&object).unwrap().section_by_name(".symtab").unwrap().file_range().unwrap();
        object[(start + size - 16) as usize..][..8].fill(0xff);
        assert!(Image::load(&object).is_err_and(|error| error.to_string().contains("outside")));
    }
}

//! The program binary: what `CL_PROGRAM_BINARIES` gives for one device.
//!
//! Only the bitcode has to outlive a release. Everything else can be made from it again, and is used only by the build
//! of the compiler that wrote it.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::abi::{MAX_ALIGN, MAX_ARGUMENT_BYTES};
use crate::container::{VERSION, decode, encode, seal, unseal};
use crate::{Digest, Family, KernelCode, KernelInfo, Module, ModuleKind, Target};

const MAGIC: &[u8; 8] = b"FERRULE\0";

#[derive(Clone, Debug, PartialEq)]
pub struct Binary {
    pub family: Family,
    pub kind: ModuleKind,
    pub bitcode: Vec<u8>,
    /// What was made of the bitcode, if the reader's toolchain made it.
    pub products: Option<Products>,
}

/// What a toolchain made of a binary's bitcode.
#[derive(Clone, Debug, PartialEq)]
pub struct Products {
    pub module: Module,
    /// The machine code made so far, by the kernel's index in the module.
    pub code: Vec<(usize, KernelCode)>,
}

impl Products {
    /// Refuses what contradicts itself. A checksum finds damage, but not a writer's mistakes, and the library takes
    /// sizes and indices from here.
    pub(crate) fn checked(self) -> Result<Self, Unreadable> {
        let Module { kernels, variables, .. } = &self.module;
        let stored = variables.initial.len() as u64;
        let variables_fit =
            stored <= variables.size && variables.relocations.iter().all(|at| at.saturating_add(8) <= stored);
        let arguments_fit = |kernel: &KernelInfo| {
            let slots = kernel.arguments.iter().map(|argument| argument.kind.slot());
            slots.clone().all(|(_, align)| align.is_power_of_two() && align <= MAX_ALIGN)
                && slots.map(|(size, _)| size).sum::<usize>() <= MAX_ARGUMENT_BYTES
        };
        let code_fits = |(index, code): &(usize, KernelCode)| {
            kernels.get(*index).map(|kernel| kernel.arguments.len()).is_some_and(|count| {
                code.textures.iter().all(|&(argument, _)| argument < count)
                    && code.leeway.as_ref().is_none_or(|leeway| leeway.roles.len() == count)
            })
        };
        let is_sound = variables_fit && kernels.iter().all(arguments_fit) && self.code.iter().all(code_fits);
        if is_sound { Ok(self) } else { Err(Unreadable::Damaged) }
    }
}

/// Everything that decides the [`Products`] of some bitcode.
#[derive(Serialize)]
pub struct Toolchain<'a> {
    pub compiler: Digest,
    pub target: Target,
    pub driver: Option<&'a str>,
}

/// The layout of version 1. Its fields, and the order of their variants, must not change.
#[derive(Serialize, Deserialize)]
struct Stored {
    family: Family,
    kind: ModuleKind,
    bitcode: ByteBuf,
    toolchain: Digest,
    /// The module without its bitcode, and the code.
    products: ByteBuf,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it is not a program binary of Ferrule's")]
    Foreign,
    #[error("its format is version {0}, and this release of Ferrule reads up to version {VERSION}")]
    Version(u32),
    #[error("it is truncated or damaged")]
    Damaged,
}

impl Binary {
    pub fn write(toolchain: &Toolchain<'_>, module: &Module, code: &[(usize, &KernelCode)]) -> Vec<u8> {
        let mut outline = module.clone();
        let bitcode = ByteBuf::from(std::mem::take(&mut outline.bitcode));
        let (family, products) = (toolchain.target.family(), ByteBuf::from(encode(&(outline, code))));
        seal(MAGIC, &Stored { family, kind: module.kind, bitcode, toolchain: Digest::of(toolchain), products })
    }

    pub fn read(toolchain: &Toolchain<'_>, bytes: &[u8]) -> Result<Self, Unreadable> {
        let stored: Stored = unseal(MAGIC, bytes)?;
        let bitcode = stored.bitcode.into_vec();
        let mut products = None;
        if stored.toolchain == Digest::of(toolchain) {
            let (outline, code) = decode(&stored.products)?;
            products = Some(Products { module: Module { bitcode: bitcode.clone(), ..outline }, code }.checked()?);
        }
        Ok(Self { family: stored.family, kind: stored.kind, bitcode, products })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::variant::{Leeway, Role};
    use crate::{Argument, ArgumentKind, CpuLevel};

    fn toolchain(compiler: u8) -> Toolchain<'static> {
        Toolchain { compiler: Digest([compiler; 32]), target: Target::Cpu { level: CpuLevel::V3 }, driver: None }
    }

    fn sample() -> (Products, Vec<u8>) {
        let module = Module {
            kind: ModuleKind::Executable,
            bitcode: b"bitcode".to_vec(),
            digest: Digest::of_bytes(b"bitcode"),
            kernels: vec![Default::default()],
            variables: Default::default(),
            has_assembly: false,
        };
        let code = KernelCode { image: vec![1, 2, 3], ..Default::default() };
        let bytes = Binary::write(&toolchain(1), &module, &[(0, &code)]);
        (Products { module, code: vec![(0, code)] }, bytes)
    }

    #[test]
    fn the_same_toolchain_gets_its_products_back() {
        let (products, bytes) = sample();
        assert_eq!(Binary::read(&toolchain(1), &bytes).unwrap().products, Some(products));
    }

    #[test]
    fn another_toolchain_gets_only_the_bitcode() {
        let binary = Binary::read(&toolchain(2), &sample().1).unwrap();
        assert_eq!((binary.bitcode.as_slice(), binary.products), (b"bitcode".as_slice(), None));
    }

    #[test]
    fn products_that_contradict_themselves_are_refused_despite_a_good_checksum() {
        fn argument(size: u32, align: u32) -> Argument {
            let kind = ArgumentKind::Value { size, align };
            Argument { kind, name: String::new(), type_name: String::new(), qualifiers: Default::default() }
        }
        let mistakes: [fn(&mut Products); 6] = [
            |products| products.code[0].0 = 1,
            |products| {
                products.code[0].1.leeway =
                    Some(Leeway { roles: vec![Role::Data], traceable: true, ignores_groups: false })
            },
            |products| products.module.variables.initial.push(1),
            |products| products.module.variables.relocations.push(u64::MAX),
            |products| products.module.kernels[0].arguments.push(argument(4, 0)),
            |products| products.module.kernels[0].arguments.push(argument(u32::MAX, 4)),
        ];
        for (index, mistake) in mistakes.into_iter().enumerate() {
            let mut products = sample().0;
            mistake(&mut products);
            let bytes = Binary::write(&toolchain(1), &products.module, &[(products.code[0].0, &products.code[0].1)]);
            assert_eq!(Binary::read(&toolchain(1), &bytes), Err(Unreadable::Damaged), "{index}");
        }
    }

    #[test]
    fn every_truncation_and_changed_byte_is_refused() {
        let (_, bytes) = sample();
        for at in 0..bytes.len() {
            let mut changed = bytes.clone();
            changed[at] ^= 1;
            assert!(Binary::read(&toolchain(1), &changed).is_err(), "byte {at}");
            assert!(Binary::read(&toolchain(1), &bytes[..at]).is_err(), "length {at}");
        }
    }
}

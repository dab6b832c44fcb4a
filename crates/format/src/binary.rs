//! The program binary: what `CL_PROGRAM_BINARIES` gives for one device.
//!
//! Only the bitcode has to outlive a release. Everything else can be made from it again, and is used only by the build
//! of the compiler that wrote it.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::container::{VERSION, decode, encode, seal, unseal};
use crate::{Digest, Family, KernelCode, Module, ModuleKind, Target};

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
            products = Some(Products { module: Module { bitcode: bitcode.clone(), ..outline }, code });
        }
        Ok(Self { family: stored.family, kind: stored.kind, bitcode, products })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::CpuLevel;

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

//! Code that was made ahead of time, with no device: packs, and the PTX that `ferrule link` writes.
//!
//! PTX needs no compiler, only a library with the same kernel ABI. A pack also holds IR, which serves the CPU, the GPUs
//! that it has no PTX for, and later releases.

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::binary::{Binary, Products, Toolchain, Unreadable};
use crate::container::{decode, encode, seal, unseal};
use crate::variant::Leeway;
use crate::wire::fingerprint;
use crate::{Architecture, Digest, Family, KernelCode, Module, ModuleKind, Target};

const PACK_MAGIC: &[u8; 8] = b"FERRPACK";
const PTX_MAGIC: &[u8; 8] = b"FERRPTX\0";
/// What the first line of linked PTX starts with. The rest of it is a sealed [`Linked`], in hexadecimal.
const PTX_COMMENT: &str = "// ferrule ";

/// The version of the kernel ABI, and of the description of a kernel that goes with its code.
pub const ABI: u64 = fingerprint(&[
    include_bytes!("abi.rs"),
    include_bytes!("image.rs"),
    include_bytes!("module.rs"),
    include_bytes!("printf/mod.rs"),
]);

/// The most that LZ4 can expand.
const MAX_RATIO: usize = 255;

/// The layout of version 1. Its fields must not change.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Pack {
    pub kernels: Vec<String>,
    /// Of the sources and options, to tell when a pack is out of date.
    pub inputs: Digest,
    pub ir: Vec<(Family, Block)>,
    /// What all PTX is compressed against.
    pub dictionary: Block,
    /// The PTX of each kernel.
    pub ptx: Vec<(Architecture, Vec<Block>)>,
    pub abi: u64,
    /// A [`Description`], if `abi` is ours.
    description: ByteBuf,
    compiler: Digest,
    /// Each kernel's [`Leeway`] on each architecture, if `compiler` is ours: only it can make variants of this code.
    leeways: ByteBuf,
}

/// The GPU's module without its bitcode, and each architecture's code without its PTX.
type Description = (Module, Vec<Vec<KernelCode>>);

/// An LZ4 block, and the size of its contents.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Block {
    pub size: usize,
    pub compressed: ByteBuf,
}

impl Block {
    fn expand(&self, dictionary: &[u8]) -> Result<Vec<u8>, Unreadable> {
        let size = self.size.min(self.compressed.len().saturating_mul(MAX_RATIO));
        let bytes = lz4_flex::block::decompress_with_dict(&self.compressed, size, dictionary).ok();
        bytes.filter(|bytes| bytes.len() == self.size).ok_or(Unreadable::Damaged)
    }
}

/// What goes into a pack.
pub struct Contents<'a> {
    pub inputs: Digest,
    pub compiler: Digest,
    pub gpu: &'a Module,
    /// `None` for a pack that serves only GPUs.
    pub cpu: Option<&'a Module>,
    pub code: Vec<(Architecture, Vec<KernelCode>)>,
    pub dictionary: &'a [u8],
}

impl Pack {
    /// `compress` is given bytes and a dictionary, and makes an LZ4 block.
    pub fn new(contents: Contents<'_>, compress: impl Fn(&[u8], &[u8]) -> Vec<u8>) -> Self {
        let Contents { inputs, compiler, gpu, cpu, mut code, dictionary } = contents;
        let block =
            |bytes: &[u8], dictionary| Block { size: bytes.len(), compressed: compress(bytes, dictionary).into() };
        let (mut ptx, mut leeways) = (Vec::new(), Vec::new());
        for (architecture, kernels) in &mut code {
            let take_image = |code: &mut KernelCode| block(&std::mem::take(&mut code.image), dictionary);
            ptx.push((*architecture, kernels.iter_mut().map(take_image).collect()));
            leeways.push(Vec::from_iter(kernels.iter_mut().map(|code| code.leeway.take())));
        }
        let modules = [(Family::Cuda, Some(gpu)), (Family::Cpu, cpu)].into_iter();
        let description: Description =
            (Module { bitcode: Vec::new(), ..gpu.clone() }, code.into_iter().map(|(_, kernels)| kernels).collect());
        Self {
            kernels: gpu.kernels.iter().map(|kernel| kernel.name.clone()).collect(),
            inputs,
            ir: modules.filter_map(|(family, module)| Some((family, block(&module?.bitcode, &[])))).collect(),
            dictionary: block(dictionary, &[]),
            ptx,
            abi: ABI,
            description: encode(&description).into(),
            compiler,
            leeways: encode(&leeways).into(),
        }
    }

    pub fn write(&self) -> Vec<u8> {
        seal(PACK_MAGIC, self)
    }

    pub fn read(bytes: &[u8]) -> Result<Self, Unreadable> {
        unseal(PACK_MAGIC, bytes)
    }

    pub fn bitcode(&self, family: Family) -> Result<Option<Vec<u8>>, Unreadable> {
        self.ir.iter().find(|(own, _)| *own == family).map(|(_, block)| block.expand(&[])).transpose()
    }

    /// The IR for a device, with the PTX of the nearest architecture that it runs, if there is any.
    pub fn unpack(&self, toolchain: &Toolchain<'_>) -> Result<Binary, Unloadable> {
        let family = toolchain.target.family();
        let bitcode = self.bitcode(family)?.ok_or(Unloadable::Unsuited("it has no code for this kind of device"))?;
        let usable = |&index: &usize| self.abi == ABI && self.ptx[index].0.runs_on(toolchain.target);
        let nearest = (0..self.ptx.len()).filter(usable).max_by_key(|&index| self.ptx[index].0);
        let products = nearest.map(|index| self.products(index, toolchain, &bitcode)).transpose()?;
        // Built from its IR, a kernel that does not fit gets a log that says so.
        let products = products.filter(|products| fits(&products.module, toolchain.target));
        Ok(Binary { family, kind: ModuleKind::Executable, bitcode, products })
    }

    fn products(&self, index: usize, toolchain: &Toolchain<'_>, bitcode: &[u8]) -> Result<Products, Unreadable> {
        let ((architecture, blocks), dictionary) = (&self.ptx[index], self.dictionary.expand(&[])?);
        let (module, described): Description = decode(&self.description)?;
        let made_here = self.compiler == toolchain.compiler
            && matches!(toolchain.target, Target::Cuda { arch, .. } if arch == architecture.number);
        let leeways: Vec<Vec<Option<Leeway>>> = if made_here { decode(&self.leeways)? } else { Vec::new() };

        let mut code = Vec::new();
        let described = described.into_iter().nth(index).ok_or(Unreadable::Damaged)?;
        for (kernel, (described, block)) in described.into_iter().zip(blocks).enumerate() {
            let leeway = leeways.get(index).and_then(|leeways| leeways.get(kernel)).cloned().flatten();
            code.push((kernel, KernelCode { image: loadable(&block.expand(&dictionary)?), leeway, ..described }));
        }
        Products { module: Module { bitcode: bitcode.to_vec(), ..module }, code }.checked()
    }
}

/// What linked PTX says of itself.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Linked {
    pub architecture: Architecture,
    abi: u64,
    /// The module and each kernel's code, without bitcode or images, if `abi` is ours.
    description: ByteBuf,
}

impl Linked {
    /// Puts the comment before the PTX.
    pub fn write(architecture: Architecture, module: &Module, code: &[KernelCode], ptx: &[u8]) -> Vec<u8> {
        let sealed = seal(PTX_MAGIC, &Self { architecture, abi: ABI, description: encode(&(module, code)).into() });
        let digits: String = sealed.iter().map(|byte| format!("{byte:02x}")).collect();
        [format!("{PTX_COMMENT}{digits}\n").as_bytes(), ptx].concat()
    }

    pub fn read(ptx: &[u8]) -> Result<Self, Unreadable> {
        let line = ptx.strip_prefix(PTX_COMMENT.as_bytes()).ok_or(Unreadable::Foreign)?;
        let (pairs, _) = line[..line.iter().take_while(|byte| byte.is_ascii_hexdigit()).count()].as_chunks::<2>();
        let byte = |pair: &[u8; 2]| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok();
        unseal(PTX_MAGIC, &pairs.iter().map(byte).collect::<Option<Vec<_>>>().ok_or(Unreadable::Damaged)?)
    }

    pub fn describe(&self) -> Result<(Module, Vec<KernelCode>), Unloadable> {
        if self.abi != ABI {
            return Err(Unloadable::Unsuited("it is PTX for another version of the kernel ABI"));
        }
        Ok(decode(&self.description)?)
    }

    /// `ptx` is what this was read from.
    pub fn unpack(&self, target: Target, ptx: &[u8]) -> Result<Binary, Unloadable> {
        let (module, code) = self.describe()?;
        if !self.architecture.runs_on(target) || !fits(&module, target) {
            return Err(Unloadable::Unsuited("it is PTX that this device cannot run"));
        }
        let code = code.into_iter().map(|code| KernelCode { image: loadable(ptx), ..code }).enumerate().collect();
        let products = Some(Products { module, code }.checked()?);
        Ok(Binary { family: Family::Cuda, kind: ModuleKind::Executable, bitcode: Vec::new(), products })
    }
}

/// Why bytes cannot be a device's program.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unloadable {
    #[error(transparent)]
    Unreadable(#[from] Unreadable),
    #[error("{0}")]
    Unsuited(&'static str),
}

/// Reads whatever `clCreateProgramWithBinary` takes: a program binary, a pack or linked PTX.
pub fn load_binary(toolchain: &Toolchain<'_>, bytes: &[u8]) -> Result<Binary, Unloadable> {
    if bytes.starts_with(PACK_MAGIC) {
        Pack::read(bytes)?.unpack(toolchain)
    } else if bytes.starts_with(PTX_COMMENT.as_bytes()) {
        Linked::read(bytes)?.unpack(toolchain.target, bytes)
    } else {
        Ok(Binary::read(toolchain, bytes)?)
    }
}

fn fits(module: &Module, target: Target) -> bool {
    module.kernels.iter().all(|kernel| kernel.local_variables <= target.local_memory())
}

/// The driver loads PTX in place of machine code if it ends with a NUL.
fn loadable(ptx: &[u8]) -> Vec<u8> {
    [ptx, b"\0"].concat()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{CpuLevel, KernelInfo};

    const PLACEHOLDER: Digest = Digest([0; 32]);

    fn module(bitcode: &[u8]) -> Module {
        Module {
            kind: ModuleKind::Executable,
            bitcode: bitcode.to_vec(),
            digest: Digest::of_bytes(bitcode),
            kernels: vec![KernelInfo { local_variables: 1000, ..KernelInfo::default() }],
            variables: Default::default(),
            has_assembly: false,
        }
    }

    fn pack() -> Pack {
        let code = |name: &str| (name.parse().unwrap(), vec![KernelCode { image: name.into(), ..Default::default() }]);
        let (gpu, cpu, code) = (&module(b"gpu"), module(b"cpu"), ["sm_90", "sm_75", "sm_90a"].map(code).into());
        let contents =
            Contents { inputs: PLACEHOLDER, compiler: PLACEHOLDER, gpu, cpu: Some(&cpu), code, dictionary: b"sm_90" };
        Pack::new(contents, lz4_flex::block::compress_with_dict)
    }

    fn gpu(arch: u32) -> Target {
        Target::Cuda { arch, cuda: 12080, local_memory: 1000 }
    }

    /// The bitcode and the first kernel's image.
    fn load(bytes: &[u8], target: Target) -> Result<(Vec<u8>, Option<Vec<u8>>), Unloadable> {
        let binary = load_binary(&Toolchain { compiler: PLACEHOLDER, target, driver: None }, bytes)?;
        Ok((binary.bitcode, binary.products.map(|mut products| products.code.remove(0).1.image)))
    }

    #[test]
    fn a_gpu_gets_the_nearest_ptx_that_it_runs_and_other_devices_get_ir() {
        let bytes = pack().write();
        for (arch, ptx) in [(70, None), (86, Some("sm_75\0")), (90, Some("sm_90a\0")), (120, Some("sm_90\0"))] {
            assert_eq!(load(&bytes, gpu(arch)), Ok(("gpu".into(), ptx.map(Into::into))), "{arch}");
        }
        assert_eq!(load(&bytes, Target::Cpu { level: CpuLevel::V3 }), Ok(("cpu".into(), None)));
        assert_eq!(load(&bytes, Target::Cuda { arch: 90, cuda: 12080, local_memory: 999 }), Ok(("gpu".into(), None)));
    }

    #[test]
    fn a_pack_of_another_abi_gives_only_its_ir() {
        assert_eq!(load(&Pack { abi: !ABI, ..pack() }.write(), gpu(90)), Ok(("gpu".into(), None)));
    }

    #[test]
    fn a_block_that_lies_about_its_size_is_refused() {
        for size in [0, 2, 4, usize::MAX] {
            let mut pack = pack();
            pack.ir[0].1.size = size;
            assert_eq!(load(&pack.write(), gpu(90)), Err(Unreadable::Damaged.into()), "{size}");
        }
    }

    #[test]
    fn linked_ptx_loads_only_where_it_runs_and_only_with_its_comment_whole() {
        let mut ptx = Linked::write("sm_90".parse().unwrap(), &module(b""), &[KernelCode::default()], b".version");
        assert_eq!(load(&ptx, gpu(90)).unwrap().1, Some(loadable(&ptx)));
        assert!(matches!(load(&ptx, gpu(89)), Err(Unloadable::Unsuited(_))));
        assert_eq!(load(b".version 8.0", gpu(90)), Err(Unreadable::Foreign.into()));
        let last = ptx.len() - "\n.version".len() - 1;
        ptx[last] ^= 1;
        assert_eq!(load(&ptx, gpu(90)), Err(Unreadable::Damaged.into()));
    }
}

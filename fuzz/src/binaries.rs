//! Program binaries, packs and linked PTX, the compiler's messages, and the objects that the CPU device links.

use ferrule_format::abi::Layout;
use ferrule_format::binary::{Binary, Products, Toolchain};
use ferrule_format::pack::{Linked, Pack, load_binary};
use ferrule_format::protocol::{Action, Build, Built, Input, Observed, Reply, Request};
use ferrule_format::{Architecture, CpuLevel, Digest, Family, Target, Variables, cpu, wire};

use crate::image::Image;

const GPU: Target = Target::Cuda { arch: 90, cuda: 13000, local_memory: 48 << 10 };
const CPU: Target = Target::Cpu { level: CpuLevel::V3 };

/// Where an envelope has its checksum, which covers all that follows.
const CHECKSUM: std::ops::Range<usize> = 12..44;
const PTX_COMMENT: &[u8] = b"// ferrule ";

fn toolchain(target: Target) -> Toolchain<'static> {
    Toolchain { compiler: Digest::default(), target, driver: None }
}

pub fn check(bytes: &[u8]) {
    load(bytes);
    // No damage gets past a checksum by chance, so it is mended, to reach the code behind it.
    if let Some(body) = bytes.get(CHECKSUM.end..).filter(|_| bytes.starts_with(b"FERR")) {
        let sealed = [&bytes[..CHECKSUM.start], &Digest::of_bytes(body).0, body].concat();
        load(&if sealed.starts_with(b"FERRPTX") { as_comment(&sealed) } else { sealed });
    }
    let _ = wire::read_greeting(&mut &*bytes);
    let _ = wire::receive::<Request>(&mut &*bytes);
    let _ = wire::receive::<Reply>(&mut &*bytes);
    if let Ok(image) = Image::load(bytes) {
        std::hint::black_box(image.symbol(cpu::DESCRIPTOR).map(Digest::of_bytes).ok());
    }
}

fn load(bytes: &[u8]) {
    for target in [GPU, CPU] {
        match load_binary(&toolchain(target), bytes) {
            Ok(Binary { products: Some(products), .. }) => follow(&products),
            Ok(_) => {}
            Err(why) => assert!(!why.to_string().is_empty()),
        }
    }
}

/// Follows the sizes and indices that the library would.
fn follow(Products { module, code }: &Products) {
    let Variables { size, initial, relocations } = &module.variables;
    assert!(initial.len() as u64 <= *size && relocations.iter().all(|&at| initial[at as usize..].len() >= 8));
    assert!(module.kernels.iter().all(|kernel| Layout::of(&kernel.arguments).size < 8 << 20));
    for (kernel, code) in code {
        let count = module.kernels[*kernel].arguments.len();
        assert!(code.textures.iter().all(|&(argument, _)| argument < count));
        assert!(code.leeway.iter().all(|leeway| leeway.roles.len() >= count));
    }
}

fn as_comment(sealed: &[u8]) -> Vec<u8> {
    let digits = sealed.iter().flat_map(|byte| [byte >> 4, byte & 15]).map(|digit| b"0123456789abcdef"[digit as usize]);
    PTX_COMMENT.iter().copied().chain(digits).collect()
}

fn from_comment(ptx: &[u8]) -> Vec<u8> {
    let digits = ptx[PTX_COMMENT.len()..].chunks_exact(2);
    digits.map_while(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect()
}

/// One input of each kind, made from the driver's own kernels and the fixtures of its formats.
pub fn seeds() -> Vec<Vec<u8>> {
    let driver_kernels = include_bytes!("../../src/kernels/kernels.pack");
    let cpu_binary = include_bytes!("../../tests/driver/reliability/fixtures/cpu-1.bin");
    let mut pack = Pack::read(driver_kernels).unwrap();
    let products = pack.unpack(&toolchain(GPU)).unwrap().products.unwrap();
    let (mut module, (_, mut code)) = (products.module, products.code.into_iter().next().unwrap());

    // Bytes that the parsers only copy would take most of the changes.
    (module.bitcode, code.image) = (b"bitcode".into(), b"image".into());
    module.kernels.truncate(1);
    pack.ir.iter_mut().for_each(|(_, block)| (block.size, block.compressed) = (1, vec![0x10, 0].into()));
    pack.ptx.iter_mut().for_each(|(_, blocks)| blocks.truncate(1));
    assert!(pack.bitcode(Family::Cuda).is_ok());

    module.variables = Variables { size: 32, initial: vec![0; 16], relocations: vec![8] };

    let linked = Linked::write(Architecture::OLDEST, &module, std::slice::from_ref(&code), b".version 7.7");
    let object = cpu_binary.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap();
    let mut seeds = vec![
        cpu_binary.to_vec(),
        cpu_binary[object..].to_vec(),
        include_bytes!("../../tests/driver/reliability/fixtures/pack-1.bin").to_vec(),
        pack.write(),
        Binary::write(&toolchain(GPU), &module, &[(0, &code)]),
        from_comment(&linked),
        linked,
    ];

    let input = Input::Source { text: b"kernel void k() {}".to_vec().into(), headers: Vec::new() };
    let build = Build { action: Action::Build, input, options: Default::default(), target: GPU, directory: "/".into() };
    let observed = Observed { files: vec![("a.h".into(), Some(Digest::default()))], clock: false };
    let mut messages = [const { Vec::new() }; 3];
    wire::send(&mut messages[0], &Request::Build(build)).unwrap();
    wire::send(&mut messages[1], &Reply::Built { result: Ok(Built { module, log: "log".into() }), observed }).unwrap();
    wire::send(&mut messages[2], &Reply::Generated(Ok(code))).unwrap();
    seeds.extend(messages);
    seeds
}

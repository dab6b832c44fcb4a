//! Starts each fuzzer's corpus, in `fuzz/corpus`. That of `spirv` also gets the modules that the tests have made.

use std::path::Path;
use std::{fs, io};

use ferrule_format::Digest;
use ferrule_fuzz::{binaries, spirv, text};

/// Larger modules would slow the fuzzer down.
const LARGEST: usize = 16 << 10;

fn main() -> io::Result<()> {
    let store = ferrule_producers::products().map_err(io::Error::other)?.join(ferrule_producers::STORE);
    let mut modules = spirv::seeds();
    for entry in fs::read_dir(store)? {
        modules.extend(Some(fs::read(entry?.path())?).filter(|module| module.len() <= LARGEST));
    }
    for (target, seeds) in [("spirv", modules), ("binaries", binaries::seeds()), ("text", text::seeds())] {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        seeds.iter().try_for_each(|seed| fs::write(corpus.join(Digest::of_bytes(seed).to_string()), seed))?;
    }
    Ok(())
}

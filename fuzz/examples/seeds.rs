//! Starts each fuzzer's corpus, in `fuzz/corpus`. Those of `spirv` are the modules that the tests have made.

use std::path::Path;
use std::{fs, io};

use ferrule_format::Digest;
use ferrule_fuzz::{binaries, text};

fn main() -> io::Result<()> {
    let store = ferrule_producers::products().map_err(io::Error::other)?.join(ferrule_producers::STORE);
    let modules = fs::read_dir(store)?.map(|entry| fs::read(entry?.path())).collect::<io::Result<_>>()?;
    for (target, seeds) in [("spirv", modules), ("binaries", binaries::seeds()), ("text", text::seeds())] {
        let corpus = Path::new(env!("CARGO_MANIFEST_DIR")).join("corpus").join(target);
        fs::create_dir_all(&corpus)?;
        seeds.iter().try_for_each(|seed| fs::write(corpus.join(Digest::of_bytes(seed).to_string()), seed))?;
    }
    Ok(())
}

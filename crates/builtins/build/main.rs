//! Compiles `cl/` for each device, cuts it into pieces, and writes the tables that `src/lib.rs` includes.

mod cache;
#[path = "../src/mangling.rs"]
mod mangling;
mod split;
mod unit;

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::{env, fs, thread};

use anyhow::{Context, Result, ensure};

use crate::cache::Cache;
use crate::split::Piece;

/// The macro that names each device.
const DEVICES: [&str; 2] = ["FERRULE_CUDA", "FERRULE_CPU"];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=cl");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    // OUT_DIR is PROFILE/build/PACKAGE/out. The pieces are the same in every profile, so all share one cache.
    let cache = Cache::open(out.ancestors().nth(4).context("OUT_DIR is not in a target directory")?.join("builtins"))?;
    split::initialize();

    let mut sources = Vec::new();
    list_sources(Path::new("cl"), &mut sources)?;
    let compiled = compile_all(&sources, &cache)?;

    let mut symbols: BTreeMap<&str, [&[u8]; 3]> = BTreeMap::new();
    for (source, [cuda, cpu]) in &compiled {
        // The CPU's math uses nothing but IEEE 754's operations, so a GPU that runs it gets the same bits.
        // Its conversions give zero for every NaN.
        let is_portable = source.starts_with("cl/math") || source.ends_with("convert_scalar.cl");
        let reproducible = if is_portable { cpu } else { cuda };
        for (column, pieces) in [cuda, cpu, reproducible].into_iter().enumerate() {
            for (symbol, bitcode) in pieces.iter().flat_map(Piece::definitions) {
                let slot = &mut symbols.entry(symbol).or_default()[column];
                ensure!(slot.is_empty(), "{} defines {symbol} a second time", source.display());
                *slot = bitcode;
            }
        }
    }
    write_tables(&symbols, &out)
}

fn list_sources(directory: &Path, sources: &mut Vec<PathBuf>) -> Result<()> {
    for entry in fs::read_dir(directory)? {
        let path = entry?.path();
        if path.is_dir() {
            list_sources(&path, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "cl" || extension == "c") {
            sources.push(path);
        }
    }
    Ok(())
}

/// The pieces of each source for each device.
fn compile_all<'a>(sources: &'a [PathBuf], cache: &Cache) -> Result<BTreeMap<&'a Path, [Vec<Piece>; 2]>> {
    let waiting = Mutex::new(sources.iter());
    let next = || waiting.lock().expect("nothing panics under this lock").next();
    let work = || -> Result<Vec<_>> {
        let compile = |source: &'a PathBuf| {
            let [cuda, cpu] = DEVICES.map(|device| unit::compile(source, device, cache));
            Ok((source.as_path(), [cuda?, cpu?]))
        };
        std::iter::from_fn(next).map(compile).collect()
    };
    let jobs: usize = env::var("NUM_JOBS")?.parse()?;
    thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        let mut compiled = BTreeMap::new();
        for worker in workers {
            compiled.extend(worker.join().expect("compiling the library panicked")?);
        }
        Ok(compiled)
    })
}

/// Writes each symbol, and each distinct piece once.
fn write_tables(symbols: &BTreeMap<&str, [&[u8]; 3]>, out: &Path) -> Result<()> {
    let (mut data, mut index) = (Vec::new(), Vec::new());
    // Many symbols share a piece: looking at its address first spares hashing it for each.
    let (mut by_address, mut by_content) = (HashMap::new(), HashMap::new());
    for (symbol, [cuda, cpu, reproducible]) in symbols {
        for bytes in [symbol.as_bytes(), cuda, cpu, reproducible] {
            let offset = *by_address.entry(std::ptr::from_ref(bytes)).or_insert_with(|| {
                *by_content.entry(bytes).or_insert_with(|| {
                    data.extend_from_slice(bytes);
                    data.len() - bytes.len()
                })
            });
            index.extend(u32::try_from(offset)?.to_le_bytes());
            index.extend(u32::try_from(bytes.len())?.to_le_bytes());
        }
    }
    fs::write(out.join("data.bin"), data)?;
    Ok(fs::write(out.join("index.bin"), index)?)
}

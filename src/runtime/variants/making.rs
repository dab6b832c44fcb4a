//! Compiles and loads variants.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::time::{Duration, Instant};

use ferrule_cache::{Compiler, KernelKey};
use ferrule_format::KernelCode;
use ferrule_format::variant::{Facts, Mapping, Variant};
use ferrule_settings::Variants as Mode;

use super::Sight;
use crate::device::{Function, Grid, Properties};
use crate::runtime::check;
use crate::runtime::compiled::Executable;

/// A compute unit with fewer threads than this idles.
const THREADS_PER_UNIT: u32 = 128;

/// When a kernel's variants have taken this long to compile, in all, it gets no more in this run.
const BUDGET: Duration = Duration::from_secs(30);

/// A variant that is ready to run.
pub struct Loaded {
    pub function: Arc<dyn Function>,
    pub local_reserved: u32,
    pub private_size: u32,
    pub can_fault: bool,
    pub mapping: Mapping,
    pub(super) choice: u32,
}

impl Loaded {
    /// The blocks that run a grid, unless they are more than the device takes.
    pub fn grid(&self, sight: &Sight<'_>, device: &Properties) -> Option<Grid> {
        let groups = [0, 1, 2].map(|axis| sight.extents()[axis].div_ceil(self.mapping.tile[axis].into()) as u32);
        (0..3)
            .all(|axis| groups[axis] <= device.max_groups[axis])
            .then_some(Grid { groups, local_size: self.mapping.block })
    }
}

fn variant(kernel: &Executable, facts: &Facts, choice: u32) -> Variant {
    let forced = ferrule_settings::get().variants == Mode::Force;
    let least_threads = if forced { 0 } else { THREADS_PER_UNIT * kernel.device().properties().compute_units };
    Variant { facts: facts.clone(), least_threads, choice }
}

/// A failure costs the application nothing but speed, so it is only logged.
pub(super) fn compile(kernel: &Executable, facts: &Facts, choice: u32) -> Option<Arc<KernelCode>> {
    let spent = &kernel.variants().compiling;
    if *spent.lock() > BUDGET && ferrule_settings::get().variants != Mode::Force {
        log::info!("{}: variant {choice} was not made: the others have taken {BUDGET:?}", kernel.info().name);
        return None;
    }
    let start = Instant::now();
    let code = kernel.compile(Some(&variant(kernel, facts, choice)));
    *spent.lock() += start.elapsed();
    code.inspect_err(|failure| {
        log::info!("{}: variant {choice} was not made: {}", kernel.info().name, failure.log.trim_end())
    })
    .ok()
}

pub(super) fn cached(kernel: &Executable, facts: &Facts, choice: u32) -> Option<Arc<KernelCode>> {
    Compiler::global().cached_kernel(&KernelKey { variant: Some(&variant(kernel, facts, choice)), ..kernel.key() })
}

pub(super) fn load(kernel: &Executable, code: &KernelCode, choice: u32) -> Option<Arc<Loaded>> {
    let (name, mapping) = (&kernel.info().name, code.mapping.clone()?);
    let function = kernel.device().backend.load(code);
    let function =
        function.inspect_err(|error| log::info!("{name}: variant {choice} did not load: {}", error.reason)).ok()?;
    let fits = mapping.block.iter().product::<u32>() <= function.limits().max_group_size;
    fits.then(|| {
        Arc::new(Loaded {
            function,
            local_reserved: code.local_reserved,
            private_size: code.private_size,
            can_fault: check::can_fault(code),
            mapping,
            choice,
        })
    })
}

/// Logs that a variant is to be used, and how many kernels have had one.
pub(super) fn announce(kernel: &Executable, variant: &Loaded, gain: &str) {
    static SPECIALISED: AtomicU32 = AtomicU32::new(0);
    static COARSENED: AtomicU32 = AtomicU32::new(0);
    let Mapping { tile, block, summary, .. } = &variant.mapping;
    let count = |kernels: &AtomicU32, counted: &AtomicBool, holds: bool| {
        let more = u32::from(holds && !counted.swap(true, Ordering::Relaxed));
        kernels.fetch_add(more, Ordering::Relaxed) + more
    };
    let all = count(&SPECIALISED, &kernel.variants().specialised, true);
    let coarse = count(&COARSENED, &kernel.variants().coarsened, tile.iter().product::<u32>() > block.iter().product());
    log::info!(
        "{}: specialised, with {summary}{gain} ({all} kernels specialised and {coarse} coarsened so far)",
        kernel.info().name
    );
}

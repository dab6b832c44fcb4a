//! Loaded kernels, and how a grid's groups are spread over the cores.

use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU32, Ordering};

use ferrule_format::abi::MAX_GROUP_SIZE;
use ferrule_format::cpu::{DESCRIPTOR, Descriptor, Entry, MAX_TILE, Work};
use ferrule_format::{KernelCode, Target};

use super::image::Image;
use super::scratch::Scratch;
use crate::clock;
use crate::device::pool::Team;
use crate::device::{Function, FunctionLimits, Grid};
use crate::error::Result;

/// Work that takes fewer nanoseconds than this is done sooner than another core could be brought to it.
const WORTH_SHARING: f32 = 8000.0;

/// A launch of fewer instructions than this costs less than handing it to another thread.
const TINY: u64 = 20_000;

/// What a group costs beside its packs, in instructions.
const GROUP_COST: u64 = 8;

/// A grid is cut into at least so many tiles for each core, unless they would be less than a pack.
const TILES_EACH: u64 = 32;

/// Groups are limited in size so that one's private memory stays below this, if a single pack's does.
const GROUP_PRIVATE: u64 = 1 << 30;

pub struct Kernel {
    _image: Image,
    entry: Entry,
    descriptor: Descriptor,
    limits: FunctionLimits,
    /// The nanoseconds that a work-item took in the last launch that was timed, as the bits of an `f32`.
    pace: AtomicU32,
}

impl Function for Kernel {
    fn limits(&self) -> FunctionLimits {
        self.limits
    }
}

impl Kernel {
    pub fn load(code: &KernelCode, target: Target) -> Result<Self> {
        let refuse = |reason| error!(CL_OUT_OF_RESOURCES, "the kernel's code can't be loaded: {reason}");
        let image = Image::load(&code.image).map_err(refuse)?;
        let entry = image.symbol(&code.symbol).map_err(refuse)?.as_ptr();
        // SAFETY: the compiler gives this symbol to a function of that type.
        let entry = unsafe { std::mem::transmute::<*const u8, Entry>(entry) };
        let descriptor = bytemuck::try_pod_read_unaligned::<Descriptor>(image.symbol(DESCRIPTOR).map_err(refuse)?);
        let descriptor = descriptor.ok().filter(|descriptor| descriptor.lanes > 0);
        let descriptor = descriptor.ok_or_else(|| refuse("its descriptor is malformed".into()))?;
        let packs = GROUP_PRIVATE.checked_div(descriptor.private_each).unwrap_or(u64::MAX).max(1);
        let limits = FunctionLimits {
            registers: 0,
            max_group_size: (1 << packs.saturating_mul(descriptor.lanes.into()).min(MAX_GROUP_SIZE.into()).ilog2()),
            max_launch_local: target.local_memory(),
            private_size: code.private_size,
        };
        Ok(Self { _image: image, entry, descriptor, limits, pace: AtomicU32::new(f32::INFINITY.to_bits()) })
    }

    /// Whether the launch is certain to be over in microseconds, whatever its arguments.
    pub fn is_tiny(&self, grid: Grid) -> bool {
        let (size, count) = match self.descriptor.tile_width {
            0 => (grid.local_size, volume(grid.groups)),
            _ => (extent(grid), 1),
        };
        let each = self.descriptor.packs(size).saturating_mul(self.descriptor.cost.into()).saturating_add(GROUP_COST);
        each.saturating_mul(count) <= TINY
    }

    /// The work of a whole grid, in tiles of about `items` work-items if the kernel allows.
    fn cut(&self, grid: Grid, items: u64) -> Work {
        let Grid { groups, local_size } = grid;
        let extent = extent(grid);
        let whole = Work { groups, local_size, tile: local_size, extent, first: [0; 3], count: 0, scratch: [0; 2] };
        let Descriptor { lanes, tile_width, .. } = self.descriptor;
        if tile_width == 0 {
            return whole;
        }
        let items = 1 << items.clamp(lanes.into(), MAX_TILE.into()).ilog2();
        let x = extent[0].min(if extent[1] == 1 { items } else { items.min(tile_width as u32) });
        let y = extent[1].min(items / x);
        let tile = [x, y, extent[2].min(items / (x * y))];
        Work { groups: std::array::from_fn(|axis| extent[axis].div_ceil(tile[axis])), tile, ..whole }
    }

    /// Runs a grid.
    ///
    /// # Safety
    ///
    /// `block` must hold the kernel's arguments, aligned as the ABI says, and all that it touches must be valid.
    pub unsafe fn run(&self, grid: Grid, block: usize, team: Team<'_>) -> Result<()> {
        let private = self.descriptor.private_bytes(grid.local_size) as usize;
        let is_tiny = self.is_tiny(grid);
        let pieces = if is_tiny { 1 } else { TILES_EACH * team.size() as u64 };
        let whole = self.cut(grid, volume(extent(grid)) / pieces);
        let failure = OnceLock::new();
        let run = |groups: Range<u64>| {
            let ran = Scratch::with(self.limits.max_launch_local as usize, private, |scratch| {
                for first in groups.clone().step_by(u32::MAX as usize) {
                    // SAFETY: the image keeps the entry loaded, and the caller vouches for the rest.
                    unsafe { scratch.call(self.entry, block as *const u8, part(whole, first..groups.end)) };
                }
            });
            if let Err(error) = ran {
                failure.get_or_init(|| error);
            }
        };
        if is_tiny || volume(whole.groups) == 1 {
            run(0..volume(whole.groups));
        } else {
            self.spread(&whole, team, &run);
        }
        match failure.into_inner() {
            Some(error) => {
                bail!(CL_OUT_OF_RESOURCES, "a work-group can't have {private} bytes of private memory: {error}")
            }
            None => Ok(()),
        }
    }

    /// Runs groups alone for as long as the rest seem not worth sharing. The last launch is only a hint of that,
    /// because other arguments can make this one far longer, so the runs start small and each is timed.
    fn spread(&self, whole: &Work, team: Team<'_>, run: &(dyn Fn(Range<u64>) + Sync)) {
        let (groups, items) = (volume(whole.groups), volume(whole.tile) as f32);
        let mut pace = f32::from_bits(self.pace.load(Ordering::Relaxed));
        let start = clock::now();
        let mut done = 0;
        while done < groups && pace * items * ((groups - done) as f32) < WORTH_SHARING {
            let end = if done == 0 { groups.div_ceil(4 * team.size() as u64) } else { groups };
            run(done..end);
            done = end;
            pace = (clock::now() - start) as f32 / (items * done as f32);
        }
        if done < groups {
            let busy = team.share(done..groups, run);
            pace = busy as f32 / (items * (groups - done) as f32);
        }
        self.pace.store(pace.to_bits(), Ordering::Relaxed);
    }
}

fn volume(sizes: [u32; 3]) -> u64 {
    sizes.into_iter().map(u64::from).fold(1, u64::saturating_mul)
}

fn extent(grid: Grid) -> [u32; 3] {
    std::array::from_fn(|axis| grid.groups[axis] * grid.local_size[axis])
}

/// As many of `groups` as one call can take.
fn part(whole: Work, groups: Range<u64>) -> Work {
    let [width, height, _] = whole.groups.map(u64::from);
    let row = groups.start / width;
    Work {
        first: [groups.start % width, row % height, row / height].map(|place| place as u32),
        count: (groups.end - groups.start).try_into().unwrap_or(u32::MAX),
        ..whole
    }
}

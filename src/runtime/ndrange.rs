//! The index space of a launch, and how it is cut into work-groups and grids.

use ferrule_format::abi::{self, MAX_GROUP_SIZE};

use super::compiled::Executable;
use crate::device::{Grid, Properties};
use crate::error::Result;

/// A group size that every kernel can have, whatever registers it needs, so that it is known good before the kernel is
/// compiled.
pub(super) const SAFE_GROUP_SIZE: u32 = 256;

/// The share of the best score under which a local size is worth waiting for the kernel's code, to find a better.
const POOR: f64 = 0.8;

/// Unused dimensions have sizes of one and offsets of zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    pub dimensions: u32,
    pub offset: [usize; 3],
    pub global: [usize; 3],
    pub local: Option<[usize; 3]>,
}

/// What a local size is chosen for.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Choice {
    /// The driver's own launch, which may have groups that the application could not ask for.
    #[default]
    Own,
    Suggestion,
}

/// The local sizes last chosen for a kernel, each with the device's address, the global size and the purpose.
/// Choosing takes longer than launching.
#[derive(Clone, Copy, Default)]
pub(super) struct GroupChoice([(Occasion, [u32; 3]); 8]);

type Occasion = (usize, [usize; 3], Choice);

impl NdRange {
    pub fn linear(global: usize, local: usize) -> Self {
        Self { dimensions: 1, offset: [0; 3], global: [global, 1, 1], local: Some([local, 1, 1]) }
    }

    pub fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    /// Checks the range against a kernel, and returns the local size, given or chosen.
    pub(super) fn local_size(&self, kernel: &Executable, choice: Choice, last: &mut GroupChoice) -> Result<[u32; 3]> {
        let Self { offset, global, .. } = *self;
        let fits = (0..3).all(|axis| global[axis].checked_add(offset[axis]).is_some());
        ensure!(fits, CL_INVALID_GLOBAL_OFFSET, "the offset {offset:?} plus the size {global:?} overflows");
        let (info, device) = (kernel.info(), kernel.device().properties());
        let required = info.required_group_size.map(|sizes| sizes.map(|size| size as usize));
        let Some(local) = self.local.or(required) else {
            let key = (std::ptr::from_ref(device) as usize, global, choice);
            if let Some(&(_, local)) = last.0.iter().find(|(other, _)| *other == key) {
                return Ok(local);
            }
            let local = choose_for(kernel, global.map(|size| size.max(1)), choice)?;
            last.0.rotate_right(1);
            last.0[0] = (key, local);
            return Ok(local);
        };
        let name = &info.name;
        let items = work_items(local);
        ensure!(items != 0 || self.is_empty(), CL_INVALID_WORK_GROUP_SIZE, "the local size {local:?} is empty");
        if let Some(required) = required {
            ensure!(
                local == required,
                CL_INVALID_WORK_GROUP_SIZE,
                "{name} requires the local size {required:?}, not {local:?}"
            );
        }
        let largest = device.max_local_sizes;
        let within = (0..3).all(|axis| local[axis] <= largest[axis] as usize);
        ensure!(within, CL_INVALID_WORK_ITEM_SIZE, "the local size {local:?} exceeds the device's {largest:?}");
        if items > SAFE_GROUP_SIZE as usize {
            let most = kernel.function()?.limits().max_group_size as usize;
            ensure!(items <= most, CL_INVALID_WORK_GROUP_SIZE, "{name} takes groups of up to {most}, not {local:?}");
        }
        let divides = self.is_empty() || (0..3).all(|axis| global[axis] % local[axis] == 0);
        ensure!(
            divides || !info.uniform_groups,
            CL_INVALID_WORK_GROUP_SIZE,
            "the local size {local:?} does not divide {global:?}"
        );
        Ok(local.map(|size| size as u32))
    }

    /// Calls `run` for each grid, with the part of the block that describes it. A dimension has a run of whole groups,
    /// cut to the device's limit, and then perhaps one smaller group.
    pub(super) fn each_grid(
        &self,
        local_size: [u32; 3],
        max_groups: [u32; 3],
        mut run: impl FnMut(Grid, abi::Launch) -> Result<()>,
    ) -> Result<()> {
        let (global, offset) = (self.global.map(|size| size as u64), self.offset.map(|offset| offset as u64));
        let local = local_size.map(u64::from);
        let runs = |axis: usize| {
            let (whole, rest, most) = (global[axis] / local[axis], global[axis] % local[axis], max_groups[axis]);
            let starts = (0..whole).step_by(most as usize);
            let runs = starts.map(move |first| (first, (whole - first).min(most.into()) as u32, local_size[axis]));
            runs.chain((rest != 0).then_some((whole, 1, rest as u32)))
        };
        for z in runs(2) {
            for y in runs(1) {
                for x in runs(0) {
                    let group_base = [x.0, y.0, z.0];
                    let launch = abi::Launch {
                        global_base: std::array::from_fn(|axis| offset[axis] + group_base[axis] * local[axis]),
                        group_base,
                        global_offset: offset,
                        global_size: global,
                        num_groups: std::array::from_fn(|axis| global[axis].div_ceil(local[axis])),
                        enqueued_local_size: local_size,
                        work_dim: self.dimensions,
                        ..Default::default()
                    };
                    run(Grid { groups: [x.1, y.1, z.1], local_size: [x.2, y.2, z.2] }, launch)?;
                }
            }
        }
        Ok(())
    }
}

fn work_items(sizes: [usize; 3]) -> usize {
    sizes.into_iter().fold(1, usize::saturating_mul)
}

/// The largest group that is chosen without asking what the kernel's code takes.
fn usual_group_size(device: &Properties) -> u32 {
    if device.unified_memory { MAX_GROUP_SIZE } else { SAFE_GROUP_SIZE }
}

fn choose_for(kernel: &Executable, global: [usize; 3], choice: Choice) -> Result<[u32; 3]> {
    let device = kernel.device().properties();
    if work_items(global) <= device.preferred_group_multiple as usize {
        return Ok(global.map(|size| size as u32));
    }
    let usual = usual_group_size(device);
    let shape = |most| Shaper::new(device, global, kernel.info().uniform_groups, most).best();
    let (safe, free) = (shape(usual), Shaper::new(device, global, false, usual));
    // Where the language wants groups that divide the range, a kernel that cannot tell may still have others.
    let ragged = if choice == Choice::Own && kernel.info().uniform_groups { free.best() } else { safe };
    if free.score(safe) < POOR * free.score(ragged)
        && kernel.code()?.leeway.as_ref().is_some_and(|leeway| leeway.ignores_groups)
    {
        return Ok(ragged);
    }
    let items: u32 = safe.iter().product();
    let whole_range = (0..3).all(|axis| safe[axis] as usize == global[axis]);
    // A size may have only large factors, and whether those fit depends on the kernel's registers.
    if items < device.preferred_group_multiple && !whole_range && shape(MAX_GROUP_SIZE) != safe {
        return Ok(shape(kernel.function()?.limits().max_group_size));
    }
    Ok(safe)
}

/// Chooses a local size by scoring every candidate.
struct Shaper {
    global: [usize; 3],
    uniform: bool,
    largest: [u32; 3],
    most: u32,
    multiple: u32,
    /// The best number of work-items: many, but few enough that every compute unit gets several groups.
    target: u32,
}

impl Shaper {
    fn new(device: &Properties, global: [usize; 3], uniform: bool, most: u32) -> Self {
        let multiple = device.preferred_group_multiple;
        let plenty = usual_group_size(device);
        let share = work_items(global) / (2 * device.compute_units as usize);
        let target = share.clamp((2 * multiple).min(plenty) as usize, plenty as usize) as u32;
        Self { global, uniform, largest: device.max_local_sizes, most, multiple, target }
    }

    fn sizes(&self, axis: usize) -> Vec<u32> {
        let global = self.global[axis];
        let sizes = 1..=global.min(self.largest[axis].min(self.most) as usize) as u32;
        sizes
            .filter(|&size| global.is_multiple_of(size as usize) || (!self.uniform && size.is_power_of_two()))
            .collect()
    }

    fn best(&self) -> [u32; 3] {
        let (ys, zs) = (self.sizes(1), self.sizes(2));
        let mut best = ([1; 3], 0.0);
        for x in self.sizes(0) {
            for &y in ys.iter().take_while(|&&y| x * y <= self.most) {
                for &z in zs.iter().take_while(|&&z| x * y * z <= self.most) {
                    let score = self.score([x, y, z]);
                    if score > best.1 {
                        best = ([x, y, z], score);
                    }
                }
            }
        }
        best.0
    }

    fn score(&self, local: [u32; 3]) -> f64 {
        let items: u32 = local.iter().product();
        let filled = |size: u32| f64::from(size) / f64::from(size.next_multiple_of(self.multiple));
        let ratio = f64::from(items) / f64::from(self.target);
        let size = if ratio <= 1.0 { ratio.sqrt() } else { ratio.powf(-0.1) };
        // Neighbours in x are usually neighbours in memory. Past a few cache lines, a second row is worth more.
        let row = filled(local[0]).sqrt() * (f64::from(local[0].min(2 * self.multiple))).powf(0.02);
        let tile = f64::from(local[1].min(4)).powf(0.005);
        // Each ragged dimension costs launches of its own.
        let ragged = (0..3).filter(|&axis| !self.global[axis].is_multiple_of(local[axis] as usize)).count();
        filled(items) * size * row * tile * 0.8_f64.powi(ragged as i32)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn best(global: [usize; 3], uniform: bool) -> [u32; 3] {
        Shaper { global, uniform, largest: [1024, 1024, 64], most: 256, multiple: 32, target: 256 }.best()
    }

    #[test]
    fn a_chosen_local_size_fills_warps_and_divides_where_it_must() {
        assert_eq!(best([1 << 20, 1, 1], true), [256, 1, 1]);
        assert_eq!(best([1_000_000, 1, 1], true), [250, 1, 1]);
        assert_eq!(best([1920, 1080, 1], true), [64, 4, 1]);
        assert_eq!(best([1, 4096, 1], true), [1, 256, 1]);
        assert_eq!(best([1_000_003, 1, 1], true), [1, 1, 1]);
        assert_eq!(best([1_000_003, 1, 1], false), [256, 1, 1]);
    }

    #[test]
    fn grids_cover_each_work_item_once() {
        let range = NdRange { dimensions: 2, offset: [3, 0, 0], global: [23, 9, 1], local: None };
        let mut seen = vec![0; 23 * 9];
        let visit = |grid: Grid, launch: abi::Launch| {
            assert!(grid.groups[0] <= 2 && grid.groups[1] <= 3);
            for y in 0..grid.groups[1] * grid.local_size[1] {
                for x in 0..grid.groups[0] * grid.local_size[0] {
                    let [base_x, base_y, _] = launch.global_base.map(|base| base as u32);
                    seen[((base_y + y) * 23 + base_x + x - 3) as usize] += 1;
                }
            }
            Ok(())
        };
        range.each_grid([4, 2, 1], [2, 3, 1], visit).unwrap();
        assert_eq!(seen, vec![1; 23 * 9]);
    }
}

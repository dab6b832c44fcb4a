//! The ways of laying work-items on threads that are worth a trial. The application's own launches choose among them.

use std::cmp::Reverse;
use std::fmt;

use ferrule_format::variant::{ALIGN, Variant};

use super::freedom::Freedom;
use super::survey::{Access, Survey};

pub const WARP: u32 = 32;
/// With several lanes. There are up to three more with one.
const MAX_COARSE: usize = 7;
/// Of all lanes together. More would miss the instruction cache, and take long to assemble.
const MAX_INSTRUCTIONS: u32 = 8000;
/// The most lanes that a thread takes of a group with several dimensions.
const MAX_TILE: u32 = 32;
/// Of all the groups that share a block.
const MAX_LOCAL_BYTES: u64 = 32 << 10;

/// Blocks have one dimension, which is cut into groups and then into a box of threads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Plan {
    /// The lanes of a thread.
    pub items: [u32; 3],
    pub threads: [u32; 3],
    /// The dimension in which consecutive threads are neighbours.
    pub major: usize,
    /// Whether a thread's lanes are a row of threads apart, in each dimension. Neighbouring lanes can share wide
    /// accesses; where they can't, it is threads that must be neighbours.
    pub spread: [bool; 3],
    /// How many groups, neighbours in x, share a block.
    pub groups: u32,
    /// Whether loops are unrolled far and loads fetch ahead, for a range with too few threads to hide the latency of loads.
    pub deep: bool,
}

impl Plan {
    pub fn lanes(&self) -> u32 {
        self.items.iter().product()
    }

    pub fn block(&self) -> u32 {
        self.threads.iter().product::<u32>() * self.groups
    }

    pub fn tile(&self) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.items[axis] * self.threads[axis] * if axis == 0 { self.groups } else { 1 })
    }

    /// The dimensions, from that which changes fastest with the thread.
    pub fn axes(&self) -> [usize; 3] {
        order(self.major)
    }
}

/// Whether a group of these threads can be a sub-group.
pub fn fits_warp(threads: [u32; 3]) -> bool {
    [8, 16, WARP].contains(&threads.iter().product())
}

fn order(major: usize) -> [usize; 3] {
    [[0, 1, 2], [1, 0, 2], [2, 0, 1]][major]
}

impl fmt::Display for Plan {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ([x, y, z], [a, b, c]) = (self.items, self.threads);
        let apart = match self.spread {
            [false, false, false] => "",
            [true, false, false] => " spread",
            _ => " spread across",
        };
        write!(formatter, "{x}x{y}x{z}{apart} work-items to each of {a}x{b}x{c} threads")?;
        formatter.write_str(if self.deep { ", unrolled far" } else { "" })?;
        if self.groups > 1 { write!(formatter, ", {} groups to a block", self.groups) } else { Ok(()) }
    }
}

/// At least one.
pub fn candidates(survey: &Survey, variant: &Variant, freedom: Freedom) -> Vec<Plan> {
    let extents = [0, 1, 2].map(|axis| variant.facts.extent(axis).bound());
    let items = extents.iter().fold(1u32, |items, &extent| items.saturating_mul(extent));
    let most = (MAX_INSTRUCTIONS / survey.instructions).min(items / variant.least_threads.max(1));
    let planner = Planner {
        survey,
        extents,
        local: variant.facts.local_size,
        most_lanes: if survey.obstacle.is_some() { 1 } else { most.max(1) },
    };
    let plans = match freedom {
        Freedom::WithinGroups { shareable } => planner.within_groups(shareable),
        _ => planner.free(variant.least_threads),
    };
    let mut distinct = Vec::<Plan>::new();
    for plan in plans {
        if !distinct.contains(&plan)
            && (plan.lanes() == 1 || distinct.iter().filter(|plan| plan.lanes() > 1).count() < MAX_COARSE)
        {
            distinct.push(plan);
        }
    }
    if items < 8 * variant.least_threads.max(WARP) && survey.accesses.iter().any(|access| access.in_loop) {
        distinct.extend(distinct.iter().find(|plan| plan.lanes() == 1).map(|&plan| Plan { deep: true, ..plan }));
    }
    // That with one lane is the quickest to make, and the others wait for it to tell how many they are.
    distinct.sort_by_key(|plan| plan.lanes() > 1);
    distinct
}

struct Planner<'a> {
    survey: &'a Survey,
    extents: [u32; 3],
    local: [u32; 3],
    most_lanes: u32,
}

/// Whether neighbours in this dimension access neighbouring memory.
fn is_dense(access: &Access, axis: usize) -> bool {
    access.strides[axis].is_some_and(|stride| stride != 0 && stride <= 2 * ALIGN.max(access.size))
}

impl Planner<'_> {
    fn free(&self, least_threads: u32) -> Vec<Plan> {
        let accesses = &self.survey.accesses;
        let weight = |access: &Access| if access.in_loop { 16 } else { 1 } * if access.writes { 2 } else { 1 };
        // An access that does not change along the dimension is as good as a dense one.
        let suits = |access: &&Access, axis| is_dense(access, axis) || access.strides[axis] == Some(0);
        let gain = |axis: usize| accesses.iter().filter(|access| suits(access, axis)).map(weight).sum::<u32>();
        let is_sparse = |access: &Access| access.strides[0].is_some() && !suits(&access, 0);
        let may_lead = |&axis: &usize| {
            axis == 0 || self.extents[axis] > 1 && (self.extents[0] == 1 || accesses.iter().any(is_sparse))
        };
        let major = (0..3)
            .filter(may_lead)
            .max_by_key(|&axis| (self.extents[axis] > 1, gain(axis), Reverse(axis)))
            .unwrap_or(0);
        let others = order(major).into_iter().skip(1).filter(|&axis| self.extents[axis] > 1);

        // The lanes whose elements fill wide accesses, if those would be aligned.
        let dense = || accesses.iter().filter(|access| is_dense(access, major));
        let run =
            dense().filter_map(|access| access.strides[major]).map(|stride| 16 >> stride.trailing_zeros().min(4)).max();
        let packed =
            accesses.iter().filter(|access| access.writes).all(|access| access.aligned[major]) && run != Some(1);
        let run = run.filter(|&run| run > 1).unwrap_or(if run.is_some() { 2 } else { 4 });

        let transposes = |axis| accesses.iter().any(|access| is_dense(access, axis) && !suits(&access, major));
        let shares = |axis: usize, in_loop: bool| {
            let reads = accesses.iter().filter(|access| !access.writes && (access.in_loop || !in_loop));
            reads
                .into_iter()
                .any(|access| access.strides[axis] == Some(0) && access.strides != [Some(0); 3] || access.siblings > 2)
        };
        let mut shapes = Vec::new();
        let mut add = |along: u32, across: &[(usize, u32)], spread: bool| {
            let mut items = [1; 3];
            [(major, along)].iter().chain(across).for_each(|&(axis, count)| items[axis] = count);
            shapes.push((items, spread));
        };
        let sharing: Vec<_> = others.clone().filter(|&axis| transposes(axis) || shares(axis, false)).collect();
        let along = if packed { run.min(8) } else { 2 };
        for &axis in sharing.iter().rev() {
            add(along, &[(axis, 4)], !packed);
            if shares(axis, true) {
                add(along.max(4), &[(axis, 8)], !packed);
            }
        }
        match sharing[..] {
            [first, second] => add(along, &[(first, 2), (second, 4)], !packed),
            [axis] if shares(axis, true) => add(8, &[(axis, 8)], !packed),
            [axis] => add(if packed { along } else { 1 }, &[(axis, 8)], !packed),
            _ => {}
        }
        add(run.max(if packed { 2 } else { 4 }), &[], !packed);
        if packed {
            add((run / 2).max(2), &[], false);
            add(4, &[], true);
        } else {
            add(if run > 4 { run / 2 } else { 2 }, &[], true);
        }
        add(1, &[], false);

        let row = if others.clone().any(transposes) { 8 } else { WARP };
        let reshaped = shapes.into_iter().map(|(items, spread)| self.fit(items, spread, major, row, least_threads));
        self.in_own_shape().into_iter().chain(reshaped).collect()
    }

    /// Where addresses are made of local and group ids, the application has tuned its groups to them. Its groups then
    /// stay as they are, and a thread's lanes are in neighbouring ones.
    fn in_own_shape(&self) -> Vec<Plan> {
        let size: u32 = self.local.iter().product();
        let is_tuned = size != self.local[0] && self.survey.names_groups;
        let shapes = if is_tuned && size.is_multiple_of(WARP) { &[[1, 1, 1], [2, 1, 1], [1, 2, 1]][..] } else { &[] };
        let fits = |items: &&[u32; 3]| {
            items.iter().product::<u32>() <= self.most_lanes
                && (0..3).all(|axis| items[axis] * self.local[axis] <= self.extents[axis])
        };
        let plan = |&items: &[u32; 3]| Plan {
            items,
            threads: self.local,
            major: 0,
            spread: items.map(|count| count > 1),
            groups: 1,
            deep: false,
        };
        shapes.iter().filter(fits).map(plan).collect()
    }

    /// Shrinks a thread's lanes to what the range and the code allow, and gives it a block with rows of `row` threads.
    fn fit(&self, mut items: [u32; 3], spread: bool, major: usize, row: u32, least_threads: u32) -> Plan {
        items = [0, 1, 2].map(|axis| items[axis].min(1 << self.extents[axis].max(1).ilog2()));
        while items.iter().product::<u32>() > self.most_lanes {
            let axis = order(major).into_iter().max_by_key(|&axis| items[axis]).unwrap_or(major);
            items[axis] /= 2;
        }
        let lanes: u32 = items.iter().product();
        let room = [0, 1, 2].map(|axis| self.extents[axis].div_ceil(items[axis]).next_power_of_two());
        let all = room.iter().fold(1u32, |all, &room| all.saturating_mul(room));
        // Small blocks spread a small range over more of the device.
        let size = if all < 2 * least_threads {
            64
        } else if lanes > 8 {
            128
        } else {
            256
        };

        let mut threads = [1; 3];
        threads[major] = room[major].min(row);
        for axis in order(major).into_iter().cycle().skip(1).take(3) {
            let left = size / threads.iter().product::<u32>();
            threads[axis] = room[axis].min(threads[axis] * left);
        }
        Plan {
            items,
            threads,
            major,
            spread: [0, 1, 2].map(|axis| spread && axis == major && items[axis] > 1),
            groups: 1,
            deep: false,
        }
    }

    fn within_groups(&self, shareable: bool) -> Vec<Plan> {
        let size: u32 = self.local.iter().product();
        let flat = self.local[0] == size;
        // A group is best within one warp: its barriers then cost nothing, and groups can share a block.
        let counts = if flat { [size / WARP, size / WARP / 2, 4, 2] } else { [size / 16, size / WARP, 4, 2] };
        let counts = counts.into_iter().filter(|&lanes| (2..=self.most_lanes.min(16)).contains(&lanes));
        // A thread's rows are spread, since a power of two of rows apart is the same bank of local memory.
        let plan = |lanes: u32, first: usize| {
            let mut items = [1; 3];
            for axis in [first, 1 - first, 2].into_iter().cycle().take(15) {
                let fits =
                    items.iter().product::<u32>() * 2 <= lanes && self.local[axis].is_multiple_of(2 * items[axis]);
                items[axis] *= if fits { 2 } else { 1 };
            }
            self.group_plan(items, [flat && first == 0, true, true], shareable)
        };
        let mut plans = Vec::new();
        // The larger a thread's tile, the less it reads of local memory for each result.
        if !flat && shareable && size == 8 * MAX_TILE && self.most_lanes >= MAX_TILE {
            plans.push(plan(MAX_TILE, 1));
        }
        for lanes in counts.filter(|&lanes| size.is_multiple_of(lanes * WARP) || shareable && size == 16 * lanes) {
            plans.extend([plan(lanes, 1), plan(lanes, 0)]);
        }
        plans.push(self.group_plan([1; 3], [false; 3], shareable));
        plans
    }

    fn group_plan(&self, items: [u32; 3], spread: [bool; 3], shareable: bool) -> Plan {
        let threads = [0, 1, 2].map(|axis| self.local[axis] / items[axis]);
        let room = (MAX_LOCAL_BYTES / self.survey.local_bytes.max(1))
            .clamp(1, (128 / threads.iter().product::<u32>()).max(1).into());
        let groups =
            if shareable && fits_warp(threads) { (room as u32).min(self.extents[0] / self.local[0]).max(1) } else { 1 };
        Plan {
            items,
            threads,
            major: 0,
            spread: [0, 1, 2].map(|axis| spread[axis] && items[axis] > 1),
            groups,
            deep: false,
        }
    }
}

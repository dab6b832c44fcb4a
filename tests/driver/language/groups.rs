//! Sub-groups and work-group collectives, with groups that do and do not fill their last sub-group.

use ferrule_client::{Program, Range};

use super::numbers::random_bits;
use super::{apply, everywhere, everywhere_with};
use crate::support::{INTEL, Producer, Rig, WITH_INTEL};

/// What one work-item sees: the values of its peers by their places, with `None` for those that take no part.
struct View<'a> {
    peers: &'a [Option<i64>],
    place: usize,
    /// Of the largest sub-group.
    width: usize,
}

impl View<'_> {
    fn within(&self, places: impl IntoIterator<Item = usize>) -> impl Iterator<Item = i64> {
        places.into_iter().filter_map(|place| *self.peers.get(place)?)
    }

    fn all(&self) -> impl Iterator<Item = i64> {
        self.within(0..self.peers.len())
    }

    fn at(&self, place: usize) -> Option<i64> {
        self.within([place]).next()
    }

    fn cluster(&self, size: usize) -> impl Iterator<Item = i64> {
        self.within((0..size).map(move |i| self.place / size * size + i))
    }
}

/// An expression of the value `x`, and its result where that is defined.
type Case = (&'static str, fn(&View) -> Option<i64>);

const WORK_GROUP: &[Case] = &[
    ("work_group_reduce_add(x)", |v| Some(v.all().sum())),
    ("work_group_reduce_min((double)x)", |v| v.all().min()),
    ("work_group_scan_inclusive_max((long)x << 32) >> 32", |v| v.within(0..=v.place).max()),
    ("work_group_scan_exclusive_add((float)x)", |v| Some(v.within(0..v.place).sum())),
    ("work_group_scan_exclusive_min(x)", |v| v.within(0..v.place).min().or(Some(i32::MAX.into()))),
    ("work_group_broadcast(x, get_local_size(0) - 1, get_local_size(1) - 1)", |v| v.all().last()),
    ("work_group_any(x > 96) != 0", |v| Some(v.all().any(|x| x > 96).into())),
    ("work_group_all(x < 96) != 0", |v| Some(v.all().all(|x| x < 96).into())),
];

const WORK_GROUP_EXTENDED: &[Case] = &[
    ("work_group_reduce_xor(x)", |v| v.all().reduce(|a, b| a ^ b)),
    ("work_group_scan_inclusive_mul((long)x | 1)", |v| v.within(0..=v.place).map(|x| x | 1).reduce(i64::wrapping_mul)),
    ("work_group_scan_exclusive_and(x | 0x3d)", |v| Some(v.within(0..v.place).fold(-1, |a, x| a & (x | 0x3d)))),
    ("work_group_scan_exclusive_logical_or(x > 90) != 0", |v| Some(v.within(0..v.place).any(|x| x > 90).into())),
];

const UNIFORM: &[Case] = &[
    ("get_sub_group_size()", |v| Some(v.peers.len() as i64)),
    ("get_sub_group_local_id()", |v| Some(v.place as i64)),
    ("sub_group_reduce_add(x)", |v| Some(v.all().sum())),
    ("sub_group_reduce_add((float)x)", |v| Some(v.all().sum())),
    ("sub_group_reduce_max((long)x)", |v| v.all().max()),
    ("sub_group_reduce_min((char)x)", |v| v.all().min()),
    ("sub_group_scan_inclusive_min((half)x)", |v| v.within(0..=v.place).min()),
    ("sub_group_scan_exclusive_add((double)x)", |v| Some(v.within(0..v.place).sum())),
    ("sub_group_broadcast((short4)x, get_sub_group_size() - 1).z", |v| v.all().last()),
    ("sub_group_any(x > 80) != 0", |v| Some(v.all().any(|x| x > 80).into())),
    ("sub_group_ballot_bit_count((uint4)~0u)", |v| Some(v.width as i64)),
    ("sub_group_ballot_find_msb((uint4)~0u)", |v| Some(v.width as i64 - 1)),
    ("sub_group_shuffle_xor((long)x, 5)", |v| v.at(v.place ^ 5)),
    ("sub_group_shuffle_up(x, 2)", |v| v.at(v.place.checked_sub(2)?)),
];

const DIVERGENT: &[Case] = &[
    ("sub_group_elect() != 0", |v| Some(v.within(0..v.place).next().is_none().into())),
    ("sub_group_broadcast_first(x)", |v| v.all().next()),
    ("sub_group_ballot(x > 0).x", |v| Some((0..32).filter(|&i| v.at(i) > Some(0)).map(|i| 1 << i).sum())),
    ("sub_group_ballot_exclusive_scan(sub_group_ballot(1))", |v| Some(v.within(0..v.place).count() as i64)),
    ("sub_group_non_uniform_all_equal(x % 3 != 0) != 0", |_| Some(1)),
    ("sub_group_non_uniform_reduce_xor(x)", |v| v.all().reduce(|a, b| a ^ b)),
    ("sub_group_non_uniform_reduce_add((double)x)", |v| Some(v.all().sum())),
    ("sub_group_non_uniform_scan_inclusive_mul((long)x)", |v| v.within(0..=v.place).reduce(i64::wrapping_mul)),
    ("sub_group_non_uniform_scan_exclusive_add(x)", |v| Some(v.within(0..v.place).sum())),
    ("sub_group_non_uniform_reduce_logical_xor(x > 0) != 0", |v| Some(v.all().filter(|&x| x > 0).count() as i64 % 2)),
    ("sub_group_clustered_reduce_max(x, 4)", |v| v.cluster(4).max()),
    ("sub_group_shuffle_down(x, 3)", |v| v.at(v.place + 3)),
];

const WRAPPING: &[Case] = &[
    ("sub_group_rotate(x, 3)", |v| v.at((v.place + 3) % v.width)),
    ("sub_group_clustered_rotate(x, -1, 4)", |v| v.at(v.place / 4 * 4 + (v.place + 3) % 4)),
    ("sub_group_clustered_reduce_add((float)x, 8)", |v| Some(v.cluster(8).sum())),
    ("intel_sub_group_shuffle((int4)x, 1).w", |v| v.at(1)),
    ("intel_sub_group_shuffle_down(x, -x, 3)", |v| match v.place + 3 {
        place if place < v.width => v.at(place),
        place => v.at(place - v.width).map(|x| -x),
    }),
    ("intel_sub_group_shuffle_up(-x, x, 3)", |v| match v.place.checked_sub(3) {
        Some(place) => v.at(place),
        None => v.at(v.place + v.width - 3).map(|x| -x),
    }),
];

/// A kernel in which the work-items that meet `condition` give the size of their set of peers, and then each case.
fn source(cases: &[Case], peers: &str, condition: &str) -> String {
    let stores: String = cases.iter().map(|(expression, _)| format!("*out++ = {expression};\n")).collect();
    format!(
        "kernel void k(global long *out, global const int *in) {{
            size_t i = get_group_id(0) * get_local_size(0) * get_local_size(1) + get_local_linear_id();
            int x = in[i];
            out += {} * i;
            *out++ = {peers};
            if ({condition}) {{ {stores} }}
        }}",
        cases.len() + 1
    )
}

fn check(d: &Rig, program: &Program, cases: &[Case], takes_part: fn(i32) -> bool) {
    for [width, height] in [[1, 1], [32, 1], [11, 3], [7, 10], [64, 4], [1024, 1]] {
        let group = width * height;
        let values: Vec<_> = random_bits().map(|bits| (bits % 199) as i32 - 99).take(3 * group).collect();
        let range = Range::new([3 * width, height]).local([width, height]);
        let results: Vec<i64> = apply(d, program, "k", range, &values, values.len() * (cases.len() + 1));
        let values: Vec<_> = values.into_iter().map(|x| takes_part(x).then_some(x.into())).collect();
        for (i, row) in results.chunks(cases.len() + 1).enumerate().filter(|&(i, _)| values[i].is_some()) {
            let width = row[0] as usize;
            let peers = values[i / group * group..][..group].chunks(width).nth(i % group / width).unwrap();
            let view = View { peers, place: i % group % width, width };
            for (&got, (expression, exact)) in row[1..].iter().zip(cases) {
                assert_eq!(got, exact(&view).unwrap_or(got), "{expression} for work-item {i} in groups of {group}");
            }
        }
    }
}

const SUB_GROUP: &str = "get_max_sub_group_size()";

#[test]
fn work_groups_reduce_scan_and_broadcast() {
    let source = source(WORK_GROUP, "get_local_size(0) * get_local_size(1)", "true");
    everywhere(&source, "-cl-std=CL2.0", |d, program| check(d, program, WORK_GROUP, |_| true));
}

#[test]
fn work_groups_multiply_and_combine_bits() {
    let source = source(WORK_GROUP_EXTENDED, "get_local_size(0) * get_local_size(1)", "true");
    // clang has no declarations of its own for these.
    let declarations = "#ifdef __SPIRV__
        __attribute__((overloadable)) int work_group_reduce_xor(int);
        __attribute__((overloadable)) long work_group_scan_inclusive_mul(long);
        __attribute__((overloadable)) int work_group_scan_exclusive_and(int);
        __attribute__((overloadable)) int work_group_scan_exclusive_logical_or(int);
    #endif\n";
    let options = "-cl-std=CL3.0 --spirv-ext=+SPV_KHR_uniform_group_instructions";
    everywhere_with(Producer::Clang22O0, &format!("{declarations}{source}"), options, |d, program| {
        check(d, program, WORK_GROUP_EXTENDED, |_| true);
    });
}

#[test]
fn whole_sub_groups_reduce_scan_and_shuffle() {
    everywhere(&source(UNIFORM, SUB_GROUP, "true"), "-cl-std=CL2.0", |d, program| check(d, program, UNIFORM, |_| true));
}

#[test]
fn divergent_operations_count_only_the_work_items_that_reach_them() {
    let source = source(DIVERGENT, SUB_GROUP, "x % 3 != 0");
    everywhere(&source, "-cl-std=CL2.0", |d, program| check(d, program, DIVERGENT, |x| x % 3 != 0));
}

#[test]
fn rotations_and_intel_shuffles_wrap_round() {
    let source = source(WRAPPING, SUB_GROUP, "true");
    everywhere_with(Producer::Clang22O0, &format!("{INTEL}{source}"), WITH_INTEL, |d, program| {
        check(d, program, WRAPPING, |_| true)
    });
}

#[test]
fn a_block_has_a_column_for_each_lane() {
    let source = "kernel void k(global uint *out, global const uint *in) {
        uint start = 2 * get_sub_group_id() * get_max_sub_group_size();
        intel_sub_group_block_write2(out + start, intel_sub_group_block_read2(in + start).yx);
        out[128] = get_max_sub_group_size();
    }";
    everywhere_with(Producer::Clang22O0, &format!("{INTEL}{source}"), WITH_INTEL, |d, program| {
        let input: Vec<u32> = (0..128).collect();
        let results: Vec<u32> = apply(d, program, "k", Range::new([64]).local([64]), &input, 129);
        assert_eq!(results[..128], input.iter().map(|i| i ^ results[128]).collect::<Vec<_>>());
    });
}

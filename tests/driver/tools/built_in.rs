//! The built-in kernels.

use bytemuck::Pod;
use ferrule_client::sys::*;
use ferrule_client::{Arg, Buffer, Program, Range};

use crate::support::{Rig, code, each_device};

/// Around the sizes of the kernels' tiles, and enough of those for a look back of several steps.
const COUNTS: [usize; 7] = [0, 1, 1023, 4096, 8193, 100_003, 1_500_002];
const GROUPS: [usize; 2] = [3, 300];

struct Bench<'d> {
    d: &'d Rig,
    program: Program,
    /// One for all launches, since each must leave it as zeros.
    scratch: Buffer,
    groups: usize,
}

impl Bench<'_> {
    fn run(&self, name: &str, arguments: &[&dyn Arg]) {
        self.d.run(&self.program, &format!("ferrule_{name}"), Range::new([256 * self.groups]).local([256]), arguments);
    }

    /// With one more element, which must be neither read nor written.
    fn guarded<T: Pod>(&self, values: &[T], guard: T) -> Buffer {
        self.d.buffer(&[values, &[guard]].concat())
    }

    fn reduce<T: Pod>(&self, name: &str, values: &[T], guard: T) -> T {
        let result = self.d.buffer(&[guard]);
        self.run(name, &[&self.guarded(values, guard), &(values.len() as u64), &result, &self.scratch]);
        self.d.read(&result)[0]
    }
}

/// Runs `test` on random numbers, for each size and number of groups.
fn each_case(test: impl Fn(&Bench, &[i32])) {
    each_device(|d| {
        let names = d.device.info_string(CL_DEVICE_BUILT_IN_KERNELS).unwrap();
        let program = Program::from_built_in_kernels(&d.context, d.device, &names).unwrap();
        let mut bench = Bench { d, program, scratch: d.zeroed::<u64>(2 + COUNTS[6] / 8192 + GROUPS[1]), groups: 0 };
        let mut random = fastrand::Rng::with_seed(1);
        for (count, groups) in COUNTS.into_iter().flat_map(|count| GROUPS.map(|groups| (count, groups))) {
            bench.groups = groups;
            test(&bench, &Vec::from_iter((0..count).map(|_| random.i32(..))));
            assert!(d.read::<u64>(&bench.scratch).iter().all(|&word| word == 0), "{count} elements, {groups} groups");
        }
    });
}

#[test]
fn reductions_cover_every_element() {
    each_case(|bench, numbers| {
        assert_eq!(bench.reduce("sum_int", numbers, 1), numbers.iter().fold(0, |sum: i32, &n| sum.wrapping_add(n)));
        assert_eq!(bench.reduce("min_int", numbers, i32::MIN), numbers.iter().copied().fold(i32::MAX, i32::min));
        assert_eq!(bench.reduce("max_int", numbers, i32::MAX), numbers.iter().copied().fold(i32::MIN, i32::max));
        let unsigned: &[u32] = bytemuck::cast_slice(numbers);
        assert_eq!(bench.reduce("min_uint", unsigned, 0), unsigned.iter().copied().fold(u32::MAX, u32::min));
        assert_eq!(bench.reduce("max_uint", unsigned, u32::MAX), unsigned.iter().copied().fold(0, u32::max));

        // Whole numbers this small sum exactly in any order.
        let small: Vec<f32> = numbers.iter().map(|n| (n % 8) as f32).collect();
        assert_eq!(bench.reduce("sum_float", &small, 1.0), small.iter().sum());
        let floats: Vec<f32> = numbers.iter().map(|&n| if n % 5 == 0 { f32::NAN } else { n as f32 }).collect();
        assert_eq!(bench.reduce("min_float", &floats, f32::MIN), floats.iter().copied().fold(f32::INFINITY, f32::min));
        assert_eq!(bench.reduce("max_float", &floats, f32::MAX), floats.iter().copied().fold(-f32::INFINITY, f32::max));
        let doubles: Vec<f64> = numbers.iter().copied().map(f64::from).collect();
        assert_eq!(bench.reduce("sum_double", &doubles, 1.0), doubles.iter().sum());
        assert_eq!(
            bench.reduce("min_double", &doubles, f64::MIN),
            doubles.iter().copied().fold(f64::INFINITY, f64::min)
        );
        assert_eq!(
            bench.reduce("max_double", &doubles, f64::MAX),
            doubles.iter().copied().fold(-f64::INFINITY, f64::max)
        );
    });
}

#[test]
fn a_prefix_sum_is_inclusive_and_works_in_place() {
    each_case(|bench, numbers| {
        let data = bench.guarded(numbers, 7);
        bench.run("prefix_sum_int", &[&data, &(numbers.len() as u64), &data, &bench.scratch]);
        let sums = numbers.iter().scan(0i32, |sum, &n| {
            *sum = sum.wrapping_add(n);
            Some(*sum)
        });
        assert!(bench.d.read::<i32>(&data).into_iter().eq(sums.chain([7])), "{} elements", numbers.len());
    });
}

#[test]
fn compaction_keeps_the_order_and_counts() {
    each_case(|bench, numbers| {
        let keep: Vec<u8> = numbers.iter().map(|n| (n & 0x84) as u8).collect();
        let mut expected: Vec<i32> = numbers.iter().copied().filter(|n| n & 0x84 != 0).collect();
        let (out, kept) = (bench.d.zeroed::<i32>(numbers.len() + 1), bench.d.buffer(&[u32::MAX]));
        let (values, keep) = (bench.guarded(numbers, 7), bench.guarded(&keep, 1));
        bench.run("compact_int", &[&values, &keep, &(numbers.len() as u64), &out, &kept, &bench.scratch]);
        assert_eq!(bench.d.read::<u32>(&kept), [expected.len() as u32]);
        expected.resize(numbers.len() + 1, 0);
        assert!(bench.d.read::<i32>(&out) == expected, "{} elements", numbers.len());
    });
}

#[test]
fn a_fill_and_a_transpose_write_exactly_their_elements() {
    each_case(|bench, numbers| {
        let out = bench.guarded(numbers, 7);
        bench.run("fill_int", &[&out, &(numbers.len() as u64), &-5]);
        assert!(bench.d.read::<i32>(&out) == [vec![-5; numbers.len()], vec![7]].concat());

        let rows = (numbers.len() / 3).isqrt().max(1);
        let columns = numbers.len() / rows;
        bench.run("transpose_int", &[&bench.guarded(numbers, 0), &(rows as u32), &(columns as u32), &out]);
        let mut expected: Vec<_> = (0..rows * columns).map(|at| numbers[at % rows * columns + at / rows]).collect();
        expected.resize(numbers.len(), -5);
        assert!(bench.d.read::<i32>(&out) == [expected, vec![7]].concat(), "{rows} by {columns}");
    });
}

#[test]
fn a_program_has_only_the_kernels_that_were_named_and_cannot_be_built() {
    each_device(|d| {
        let create = |names| Program::from_built_in_kernels(&d.context, d.device, names);
        let program = create("ferrule_sum_int;ferrule_fill_int").unwrap();
        assert_eq!(program.info_string(CL_PROGRAM_KERNEL_NAMES).unwrap(), "ferrule_fill_int;ferrule_sum_int");
        assert_eq!(code(program.kernel("ferrule_min_int")), CL_INVALID_KERNEL_NAME);
        assert_eq!(code(program.build("")), CL_INVALID_OPERATION);
        assert_eq!(["", "ferrule_fill_int;other"].map(create).map(code), [CL_INVALID_VALUE; 2]);
    });
}

#[test]
fn the_header_names_every_kernel() {
    let header = include_str!("../../../include/ferrule_kernels.h");
    let mut declared: Vec<_> = header.lines().filter_map(|line| line.split('"').nth(1)).collect();
    declared.sort_unstable();
    each_device(|d| {
        let names = d.device.info_string(CL_DEVICE_BUILT_IN_KERNELS).unwrap();
        let mut offered: Vec<_> = names.split(';').collect();
        offered.sort_unstable();
        assert_eq!(offered, declared);
    });
}

//! Integer functions against arithmetic that cannot overflow.

use ferrule_client::Program;

use super::numbers::random_bits;
use super::{apply, everywhere, everywhere_with};
use crate::support::{Producer, Rig, each_device};

#[derive(Clone, Copy)]
struct Integer {
    name: &'static str,
    bits: u32,
    signed: bool,
}

impl Integer {
    fn wrap(self, x: i128) -> i128 {
        let shift = 128 - self.bits;
        if self.signed { x << shift >> shift } else { self.unsigned(x) }
    }

    fn unsigned(self, x: i128) -> i128 {
        x & ((1 << self.bits) - 1)
    }

    fn saturate(self, x: i128) -> i128 {
        let least = if self.signed { -1 << (self.bits - 1) } else { 0 };
        x.clamp(least, least + (1 << self.bits) - 1)
    }
}

type Case = (&'static str, fn(Integer, [i128; 3]) -> i128);

const CORE: &[Case] = &[
    ("abs(a)", |_, [a, ..]| a.abs()),
    ("abs_diff(a, b)", |_, [a, b, _]| (a - b).abs()),
    ("add_sat(a, b)", |t, [a, b, _]| t.saturate(a + b)),
    ("sub_sat(a, b)", |t, [a, b, _]| t.saturate(a - b)),
    ("hadd(a, b)", |_, [a, b, _]| (a + b) >> 1),
    ("rhadd(a, b)", |_, [a, b, _]| (a + b + 1) >> 1),
    ("clamp(a, min(b, c), max(b, c))", |_, [a, b, c]| a.clamp(b.min(c), b.max(c))),
    ("clz(a)", |t, [a, ..]| (t.unsigned(a).leading_zeros() + t.bits - 128).into()),
    ("ctz(a)", |t, [a, ..]| a.trailing_zeros().min(t.bits).into()),
    ("popcount(a)", |t, [a, ..]| t.unsigned(a).count_ones().into()),
    ("mad_hi(a, b, c)", |t, [a, b, c]| (a.wrapping_mul(b) >> t.bits) + c),
    ("mad_sat(a, b, c)", |t, [a, b, c]| t.saturate(a.saturating_mul(b).saturating_add(c))),
    ("rotate(a, b)", |t, [a, b, _]| {
        let by = b.rem_euclid(t.bits.into()) as u32;
        t.unsigned(a) << by | t.unsigned(a) >> (t.bits - by)
    }),
    ("bitselect(a, b, c)", |_, [a, b, c]| a & !c | b & c),
    ("select(a, b, c)", |t, [a, b, c]| if c >> (t.bits - 1) & 1 == 1 { b } else { a }),
];

/// The offset and the count of a field, as the kernel makes them of `c`.
fn field(t: Integer, c: i128) -> (u32, u32) {
    let offset = (c & 0x7f) as u32 % (t.bits + 1);
    (offset, (c >> 1 & 0x7f) as u32 % (t.bits - offset + 1))
}

const BIT_FIELDS: &[Case] = &[
    ("bit_reverse(a)", |t, [a, ..]| a.reverse_bits() >> (128 - t.bits)),
    ("bitfield_insert(a, b, offset, count)", |t, [a, b, c]| {
        let (offset, count) = field(t, c);
        let mask = ((1 << count) - 1) << offset;
        a & !mask | b << offset & mask
    }),
    ("bitfield_extract_unsigned(a, offset, count)", |t, [a, _, c]| a >> field(t, c).0 & ((1 << field(t, c).1) - 1)),
    ("bitfield_extract_signed(a, offset, count)", |t, [a, _, c]| match field(t, c) {
        (_, 0) => 0,
        (offset, bits) => Integer { bits, signed: true, ..t }.wrap(a >> offset),
    }),
];

fn types() -> impl Iterator<Item = Integer> {
    let names = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong"];
    names.into_iter().zip(0..).map(|(name, i)| Integer { name, bits: 8 << (i / 2), signed: i % 2 == 0 })
}

/// A kernel for each type, which applies the cases to vectors of three.
fn source(cases: &[Case]) -> String {
    let kernel = |Integer { name, bits, .. }| {
        let stores: String = cases.iter().map(|(expression, _)| format!("*out++ = ({expression}).z;")).collect();
        format!(
            "kernel void k_{name}(global long *out, global const long *in) {{
                in += 3 * get_global_id(0), out += {} * get_global_id(0);
                {name}3 a = ({name})in[0], b = ({name})in[1], c = ({name})in[2];
                uint offset = (c.x & 0x7f) % ({bits} + 1), count = (c.x >> 1 & 0x7f) % ({bits} - offset + 1);
                {stores}
            }}",
            cases.len()
        )
    };
    types().map(kernel).collect()
}

fn check(d: &Rig, program: &Program, cases: &[Case]) {
    for t in types() {
        let top = 1i64 << (t.bits - 1);
        let edges = [0, 1, -1, 2, top, top.wrapping_sub(1)];
        let special = (0..216).map(|i| [edges[i % 6], edges[i / 6 % 6], edges[i / 36]]);
        let random = random_bits().map(|bits| [0, 21, 42].map(|by| bits.rotate_left(by) as i64 >> (bits % 3 * 20)));
        let inputs: Vec<_> = special.chain(random).take(1024).collect();
        let results: Vec<i64> = apply(d, program, &format!("k_{}", t.name), 1024, &inputs, 1024 * cases.len());
        for (input, row) in inputs.iter().zip(results.chunks(cases.len())) {
            let operands = input.map(|x| t.wrap(x.into()));
            for (&got, (expression, exact)) in row.iter().zip(cases) {
                assert_eq!(t.wrap(got.into()), t.wrap(exact(t, operands)), "{expression} of {}s {operands:?}", t.name);
            }
        }
    }
}

#[test]
fn integer_functions_are_exact_in_every_type() {
    everywhere(&source(CORE), "-cl-std=CL2.0", |d, program| check(d, program, CORE));
}

#[test]
fn bit_fields_may_be_empty_or_whole() {
    let options = "-cl-std=CL3.0 --spirv-ext=+SPV_KHR_bit_instructions";
    everywhere_with(Producer::Clang22O0, &source(BIT_FIELDS), options, |d, program| check(d, program, BIT_FIELDS));
}

#[test]
fn dot_products_of_bytes_follow_the_signs_of_their_operands() {
    let source = "kernel void k(global int *out, global const uint *in) {
        uint a = in[0], b = in[1];
        out[0] = dot(as_uchar4(a), as_uchar4(b)), out[1] = dot_4x8packed_ss_int(a, b);
        out[2] = dot(as_uchar4(a), as_char4(b)), out[3] = dot_4x8packed_su_int(a, b);
        out[4] = dot_acc_sat(as_uchar4(a), as_uchar4(b), UINT_MAX - 5);
        out[5] = dot_acc_sat_4x8packed_us_int(a, b, INT_MIN + 5);
    }";
    let (a, b) = ([200u8, 1, 255, 128], [250u8, 127, 2, 129]);
    let (plain, signed) = (|x: u8| i32::from(x), |x: u8| i32::from(x as i8));
    let dot = |p: fn(u8) -> i32, q: fn(u8) -> i32| a.into_iter().zip(b).map(|(x, y)| p(x) * q(y)).sum::<i32>();
    let expected = [dot(plain, plain), dot(signed, signed), dot(plain, signed), dot(signed, plain), -1, i32::MIN];
    let options = "-cl-std=CL3.0 --spirv-ext=+SPV_KHR_integer_dot_product";
    everywhere_with(Producer::Clang22O0, source, options, |d, program| {
        assert_eq!(apply::<_, i32>(d, program, "k", 1, &[a, b], 6), expected);
    });
}

/// A producer of SPIR-V would fold these to undefined values. `spirv::instructions` has a module that keeps one.
#[test]
fn a_constant_divided_by_zero_harms_nothing_else() {
    let source = "kernel void k(global int *out, global const int *in) {
        const int none = 0;
        int quotient = 10 / none, least = INT_MIN / -1;
        int2 pair = (int2)10 % (int2)(3, none);
        out[0] = (quotient | -1) + in[0], out[1] = (least | -1) + in[0], out[2] = (pair.y | -1) + pair.x;
    }";
    each_device(|d| assert_eq!(apply::<_, i32>(d, &d.build(source, "-w"), "k", 1, &[5], 3), [4, 4, 0]));
}

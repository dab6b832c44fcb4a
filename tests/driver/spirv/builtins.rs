//! Each instruction reaches the right builtin: a kernel gives the same bits from SPIR-V as from source.

use ferrule_client::Range;

use crate::support::{Producer, each_device};

const ITEMS: usize = 64;

/// Evaluates each expression in every work-item. `a`, `b` and `c` have the type `T`, and differ between work-items.
fn agree(producers: &[Producer], options: &str, ty: &str, expressions: &[String]) {
    let statements = expressions.iter().enumerate().map(|(index, expression)| {
        format!("{{ __auto_type r = {expression}; __builtin_memcpy(&out[{index} * {ITEMS} + id], &r, sizeof r); }}\n")
    });
    let source = format!(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        #if __clang_major__ == 15
        #include <opencl-c.h>
        #endif
        typedef {ty} T;
        __attribute__((intel_reqd_sub_group_size(32)))
        kernel void k(global long4 *out, global T *in, global half *halves) {{
            uint id = get_global_id(0);
            T a = in[id], b = in[id + 1], c = in[id + 2], t;
            int4 i4;
            {}
        }}",
        statements.collect::<String>()
    );
    let numbers = (0..4 * (ITEMS as i32 + 2)).map(|n| n * 7919 % 61 - 20);
    let input: Vec<u8> = match ty.trim_end_matches(char::is_numeric) {
        "float" => numbers.flat_map(|n| (n as f32 / 16.0).to_le_bytes()).collect(),
        "double" => numbers.flat_map(|n| (f64::from(n) / 16.0).to_le_bytes()).collect(),
        _ => numbers.flat_map(|n| i64::from(n).wrapping_mul(0x1234_5678_9abc_def1).to_le_bytes()).collect(),
    };
    let is_real = ty.starts_with("float") || ty.starts_with("double");
    each_device(|d| {
        let mut from_source = None;
        d.forms(producers, &source, options, |program| {
            let (out, halves) = (d.zeroed::<[u32; 8]>(expressions.len() * ITEMS), d.buffer(&[0x3e00u16; 8 * ITEMS]));
            d.run(program, "k", Range::new([ITEMS]).local([ITEMS]), &[&out, &d.buffer(&input), &halves]);
            // A NaN may have any sign.
            let unsigned = |word: u32| if is_real && f32::from_bits(word).is_nan() { word & !(1 << 31) } else { word };
            let results: Vec<_> = d.read::<u32>(&out).into_iter().map(unsigned).collect();
            let expected = from_source.get_or_insert_with(|| results.clone()).chunks(8 * ITEMS);
            let rows = expressions.iter().zip(results.chunks(8 * ITEMS).zip(expected));
            let wrong: Vec<_> = rows.filter(|(_, (got, expected))| got != expected).map(|(row, _)| row).collect();
            assert!(wrong.is_empty(), "for {ty}: {wrong:?}");
        });
    });
}

/// Each name in a list, called with these arguments.
fn calls(lists: &[(&str, &str)]) -> Vec<String> {
    let each = |&(names, arguments): &(&str, &str)| {
        names.split_whitespace().map(|name| format!("{name}({arguments})")).collect::<Vec<_>>()
    };
    lists.iter().flat_map(each).collect()
}

const UNOPTIMISED: &[Producer] = &[Producer::Clang22O0, Producer::Translator15O0];

#[test]
fn math_common_and_geometric_functions_agree() {
    let mut expressions = calls(&[
        ("acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2", "a"),
        ("exp10 expm1 fabs floor ilogb lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi sqrt", "a"),
        ("tan tanh tanpi tgamma trunc degrees radians sign length normalize fast_length fast_normalize", "a"),
        ("half_cos half_exp half_exp2 half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt", "a"),
        ("half_sin half_sqrt half_tan native_cos native_exp native_exp2 native_exp10 native_log native_log2", "a"),
        ("native_log10 native_recip native_rsqrt native_sin native_sqrt native_tan", "a"),
        ("atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder", "a, b"),
        ("half_divide half_powr native_divide native_powr max min step cross distance fast_distance dot", "a, b"),
        ("fma mad mix bitselect", "a, b, c"),
        ("clamp", "a, -fabs(b), fabs(c)"),
        ("smoothstep", "-fabs(a), fabs(b) + 1, c"),
        ("ldexp pown rootn", "a, convert_int4(4 * b)"),
        ("nan", "as_uint4(a)"),
    ]);
    expressions.extend(["fract", "modf", "sincos"].map(|name| format!("({name}(a, &t), t)")));
    expressions.extend(["frexp(a", "lgamma_r(a", "remquo(a, b"].map(|call| format!("({call}, &i4), i4)")));
    agree(UNOPTIMISED, "", "float4", &expressions);
}

#[test]
fn relational_functions_agree() {
    let expressions = calls(&[
        ("isnan isinf isfinite isnormal signbit", "a / floor(b)"),
        ("isequal isnotequal isgreater isgreaterequal isless islessequal", "floor(a), sqrt(b)"),
        ("islessgreater isordered isunordered", "floor(a), sqrt(b)"),
    ]);
    ["float4", "double"].iter().for_each(|ty| agree(UNOPTIMISED, "", ty, &expressions));
}

#[test]
fn integer_functions_agree_for_both_signs() {
    let expressions = calls(&[
        ("abs clz ctz popcount", "a"),
        ("abs_diff add_sat sub_sat hadd rhadd max min mul_hi rotate", "a, b"),
        ("mad_hi mad_sat bitselect select", "a, b, c"),
        ("clamp", "a, min(b, c), max(b, c)"),
        ("mul24", "a >> 9, b >> 9"),
        ("mad24", "a >> 9, b >> 9, c"),
        ("upsample shuffle", "a, as_uint4(b)"),
        ("shuffle2", "a, b, as_uint4(c)"),
        ("convert_float4_rtn convert_double4", "a"),
    ]);
    for ty in ["int4", "uint4"] {
        agree(UNOPTIMISED, "-cl-std=CL2.0", ty, &expressions);
        // clang 22 writes each of these as a change of sign, whether it is one or not.
        let saturating = calls(&[("convert_short4_sat convert_uchar4_sat convert_ulong4_sat", "a")]);
        agree(&[Producer::Translator15O0], "", ty, &saturating);
    }
}

#[test]
fn vector_loads_and_stores_agree() {
    let mut expressions =
        calls(&[("vload2 vload4 vload8", "id / 2, (global float *)in"), ("vload_half", "id, halves")]);
    for rounding in ["", "_rte", "_rtz", "_rtp", "_rtn"] {
        expressions.extend([
            format!("(vstore_half{rounding}(a.x * 0.1f, 4 * id, halves), vload_half4(id, halves))"),
            format!("(vstore_half4{rounding}(a * 0.3f, id, halves), vloada_half4(id, halves))"),
            format!("(vstorea_half3{rounding}(a.xyz * 0.7f, id, halves), vload_half4(id, halves))"),
        ]);
    }
    expressions.push("(t = a, vstore2(b.zw, 1, (float *)&t), t)".to_owned());
    agree(UNOPTIMISED, "", "float4", &expressions);
}

const GROUPS: &str = "-cl-std=CL2.0 --spirv-ext=+SPV_INTEL_subgroups";

#[test]
fn collectives_agree() {
    let mut names = String::new();
    for kind in ["reduce", "scan_inclusive", "scan_exclusive"] {
        for operation in ["add", "min", "max"] {
            names += &format!("work_group_{kind}_{operation} sub_group_{kind}_{operation} ");
        }
        for operation in ["add", "mul", "min", "max"] {
            names += &format!("sub_group_non_uniform_{kind}_{operation} ");
        }
    }
    let expressions = calls(&[
        (&names, "a"),
        ("sub_group_clustered_reduce_add sub_group_clustered_reduce_min work_group_broadcast", "a, 4"),
        (
            "sub_group_broadcast sub_group_non_uniform_broadcast sub_group_shuffle_xor intel_sub_group_shuffle_xor",
            "a, 5",
        ),
        ("sub_group_shuffle intel_sub_group_shuffle", "a, id * 3 % 32"),
        ("intel_sub_group_shuffle_up intel_sub_group_shuffle_down", "a, b, 3"),
        ("sub_group_broadcast_first sub_group_non_uniform_all_equal", "a"),
    ]);
    ["int", "ulong", "float"].iter().for_each(|ty| agree(&[Producer::Translator15O0], GROUPS, ty, &expressions));
}

#[test]
fn votes_ballots_and_sub_group_queries_agree() {
    let mut expressions = calls(&[
        ("!!work_group_all !!work_group_any !!sub_group_all !!sub_group_any", "id > 20"),
        ("!!sub_group_non_uniform_all !!sub_group_non_uniform_any sub_group_ballot", "id > 20"),
        ("sub_group_non_uniform_scan_inclusive_logical_xor sub_group_non_uniform_reduce_logical_and", "id > 20"),
        ("sub_group_non_uniform_scan_exclusive_logical_or", "id > 20"),
        ("sub_group_non_uniform_scan_inclusive_and sub_group_non_uniform_scan_exclusive_or", "a"),
        ("sub_group_non_uniform_reduce_xor", "a"),
        ("sub_group_ballot_bit_count sub_group_ballot_inclusive_scan sub_group_ballot_exclusive_scan", "(uint4)0xf0f1"),
        ("sub_group_ballot_find_lsb sub_group_ballot_find_msb !!sub_group_inverse_ballot", "(uint4)0xf0f0"),
        ("!!sub_group_ballot_bit_extract", "(uint4)0xf0f0, id % 32"),
        ("get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask get_sub_group_le_mask", ""),
        ("get_sub_group_lt_mask get_sub_group_size get_max_sub_group_size get_num_sub_groups get_sub_group_id", ""),
        ("get_enqueued_num_sub_groups get_sub_group_local_id !!sub_group_elect", ""),
        ("intel_sub_group_block_read intel_sub_group_block_read4", "in"),
    ]);
    expressions.extend(
        [
            "sub_group_shuffle_up(a, 2) * (id % 32 >= 2)",
            "sub_group_shuffle_down(a, 2) * (id % 32 < 30)",
            "(intel_sub_group_block_write2((global uint *)halves + id / 32 * 64, (uint2)(a, b)), \
                sub_group_barrier(CLK_GLOBAL_MEM_FENCE), ((global uint *)halves)[id / 32 * 32 + id + 1])",
        ]
        .map(str::to_owned),
    );
    agree(&[Producer::Translator15O0], GROUPS, "uint", &expressions);
}

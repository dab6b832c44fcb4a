//! Functions of whole vectors: geometry, comparisons, shuffles, loads and stores.

use super::numbers::{DOUBLE, FLOAT};
use super::{apply, everywhere};

#[test]
fn lengths_neither_overflow_nor_underflow() {
    for format in [FLOAT, DOUBLE] {
        let source = "kernel void k(global double *out, global const double *in) {
            size_t i = get_global_id(0);
            T3 p = (T3)(2, -3, 6) * (T)in[i];
            out[2 * i] = length(p), out[2 * i + 1] = normalize(p).y;
        }";
        let scales =
            [1.0, format.ulp(0.0) * 16.0, format.ulp(0.0).sqrt(), format.max() / 8.0].map(|x| format.nearest(x));
        everywhere(source, &format!("-DT={0} -DT3={0}3", format.name), |d, program| {
            let results: Vec<[f64; 2]> = apply(d, program, "k", 4, &scales, 4);
            for (scale, [length, y]) in scales.into_iter().zip(results) {
                assert!(format.error(length, 7.0 * scale) < 5.0, "{length:e} at {scale:e}");
                assert!(format.error(y, -3.0 / 7.0) < 5.0, "{y:e} at {scale:e}");
            }
        });
    }
}

#[test]
fn zero_and_infinite_vectors_have_directions() {
    let source = "kernel void k(global float4 *out, global const float4 *in) {
        out[0] = normalize(in[0]), out[1] = normalize(in[1]), out[2] = fast_normalize(in[0]);
        out[3] = cross(in[2], in[2].yzxw), out[3].w += dot(in[2], in[2]);
    }";
    let inputs = [[0.0; 4], [5.0, f32::NEG_INFINITY, 1e38, 0.0], [1.0, 2.0, 3.0, 4.0]];
    everywhere(source, "", |d, program| {
        let results: Vec<[f32; 4]> = apply(d, program, "k", 1, &inputs, 4);
        assert_eq!(results, [[0.0; 4], [0.0, -1.0, 0.0, 0.0], [0.0; 4], [-7.0, 5.0, -1.0, 30.0]]);
    });
}

#[test]
fn comparisons_give_one_for_scalars_and_all_ones_for_vectors() {
    let source = "kernel void k(global long4 *out, global const float4 *in) {
        float4 x = in[0];
        out[0] = convert_long4(isnan(x)), out[1] = isfinite(convert_double4(x));
        out[2] = convert_long4(signbit(convert_half4(x.xyxw))), out[3] = convert_long4(islessgreater(x, (float4)1));
        out[4] = (long4)(isnan(x.z), isnormal(x.y), any(isinf(x)), all(isinf(x)));
    }";
    everywhere(source, "", |d, program| {
        let results: Vec<[i64; 4]> = apply(d, program, "k", 1, &[1.0, -1e-40, f32::NAN, f32::INFINITY], 5);
        assert_eq!(results, [[0, 0, -1, 0], [-1, -1, 0, 0], [0, -1, 0, 0], [0, -1, 0, -1], [1, 0, 1, 0]]);
    });
}

#[test]
fn shuffles_use_only_the_low_bits_of_their_masks() {
    let source = "kernel void k(global uint4 *out, global const uint4 *in) {
        out[0] = shuffle(in[0], in[2]), out[1] = shuffle2(in[0], in[1], in[2]), out[2] = shuffle(in[1].zw, in[2]);
    }";
    everywhere(source, "", |d, program| {
        let results: Vec<[u32; 4]> =
            apply(d, program, "k", 1, &[[10u32, 11, 12, 13], [20, 21, 22, 23], [7, 0, 13, 258]], 3);
        assert_eq!(results, [[13, 10, 11, 12], [23, 10, 21, 12], [23, 22, 23, 22]]);
    });
}

#[test]
fn loads_and_stores_need_only_the_alignment_of_an_element() {
    let source = "kernel void k(global short *out, global const short *in) {
        vstore3(vload3(1, in + 1), 1, out), vstore8(vload8(1, in + 3), 0, out + 7);
    }";
    everywhere(source, "", |d, program| {
        let results: Vec<i16> = apply(d, program, "k", 1, &(0..32i16).collect::<Vec<_>>(), 16);
        assert_eq!(results, [0, 0, 0, 4, 5, 6, 0, 11, 12, 13, 14, 15, 16, 17, 18, 0]);
    });
}

#[test]
fn aligned_vectors_of_three_halves_lie_four_apart() {
    let source = "kernel void k(global half *out, global const half *in) {
        vstorea_half3(2 * vload_half3(1, in), 1, out), vstore_half3_rtp(vloada_half3(1, in) + 0x1p-20f, 0, out);
    }";
    // Consecutive halves from one up. Doubling adds 0x400.
    let halves: Vec<u16> = (0x3c00..0x3c08).collect();
    everywhere(source, "", |d, program| {
        assert_eq!(
            apply::<_, u16>(d, program, "k", 1, &halves, 8),
            [0x3c05, 0x3c06, 0x3c07, 0, 0x4003, 0x4004, 0x4005, 0]
        );
    });
}

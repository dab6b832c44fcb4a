// Written by coefficients.py. Change that, and run it again.
#pragma once

#if SINGLE
#define PI_HIGH 0x1.921fb4p+1f
#define PI_LOW 0x1.4442dp-23f
#define PI_LOWEST 0x1.846988p-47f
#define LN2_HIGH 0x1.62e42ep-1f
#define LN2_LOW 0x1.efa39ep-25f
#define LOG2_E_HIGH 0x1.715476p+0f
#define LOG2_E_LOW 0x1.4ae0bep-26f
#define LOG2_10_HIGH 0x1.a934fp+1f
#define LOG2_10_LOW 0x1.2f346ep-24f
#define LOG2_CUBIC_HIGH 0x1.ec709cp-1f
#define LOG2_CUBIC_LOW 0x1.c3a03ep-25f
#define PI_FACTORS 0x1.12848cp+0f, 0x1.76ff94p+1f
#define HALF_PI_FACTORS 0x1.12848cp+0f, 0x1.76ff94p+0f
#define LOG10_2 0x1.344136p-2f

// 2^x = 1 + x P(x)
// P on [-0.5001, 0.5002] adds at most 0.061 ulp.
INLINE T exp2_polynomial(T x) {
    T p = 0x1.3fa2c4p-13f;
    p = FMA(p, x, 0x1.5f0b92p-10f);
    p = FMA(p, x, 0x1.3b30ap-7f);
    p = FMA(p, x, 0x1.c6af76p-5f);
    p = FMA(p, x, 0x1.ebfbd8p-3f);
    p = FMA(p, x, 0x1.62e43p-1f);
    return p;
}

// expm1(x) = x + x^2 P(x)
// P on [-0.411, 0.412] adds at most 0.026 ulp.
INLINE T expm1_polynomial(T x) {
    T p = 0x1.9dadc2p-13f;
    p = FMA(p, x, 0x1.6dbd16p-10f);
    p = FMA(p, x, 0x1.111482p-7f);
    p = FMA(p, x, 0x1.55548ep-5f);
    p = FMA(p, x, 0x1.555552p-3f);
    p = FMA(p, x, 0x1p-1f);
    return p;
}

// log(1 + x) = x + x^2 P(x)
// P on [-0.25, 0.5] adds at most 0.47 ulp.
INLINE T log_polynomial(T x) {
    T p = 0x1.bbc0e6p-5f;
    p = FMA(p, x, -0x1.ee6016p-4f);
    p = FMA(p, x, 0x1.32da5ap-3f);
    p = FMA(p, x, -0x1.588466p-3f);
    p = FMA(p, x, 0x1.992192p-3f);
    p = FMA(p, x, -0x1.ffdde2p-3f);
    p = FMA(p, x, 0x1.5555e6p-2f);
    p = FMA(p, x, -0x1.000014p-1f);
    return p;
}

// 2 atanh(s) / log(2) = 2 (s + s^3 / 3) / log(2) + s^5 P(s^2)
// P on [0, 0.0295] adds at most 0.028 ulp.
INLINE T log2_tail_polynomial(T x) {
    T p = 0x1.b5a5ccp-2f;
    p = FMA(p, x, 0x1.2760c6p-1f);
    return p;
}

// sin(x) = x + x^3 P(x^2)
// P on [0, 2.531] adds at most 0.13 ulp.
INLINE T sin_wide_polynomial(T x) {
    T p = 0x1.5d0f7p-19f;
    p = FMA(p, x, -0x1.9f638cp-13f);
    p = FMA(p, x, 0x1.110e8ep-7f);
    p = FMA(p, x, -0x1.55554ap-3f);
    return p;
}

// sin(x) = x + x^3 P(x^2)
// P on [0, 0.6263] adds at most 0.07 ulp.
INLINE T sin_polynomial(T x) {
    T p = -0x1.99214ap-13f;
    p = FMA(p, x, 0x1.1106dp-7f);
    p = FMA(p, x, -0x1.555544p-3f);
    return p;
}

// cos(x) = 1 + x^2 P(x^2)
// P on [0, 0.6263] adds at most 0.0022 ulp.
INLINE T cos_polynomial(T x) {
    T p = 0x1.99e146p-16f;
    p = FMA(p, x, -0x1.6c0c1ap-10f);
    p = FMA(p, x, 0x1.55554ap-5f);
    p = FMA(p, x, -0x1p-1f);
    return p;
}

// tan(x) = x + x^3 P(x^2)
// P on [0, 0.6263] adds at most 0.34 ulp.
INLINE T tan_polynomial(T x) {
    T p = 0x1.38949ep-7f;
    p = FMA(p, x, 0x1.774ee4p-9f);
    p = FMA(p, x, 0x1.92d87ap-6f);
    p = FMA(p, x, 0x1.b5308ep-5f);
    p = FMA(p, x, 0x1.11306ap-3f);
    p = FMA(p, x, 0x1.5554d2p-2f);
    return p;
}

// asin(x) = x + x^3 P(x^2)
// P on [0, 0.3249] adds at most 0.51 ulp.
INLINE T asin_polynomial(T x) {
    T p = 0x1.ae652p-5f;
    p = FMA(p, x, 0x1.1fd41cp-6f);
    p = FMA(p, x, 0x1.8053eap-5f);
    p = FMA(p, x, 0x1.328096p-4f);
    p = FMA(p, x, 0x1.55577ap-3f);
    return p;
}

// atan(x) = x + x^3 P(x^2)
// P on [0, 1] adds at most 0.28 ulp.
INLINE T atan_polynomial(T x) {
    T p = 0x1.7ec704p-9f;
    p = FMA(p, x, -0x1.0c262ap-6f);
    p = FMA(p, x, 0x1.61f8bcp-5f);
    p = FMA(p, x, -0x1.355464p-4f);
    p = FMA(p, x, 0x1.b4dffep-4f);
    p = FMA(p, x, -0x1.230ab2p-3f);
    p = FMA(p, x, 0x1.9978eep-3f);
    p = FMA(p, x, -0x1.5554dcp-2f);
    return p;
}

// sinh(x) = x + x^3 P(x^2)
// P on [0, 4] adds at most 0.0077 ulp.
INLINE T sinh_polynomial(T x) {
    T p = 0x1.d050f4p-26f;
    p = FMA(p, x, 0x1.70ade6p-19f);
    p = FMA(p, x, 0x1.a023b6p-13f);
    p = FMA(p, x, 0x1.1110eep-7f);
    p = FMA(p, x, 0x1.555556p-3f);
    return p;
}

// tanh(x) = x + x^3 P(x^2)
// P on [0, 0.36] adds at most 0.047 ulp.
INLINE T tanh_polynomial(T x) {
    T p = -0x1.828776p-8f;
    p = FMA(p, x, 0x1.54c3c2p-6f);
    p = FMA(p, x, -0x1.b89abap-5f);
    p = FMA(p, x, 0x1.1109bep-3f);
    p = FMA(p, x, -0x1.55553ep-2f);
    return p;
}

// erf(x) = x + x P(x^2)
// P on [0, 1] adds at most 0.025 ulp.
INLINE T erf_polynomial(T x) {
    T p = 0x1.4917a4p-14f;
    p = FMA(p, x, -0x1.a3d812p-11f);
    p = FMA(p, x, 0x1.540172p-8f);
    p = FMA(p, x, -0x1.b7f88cp-6f);
    p = FMA(p, x, 0x1.ce2cf2p-4f);
    p = FMA(p, x, -0x1.81273ep-2f);
    p = FMA(p, x, 0x1.06eba8p-3f);
    return p;
}

// erf(1 + x) = 1 - 2^P(x)
// P on [0, 3] adds at most 0.29 ulp.
INLINE T erf_tail_polynomial(T x) {
    T p = -0x1.b89a16p-10f;
    p = FMA(p, x, 0x1.acc1fep-7f);
    p = FMA(p, x, -0x1.e560ccp-5f);
    p = FMA(p, x, -0x1.376c3ap+0f);
    p = FMA(p, x, -0x1.e752d8p+1f);
    p = FMA(p, x, -0x1.558eaep+1f);
    return p;
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)
// P on [-1, 0.5556] adds at most 0.13 ulp.
INLINE T erfc_polynomial(T x) {
    T p = -0x1.5068b2p-12f;
    p = FMA(p, x, -0x1.f37ee6p-12f);
    p = FMA(p, x, 0x1.937972p-9f);
    p = FMA(p, x, -0x1.42fe9ap-10f);
    p = FMA(p, x, -0x1.b7bd3ep-6f);
    p = FMA(p, x, 0x1.e9992ap-4f);
    p = FMA(p, x, -0x1.3deadp-2f);
    p = FMA(p, x, 0x1.2e326p-1f);
    p = FMA(p, x, -0x1.c44c48p-1f);
    p = FMA(p, x, 0x1.12f21ep+0f);
    return p;
}

// lgamma(2 + x) = x P(x)
// P on [-0.5, 0.5001] adds at most 0.26 ulp.
INLINE T lgamma_polynomial(T x) {
    T p = -0x1.4a1e44p-12f;
    p = FMA(p, x, 0x1.28ec46p-11f);
    p = FMA(p, x, -0x1.2e24f4p-10f);
    p = FMA(p, x, 0x1.7995acp-9f);
    p = FMA(p, x, -0x1.e473acp-8f);
    p = FMA(p, x, 0x1.513476p-6f);
    p = FMA(p, x, -0x1.13df94p-4f);
    p = FMA(p, x, 0x1.4a34ccp-2f);
    p = FMA(p, x, 0x1.b0ee6p-2f);
    return p;
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)
// P on [0, 0.125] adds at most 0.0019 ulp.
INLINE T stirling_polynomial(T x) {
    T p = -0x1.bc5dfcp-8f;
    p = FMA(p, x, 0x1.1d48fap-7f);
    p = FMA(p, x, 0x1.abcc3cp-3f);
    p = FMA(p, x, 0x1.40d932p+1f);
    return p;
}
#else
#define PI_HIGH 0x1.921fb54442d18p+1
#define PI_LOW 0x1.1a62633145c06p-53
#define PI_LOWEST 0x1.c1cd129024e08p-106
#define LN2_HIGH 0x1.62e42fefa39efp-1
#define LN2_LOW 0x1.abc9e3b39803fp-56
#define LOG2_E_HIGH 0x1.71547652b82fep+0
#define LOG2_E_LOW 0x1.777d0ffda0d23p-56
#define LOG2_10_HIGH 0x1.a934f0979a371p+1
#define LOG2_10_LOW 0x1.7f2495fb7fa6dp-53
#define LOG2_CUBIC_HIGH 0x1.ec709dc3a03fdp-1
#define LOG2_CUBIC_LOW 0x1.d27f05548af0bp-55
#define PI_FACTORS 0x1.5f514900fe039p+0, 0x1.250597a825a65p+1
#define HALF_PI_FACTORS 0x1.5f514900fe039p+0, 0x1.250597a825a65p+0
#define LOG10_2 0x1.34413509f79ffp-2

// 2^x = 1 + x P(x)
// P on [-0.5001, 0.5002] adds at most 0.048 ulp.
INLINE T exp2_polynomial(T x) {
    T p = 0x1.e94711c5e623ep-32;
    p = FMA(p, x, 0x1.e61b15edea41fp-28);
    p = FMA(p, x, 0x1.b5253f919cfb3p-24);
    p = FMA(p, x, 0x1.62bfc7c748b77p-20);
    p = FMA(p, x, 0x1.ffcbfc593a52ap-17);
    p = FMA(p, x, 0x1.4309130ec3a25p-13);
    p = FMA(p, x, 0x1.5d87fe78a1176p-10);
    p = FMA(p, x, 0x1.3b2ab6fba01a3p-7);
    p = FMA(p, x, 0x1.c6b08d704a122p-5);
    p = FMA(p, x, 0x1.ebfbdff82c5a4p-3);
    p = FMA(p, x, 0x1.62e42fefa39efp-1);
    return p;
}

// expm1(x) = x + x^2 P(x)
// P on [-0.411, 0.412] adds at most 0.021 ulp.
INLINE T expm1_polynomial(T x) {
    T p = 0x1.1f43734e8d9c6p-29;
    p = FMA(p, x, 0x1.afc4f2636964dp-26);
    p = FMA(p, x, 0x1.27e518a67b3aep-22);
    p = FMA(p, x, 0x1.71ddb78a6895p-19);
    p = FMA(p, x, 0x1.a01a01776e169p-16);
    p = FMA(p, x, 0x1.a01a01cc1cc24p-13);
    p = FMA(p, x, 0x1.6c16c16c2419dp-10);
    p = FMA(p, x, 0x1.111111110a9cp-7);
    p = FMA(p, x, 0x1.555555555552cp-5);
    p = FMA(p, x, 0x1.5555555555569p-3);
    p = FMA(p, x, 0x1p-1);
    return p;
}

// 2 atanh(s) = 2 s + s^3 P(s^2)
// P on [0, 0.04] adds at most 0.13 ulp.
INLINE T log_polynomial(T x) {
    T p = 0x1.3abdc990fad9ap-3;
    p = FMA(p, x, 0x1.3852e0d8d73b5p-3);
    p = FMA(p, x, 0x1.7474e26091a84p-3);
    p = FMA(p, x, 0x1.c71c01657efa3p-3);
    p = FMA(p, x, 0x1.249249b222be7p-2);
    p = FMA(p, x, 0x1.99999998f0bd8p-2);
    p = FMA(p, x, 0x1.5555555555776p-1);
    return p;
}

// 2 atanh(s) / log(2) = 2 (s + s^3 / 3) / log(2) + s^5 P(s^2)
// P on [0, 0.0295] adds at most 0.0001 ulp.
INLINE T log2_tail_polynomial(T x) {
    T p = 0x1.85ff3b383a6bp-3;
    p = FMA(p, x, 0x1.87ae71a644ec7p-3);
    p = FMA(p, x, 0x1.c69fa4afff48fp-3);
    p = FMA(p, x, 0x1.0c9a6394e34aep-2);
    p = FMA(p, x, 0x1.484b142251e14p-2);
    p = FMA(p, x, 0x1.a61762a758875p-2);
    p = FMA(p, x, 0x1.2776c50ef9d28p-1);
    return p;
}

// sin(x) = x + x^3 P(x^2)
// P on [0, 2.468] adds at most 0.0026 ulp.
INLINE T sin_wide_polynomial(T x) {
    T p = 0x1.883c0cd09f9f8p-49;
    p = FMA(p, x, -0x1.ae43dc2e60e7dp-41);
    p = FMA(p, x, 0x1.6123ce50215f2p-33);
    p = FMA(p, x, -0x1.ae6454d95e3dap-26);
    p = FMA(p, x, 0x1.71de3a52aab77p-19);
    p = FMA(p, x, -0x1.a01a01a014eb6p-13);
    p = FMA(p, x, 0x1.11111111110c9p-7);
    p = FMA(p, x, -0x1.5555555555555p-3);
    return p;
}

// sin(x) = x + x^3 P(x^2)
// P on [0, 0.6172] adds at most 0.034 ulp.
INLINE T sin_polynomial(T x) {
    T p = 0x1.5d8e084552c7ap-33;
    p = FMA(p, x, -0x1.ae5e53e4cc189p-26);
    p = FMA(p, x, 0x1.71de355e66cc6p-19);
    p = FMA(p, x, -0x1.a01a019bf18e6p-13);
    p = FMA(p, x, 0x1.111111110f75ap-7);
    p = FMA(p, x, -0x1.5555555555548p-3);
    return p;
}

// cos(x) = 1 + x^2 P(x^2)
// P on [0, 0.6172] adds at most 0.55 ulp.
INLINE T cos_polynomial(T x) {
    T p = 0x1.1b8b1e34abde6p-29;
    p = FMA(p, x, -0x1.27df4464073b9p-22);
    p = FMA(p, x, 0x1.a019f81884992p-16);
    p = FMA(p, x, -0x1.6c16c16405d28p-10);
    p = FMA(p, x, 0x1.555555554f05cp-5);
    p = FMA(p, x, -0x1.fffffffffff96p-2);
    return p;
}

// tan(x) = x + x^3 P(x^2)
// P on [0, 0.6172] adds at most 0.11 ulp.
INLINE T tan_polynomial(T x) {
    T p = 0x1.5e37e180e43dp-16;
    p = FMA(p, x, -0x1.78d85097aecc9p-15);
    p = FMA(p, x, 0x1.778cf5ab3d0ccp-14);
    p = FMA(p, x, -0x1.bc3c7f2142946p-16);
    p = FMA(p, x, 0x1.1e734c213af6p-13);
    p = FMA(p, x, 0x1.d24caf0dad93p-13);
    p = FMA(p, x, 0x1.37fd9d19bca99p-11);
    p = FMA(p, x, 0x1.7d5afebb4f19cp-10);
    p = FMA(p, x, 0x1.d6d93b7e31fbep-9);
    p = FMA(p, x, 0x1.226e1222cd99dp-7);
    p = FMA(p, x, 0x1.664f49aa6d4adp-6);
    p = FMA(p, x, 0x1.ba1ba1b46083fp-5);
    p = FMA(p, x, 0x1.11111111183c8p-3);
    p = FMA(p, x, 0x1.55555555554f1p-2);
    return p;
}

// asin(x) = x + x^3 P(x^2)
// P on [0, 0.3249] adds at most 0.64 ulp.
INLINE T asin_polynomial(T x) {
    T p = 0x1.e8b93a8b54374p-5;
    p = FMA(p, x, -0x1.1f81fa0a242dp-4);
    p = FMA(p, x, 0x1.f74d43970b27dp-5);
    p = FMA(p, x, -0x1.ec7c496098385p-7);
    p = FMA(p, x, 0x1.0e30c75fcdedp-6);
    p = FMA(p, x, 0x1.4ef773bd24b29p-7);
    p = FMA(p, x, 0x1.cf93b69d10d09p-7);
    p = FMA(p, x, 0x1.1c06700d5a733p-6);
    p = FMA(p, x, 0x1.6e903abb93f95p-6);
    p = FMA(p, x, 0x1.f1c6eca8e85b9p-6);
    p = FMA(p, x, 0x1.6db6dbffe90a2p-5);
    p = FMA(p, x, 0x1.33333332525c9p-4);
    p = FMA(p, x, 0x1.5555555555ce1p-3);
    return p;
}

// atan(x) = x + x^3 P(x^2)
// P on [0, 1] adds at most 0.25 ulp.
INLINE T atan_polynomial(T x) {
    T p = -0x1.53e7f9a1777c1p-16;
    p = FMA(p, x, 0x1.d3bda966aed06p-13);
    p = FMA(p, x, -0x1.312ba90a3c0e1p-10);
    p = FMA(p, x, 0x1.f96ea83dff6f7p-9);
    p = FMA(p, x, -0x1.2cf845a806f53p-7);
    p = FMA(p, x, 0x1.162ccbada8e98p-6);
    p = FMA(p, x, -0x1.a727332b2989bp-6);
    p = FMA(p, x, 0x1.17160dd797dc4p-5);
    p = FMA(p, x, -0x1.4f453e68228d3p-5);
    p = FMA(p, x, 0x1.7ee402822689bp-5);
    p = FMA(p, x, -0x1.ad32be5a31056p-5);
    p = FMA(p, x, 0x1.e1781835e7f5bp-5);
    p = FMA(p, x, -0x1.11089d1a4957cp-4);
    p = FMA(p, x, 0x1.3b12b2ebf6f38p-4);
    p = FMA(p, x, -0x1.745d02314c9fdp-4);
    p = FMA(p, x, 0x1.c71c709e1e21bp-4);
    p = FMA(p, x, -0x1.2492491fa2251p-3);
    p = FMA(p, x, 0x1.9999999984114p-3);
    p = FMA(p, x, -0x1.555555555544cp-2);
    return p;
}

// sinh(x) = x + x^3 P(x^2)
// P on [0, 4] adds at most 0.0042 ulp.
INLINE T sinh_polynomial(T x) {
    T p = 0x1.3a1bbd696e067p-57;
    p = FMA(p, x, 0x1.94f678756f864p-49);
    p = FMA(p, x, 0x1.ae7f67c48567bp-41);
    p = FMA(p, x, 0x1.6124639aa2fc4p-33);
    p = FMA(p, x, 0x1.ae64566accff4p-26);
    p = FMA(p, x, 0x1.71de3a55b8f09p-19);
    p = FMA(p, x, 0x1.a01a01a018df4p-13);
    p = FMA(p, x, 0x1.1111111111132p-7);
    p = FMA(p, x, 0x1.5555555555555p-3);
    return p;
}

// tanh(x) = x + x^3 P(x^2)
// P on [0, 0.36] adds at most 0.037 ulp.
INLINE T tanh_polynomial(T x) {
    T p = -0x1.203ba21556f01p-16;
    p = FMA(p, x, 0x1.4cad8f0ba7c64p-14);
    p = FMA(p, x, -0x1.e32e9cfe1671bp-13);
    p = FMA(p, x, 0x1.33db40e88916p-11);
    p = FMA(p, x, -0x1.7d79e004ea0c4p-10);
    p = FMA(p, x, 0x1.d6d0c6cc4002fp-9);
    p = FMA(p, x, -0x1.226e229848923p-7);
    p = FMA(p, x, 0x1.664f47f050705p-6);
    p = FMA(p, x, -0x1.ba1ba1b78212fp-5);
    p = FMA(p, x, 0x1.111111110e1d5p-3);
    p = FMA(p, x, -0x1.555555555553p-2);
    return p;
}

// erf(x) = -expm1(x P(x))
// P on [0, 6] adds at most 0.68 ulp.
INLINE T erf_polynomial(T x) {
    T p = -0x1.ae1de0fc44229p-47;
    p = FMA(p, x, 0x1.0ed57065f21ddp-41);
    p = FMA(p, x, -0x1.368ddd37835b7p-37);
    p = FMA(p, x, 0x1.a948fc3ac28ep-34);
    p = FMA(p, x, -0x1.7bbdf6a29b88dp-31);
    p = FMA(p, x, 0x1.b90bdcf7d32c6p-29);
    p = FMA(p, x, -0x1.13d1c5c2e9a15p-27);
    p = FMA(p, x, -0x1.031ff3d56b89dp-27);
    p = FMA(p, x, 0x1.7121b1689c82bp-23);
    p = FMA(p, x, -0x1.c7da60ba6e7edp-21);
    p = FMA(p, x, 0x1.451726c9d062ap-19);
    p = FMA(p, x, -0x1.dd161c2ae17dbp-19);
    p = FMA(p, x, -0x1.78a9a6b0bfd0ep-19);
    p = FMA(p, x, 0x1.ec1c2c6b33919p-16);
    p = FMA(p, x, -0x1.0dac96a8ccbb3p-14);
    p = FMA(p, x, -0x1.b369eb365ff55p-16);
    p = FMA(p, x, 0x1.35680b9f63d4cp-11);
    p = FMA(p, x, -0x1.bca6bf2ed31fep-10);
    p = FMA(p, x, 0x1.b6b6d0441801cp-13);
    p = FMA(p, x, 0x1.3966858971ebdp-6);
    p = FMA(p, x, -0x1.a4f4e2a19830ap-4);
    p = FMA(p, x, -0x1.45f306dc9c94fp-1);
    p = FMA(p, x, -0x1.20dd750429b6dp+0);
    return p;
}

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)
// P on [-1, 0.8033] adds at most 0.99 ulp.
INLINE T erfc_polynomial(T x) {
    T p = -0x1.c6f58c0c8dabep-29;
    p = FMA(p, x, -0x1.03efaf030c0d2p-29);
    p = FMA(p, x, 0x1.470c1be7bc431p-25);
    p = FMA(p, x, 0x1.7d5abde230c0ap-25);
    p = FMA(p, x, -0x1.d2043f874c809p-23);
    p = FMA(p, x, -0x1.b19127f658342p-22);
    p = FMA(p, x, 0x1.089ca8d11e86cp-20);
    p = FMA(p, x, 0x1.72a578a607894p-19);
    p = FMA(p, x, -0x1.3e44a7455f82ep-18);
    p = FMA(p, x, -0x1.251319f22b23ep-16);
    p = FMA(p, x, 0x1.fdf5b8f02fb55p-16);
    p = FMA(p, x, 0x1.c324a1d07242bp-14);
    p = FMA(p, x, -0x1.2238dd361c46p-12);
    p = FMA(p, x, -0x1.1f78dde26f2b1p-11);
    p = FMA(p, x, 0x1.8dae39a1f3481p-9);
    p = FMA(p, x, -0x1.3dd3e73debf7fp-10);
    p = FMA(p, x, -0x1.b78993d584cbcp-6);
    p = FMA(p, x, 0x1.e995f11b2107cp-4);
    p = FMA(p, x, -0x1.3deb21415e68dp-2);
    p = FMA(p, x, 0x1.2e326945de23ep-1);
    p = FMA(p, x, -0x1.c44c471baa36ap-1);
    p = FMA(p, x, 0x1.12f21ddd9f5e2p+0);
    return p;
}

// lgamma(2 + x) = x P(x)
// P on [-0.5, 0.5001] adds at most 0.11 ulp.
INLINE T lgamma_polynomial(T x) {
    T p = -0x1.0a473a85f66ddp-23;
    p = FMA(p, x, 0x1.2cf5f63ce2fdap-22);
    p = FMA(p, x, -0x1.db9937c59a5dcp-22);
    p = FMA(p, x, 0x1.ed030ad287278p-21);
    p = FMA(p, x, -0x1.11943633d52f7p-19);
    p = FMA(p, x, 0x1.264eb7fc9134cp-18);
    p = FMA(p, x, -0x1.3cc41007013cbp-17);
    p = FMA(p, x, 0x1.5805f414aaa18p-16);
    p = FMA(p, x, -0x1.78dde734e737bp-15);
    p = FMA(p, x, 0x1.a127e57b07f39p-14);
    p = FMA(p, x, -0x1.d3fd501712ad5p-13);
    p = FMA(p, x, 0x1.0b36af1d3f908p-11);
    p = FMA(p, x, -0x1.38ac5c24082b3p-10);
    p = FMA(p, x, 0x1.7add6eaea1555p-9);
    p = FMA(p, x, -0x1.e404fc21a1a71p-8);
    p = FMA(p, x, 0x1.51322ac7d7c97p-6);
    p = FMA(p, x, -0x1.13e001a5575bbp-4);
    p = FMA(p, x, 0x1.4a34cc4a60fa7p-2);
    p = FMA(p, x, 0x1.b0ee6072093cep-2);
    return p;
}

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)
// P on [0, 0.125] adds at most 0.66 ulp.
INLINE T stirling_polynomial(T x) {
    T p = 0x1.fdbcf7976d3acp-11;
    p = FMA(p, x, 0x1.6e6ff1ff9fb89p-12);
    p = FMA(p, x, -0x1.9e18163816eccp-10);
    p = FMA(p, x, 0x1.85b9780fbcc44p-13);
    p = FMA(p, x, 0x1.017dc0fd12abcp-9);
    p = FMA(p, x, -0x1.2d8d778ab91aep-11);
    p = FMA(p, x, -0x1.b87933d1276c7p-8);
    p = FMA(p, x, 0x1.1d32d72374d02p-7);
    p = FMA(p, x, 0x1.abcc42a9d7c5ep-3);
    p = FMA(p, x, 0x1.40d931ff62706p+1);
    return p;
}

// 2 / pi in words of 64 bits, with the binary point after the first.
static constant ulong TWO_OVER_PI[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};
#endif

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
#define SHORT_LOG2_E_HIGH 0x1.715476p+0f
#define SHORT_LOG2_E_LOW 0x1.4ae0bep-26f
#define LOG2_10_HIGH 0x1.a934fp+1f
#define LOG2_10_LOW 0x1.2f346ep-24f
#define LOG2_CUBIC_HIGH 0x1.ec709cp-1f
#define LOG2_CUBIC_LOW 0x1.c3a03ep-25f
#define PI_FACTORS 0x1.12848cp+0f, 0x1.76ff94p+1f
#define HALF_PI_FACTORS 0x1.12848cp+0f, 0x1.76ff94p+0f
#define LOG10_2 0x1.344136p-2f

// 2^x = 1 + x P(x)
// P on [-0.5007, 0.5008] adds at most 0.061 ulp.
POLYNOMIAL(exp2, 0x1.62e43p-1f, 0x1.ebfbd8p-3f, 0x1.c6af76p-5f, 0x1.3b30a4p-7f, 0x1.5f0bc6p-10f, 0x1.3f9faap-13f)

// expm1(x) = x + x^2 P(x)
// P on [-0.411, 0.412] adds at most 0.026 ulp.
POLYNOMIAL(expm1, 0x1p-1f, 0x1.555552p-3f, 0x1.55548ep-5f, 0x1.111482p-7f, 0x1.6dbd16p-10f, 0x1.9dadc2p-13f)

// log(1 + x) = x + x^2 P(x)
// P on [-0.25, 0.5] adds at most 0.47 ulp.
POLYNOMIAL(log, -0x1.000014p-1f, 0x1.5555e6p-2f, -0x1.ffdde2p-3f, 0x1.992192p-3f, -0x1.588466p-3f, 0x1.32da5ap-3f,
           -0x1.ee6016p-4f, 0x1.bbc0e6p-5f)

// 2 atanh(s) / log(2) = 2 (s + s^3 / 3) / log(2) + s^5 P(s^2)
// P on [0, 0.0295] adds at most 0.028 ulp.
POLYNOMIAL(log2_tail, 0x1.2760c6p-1f, 0x1.b5a5ccp-2f)

// sin(x) = x + x^3 P(x^2)
// P on [0, 2.531] adds at most 0.13 ulp.
POLYNOMIAL(sin_wide, -0x1.55554ap-3f, 0x1.110e8ep-7f, -0x1.9f638cp-13f, 0x1.5d0f7p-19f)

// sin(x) = x + x^3 P(x^2)
// P on [0, 0.6263] adds at most 0.07 ulp.
POLYNOMIAL(sin, -0x1.555544p-3f, 0x1.1106dp-7f, -0x1.99214ap-13f)

// cos(x) = 1 + x^2 P(x^2)
// P on [0, 0.6263] adds at most 0.0022 ulp.
POLYNOMIAL(cos, -0x1p-1f, 0x1.55554ap-5f, -0x1.6c0c1ap-10f, 0x1.99e146p-16f)

// tan(x) = x + x^3 P(x^2)
// P on [0, 0.6263] adds at most 0.34 ulp.
POLYNOMIAL(tan, 0x1.5554d2p-2f, 0x1.11306ap-3f, 0x1.b5308ep-5f, 0x1.92d87ap-6f, 0x1.774ee4p-9f, 0x1.38949ep-7f)

// asin(x) = x + x^3 P(x^2)
// P on [0, 0.3249] adds at most 0.51 ulp.
POLYNOMIAL(asin, 0x1.55577ap-3f, 0x1.328096p-4f, 0x1.8053eap-5f, 0x1.1fd41cp-6f, 0x1.ae652p-5f)

// atan(x) = x + x^3 P(x^2)
// P on [0, 1] adds at most 0.28 ulp.
POLYNOMIAL(atan, -0x1.5554dcp-2f, 0x1.9978eep-3f, -0x1.230ab2p-3f, 0x1.b4dffep-4f, -0x1.355464p-4f, 0x1.61f8bcp-5f,
           -0x1.0c262ap-6f, 0x1.7ec704p-9f)

// sinh(x) = x + x^3 P(x^2)
// P on [0, 4] adds at most 0.0077 ulp.
POLYNOMIAL(sinh, 0x1.555556p-3f, 0x1.1110eep-7f, 0x1.a023b6p-13f, 0x1.70ade6p-19f, 0x1.d050f4p-26f)

// tanh(x) = x + x^3 P(x^2)
// P on [0, 0.36] adds at most 0.047 ulp.
POLYNOMIAL(tanh, -0x1.55553ep-2f, 0x1.1109bep-3f, -0x1.b89abap-5f, 0x1.54c3c2p-6f, -0x1.828776p-8f)

// erf(x) = x + x P(x^2)
// P on [0, 1] adds at most 0.025 ulp.
POLYNOMIAL(erf, 0x1.06eba8p-3f, -0x1.81273ep-2f, 0x1.ce2cf2p-4f, -0x1.b7f88cp-6f, 0x1.540172p-8f, -0x1.a3d812p-11f,
           0x1.4917a4p-14f)

// erf(1 + x) = 1 - 2^P(x)
// P on [0, 3] adds at most 0.29 ulp.
POLYNOMIAL(erf_tail, -0x1.558eaep+1f, -0x1.e752d8p+1f, -0x1.376c3ap+0f, -0x1.e560ccp-5f, 0x1.acc1fep-7f,
           -0x1.b89a16p-10f)

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)
// P on [-1, 0.5556] adds at most 0.13 ulp.
POLYNOMIAL(erfc, 0x1.12f21ep+0f, -0x1.c44c48p-1f, 0x1.2e326p-1f, -0x1.3deadp-2f, 0x1.e9992ap-4f, -0x1.b7bd3ep-6f,
           -0x1.42fe9ap-10f, 0x1.937972p-9f, -0x1.f37ee6p-12f, -0x1.5068b2p-12f)

// lgamma(2 + x) = x P(x)
// P on [-0.5, 0.5001] adds at most 0.26 ulp.
POLYNOMIAL(lgamma, 0x1.b0ee6p-2f, 0x1.4a34ccp-2f, -0x1.13df94p-4f, 0x1.513476p-6f, -0x1.e473acp-8f, 0x1.7995acp-9f,
           -0x1.2e24f4p-10f, 0x1.28ec46p-11f, -0x1.4a1e44p-12f)

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)
// P on [0, 0.125] adds at most 0.0019 ulp.
POLYNOMIAL(stirling, 0x1.40d932p+1f, 0x1.abcc3cp-3f, 0x1.1d48fap-7f, -0x1.bc5dfcp-8f)
#else
#define PI_HIGH 0x1.921fb54442d18p+1
#define PI_LOW 0x1.1a62633145c06p-53
#define PI_LOWEST 0x1.c1cd129024e08p-106
#define LN2_HIGH 0x1.62e42fefa39efp-1
#define LN2_LOW 0x1.abc9e3b39803fp-56
#define LOG2_E_HIGH 0x1.71547652b82fep+0
#define LOG2_E_LOW 0x1.777d0ffda0d23p-56
#define SHORT_LOG2_E_HIGH 0x1.71547p+0
#define SHORT_LOG2_E_LOW 0x1.94ae0bf85ddf4p-22
#define LOG2_10_HIGH 0x1.a934f0979a371p+1
#define LOG2_10_LOW 0x1.7f2495fb7fa6dp-53
#define LOG2_CUBIC_HIGH 0x1.ec709dc3a03fdp-1
#define LOG2_CUBIC_LOW 0x1.d27f05548af0bp-55
#define PI_FACTORS 0x1.5f514900fe039p+0, 0x1.250597a825a65p+1
#define HALF_PI_FACTORS 0x1.5f514900fe039p+0, 0x1.250597a825a65p+0
#define LOG10_2 0x1.34413509f79ffp-2

// 2^x = 1 + x P(x)
// P on [-0.5007, 0.5008] adds at most 0.1 ulp.
POLYNOMIAL(exp2, 0x1.62e42fefa39eep-1, 0x1.ebfbdff82c5abp-3, 0x1.c6b08d704a5ccp-5, 0x1.3b2ab6fb9efe5p-7,
           0x1.5d87fe77d3158p-10, 0x1.430913121866p-13, 0x1.ffccp-17, 0x1.62bfcp-20, 0x1.b51ep-24, 0x1.e6279p-28,
           0x1.f3bbep-32)

// expm1(x) = x + x^2 P(x)
// P on [-0.411, 0.412] adds at most 0.045 ulp.
POLYNOMIAL(expm1, 0x1p-1, 0x1.5555555555563p-3, 0x1.55555555553bcp-5, 0x1.111111110bcc8p-7, 0x1.6c16c16c91e47p-10,
           0x1.a01a01c722abdp-13, 0x1.a01ap-16, 0x1.71ddcp-19, 0x1.27e74p-22, 0x1.afbaep-26, 0x1.1cf5ap-29)

// 2 atanh(s) = 2 s + s^3 P(s^2)
// P on [0, 0.04] adds at most 0.14 ulp.
POLYNOMIAL(log, 0x1.555555555578ep-1, 0x1.99999998ebbp-2, 0x1.249249b4e8fc1p-2, 0x1.c71cp-3, 0x1.74751p-3, 0x1.385p-3,
           0x1.3ad01p-3)

// 2 atanh(s) / log(2) = 2 (s + s^3 / 3) / log(2) + s^5 P(s^2)
// P on [0, 0.0295] adds at most 0.00014 ulp.
POLYNOMIAL(log2_tail, 0x1.2776c50ef9d72p-1, 0x1.a61762a74804ep-2, 0x1.484b142d4c65p-2, 0x1.0c9a6p-2, 0x1.c6a0ep-3,
           0x1.8793p-3, 0x1.86f35p-3)

// sin(x) = x + x^3 P(x^2)
// P on [0, 2.468] adds at most 0.041 ulp.
POLYNOMIAL(sin_wide, -0x1.5555555555551p-3, 0x1.1111111110e6ap-7, -0x1.a01a019ff689ap-13, 0x1.71de3a46ffc9bp-19,
           -0x1.ae645p-26, 0x1.6122bp-33, -0x1.adfeep-41, 0x1.8175ep-49)

// sin(x) = x + x^3 P(x^2)
// P on [0, 0.6172] adds at most 0.19 ulp.
POLYNOMIAL(sin, -0x1.555555555551cp-3, 0x1.111111110bb4fp-7, -0x1.a01a01952de9fp-13, 0x1.71de3p-19, -0x1.ae5a7p-26,
           0x1.5c809p-33)

// cos(x) = 1 + x^2 P(x^2)
// P on [0, 0.6172] adds at most 0.57 ulp.
POLYNOMIAL(cos, -0x1.fffffffffff94p-2, 0x1.555555554ef2cp-5, -0x1.6c16c163f5cd6p-10, 0x1.a019f80c35de5p-16,
           -0x1.27df4p-22, 0x1.1b89fp-29)

// tan(x) = x + x^3 P(x^2)
// P on [0, 0.6172] adds at most 0.24 ulp.
POLYNOMIAL(tan, 0x1.55555555554e1p-2, 0x1.111111111887ep-3, 0x1.ba1ba1b451b27p-5, 0x1.664f49ab20d26p-6,
           0x1.226e121d79332p-7, 0x1.d6d93bcb6c512p-9, 0x1.7d5afc2f449d9p-10, 0x1.37fdbp-11, 0x1.d24bep-13,
           0x1.1e74ep-13, -0x1.bc4d9p-16, 0x1.7790cp-14, -0x1.78dc5p-15, 0x1.5e39dp-16)

// asin(x) = x + x^3 P(x^2)
// P on [0, 0.3249] adds at most 0.74 ulp.
POLYNOMIAL(asin, 0x1.5555555555d1dp-3, 0x1.3333333250463p-4, 0x1.6db6dc0049d66p-5, 0x1.f1c6eca16370ep-6,
           0x1.6e903ad6132b1p-6, 0x1.1c06708a61d4ap-6, 0x1.cf93a77df2527p-7, 0x1.4ef7dp-7, 0x1.0e301p-6, -0x1.ec787p-7,
           0x1.f74bap-5, -0x1.1f813p-4, 0x1.e8b89p-5)

// atan(x) = x + x^3 P(x^2)
// P on [0, 1] adds at most 0.36 ulp.
POLYNOMIAL(atan, -0x1.5555555555482p-2, 0x1.9999999986131p-3, -0x1.2492491fd7e94p-3, 0x1.c71c70a3ca66bp-4,
           -0x1.745d025e4fa58p-4, 0x1.3b12b3ced4fd8p-4, -0x1.1108a009d0f12p-4, 0x1.e17824d1ddc79p-5,
           -0x1.ad32cd92eaeb4p-5, 0x1.7ee402448f3fap-5, -0x1.4f45144433b3fp-5, 0x1.1715ac7f0277p-5,
           -0x1.a726245a5f907p-6, 0x1.162bcp-6, -0x1.2cf6cp-7, 0x1.f96b7p-9, -0x1.31295p-10, 0x1.d3b97p-13,
           -0x1.53e47p-16)

// sinh(x) = x + x^3 P(x^2)
// P on [0, 4] adds at most 0.12 ulp.
POLYNOMIAL(sinh, 0x1.555555555554bp-3, 0x1.111111111163ap-7, 0x1.a01a019fe2a2p-13, 0x1.71de3a676be12p-19, 0x1.ae645p-26,
           0x1.6125cp-33, 0x1.ae297p-41, 0x1.a064bp-49, 0x1.30121p-58)

// tanh(x) = x + x^3 P(x^2)
// P on [0, 0.36] adds at most 0.063 ulp.
POLYNOMIAL(tanh, -0x1.5555555555523p-2, 0x1.111111110d61bp-3, -0x1.ba1ba1b6fb7c9p-5, 0x1.664f47d7b9965p-6,
           -0x1.226e2p-7, 0x1.d6d07p-9, -0x1.7d764p-10, 0x1.33c27p-11, -0x1.e25c3p-13, 0x1.4ab68p-14, -0x1.1c2efp-16)

// erf(x) = -expm1(x P(x))
// P on [0, 6] adds at most 0.93 ulp.
POLYNOMIAL(erf, -0x1.20dd750429b6dp+0, -0x1.45f306dc9c97ep-1, -0x1.a4f4e2a193a24p-4, 0x1.396685882cc5cp-6,
           0x1.b6b6d62d93acdp-13, -0x1.bca6c36bdde2cp-10, 0x1.35682c82f7d72p-11, -0x1.b3755a4f2b951p-16,
           -0x1.0da6abeb55078p-14, 0x1.ebf6cb03dd78cp-16, -0x1.773b3b60d542ep-19, -0x1.de764b908824p-19,
           0x1.462283a2950adp-19, -0x1.ca5dd1e49d9c5p-21, 0x1.75ed1335f1e33p-23, -0x1.2004ep-27, -0x1.0b4a6p-27,
           0x1.b142fp-29, -0x1.765e4p-31, 0x1.a3de7p-34, -0x1.32cccp-37, 0x1.0ba35p-41, -0x1.a916p-47)

// erfc(x) = exp(-x^2) P((x - 3) / (x + 3)) / (x + 3)
// P on [-1, 0.8033] adds at most 0.94 ulp.
POLYNOMIAL(erfc, 0x1.12f21ddd9f5e2p+0, -0x1.c44c471baa36ep-1, 0x1.2e326945de27bp-1, -0x1.3deb21415e47fp-2,
           0x1.e995f11b1cca1p-4, -0x1.b78993d5b1789p-6, -0x1.3dd3e72f0a30fp-10, 0x1.8dae39b0b90d8p-9,
           -0x1.1f78debf563c2p-11, -0x1.2238ep-12, 0x1.c324cp-14, 0x1.fdf66p-16, -0x1.25146p-16, -0x1.3e4afp-18,
           0x1.72b6ap-19, 0x1.08c3ap-20, -0x1.b21d1p-22, -0x1.d3306p-23, 0x1.7fd0dp-25, 0x1.4996bp-25, -0x1.0d486p-29,
           -0x1.d0616p-29)

// lgamma(2 + x) = x P(x)
// P on [-0.5, 0.5001] adds at most 0.21 ulp.
POLYNOMIAL(lgamma, 0x1.b0ee6072093cep-2, 0x1.4a34cc4a60fa4p-2, -0x1.13e001a557634p-4, 0x1.51322ac7d981cp-6,
           -0x1.e404fc21748p-8, 0x1.7add6eac13b5bp-9, -0x1.38ac5c3e9276ep-10, 0x1.0b36bp-11, -0x1.d3fd4p-13,
           0x1.a1279p-14, -0x1.78e0bp-15, 0x1.580f4p-16, -0x1.3c7afp-17, 0x1.25b97p-18, -0x1.15fap-19, 0x1.f70bbp-21,
           -0x1.92493p-22, 0x1.1b0d3p-22, -0x1.89f81p-23)

// gamma(x) = x^(x - 1/2) exp(-x) P(1 / x)
// P on [0, 0.125] adds at most 0.66 ulp.
POLYNOMIAL(stirling, 0x1.40d931ff62706p+1, 0x1.abcc42a9d88aep-3, 0x1.1d32d71c064d4p-7, -0x1.b8793p-8, -0x1.2d91bp-11,
           0x1.0193ap-9, 0x1.74a3p-13, -0x1.8e414p-10, 0x1.b7986p-14, 0x1.6c11ap-10)

// 2 / pi in words of 64 bits, with the binary point after the first.
static constant ulong TWO_OVER_PI[] = {
    0x0000000000000000, 0xa2f9836e4e441529, 0xfc2757d1f534ddc0, 0xdb6295993c439041,
    0xfe5163abdebbc561, 0xb7246e3a424dd2e0, 0x06492eea09d1921c, 0xfe1deb1cb129a73e,
    0xe88235f52ebb4484, 0xe99c7026b45f7e41, 0x3991d639835339f4, 0x9c845f8bbdf9283b,
    0x1ff897ffde05980f, 0xef2f118b5a0a6d1f, 0x6d367ecf27cb09b7, 0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b, 0x3d0739f78a5292ea, 0x6bfb5fb11f8d5d08, 0x56033046fc7b6bab,
};
#endif

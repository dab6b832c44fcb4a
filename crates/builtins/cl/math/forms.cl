// The forms of the math functions that follow from the scalar ones: vectors, half precision, and results through
// pointers to named address spaces.

#include "base.h"

#define VECTORS_1(f, T, ...) EACH_VECTOR(BY_LANE_1, T, f, T)
#define VECTORS_2(f, T, ...) EACH_VECTOR(BY_LANE_2, T, f, T, T)
#define VECTORS_WITH_INT(f, T, ...) EACH_VECTOR(BY_LANE_2, T, f, T, int)

// Half precision is computed in single, by `through`.
#define UNARY_BY(f, through)                                                                                           \
    LONG_BUILTIN half f(half x) { return through((float)x); }                                                          \
    EACH_FLOAT(VECTORS_1, f)
#define UNARY(f) UNARY_BY(f, f)
#define BINARY(f)                                                                                                      \
    LONG_BUILTIN half f(half x, half y) { return f((float)x, (float)y); }                                              \
    EACH_FLOAT(VECTORS_2, f)
#define WITH_INT(f)                                                                                                    \
    LONG_BUILTIN half f(half x, int n) { return f((float)x, n); }                                                      \
    EACH_FLOAT(VECTORS_WITH_INT, f)

UNARY(acos) UNARY(acosh) UNARY(acospi) UNARY(asin) UNARY(asinh) UNARY(asinpi) UNARY(atan) UNARY(atanh) UNARY(atanpi)
UNARY(cbrt) UNARY(cos) UNARY(cosh) UNARY(cospi) UNARY(erf) UNARY(erfc) UNARY(expm1) UNARY(lgamma) UNARY(log)
UNARY(log10) UNARY(log1p) UNARY(log2) UNARY(logb) UNARY(sinh) UNARY(sinpi) UNARY(tanh) UNARY(tanpi) UNARY(tgamma)
UNARY(sin) UNARY(tan)
UNARY_BY(exp, half_exp) UNARY_BY(exp2, half_exp2) UNARY_BY(exp10, half_exp10)
UNARY_BY(rsqrt, half_rsqrt) UNARY_BY(sqrt, half_sqrt)
BINARY(atan2) BINARY(atan2pi) BINARY(fmod) BINARY(hypot) BINARY(pow) BINARY(powr) BINARY(remainder)
WITH_INT(ldexp) WITH_INT(pown) WITH_INT(rootn)

BUILTIN int ilogb(half x) { return ilogb((float)x); }

#define EXPONENTS(N, T, S, U)                                                                                          \
    BY_LANE_1(N, int, ilogb, T)                                                                                        \
    BUILTIN T##N ldexp(T##N x, int n) { return ldexp(x, (int##N)n); }
EACH_FLOAT(EACH_VECTOR, EXPONENTS)

#define QUICK(prefix)                                                                                                  \
    VECTORS_1(prefix##cos, float) VECTORS_1(prefix##sin, float) VECTORS_1(prefix##tan, float)                          \
    VECTORS_1(prefix##exp, float) VECTORS_1(prefix##exp2, float) VECTORS_1(prefix##exp10, float)                       \
    VECTORS_1(prefix##log, float) VECTORS_1(prefix##log2, float) VECTORS_1(prefix##log10, float)                       \
    VECTORS_1(prefix##sqrt, float) VECTORS_1(prefix##rsqrt, float) VECTORS_2(prefix##powr, float)
#define DIVISIONS(prefix) VECTORS_1(prefix##recip, float) VECTORS_2(prefix##divide, float)
QUICK(native_) DIVISIONS(native_)
QUICK(half_) DIVISIONS(half_)

#define DECLARE_1(f, T) BUILTIN __attribute__((const)) T f(T x);
#define DECLARE_2(f, T) BUILTIN __attribute__((const)) T f(T x, T y);
#define OWN_1(f) DECLARE_1(f, float) VECTORS_1(f, float)
#define OWN_2(f) DECLARE_2(f, float) VECTORS_2(f, float)
OWN_1(__relaxed_cos) OWN_1(__relaxed_sin) OWN_1(__relaxed_tan)
OWN_1(__relaxed_exp) OWN_1(__relaxed_exp2) OWN_1(__relaxed_exp10)
OWN_1(__relaxed_log) OWN_1(__relaxed_log2) OWN_1(__relaxed_log10)
OWN_1(__relaxed_sqrt) OWN_1(__relaxed_rsqrt) OWN_2(__relaxed_pow) OWN_2(__relaxed_powr)
OWN_1(__correct_sqrt)
OWN_1(__flushing_exp2) OWN_1(__flushing_rsqrt) OWN_1(__flushing_sqrt)

// Functions with a second result, of the type `R`. The scalar ones take a generic pointer.
#define OPERANDS_1(T) T x
#define OPERANDS_2(T) T x, T y
#define ARGUMENTS_1(suffix) x suffix
#define ARGUMENTS_2(suffix) x suffix, y suffix
#define LANE_WITH_SECOND(i, f, count) f(ARGUMENTS_##count([i]), &parts[i])
#define PART(i, unused) parts[i]
#define VECTOR_WITH_SECOND(N, f, count, T, R)                                                                          \
    LONG_BUILTIN T##N f(OPERANDS_##count(T##N), R##N *out) {                                                           \
        R parts[N];                                                                                                    \
        T##N first = (T##N)(LANES##N(LANE_WITH_SECOND, f, count));                                                     \
        *out = (R##N)(LANES##N(PART, ));                                                                               \
        return first;                                                                                                  \
    }
#define IN_SPACES(N, f, count, T, R)                                                                                   \
    BUILTIN T##N f(OPERANDS_##count(T##N), global R##N *out) { return f(ARGUMENTS_##count(), (R##N *)out); }           \
    BUILTIN T##N f(OPERANDS_##count(T##N), local R##N *out) { return f(ARGUMENTS_##count(), (R##N *)out); }
#define WITH_SECOND(f, count, T, R)                                                                                    \
    EACH_VECTOR(VECTOR_WITH_SECOND, f, count, T, R) EACH_WIDTH(IN_SPACES, f, count, T, R)

LONG_BUILTIN half frexp(half x, int *exponent) { return frexp((float)x, exponent); }
LONG_BUILTIN half lgamma_r(half x, int *sign) { return lgamma_r((float)x, sign); }
LONG_BUILTIN half remquo(half x, half y, int *quotient) { return remquo((float)x, (float)y, quotient); }

LONG_BUILTIN half sincos(half x, half *cosine) {
    float wide, sine = sincos((float)x, &wide);
    *cosine = wide;
    return sine;
}

#define SECOND_RESULTS(T, S, U)                                                                                        \
    WITH_SECOND(frexp, 1, T, int) WITH_SECOND(lgamma_r, 1, T, int) WITH_SECOND(remquo, 2, T, int)                      \
    WITH_SECOND(sincos, 1, T, T)
EACH_FLOAT(SCALAR, SECOND_RESULTS)

BUILTIN float __relaxed_sincos(float x, float *cosine);
WITH_SECOND(__relaxed_sincos, 1, float, float)

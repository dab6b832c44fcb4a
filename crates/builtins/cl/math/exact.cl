// The math functions that are a few operations in every precision and width. Those on halves stay vectors, so that the
// GPU works on two at a time.

#include "base.h"

// The greatest number under one.
#define ALMOST_ONE_half (1 - HALF_EPSILON / 2)
#define ALMOST_ONE_float (1 - FLT_EPSILON / 2)
#define ALMOST_ONE_double (1 - DBL_EPSILON / 2)

#ifdef FERRULE_CUDA
#define MULTIPLY_ADD(a, b, c) return FMA(a, b, c)
#else
// Fused where the CPU can.
#define MULTIPLY_ADD(a, b, c) _Pragma("OPENCL FP_CONTRACT ON") return a * b + c
#endif

#define EXACT(N, T, S, U)                                                                                              \
    BUILTIN T##N fabs(T##N x) { return ABS(x); }                                                                       \
    BUILTIN T##N copysign(T##N x, T##N y) { return COPYSIGN(x, y); }                                                   \
    BUILTIN T##N ceil(T##N x) { return CEIL(x); }                                                                      \
    BUILTIN T##N floor(T##N x) { return FLOOR(x); }                                                                    \
    BUILTIN T##N rint(T##N x) { return RINT(x); }                                                                      \
    BUILTIN T##N trunc(T##N x) { return TRUNC(x); }                                                                    \
    /* Adding a whole half would carry the number just under it up to one. */                                          \
    BUILTIN T##N round(T##N x) { return TRUNC(x + COPYSIGN((T##N)((T)ALMOST_ONE_##T / 2), x)); }                       \
    BUILTIN T##N mad(T##N a, T##N b, T##N c) { MULTIPLY_ADD(a, b, c); }                                                \
    BUILTIN T##N fmax(T##N x, T##N y) { return FMAX(x, y); }                                                           \
    BUILTIN T##N fmin(T##N x, T##N y) { return FMIN(x, y); }                                                           \
    BUILTIN T##N fdim(T##N x, T##N y) { return x <= y ? (T##N)0 : x - y; }                                             \
    BUILTIN T##N maxmag(T##N x, T##N y) { return ABS(x) > ABS(y) ? x : ABS(y) > ABS(x) ? y : FMAX(x, y); }             \
    BUILTIN T##N minmag(T##N x, T##N y) { return ABS(x) < ABS(y) ? x : ABS(y) < ABS(x) ? y : FMIN(x, y); }             \
    BUILTIN T##N nan(U##N code) { return BITS_AS(T##N, (U##N)(code | BITS_AS(U, (T)__builtin_nanf("")))); }            \
    BUILTIN T##N nextafter(T##N x, T##N y) {                                                                           \
        S##N step = (x < y) == (x > (T)0) ? (S##N)1 : (S##N)-1;                                                        \
        T##N next = BITS_AS(T##N, (S##N)(BITS_AS(S##N, x) + step));                                                    \
        next = x == (T)0 ? COPYSIGN((T##N)BITS_AS(T, (S)1), y) : next;                                                 \
        return (x < y) || (x > y) ? next : x == y ? y : x + y;                                                         \
    }                                                                                                                  \
    EACH_WRITABLE_SPACE(PARTS, N, T)

#define PARTS(space, N, T)                                                                                             \
    BUILTIN T##N fract(T##N x, space T##N *whole) {                                                                    \
        *whole = FLOOR(x);                                                                                             \
        T##N part = x - FLOOR(x);                                                                                      \
        part = part == (T)1 ? (T##N)((T)ALMOST_ONE_##T) : part;                                                        \
        return x == (T)0 || ABS(x) == (T)INFINITY ? COPYSIGN((T##N)0, x) : part;                                       \
    }                                                                                                                  \
    BUILTIN T##N modf(T##N x, space T##N *whole) {                                                                     \
        *whole = TRUNC(x);                                                                                             \
        return COPYSIGN(ABS(x) == (T)INFINITY ? (T##N)0 : x - TRUNC(x), x);                                            \
    }
EACH_FLOAT(EACH_WIDTH, EXACT)

#define SCALAR_BOUNDS(N, T, S, U)                                                                                      \
    BUILTIN T##N fmax(T##N x, T y) { return FMAX(x, (T##N)y); }                                                        \
    BUILTIN T##N fmin(T##N x, T y) { return FMIN(x, (T##N)y); }
EACH_FLOAT(EACH_VECTOR, SCALAR_BOUNDS)

#define FUSED(N, T)                                                                                                    \
    BUILTIN T##N fma(T##N a, T##N b, T##N c) { return FMA(a, b, c); }
EACH_WIDTH(FUSED, float)
EACH_WIDTH(FUSED, double)

#ifdef FERRULE_CUDA
EACH_WIDTH(FUSED, half)
#else
// Single precision would round twice where it shows.
LONG_BUILTIN half fma(half a, half b, half c) { return convert_half((double)a * b + c); }
EACH_VECTOR(BY_LANE_3, half, fma, half, half, half)
#endif

// Geometric functions.

#include "base.h"

#define EACH_GEOMETRIC_WIDTH(M, ...) M(, __VA_ARGS__) M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__)

#define PRODUCTS(T, S, U)                                                                                              \
    BUILTIN T dot(T p, T q) { return p * q; }                                                                          \
    BUILTIN T dot(T##2 p, T##2 q) { return mad(p.y, q.y, p.x * q.x); }                                                 \
    BUILTIN T dot(T##3 p, T##3 q) { return mad(p.z, q.z, dot(p.xy, q.xy)); }                                           \
    BUILTIN T dot(T##4 p, T##4 q) { return mad(p.w, q.w, dot(p.xyz, q.xyz)); }                                         \
    /* Unfused, so that the product of a vector with itself is zero. */                                                \
    BUILTIN T##3 cross(T##3 p, T##3 q) { return p.yzx * q.zxy - p.zxy * q.yzx; }                                       \
    BUILTIN T##4 cross(T##4 p, T##4 q) { return (T##4)(cross(p.xyz, q.xyz), 0); }
EACH_FLOAT(SCALAR, PRODUCTS)

// A sum of squares under TINY may have lost bits to underflow. Multiplying the elements by UP, or by DOWN where the sum
// overflowed, brings it into range.
#define TINY_float 0x1p-100f
#define UP_float 0x1p100f
#define DOWN_float 0x1p-66f
#define TINY_double 0x1p-960
#define UP_double 0x1p600
#define DOWN_double 0x1p-514
#define OUT_OF_RANGE(T, sum) UNLIKELY((sum < TINY_##T) | (sum == (T)INFINITY))

#define LENGTHS(N, T)                                                                                                  \
    LONG_BUILTIN T length(T##N p) {                                                                                    \
        T sum = dot(p, p), undo = 1;                                                                                   \
        if (OUT_OF_RANGE(T, sum)) {                                                                                    \
            p *= sum < 1 ? UP_##T : DOWN_##T;                                                                          \
            undo = sum < 1 ? 1 / UP_##T : 1 / DOWN_##T;                                                                \
            sum = dot(p, p);                                                                                           \
        }                                                                                                              \
        return sqrt(sum) * undo;                                                                                       \
    }                                                                                                                  \
    LONG_BUILTIN T##N normalize(T##N p) {                                                                              \
        T sum = dot(p, p);                                                                                             \
        if (OUT_OF_RANGE(T, sum)) {                                                                                    \
            p *= sum < 1 ? UP_##T : DOWN_##T;                                                                          \
            /* Infinite elements count as one, and the others then as zero. */                                         \
            if (dot(p, p) == (T)INFINITY) p = COPYSIGN(ABS(p) == (T)INFINITY ? (T##N)1 : (T##N)0, p);                  \
            sum = FMAX(dot(p, p), TINY_##T);                                                                           \
        }                                                                                                              \
        return p * rsqrt(sum);                                                                                         \
    }
#define ALL_LENGTHS(T)                                                                                                 \
    BUILTIN T length(T p) { return ABS(p); }                                                                           \
    BUILTIN T normalize(T p) { return ABS(p) > 0 ? COPYSIGN((T)1, p) : p; }                                            \
    LENGTHS(2, T) LENGTHS(3, T) LENGTHS(4, T)
ALL_LENGTHS(float)
ALL_LENGTHS(double)

#define DISTANCE(N, T, S, U)                                                                                           \
    BUILTIN T distance(T##N p, T##N q) { return length(p - q); }
EACH_FLOAT(EACH_GEOMETRIC_WIDTH, DISTANCE)

#define FAST_FORMS(N, T)                                                                                               \
    BUILTIN T fast_length(T##N p) { return native_sqrt(dot(p, p)); }                                                   \
    BUILTIN T fast_distance(T##N p, T##N q) { return fast_length(p - q); }                                             \
    BUILTIN T##N fast_normalize(T##N p) {                                                                              \
        T sum = dot(p, p);                                                                                             \
        return p * (sum < FLT_MIN ? 1 : native_rsqrt(sum));                                                            \
    }                                                                                                                  \
    BUILTIN T __relaxed_length(T##N p) { return fast_length(p); }                                                      \
    BUILTIN T __relaxed_distance(T##N p, T##N q) { return fast_distance(p, q); }                                       \
    BUILTIN T##N __relaxed_normalize(T##N p) { return fast_normalize(p); }
EACH_GEOMETRIC_WIDTH(FAST_FORMS, float)

#define HALF_LENGTHS(N, T)                                                                                             \
    BUILTIN half length(half##N p) { return fast_length(CAST(N, T, p)); }                                              \
    BUILTIN half##N normalize(half##N p) { return CAST(N, half, normalize(CAST(N, T, p))); }
EACH_GEOMETRIC_WIDTH(HALF_LENGTHS, float)

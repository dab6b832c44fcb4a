// The scalar conversions that are more than a cast: from floating point to integers, and to floating point with a
// directed rounding. `convert.cl` has the rest.

#include "base.h"

// `to_T_MODE` rounds and saturates. NaN gives zero where `NAN_GIVES_ZERO` says so.
#ifdef FERRULE_CUDA
#define NAN_GIVES_ZERO(T, F) (sizeof(T) == 4 && sizeof(F) == 4)
#define ROUNDING(T, F, mode, round, instruction)                                                                       \
    T cvt_##T##_##F##mode(F x) INTRINSIC("llvm.nvvm." instruction);                                                    \
    INLINE T to_##T##mode(F x) { return cvt_##T##_##F##mode(x); }
#else
#define NAN_GIVES_ZERO(T, F) true
#define ROUNDING(T, F, mode, round, instruction)                                                                       \
    INLINE T to_##T##mode(F x) {                                                                                       \
        F whole = round(x), floored = whole > (F)LEAST_##T ? whole : (F)LEAST_##T;                                     \
        /* The first value past the greatest is a power of two, and so exact. */                                       \
        T near = floored >= (F)(GREATEST_##T / 2 + 1) * 2 ? GREATEST_##T : (T)floored;                                 \
        return LEAST_##T < 0 && x != x ? 0 : near;                                                                     \
    }
#endif
#define ROUNDINGS(T, F, pair)                                                                                          \
    ROUNDING(T, F, _rte, RINT, #pair ".rn")                                                                            \
    ROUNDING(T, F, _rtp, CEIL, #pair ".rp")                                                                            \
    ROUNDING(T, F, _rtn, FLOOR, #pair ".rm")                                                                           \
    ROUNDING(T, F, _rtz, , #pair ".rz")                                                                                \
    ROUNDING(T, F, , , #pair ".rz")
ROUNDINGS(int, float, f2i)
ROUNDINGS(uint, float, f2ui)
ROUNDINGS(long, float, f2ll)
ROUNDINGS(ulong, float, f2ull)
ROUNDINGS(int, double, d2i)
ROUNDINGS(uint, double, d2ui)
ROUNDINGS(long, double, d2ll)
ROUNDINGS(ulong, double, d2ull)

// From `F` by way of `G` and `W`, types for which there are instructions.
#define TO_INTEGER(mode, T, W, F, G)                                                                                   \
    LONG_BUILTIN T convert_##T##mode(F x) { return to_##W##mode((G)x); }                                               \
    LONG_BUILTIN T convert_##T##_sat##mode(F x) {                                                                      \
        W wide = !NAN_GIVES_ZERO(W, G) && x != x ? 0 : to_##W##mode((G)x);                                             \
        return MIN(MAX(wide, (W)LEAST_##T), (W)GREATEST_##T);                                                          \
    }
#define FROM_FLOATS(T, W)                                                                                              \
    EACH_MODE(TO_INTEGER, T, W, half, float)                                                                           \
    EACH_MODE(TO_INTEGER, T, W, float, float)                                                                          \
    EACH_MODE(TO_INTEGER, T, W, double, double)
FROM_FLOATS(char, int)
FROM_FLOATS(uchar, int)
FROM_FLOATS(short, int)
FROM_FLOATS(ushort, int)
FROM_FLOATS(int, int)
FROM_FLOATS(uint, uint)
FROM_FLOATS(long, long)
FROM_FLOATS(ulong, ulong)

// A directed rounding is the nearest value, moved by one step where that lies on the wrong side. `excess` has the sign
// of |nearest| - |x|.
#define DIRECTED(mode, T, U, X, nearest, away)                                                                         \
    LONG_BUILTIN T convert_##T##mode(X x) {                                                                            \
        T near = nearest;                                                                                              \
        int side = excess(near, x);                                                                                    \
        return BITS_AS(T, (U)(BITS_AS(U, near) + ((away) ? side < 0 : -(side > 0))));                                  \
    }
#define ALL_DIRECTED(T, U, X, nearest)                                                                                 \
    DIRECTED(_rtz, T, U, X, nearest, false)                                                                            \
    DIRECTED(_rtp, T, U, X, nearest, x > 0)                                                                            \
    DIRECTED(_rtn, T, U, X, nearest, x < 0)

#define NARROWING(T, U, X, nearest)                                                                                    \
    INLINE int excess(T near, X x) { return (ABS((X)near) > ABS(x)) - (ABS((X)near) < ABS(x)); }                       \
    ALL_DIRECTED(T, U, X, nearest)
NARROWING(half, ushort, float, x)
NARROWING(float, uint, double, x)

#ifdef FERRULE_CUDA
INLINE half nearest_half(double x) { return x; }
#else
// x86 has no such instruction. Rounding to odd on the way keeps the second rounding right.
INLINE half nearest_half(double x) {
    float near = x;
    int side = excess(near, x);
    return BITS_AS(float, (BITS_AS(uint, near) - (side > 0)) | (side != 0));
}
#endif
LONG_BUILTIN half convert_half(double x) { return nearest_half(x); }
LONG_BUILTIN half convert_half_rte(double x) { return nearest_half(x); }
NARROWING(half, ushort, double, nearest_half(x))

// `V` is the unsigned form of `X`.
#define FROM_INTEGER(T, U, X, V)                                                                                       \
    INLINE int excess(T near, X x) {                                                                                   \
        V magnitude = x < 0 ? -x : x;                                                                                  \
        if (ABS(near) >= (T)(GREATEST_##V / 2 + 1) * 2) return 1;                                                      \
        return ((V)ABS(near) > magnitude) - ((V)ABS(near) < magnitude);                                                \
    }                                                                                                                  \
    ALL_DIRECTED(T, U, X, x)
FROM_INTEGER(float, uint, int, uint)
FROM_INTEGER(float, uint, uint, uint)
FROM_INTEGER(float, uint, long, ulong)
FROM_INTEGER(float, uint, ulong, ulong)
FROM_INTEGER(double, ulong, long, ulong)
FROM_INTEGER(double, ulong, ulong, ulong)

// Float holds every integer within half's range, and the others stay out of that range.
#define INTEGER_TO_HALF(X)                                                                                             \
    LONG_BUILTIN half convert_half_rtz(X x) { return convert_half_rtz((float)x); }                                     \
    LONG_BUILTIN half convert_half_rtp(X x) { return convert_half_rtp((float)x); }                                     \
    LONG_BUILTIN half convert_half_rtn(X x) { return convert_half_rtn((float)x); }
INTEGER_TO_HALF(short)
INTEGER_TO_HALF(ushort)
INTEGER_TO_HALF(int)
INTEGER_TO_HALF(uint)
INTEGER_TO_HALF(long)
INTEGER_TO_HALF(ulong)

// Conversions, from `X` to `T`. Those of scalars that need rounding are in `convert_scalar.cl`.

#include "base.h"

#define BY_CAST(N, suffix, T, X)                                                                                       \
    BUILTIN T##N convert_##T##N##suffix(X##N x) { return CAST(N, T, x); }
#define BY_SCALAR(N, suffix, T, X, scalar)                                                                             \
    BUILTIN T##N convert_##T##N##suffix(X##N a) { return (T##N)(LANES##N(LANE_1, scalar)); }
#define CASTS(suffix, T, X) EACH_WIDTH(BY_CAST, suffix, T, X)
#define VECTORS(suffix, T, X) EACH_VECTOR(BY_SCALAR, suffix, T, X, convert_##T##suffix)

// The bounds of `T`, where `X` can hold them.
#define FLOOR_IN(T, X) (X)((long)LEAST_##T > (long)LEAST_##X ? LEAST_##T : LEAST_##X)
#define CEILING_IN(T, X) (X)((ulong)GREATEST_##T < (ulong)GREATEST_##X ? GREATEST_##T : GREATEST_##X)
#define SATURATING(N, mode, T, X)                                                                                      \
    BUILTIN T##N convert_##T##N##_sat##mode(X##N x) {                                                                  \
        return CAST(N, T, MIN(MAX(x, (X##N)(FLOOR_IN(T, X))), (X##N)(CEILING_IN(T, X))));                              \
    }

#define FROM_INTEGER(mode, T, X) CASTS(mode, T, X) EACH_WIDTH(SATURATING, mode, T, X)
#define FROM_FLOAT(mode, T, X) VECTORS(mode, T, X) VECTORS(_sat##mode, T, X)
#define IN_MODE(mode, T)                                                                                               \
    FROM_INTEGER(mode, T, char) FROM_INTEGER(mode, T, uchar) FROM_INTEGER(mode, T, short)                              \
    FROM_INTEGER(mode, T, ushort) FROM_INTEGER(mode, T, int) FROM_INTEGER(mode, T, uint)                               \
    FROM_INTEGER(mode, T, long) FROM_INTEGER(mode, T, ulong)                                                           \
    FROM_FLOAT(mode, T, half) FROM_FLOAT(mode, T, float) FROM_FLOAT(mode, T, double)
#define TO_INTEGER(T, S, U) EACH_MODE(IN_MODE, T)
EACH_INTEGER(SCALAR, TO_INTEGER)

#define EXACT(T, X) EACH_MODE(CASTS, T, X)
#define DIRECTED(T, X) VECTORS(_rtz, T, X) VECTORS(_rtp, T, X) VECTORS(_rtn, T, X)
#define ROUNDED(T, X) CASTS(, T, X) CASTS(_rte, T, X) DIRECTED(T, X)

EXACT(half, char) EXACT(half, uchar) EXACT(half, half)
ROUNDED(half, short) ROUNDED(half, ushort) ROUNDED(half, int) ROUNDED(half, uint)
ROUNDED(half, long) ROUNDED(half, ulong) ROUNDED(half, float)
VECTORS(, half, double) VECTORS(_rte, half, double) DIRECTED(half, double)

EXACT(float, char) EXACT(float, uchar) EXACT(float, short) EXACT(float, ushort) EXACT(float, half) EXACT(float, float)
ROUNDED(float, int) ROUNDED(float, uint) ROUNDED(float, long) ROUNDED(float, ulong) ROUNDED(float, double)

EXACT(double, char) EXACT(double, uchar) EXACT(double, short) EXACT(double, ushort) EXACT(double, int)
EXACT(double, uint) EXACT(double, half) EXACT(double, float) EXACT(double, double)
ROUNDED(double, long) ROUNDED(double, ulong)

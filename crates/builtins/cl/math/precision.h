// The type `T` that `SINGLE` selects, and ways to get at its bits.
#pragma once

#include "base.h"

#if SINGLE
typedef float T;
typedef float2 Pair;
typedef uint Bits;
#define BY_PRECISION(for_single, for_double) (for_single)
#else
typedef double T;
typedef double2 Pair;
typedef ulong Bits;
#define BY_PRECISION(for_single, for_double) (for_double)
#endif

#define FRACTION_BITS BY_PRECISION(23, 52)
#define BIAS BY_PRECISION(127, 1023)
#define LEAST_NORMAL BY_PRECISION(FLT_MIN, DBL_MIN)
#define INFINITE ((T)INFINITY)
#define NOT_A_NUMBER ((T)NAN)

// The GPU's integers have 32 bits, so exponents and signs are handled in the top word alone.
#define TOP_SHIFT BY_PRECISION(0, 32)
#define EXPONENT_SHIFT (FRACTION_BITS - TOP_SHIFT)

#if defined(FERRULE_CUDA) && !SINGLE
INLINE int top_word(T x) { return BITS_AS(int2, x).y; }
INLINE T with_top_word(T x, int word) { return BITS_AS(T, (int2)(BITS_AS(int2, x).x, word)); }

// |x| < limit, for a limit whose low word is zero. Top words order like floats, which spares the slower unit.
INLINE bool is_under(T x, T limit) { return ABS(BITS_AS(float, top_word(x))) < BITS_AS(float, top_word(limit)); }
#else
INLINE int top_word(T x) { return BITS_AS(Bits, x) >> TOP_SHIFT; }

INLINE T with_top_word(T x, int word) {
    return BITS_AS(T, (Bits)(uint)word << TOP_SHIFT | BY_PRECISION(0, (uint)BITS_AS(Bits, x)));
}

INLINE bool is_under(T x, T limit) { return ABS(x) < limit; }
#endif

// `x` times 2^n, where both that and `x` are normal.
INLINE T add_exponent(T x, int n) { return with_top_word(x, top_word(x) + (n << EXPONENT_SHIFT)); }

INLINE T power_of_two(int n) { return add_exponent(1, n); }

// `x`, negated if the top bit of `word` is set.
INLINE T flip_sign(T x, int word) { return with_top_word(x, top_word(x) ^ (word & INT_MIN)); }

// Whether `x` is positive, normal and finite.
INLINE bool is_ordinary(T x) { return (uint)(top_word(x) - top_word(LEAST_NORMAL)) < (uint)2 * BIAS << EXPONENT_SHIFT; }

// Adding this rounds a small number to a whole one, and leaves that in the low bits of the sum.
#define ROUNDER BY_PRECISION(0x1.8p23f, 0x1.8p52)

// The whole number in such a sum.
INLINE int rounded(T sum) { return (int)BITS_AS(Bits, sum) - (int)BITS_AS(Bits, ROUNDER); }

// `FMA` for any mixture of `T` and literals.
INLINE T fused(T a, T b, T c) { return FMA(a, b, c); }

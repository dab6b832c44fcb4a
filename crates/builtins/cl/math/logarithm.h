// Logarithms.
#pragma once

// The `n` for which an ordinary `x` lies from `least` 2^n up to twice that.
INLINE int octave(T x, T least) { return (top_word(x) - top_word(least)) >> EXPONENT_SHIFT; }

// A positive, finite number as (1 + f) 2^exponent. `normal` is the number, scaled up if it is under the normal ones.
typedef struct {
    T f, exponent, normal;
} Split;

// 1 + f lies from `least` up to twice that.
INLINE Split split_from(T x, T least) {
    bool subnormal = BY_PRECISION(x < LEAST_NORMAL, top_word(x) < top_word(LEAST_NORMAL));
    x = subnormal ? x * (T)0x1p64 : x;
    int n = octave(x, least);
    return (Split){add_exponent(x, -n) - 1, subnormal ? n - 64 : n, x};
}

// Two factors of log(1 + f) - f, for `f` from -1/4 to 1/2.
#if SINGLE
INLINE Pair log_tail(T f) { return (Pair)(f, log_polynomial(f) * f); }
#else
// The logarithm is 2 atanh(s). Writing its first term as f - s f keeps the error of `s` out of the leading bits.
INLINE Pair log_tail(T f) {
    T s = rough_quotient(f, f + 2), square = s * s;
    return (Pair)(s, fused(log_polynomial(square), square, -f));
}
#endif

// The logarithm of (1 + f) 2^exponent, in the base where those of 2 and e are as given.
INLINE T log_of_parts(T f, T exponent, T of_two, T of_e) {
    Pair tail = log_tail(f);
    if (of_e == 1) return fused(exponent, of_two, fused(tail.x, tail.y, f));
    return fused(exponent, of_two, fused(f, of_e, tail.x * of_e * tail.y));
}

// The logarithm of zero, a negative number, infinity or NaN.
#if HARDWARE_EXP2
INLINE T log_of_special(T x) { return __nvvm_lg2_approx_ftz_f(x); }
#else
INLINE T log_of_special(T x) { return x == 0 ? -INFINITE : x < 0 ? NOT_A_NUMBER : x; }
#endif

INLINE T logarithm(T x, T of_two, T of_e) {
    Split split = split_from(x, 0.75);
    T result = log_of_parts(split.f, split.exponent, of_two, of_e);
    return is_ordinary(split.normal) ? result : log_of_special(split.normal);
}

BUILTIN T log(T x) { return logarithm(x, M_LN2, 1); }
BUILTIN T log2(T x) { return logarithm(x, 1, M_LOG2E); }
BUILTIN T log10(T x) { return logarithm(x, LOG10_2, M_LOG10E); }

// 1 + x only picks the exponent. The significand comes from `x` itself, with no rounding where it would show.
BUILTIN T log1p(T x) {
    T sum = 1 + x;
    int n = octave(sum, 0.75);
    // Four times 2^-n, which is normal for every `n`.
    T f = add_exponent(x, -n) + fused(add_exponent(4, -n), 0.25, -1);
    T result = log_of_parts(f, n, M_LN2, 1);
    return is_ordinary(sum) ? COPYSIGN(result, x) : log_of_special(sum);
}

// log2 of a positive, finite `x` as a sum of two parts, with about ten more bits than `T` has.
INLINE Pair extended_log2(T x) {
    Split split = split_from(x, M_SQRT1_2);
    T f = split.f, exponent = split.exponent;
    // The significand's logarithm is 2 atanh(s) / log(2). Its first two terms are carried in two parts.
    T inverse = reciprocal(f + 2), s = f * inverse, s_low = inverse * fused(-s, f, fused(-2, s, f));
    T square = s * s, cube = square * s, cube_low = fused(fused(s, s, -square), s, fused(square, s, -cube));
    const T linear = 2 * LOG2_E_HIGH;
    T first = fused(s, linear, exponent), high = fused(cube, LOG2_CUBIC_HIGH, first);
    T low = fused(s, linear, exponent - first) + fused(cube, LOG2_CUBIC_HIGH, first - high);
    low = fused(s, 2 * LOG2_E_LOW, low);
    low = fused(cube_low, LOG2_CUBIC_HIGH, low);
    low = fused(s_low, fused(square, fused(square, linear, linear), linear), low);
    low = fused(cube, fused(log2_tail_polynomial(square), square, LOG2_CUBIC_LOW), low);
    T sum = high + low;
    return (Pair)(sum, high - sum + low);
}

// The error function and the gamma function.
#pragma once

// |x|, or about `limit` if that is less. Unlike `FMIN`, this keeps NaN.
INLINE T magnitude_up_to(T x, T limit) { return ABS(ABS(x) > limit ? with_top_word(x, top_word(limit)) : x); }

#if SINGLE
BUILTIN T erf(T x) {
    T a = ABS(x), tail = 1 - exp2_moderate(erf_tail_polynomial(FMIN(a - 1, (T)3)));
    return COPYSIGN(a > 1 ? tail : fused(erf_polynomial(a * a), a, a), x);
}
#else
// One path for all arguments: two as in single precision would each be long, and most warps would take both.
BUILTIN T erf(T x) {
    T a = magnitude_up_to(x, 6), log_of_tail = erf_polynomial(a) * a;
    T sum = fused(log_of_tail, SHORT_LOG2_E_HIGH, ROUNDER), scale = power_of_two(rounded(sum));
    // The error of log(2) shrinks with the tail, so one part of it is enough.
    return COPYSIGN(fused(expm1_near_zero(fused(sum - ROUNDER, -M_LN2, log_of_tail)), -scale, 1 - scale), x);
}
#endif

BUILTIN T erfc(T x) {
    T a = magnitude_up_to(x, BY_PRECISION(10.5f, 27.5)), inverse = reciprocal(a + 3);
    // t = (a - 3) / (a + 3). Its correction uses neither sum, as both are rounded.
    T t = fused(inverse, -6, 1);
    t = fused(fused(-a, t, fused(t + 1, -3, a)), inverse, t);
    T square = a * a, factor = erfc_polynomial(t) * inverse;
    T tail = exp(-square) * fused(factor, fused(-a, a, square), factor);
    return x == 0 ? 1 : x < 0 ? 2 - tail : tail;
}

// From this magnitude on, Stirling's series takes over from the recurrence.
#define STIRLING_FROM 8

// gamma(x) is exp(log_base) times `product` from 3/2 up, and divided by it below.
typedef struct {
    T log_base, product;
} Recurrence;

INLINE bool rises(T x) { return x >= (T)1.5; }

INLINE Recurrence recur(T x) {
    T whole = RINT(x), rest = x - whole, product = 1;
    // The factors lie between `x` and 2 + rest.
    __attribute__((opencl_unroll_hint(1)))
    for (T n = FMIN(whole, (T)2); n < FMAX(whole, (T)2); n++) product *= n == whole ? x : n + rest;
    return (Recurrence){lgamma_polynomial(rest) * rest, product};
}

INLINE bool is_pole(T x) { return (x <= 0) & (RINT(x) == x); }

BUILTIN T tgamma(T x) {
    if (is_pole(x)) return x == 0 ? COPYSIGN(INFINITE, x) : NOT_A_NUMBER;
    if (ABS(x) < STIRLING_FROM) {
        Recurrence r = recur(x);
        T base = 1 + expm1_near_zero(r.log_base);
        return rises(x) ? base * r.product : base / r.product;
    }
    // (a - 1/2) log2(a) - a log2(e), in two parts.
    T a = magnitude_up_to(x, 256), factor = stirling_polynomial(reciprocal(a)), weight = a - (T)0.5;
    Pair log = extended_log2(a);
    T product = weight * log.x, high = fused(a, -LOG2_E_HIGH, product);
    T low = fused(weight, log.x, -product) + fused(a, -LOG2_E_HIGH, product - high);
    low = fused(a, -LOG2_E_LOW, fused(weight, log.y, low));
    if (x > 0) return exp2_product(1, high, low, 0) * factor;
    // The reflection formula, scaled up while it runs so that only the last product can be subnormal.
    return exp2_product(-1, high, low, 64) * quotient(M_PI, sinpi(x) * a * factor) * (T)0x1p-64;
}

BUILTIN T lgamma_r(T x, int *sign) {
    T a = ABS(x);
    *sign = is_pole(x) | (x != x) ? 0 : (x < 0) & is_odd(FLOOR(x)) ? -1 : 1;
    if (is_pole(x) | (a == INFINITE)) return INFINITE;
    if (a < STIRLING_FROM) {
        Recurrence r = recur(x);
        return fused(log(ABS(r.product)), rises(x) ? 1 : -1, r.log_base) + 0;
    }
    T factor = stirling_polynomial(reciprocal(FMIN(a, (T)0x1p100)));
    if (x < 0) factor *= ABS(sinpi(x)) * a * (T)M_1_PI;
    T result = fused(a - (T)0.5, log(a) - 1, log(factor) - (T)0.5);
    return x < 0 ? -result : result;
}

BUILTIN T lgamma(T x) {
    int unused;
    return lgamma_r(x, &unused);
}

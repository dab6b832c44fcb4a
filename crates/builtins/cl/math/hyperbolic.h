// Hyperbolic functions and their inverses.
#pragma once

// (exp(a) + sign exp(-a)) / 2. The half is taken inside, because exp(a) overflows before the result does.
INLINE T half_sum_of_exponentials(T a, T sign) {
    T rising = scaled_exp(a, -1);
    return fused(reciprocal(BY_PRECISION(rising, FMIN(rising, (T)0x1p100))), sign / 4, rising);
}

BUILTIN T cosh(T x) { return half_sum_of_exponentials(ABS(x), 1); }

BUILTIN T sinh(T x) {
    if (is_under(x, 2)) return fused(x * x * x, sinh_polynomial(x * x), x);
    return COPYSIGN(half_sum_of_exponentials(ABS(x), -1), x);
}

BUILTIN T tanh(T x) {
    T a = ABS(x), result;
    if (a > (T)0.6) result = fused(reciprocal(exp2_moderate(FMIN(a, (T)20) * (T)(2 * M_LOG2E)) + 1), -2, 1);
    else result = fused(a * a * a, tanh_polynomial(a * a), a);
    return COPYSIGN(result, x);
}

// Past this, both of the next two are log(2 x), and squares would soon overflow.
#define FAR_OUT ((T)0x1p30)

BUILTIN T asinh(T x) {
    T a = ABS(x), near = fused(a, rough_quotient(a, 1 + root(fused(a, a, 1))), a);
    return COPYSIGN(log1p(a > FAR_OUT ? a - 1 : near) + (a > FAR_OUT ? (T)M_LN2 : 0), x);
}

BUILTIN T acosh(T x) {
    T above = x - 1, near = above + root(fused(above, above, 2 * above));
    return log1p(x > FAR_OUT ? above : near) + (x > FAR_OUT ? (T)M_LN2 : x < 1 ? NOT_A_NUMBER : 0);
}

BUILTIN T atanh(T x) {
    T a = ABS(x);
    return COPYSIGN(a < 1 ? log1p(quotient(2 * a, 1 - a)) / 2 : a == 1 ? INFINITE : NOT_A_NUMBER, x);
}

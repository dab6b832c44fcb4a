// Exponentials.
//
// exp2_product(x, high, low, extra)  2^(x (high + low) + extra) for all `x`, with no rounding of the product.
// exp2_moderate(x)                   2^x, where that is normal.
#pragma once

#if HARDWARE_EXP2
// A product that may become one operation with a sum of the program's.
INLINE T fusible_product(T a, T b) {
#pragma clang fp contract(fast)
    return a * b;
}

// The whole part of the product stops at the least and the greatest normal exponent, which a saturating operation does
// at no cost. What is left over goes to the hardware, and underflows or overflows there or in the last product.
INLINE T exp2_product(T x, T high, T low, int extra) {
    const T steps = 2 * BIAS - 1;
    T place = __nvvm_fma_rn_sat_f(x, high * (1 / steps), (BIAS - 1 + extra) / steps);
    T biased = fused(place, steps, ROUNDER + 1), whole = biased - (ROUNDER + BIAS + extra);
    T rest = fused(x, low, fused(x, high, -whole));
    return fusible_product(__nvvm_ex2_approx_ftz_f(rest), BITS_AS(T, BITS_AS(uint, biased) << FRACTION_BITS));
}

INLINE T exp2_moderate(T x) { return __nvvm_ex2_approx_ftz_f(x); }

BUILTIN T exp2(T x) { return __nvvm_ex2_approx_f(x); }
#else
// 2^rest times 2 to the whole number in `sum`.
INLINE T exp2_parts(T sum, T rest) { return add_exponent(fused(exp2_polynomial(rest), rest, 1), rounded(sum)); }

// The same for any `sum`. `whole` is within `extra` of its number.
INLINE T exp2_any_parts(T sum, T whole, T rest, int extra) {
    T power = fused(exp2_polynomial(rest), rest, 1);
    int n = rounded(sum);
    if (UNLIKELY(!is_under(whole, BIAS - 2 - ABS(extra)))) {
        whole = sum - ROUNDER;
        if (!is_under(whole, BIAS + 80)) return whole < 0 ? 0 : whole + INFINITE;
        return add_exponent(power, n >> 1) * power_of_two(n - (n >> 1));
    }
    return add_exponent(power, n);
}

INLINE T exp2_product(T x, T high, T low, int extra) {
    T sum = fused(x, high, ROUNDER + extra), whole = sum - (ROUNDER + extra);
    return exp2_any_parts(sum, whole, fused(x, low, fused(x, high, -whole)), extra);
}

INLINE T exp2_moderate(T x) {
    T sum = x + ROUNDER;
    return exp2_parts(sum, x - (sum - ROUNDER));
}

BUILTIN T exp2(T x) {
    T sum = x + ROUNDER, whole = sum - ROUNDER;
    return exp2_any_parts(sum, whole, x - whole, 0);
}
#endif

// exp(x) times 2^extra.
INLINE T scaled_exp(T x, int extra) { return exp2_product(x, SHORT_LOG2_E_HIGH, SHORT_LOG2_E_LOW, extra); }

BUILTIN T exp(T x) { return scaled_exp(x, 0); }
BUILTIN T exp10(T x) { return exp2_product(x, LOG2_10_HIGH, LOG2_10_LOW, 0); }

INLINE T expm1_near_zero(T x) { return fused(expm1_polynomial(x) * x, x, x); }

BUILTIN T expm1(T x) {
    // Reducing from just past log(2) / 2 would cancel more than the polynomial loses by going on a little.
    bool far = ABS(x) > (T)0.41;
    T bounded = FMIN(FMAX(x, (T)-40), BY_PRECISION(89.0f, 710.0));
    T sum = fused(bounded, SHORT_LOG2_E_HIGH, ROUNDER), whole = sum - ROUNDER;
    T rest = fused(whole, -LN2_LOW, fused(whole, -LN2_HIGH, bounded));
    T small = expm1_near_zero(far ? rest : x);
    // Half the scale, because the whole may be one past the greatest exponent.
    T scale = power_of_two(rounded(sum) - 1), halved = fused(small, scale, scale - (T)0.5);
    return COPYSIGN(far ? halved + halved : small, x);
}

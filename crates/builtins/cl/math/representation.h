// Exact functions of the exponent and the significand.
#pragma once

// Splits a finite number other than zero into an exponent and a significand from 1 up to 2, which keeps the sign.
INLINE T significand(T x, private int *exponent) {
    bool subnormal = ABS(x) < LEAST_NORMAL;
    x = subnormal ? x * (T)0x1p64 : x;
    int unbiased = (top_word(ABS(x)) >> EXPONENT_SHIFT) - BIAS;
    *exponent = subnormal ? unbiased - 64 : unbiased;
    return add_exponent(x, -unbiased);
}

INLINE bool has_exponent(T x) { return (x != 0) & (ABS(x) < INFINITE); }

BUILTIN T frexp(T x, int *exponent) {
    int e;
    T m = significand(x, &e);
    *exponent = has_exponent(x) ? e + 1 : 0;
    return has_exponent(x) ? add_exponent(m, -1) : x;
}

BUILTIN int ilogb(T x) {
    int e;
    significand(x, &e);
    return has_exponent(x) ? e : x == 0 ? FP_ILOGB0 : FP_ILOGBNAN;
}

BUILTIN T logb(T x) { return has_exponent(x) ? (T)ilogb(x) : x == 0 ? -INFINITE : ABS(x); }

// The longest step comes last, so that a product which an earlier step has rounded goes on to zero.
BUILTIN T ldexp(T x, int n) {
    int last = MIN(MAX(n, 1 - BIAS), BIAS), middle = MIN(MAX(n - last, 1 - BIAS), BIAS);
    int first = MIN(MAX(n - last - middle, 1 - BIAS), BIAS);
    return x * power_of_two(first) * power_of_two(middle) * power_of_two(last);
}

// The remainder of a truncating division of magnitudes, and at least the low 20 bits of the quotient.
//
// It is long division of the significands, in digits so short that an estimate from the reciprocal is off by less than
// one. Each partial remainder is then smaller than the divisor, and so exact.
INLINE T divide_magnitudes(T a, T b, private uint *low_bits) {
    *low_bits = 0;
    if (UNLIKELY(!((a < INFINITE) & (b > 0)))) return NOT_A_NUMBER;
    if (a < b) return a;
    int a_exponent, b_exponent;
    T rest = significand(a, &a_exponent), divisor = significand(b, &b_exponent), inverse = reciprocal(divisor);
    Bits digits = 0;
    int left = a_exponent - b_exponent;
    do {
        int step = MIN(left, FRACTION_BITS - 3);
        rest *= power_of_two(step);
        T digit = fused(rest, inverse, ROUNDER);
        rest = fused(ROUNDER - digit, divisor, rest);
        digits = (digits << step) + BITS_AS(Bits, digit);
        left -= step;
    } while (left > 0);
    *low_bits = digits - (rest < 0);
    rest = rest < 0 ? rest + divisor : rest;
    return rest * power_of_two(b_exponent / 2) * power_of_two(b_exponent - b_exponent / 2);
}

BUILTIN T fmod(T x, T y) {
    uint unused;
    return COPYSIGN(divide_magnitudes(ABS(x), ABS(y), &unused), x);
}

BUILTIN T remquo(T x, T y, int *quotient) {
    uint bits;
    T b = ABS(y), rest = divide_magnitudes(ABS(x), b, &bits);
    bool up = (rest > b - rest) | ((rest == b - rest) & bits);
    int magnitude = (bits + up) & 0x7f;
    *quotient = (top_word(x) ^ top_word(y)) < 0 ? -magnitude : magnitude;
    return flip_sign(up ? rest - b : rest, top_word(x));
}

BUILTIN T remainder(T x, T y) {
    int unused;
    return remquo(x, y, &unused);
}

// Inverse trigonometric functions. `straight` is the straight angle in the result's unit: pi or 1.
#pragma once

INLINE T in_unit(T radians, T straight) { return straight == 1 ? radians * (T)M_1_PI : radians; }

// Past this, asin(a) is pi/2 - 2 asin(sqrt((1 - a) / 2)). From here on the last arcsine is under 1/2, so that doubling
// its error does little harm.
INLINE bool is_steep(T x) { return ABS(x) > (T)0.57; }

// asin(|x|), or the last arcsine above.
INLINE T reduced_asin(T x, T straight) {
    T a = ABS(x), square = a * a;
    if (is_steep(x)) {
        square = fused(a, -0.5, 0.5);
        a = root(square);
    }
    return in_unit(fused(square * a, asin_polynomial(square), a), straight);
}

INLINE T arcsine(T x, T straight) {
    T reduced = reduced_asin(x, straight);
    return COPYSIGN(is_steep(x) ? fused(reduced, -2, straight / 2) : reduced, x);
}

INLINE T arccosine(T x, T straight) {
    T reduced = COPYSIGN(reduced_asin(x, straight), x);
    return fused(reduced, is_steep(x) ? 2 : -1, is_steep(x) ? (x < 0 ? straight : 0) : straight / 2);
}

BUILTIN T asin(T x) { return arcsine(x, M_PI); }
BUILTIN T acos(T x) { return arccosine(x, M_PI); }
BUILTIN T asinpi(T x) { return arcsine(x, 1); }
BUILTIN T acospi(T x) { return arccosine(x, 1); }

// The angle of a slope from 0 to 1, or of its reciprocal if `steep`.
INLINE T angle_of_slope(T slope, bool steep, T straight) {
    T square = slope * slope, angle = in_unit(fused(square * slope, atan_polynomial(square), slope), straight);
    if (straight == 1) return slope == 1 ? (T)0.25 : steep ? (T)0.5 - angle : angle;
    return steep ? fused(HALF_PI_FACTORS, -angle) : angle;
}

INLINE T arctangent(T x, T straight) {
    T a = ABS(x);
    bool steep = a > 1;
    // `reciprocal` in double precision cannot take infinity.
    T slope = steep ? reciprocal(BY_PRECISION(a, with_top_word(a, MIN(top_word(a), top_word(0x1p100))))) : a;
    return COPYSIGN(angle_of_slope(slope, steep, straight), x);
}

INLINE T direction(T y, T x, T straight) {
    bool steep = ABS(y) > ABS(x);
    T lesser = steep ? x : y, greater = steep ? y : x;
    const T far = power_of_two(BIAS - 20);
    if (UNLIKELY(!is_under(greater, far) | is_under(greater, 1 / far))) {
        // Two zeros or two infinities have no quotient.
        lesser = ABS(x) == ABS(y) ? (T)(y != 0) : any_quotient(lesser, greater);
        greater = 1;
    }
    T angle = angle_of_slope(quotient(ABS(lesser), ABS(greater)), steep, straight);
    T mirrored = straight == 1 ? 1 - angle : fused(PI_FACTORS, -angle);
    return COPYSIGN(top_word(x) < 0 ? mirrored : angle, y);
}

BUILTIN T atan(T x) { return arctangent(x, M_PI); }
BUILTIN T atanpi(T x) { return arctangent(x, 1); }
BUILTIN T atan2(T y, T x) { return direction(y, x, M_PI); }
BUILTIN T atan2pi(T y, T x) { return direction(y, x, 1); }

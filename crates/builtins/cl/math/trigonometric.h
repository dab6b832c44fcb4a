// Sines, cosines and tangents.
#pragma once

// Up to here, three parts of pi are enough to reduce an angle.
#define MODERATE_ANGLE BY_PRECISION(0x1p17f, 0x1p36)

// The sine and the cosine of a larger angle, or of NaN.
SLOW_PATH __attribute__((const)) double2 __ferrule_large_sincos(double x);
#if SINGLE
// Inline, the conversion of an angle that a sine and a cosine share would be hoisted into the usual path.
SLOW_PATH __attribute__((const)) Pair __ferrule_large_sincos(T x) {
    return CAST_2(__ferrule_large_sincos((double)x), Pair);
}
#endif

INLINE bool is_large(T x) { return UNLIKELY(!is_under(x, MODERATE_ANGLE)); }
INLINE Pair large_sincos(T x) { return __ferrule_large_sincos(x); }

// x - count unit pi, for a `unit` that is a power of two.
INLINE T less_turns(T x, T count, T unit) {
    return fused(count, -unit * PI_LOWEST, fused(count, -unit * PI_LOW, fused(count, -unit * PI_HIGH, x)));
}

// sin(x) from -pi/2 to pi/2, negated if the top bit of `word` is set. One long polynomial is quicker than a choice
// between two short ones, but its roundings could carry it a step past one.
INLINE T sin_of_half_turn(T x, int word) {
    T a = ABS(x), square = x * x;
    return flip_sign(fused_up_to_one(square * a, sin_wide_polynomial(square), a), top_word(x) ^ word);
}

INLINE T moderate_sin(T x) {
    T sum = fused(x, M_1_PI, ROUNDER);
    return sin_of_half_turn(less_turns(x, sum - ROUNDER, 1), rounded(sum) << 31);
}

// cos(x) is sin((n + 1/2) pi - x), negated for an odd `n`. The half turns are counted in fixed point, so that setting
// all bits of their fraction leaves them a known distance from the nearest n + 1/2.
INLINE T moderate_cos(T x) {
    const int point = BY_PRECISION(7, 16);
    const T origin = power_of_two(FRACTION_BITS - point), distance = (T)0.5 - power_of_two(-point);
    Bits turns = BITS_AS(Bits, fused(ABS(x), M_1_PI, origin));
    T middle = BITS_AS(T, turns | ((1 << point) - 1)) - (origin + distance);
    return sin_of_half_turn(less_turns(-ABS(x), -middle, 1), (int)turns << (31 - point));
}

BUILTIN T sin(T x) { return is_large(x) ? large_sincos(x).x : moderate_sin(x); }
BUILTIN T cos(T x) { return is_large(x) ? large_sincos(x).y : moderate_cos(x); }

// An angle, as a number of right angles and a rest of up to half of one either way.
typedef struct {
    int quadrant;
    T rest;
} Angle;

INLINE Angle from_radians(T x) {
    T sum = fused(x, M_2_PI, ROUNDER);
    return (Angle){rounded(sum), less_turns(x, sum - ROUNDER, 0.5)};
}

INLINE Angle from_half_turns(T x) {
    T folded = fused(RINT(x / 2), -2, x), sum = fused(folded, 2, ROUNDER);
    return (Angle){rounded(sum), fused(sum - ROUNDER, -0.5, folded) * (T)M_PI};
}

INLINE Pair sincos_of(Angle angle) {
    T x = angle.rest, square = x * x;
    // Adding zero to the cube makes the sum keep the sign of a zero `x`.
    T sine = fused(fused(square, x, 0), sin_polynomial(square), x), cosine = fused(cos_polynomial(square), square, 1);
    bool odd = angle.quadrant & 1;
    return (Pair)(flip_sign(odd ? cosine : sine, angle.quadrant << 30),
                  flip_sign(odd ? sine : cosine, (angle.quadrant + 1) << 30));
}

INLINE T tan_of(Angle angle) {
    T x = angle.rest, square = x * x, tangent = fused(square * x, tan_polynomial(square), x);
    return angle.quadrant & 1 ? reciprocal(-tangent) : tangent;
}

BUILTIN T sincos(T x, T *cosine) {
    Pair both = is_large(x) ? large_sincos(x) : sincos_of(from_radians(x));
    *cosine = both.y;
    return both.x;
}

BUILTIN T tan(T x) {
    if (is_large(x)) {
        Pair both = large_sincos(x);
        return quotient(both.x, both.y);
    }
    return tan_of(from_radians(x));
}

// Adding zero makes the zeros positive.
BUILTIN T sinpi(T x) { return flip_sign(sincos_of(from_half_turns(ABS(x))).x + 0, top_word(x)); }
BUILTIN T cospi(T x) { return sincos_of(from_half_turns(x)).y + 0; }

BUILTIN T tanpi(T x) {
    Angle angle = from_half_turns(ABS(x));
    T on_axis = flip_sign(angle.quadrant & 1 ? INFINITE : 0, angle.quadrant << 30);
    return flip_sign(angle.rest == 0 ? on_axis : tan_of(angle), top_word(x));
}

// Powers and roots.
#pragma once

// a^(y (1 + y_error)), for a positive, finite `a` and a finite `y`.
INLINE T ordinary_power(T a, T y, T y_error) {
    Pair log = extended_log2(a);
    return exp2_product(y, log.x, y_error == 0 ? log.y : fused(log.x, y_error, log.y), 0);
}

// a^y for the other magnitudes and exponents, where the result is zero, infinite or, with no limit to go to, NaN.
INLINE T extreme_power(T a, T y) {
    T growth = (a < 1 ? -1 : a > 1 ? 1 : NOT_A_NUMBER) * y;
    return growth > 0 ? INFINITE : growth < 0 ? 0 : NOT_A_NUMBER;
}

INLINE T magnitude_power(T a, T y, T y_error) {
    T power = ordinary_power(a, y, y_error);
    return has_exponent(a) & (ABS(y) < INFINITE) ? power : extreme_power(a, y);
}

INLINE bool is_odd(T y) { return ABS(fused(TRUNC(y / 2), -2, y)) == 1; }

BUILTIN T pow(T x, T y) {
    T a = ABS(x), power = ordinary_power(a, y, 0);
    if (UNLIKELY(!(is_ordinary(x) & (ABS(y) < INFINITE)))) {
        if (!(has_exponent(a) & (ABS(y) < INFINITE))) {
            power = (y == 0) | (x == 1) | ((a == 1) & (y == y)) ? 1 : extreme_power(a, y);
        } else if ((x < 0) & (TRUNC(y) != y)) {
            return NOT_A_NUMBER;
        }
        return is_odd(y) ? COPYSIGN(power, x) : power;
    }
    return power;
}

BUILTIN T powr(T x, T y) { return x < 0 ? NOT_A_NUMBER : magnitude_power(ABS(x), y, 0); }

BUILTIN T pown(T x, int n) {
    // Single precision cannot hold every `n`, but it can hold these two parts.
    T y = n, lost = BY_PRECISION(rough_quotient((T)(n & ~0xff) - y + (T)(n & 0xff), y), 0);
    return n == 0 ? 1 : flip_sign(magnitude_power(ABS(x), y, lost), top_word(x) & n << 31);
}

BUILTIN T rootn(T x, int n) {
    T y = reciprocal(n), power = magnitude_power(ABS(x), y, fused(-y, n, 1));
    return (n == 0) | ((x < 0) & ~n) ? NOT_A_NUMBER : flip_sign(power, top_word(x) & n << 31);
}

// a^(-1/3), to 15 bits for any positive float, and to 20 from 1/8 to 8.
INLINE float inverse_cube_root(float a) {
#ifdef FERRULE_CUDA
    return __nvvm_ex2_approx_ftz_f(__nvvm_lg2_approx_f(a) * (-1.0f / 3));
#else
    return exp2(log2(a) * (-1.0f / 3));
#endif
}

BUILTIN T cbrt(T x) {
    int third = 0;
    T a = ABS(x);
#if !SINGLE
    int exponent;
    a = significand(a, &exponent);
    third = exponent / 3;
    a = add_exponent(a, exponent - 3 * third);
#endif
    // The root is estimate (1 - error)^(-2/3).
    T r = inverse_cube_root(a), estimate = a * (r * r), error = fused(-estimate, r, 1);
    T series = BY_PRECISION((T)2 / 3, fused(error, 5.0 / 9, 2.0 / 3));
    T result = add_exponent(fused(estimate * error, series, estimate), third);
    return has_exponent(x) ? COPYSIGN(result, x) : x;
}

BUILTIN T hypot(T x, T y) {
    T a = ABS(x), b = ABS(y);
    // Brings the greater near one, with a factor whose reciprocal is normal too.
    int n = (MAX(top_word(a), top_word(b)) >> EXPONENT_SHIFT & ~1) - (BIAS - 1);
    T down = power_of_two(-MIN(n, BIAS - 1)), p = a * down, q = b * down;
    T length = root(fused(p, p, q * q)) * power_of_two(MIN(n, BIAS - 1));
    return (a == INFINITE) | (b == INFINITE) ? INFINITE : length;
}

// The evaluation of polynomials.
#pragma once

// Horner's rule on every `stride`-th coefficient from `first` on, of `count` in all.
INLINE T horner(T x, private const T *c, int count, int first, int stride) {
    int last = first + (count - 1 - first) / stride * stride;
    T sum = c[last];
    for (int i = last - stride; i >= first; i -= stride) sum = fused(sum, x, c[i]);
    return sum;
}

// The GPU hides a chain's latency behind other warps. The CPU needs several chains side by side, which meet before the
// two lowest terms, where the rounding errors count.
INLINE T polynomial(T x, private const T *c, int count) {
#ifdef FERRULE_CPU
    if (count >= 9) {
        T square = x * x, fourth = square * square, high;
        if (count >= 14) {
            T even = fused(horner(fourth, c, count, 4, 4), square, horner(fourth, c, count, 2, 4));
            T odd = fused(horner(fourth, c, count, 5, 4), square, horner(fourth, c, count, 3, 4));
            high = fused(odd, x, even);
        } else {
            high = fused(horner(square, c, count, 3, 2), x, horner(square, c, count, 2, 2));
        }
        return fused(fused(high, x, c[1]), x, c[0]);
    }
#endif
    return horner(x, c, count, 0, 1);
}

// Defines `NAME_polynomial`, given its coefficients from the constant term up.
#define POLYNOMIAL(name, ...)                                                                                          \
    INLINE T name##_polynomial(T x) {                                                                                  \
        T coefficients[] = {__VA_ARGS__};                                                                              \
        return polynomial(x, coefficients, sizeof coefficients / sizeof(T));                                           \
    }

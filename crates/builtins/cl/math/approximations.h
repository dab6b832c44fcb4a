// Each device's quickest way to quotients, roots and bounded sums.
//
// reciprocal(x), inverse_root(x)  Within 1 and 2 ulp, where `x` and the result are normal.
// quotient(a, b)                  All but correctly rounded, where `b` and its reciprocal are normal.
// rough_quotient(a, b)            The same within 2 ulp.
// any_quotient(a, b)              Within 2 ulp, for all operands.
// root(x)                         All but correctly rounded, where `x` is finite, and zero or above 2^-70.
// fused_up_to_one(a, b, c)        a b + c or one, whichever is less, where the sum is from zero to just over one.
#pragma once

#ifdef FERRULE_CUDA
#if SINGLE
INLINE T reciprocal(T x) { return __nvvm_rcp_approx_ftz_f(x); }
INLINE T inverse_root(T x) { return __nvvm_rsqrt_approx_ftz_f(x); }
INLINE T fused_up_to_one(T a, T b, T c) { return __nvvm_fma_rn_sat_f(a, b, c); }

// Both operands are scaled by a power of two near 1 / sqrt(|b|). That keeps the reciprocal normal, and as it lies
// between one and 1 / |b|, `a` leaves the normal numbers only if the quotient does.
INLINE T any_quotient(T a, T b) {
    T scale = BITS_AS(T, ((~top_word(b) & 0x7f000000) >> 1) + (63 << FRACTION_BITS));
    return a * scale * reciprocal(b * scale);
}

BUILTIN T sqrt(T x) { return __nvvm_sqrt_approx_f(x); }
BUILTIN T rsqrt(T x) { return __nvvm_rsqrt_approx_f(x); }
#else
double inverse_root_seed(double x) INTRINSIC("llvm.nvvm.rsqrt.approx.ftz.d");

// The hardware gives 20 bits, and a step of the third order triples them.
INLINE T reciprocal(T x) {
    T r = __nvvm_rcp_approx_ftz_d(x), error = fused(-x, r, 1);
    return fused(fused(error, error, error), r, r);
}

INLINE T inverse_root(T x) {
    T r = inverse_root_seed(x), error = fused(-x, r * r, 1);
    return fused(fused(error, 0.375, 0.5), error * r, r);
}

INLINE T any_quotient(T a, T b) { return a / b; }

INLINE T fused_up_to_one(T a, T b, T c) {
    T sum = fused(a, b, c);
    return is_under(sum, 1) ? sum : with_top_word(0, top_word(sum));
}

BUILTIN T sqrt(T x) { return SQRT(x); }
BUILTIN T rsqrt(T x) { return __nvvm_rsqrt_approx_d(x); }
#endif

INLINE T rough_quotient(T a, T b) { return a * reciprocal(b); }

INLINE T quotient(T a, T b) {
    T r = reciprocal(b), q = a * r;
    return fused(fused(-b, q, a), r, q);
}

INLINE T root(T x) {
    T r = inverse_root(x + (T)0x1p-100), s = x * r;
    return fused(fused(-s, s, x), r / 2, s);
}
#else
INLINE T reciprocal(T x) { return 1 / x; }
INLINE T inverse_root(T x) { return 1 / SQRT(x); }
INLINE T quotient(T a, T b) { return a / b; }
INLINE T rough_quotient(T a, T b) { return a / b; }
INLINE T any_quotient(T a, T b) { return a / b; }
INLINE T root(T x) { return SQRT(x); }
INLINE T fused_up_to_one(T a, T b, T c) { return fused(a, b, c) > 1 ? 1 : fused(a, b, c); }

BUILTIN T sqrt(T x) { return SQRT(x); }
BUILTIN T rsqrt(T x) { return 1 / SQRT(x); }
#endif

// Whether there are instructions for 2^x and log2(x).
#if defined(FERRULE_CUDA) && SINGLE
#define HARDWARE_EXP2 1
#else
#define HARDWARE_EXP2 0
#endif

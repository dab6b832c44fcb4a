// Each device's quickest way to quotients and roots.
//
// reciprocal(x), inverse_root(x)  Within 1 and 2 ulp, where `x` and the result are normal.
// quotient(a, b)                  All but correctly rounded, where `b` and its reciprocal are normal.
// rough_quotient(a, b)            The same within 2 ulp.
// any_quotient(a, b)              Within 2 ulp, for all operands.
// root(x)                         All but correctly rounded, where `x` is finite, and zero or above 2^-70.
#pragma once

#ifdef FERRULE_CUDA
#if SINGLE
float divide_full(float a, float b) INTRINSIC("llvm.nvvm.div.full");

INLINE T reciprocal(T x) { return __nvvm_rcp_approx_ftz_f(x); }
INLINE T inverse_root(T x) { return __nvvm_rsqrt_approx_ftz_f(x); }
INLINE T any_quotient(T a, T b) { return divide_full(a, b); }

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

BUILTIN T sqrt(T x) { return SQRT(x); }
BUILTIN T rsqrt(T x) { return 1 / SQRT(x); }
#endif

// Whether there are instructions for 2^x and log2(x).
#if defined(FERRULE_CUDA) && SINGLE
#define HARDWARE_EXP2 1
#else
#define HARDWARE_EXP2 0
#endif

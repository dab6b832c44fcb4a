// The quick forms of single precision: `native_`, `half_`, and those for `-cl-fast-relaxed-math`.
#pragma once

// On the GPU these are the special function unit's instructions, which take subnormal numbers for zero.
#ifdef FERRULE_CUDA
BUILTIN T native_sin(T x) { return __nvvm_sin_approx_ftz_f(x); }
BUILTIN T native_cos(T x) { return __nvvm_cos_approx_ftz_f(x); }
BUILTIN T native_tan(T x) { return rough_quotient(native_sin(x), native_cos(x)); }
BUILTIN T native_exp2(T x) { return __nvvm_ex2_approx_ftz_f(x); }
BUILTIN T native_log2(T x) { return __nvvm_lg2_approx_ftz_f(x); }
BUILTIN T native_log(T x) { return native_log2(x) * M_LN2_F; }
BUILTIN T native_log10(T x) { return native_log2(x) * LOG10_2; }
BUILTIN T native_sqrt(T x) { return __nvvm_sqrt_approx_ftz_f(x); }
#else
INLINE T without_turns(T x) {
    T turns = x * (T)(M_1_PI / 2);
    return (turns - RINT(turns)) * (T)(2 * M_PI);
}

// Takes off whole turns where there are too many to count. The GPU loses as much there.
INLINE T native_angle(T x) { return UNLIKELY(ABS(x) > MODERATE_ANGLE) ? without_turns(x) : x; }

BUILTIN T native_sin(T x) { return moderate_sin(native_angle(x)); }
BUILTIN T native_cos(T x) { return moderate_cos(native_angle(x)); }
BUILTIN T native_tan(T x) { return tan_of(from_radians(native_angle(x))); }
BUILTIN T native_exp2(T x) { return exp2(x); }
BUILTIN T native_log2(T x) { return log2(x); }
BUILTIN T native_log(T x) { return log(x); }
BUILTIN T native_log10(T x) { return log10(x); }
BUILTIN T native_sqrt(T x) { return sqrt(x); }
#endif

BUILTIN T native_exp(T x) { return native_exp2(x * M_LOG2E_F); }
BUILTIN T native_exp10(T x) { return native_exp2(x * LOG2_10_HIGH); }
BUILTIN T native_powr(T x, T y) { return native_exp2(y * native_log2(x)); }
BUILTIN T native_recip(T x) { return reciprocal(x); }
BUILTIN T native_rsqrt(T x) { return inverse_root(x); }
BUILTIN T native_divide(T x, T y) { return rough_quotient(x, y); }

#define SAME_1(name, as)                                                                                               \
    BUILTIN T name(T x) { return as(x); }
#define SAME_2(name, as)                                                                                               \
    BUILTIN T name(T x, T y) { return as(x, y); }

// These have a relative bound, which the hardware's sines and logarithms miss near their zeros.
SAME_1(half_sin, sin)
SAME_1(half_cos, cos)
SAME_1(half_tan, tan)
SAME_1(half_log, log)
SAME_1(half_log2, log2)
SAME_1(half_log10, log10)
SAME_2(half_powr, powr)
SAME_2(half_divide, any_quotient)
SAME_1(half_exp, native_exp)
SAME_1(half_exp2, native_exp2)
SAME_1(half_exp10, native_exp10)
SAME_1(half_recip, native_recip)
SAME_1(half_rsqrt, native_rsqrt)
SAME_1(half_sqrt, native_sqrt)

SAME_1(__relaxed_sin, native_sin)
SAME_1(__relaxed_cos, native_cos)
SAME_1(__relaxed_tan, native_tan)
SAME_1(__relaxed_exp, native_exp)
SAME_1(__relaxed_exp2, native_exp2)
SAME_1(__relaxed_exp10, native_exp10)
SAME_1(__relaxed_log, native_log)
SAME_1(__relaxed_log2, native_log2)
SAME_1(__relaxed_log10, native_log10)
SAME_1(__relaxed_sqrt, native_sqrt)
SAME_1(__relaxed_rsqrt, native_rsqrt)
SAME_2(__relaxed_powr, native_powr)

BUILTIN T __relaxed_sincos(T x, T *cosine) {
    *cosine = native_cos(x);
    return native_sin(x);
}

BUILTIN T __relaxed_pow(T x, T y) {
    // A negative `x` has a result only for a whole `y` up to 2^24, whose parity is then the last bit of this.
    T whole = ABS(y) < 0x1p23f ? ABS(y) + 0x1p23f : y;
    return y == 0 ? 1 : flip_sign(native_powr(ABS(x), y), top_word(x) & top_word(whole) << 31);
}

// For `-cl-fp32-correctly-rounded-divide-sqrt`.
SAME_1(__correct_sqrt, SQRT)

// For `-cl-denorms-are-zero`. These are the exact functions' instructions, without the scaling of subnormal numbers.
SAME_1(__flushing_exp2, native_exp2)
SAME_1(__flushing_rsqrt, native_rsqrt)
SAME_1(__flushing_sqrt, native_sqrt)

// The operator `/`, where that need not be correctly rounded.
SAME_2(__ferrule_divide, any_quotient)

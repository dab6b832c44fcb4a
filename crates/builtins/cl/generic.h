// Macros that write a function once for many types.
//
// A macro that defines a function takes a width `N` (nothing for a scalar) and an element type `T`, so that `T##N` is
// the whole type.
#pragma once

#define EACH_VECTOR(M, ...) M(2, __VA_ARGS__) M(3, __VA_ARGS__) M(4, __VA_ARGS__) M(8, __VA_ARGS__) M(16, __VA_ARGS__)
#define EACH_WIDTH(M, ...) M(, __VA_ARGS__) EACH_VECTOR(M, __VA_ARGS__)

// These pass each type with the signed and the unsigned integer of its size: `M(..., T, S, U)`.
#define EACH_SIGNED(M, ...)                                                                                            \
    M(__VA_ARGS__, char, char, uchar) M(__VA_ARGS__, short, short, ushort)                                             \
    M(__VA_ARGS__, int, int, uint) M(__VA_ARGS__, long, long, ulong)
#define EACH_UNSIGNED(M, ...)                                                                                          \
    M(__VA_ARGS__, uchar, char, uchar) M(__VA_ARGS__, ushort, short, ushort)                                           \
    M(__VA_ARGS__, uint, int, uint) M(__VA_ARGS__, ulong, long, ulong)
#define EACH_INTEGER(M, ...) EACH_SIGNED(M, __VA_ARGS__) EACH_UNSIGNED(M, __VA_ARGS__)
#define EACH_FLOAT(M, ...)                                                                                             \
    M(__VA_ARGS__, half, short, ushort) M(__VA_ARGS__, float, int, uint) M(__VA_ARGS__, double, long, ulong)
#define EACH_TYPE(M, ...) EACH_INTEGER(M, __VA_ARGS__) EACH_FLOAT(M, __VA_ARGS__)
// `EACH_TYPE(SCALAR, M)` is `M(T, S, U)` for each type, as `EACH_TYPE(EACH_WIDTH, M)` is `M(N, T, S, U)`.
#define SCALAR(M, ...) M(__VA_ARGS__)

// Private pointers have the symbols of generic ones, so a function for `generic` serves both.
#define EACH_WRITABLE_SPACE(M, ...) M(global, __VA_ARGS__) M(local, __VA_ARGS__) M(generic, __VA_ARGS__)
#define EACH_SPACE(M, ...) EACH_WRITABLE_SPACE(M, __VA_ARGS__) M(constant, __VA_ARGS__)

// The suffix of each rounding mode, and none for the default.
#define EACH_MODE(M, ...)                                                                                              \
    M(, __VA_ARGS__) M(_rte, __VA_ARGS__) M(_rtz, __VA_ARGS__) M(_rtp, __VA_ARGS__) M(_rtn, __VA_ARGS__)

// `M(0, ...), M(1, ...)` and so on, for each element of a vector.
#define LANES2(M, ...) M(0, __VA_ARGS__), M(1, __VA_ARGS__)
#define LANES3(M, ...) LANES2(M, __VA_ARGS__), M(2, __VA_ARGS__)
#define LANES4(M, ...) LANES3(M, __VA_ARGS__), M(3, __VA_ARGS__)
#define LANES8(M, ...)                                                                                                 \
    LANES4(M, __VA_ARGS__), M(4, __VA_ARGS__), M(5, __VA_ARGS__), M(6, __VA_ARGS__), M(7, __VA_ARGS__)
#define LANES16(M, ...)                                                                                                \
    LANES8(M, __VA_ARGS__), M(8, __VA_ARGS__), M(9, __VA_ARGS__), M(10, __VA_ARGS__), M(11, __VA_ARGS__),              \
        M(12, __VA_ARGS__), M(13, __VA_ARGS__), M(14, __VA_ARGS__), M(15, __VA_ARGS__)

// The vector forms of a scalar function `R f(A, B, C)`.
#define LANE_1(i, f) f(a[i])
#define LANE_2(i, f) f(a[i], b[i])
#define LANE_3(i, f) f(a[i], b[i], c[i])
#define BY_LANE_1(N, R, f, A)                                                                                          \
    BUILTIN R##N f(A##N a) { return (R##N)(LANES##N(LANE_1, f)); }
#define BY_LANE_2(N, R, f, A, B)                                                                                       \
    BUILTIN R##N f(A##N a, B##N b) { return (R##N)(LANES##N(LANE_2, f)); }
#define BY_LANE_3(N, R, f, A, B, C)                                                                                    \
    BUILTIN R##N f(A##N a, B##N b, C##N c) { return (R##N)(LANES##N(LANE_3, f)); }

// Converts each element, as a cast converts a scalar.
#define CAST(N, T, x) CAST_##N(x, T##N)
#define CAST_(x, T) ((T)(x))
#define CAST_2 __builtin_convertvector
#define CAST_3 __builtin_convertvector
#define CAST_4 __builtin_convertvector
#define CAST_8 __builtin_convertvector
#define CAST_16 __builtin_convertvector

#define BITS_AS(T, x) __builtin_astype(x, T)
#define BIT_SIZE(T) (8 * (int)sizeof(T))

// The least and the greatest value of each type: `LEAST_##T`.
#define LEAST_char CHAR_MIN
#define LEAST_uchar 0
#define LEAST_short SHRT_MIN
#define LEAST_ushort 0
#define LEAST_int INT_MIN
#define LEAST_uint 0
#define LEAST_long LONG_MIN
#define LEAST_ulong 0
#define LEAST_half (-INFINITY)
#define LEAST_float (-INFINITY)
#define LEAST_double (-INFINITY)
#define GREATEST_char CHAR_MAX
#define GREATEST_uchar UCHAR_MAX
#define GREATEST_short SHRT_MAX
#define GREATEST_ushort USHRT_MAX
#define GREATEST_int INT_MAX
#define GREATEST_uint UINT_MAX
#define GREATEST_long LONG_MAX
#define GREATEST_ulong ULONG_MAX
#define GREATEST_half INFINITY
#define GREATEST_float INFINITY
#define GREATEST_double INFINITY

// Operations that LLVM has for every width. Using them spares a kernel the pieces of the builtins of the same names.
#define ABS __builtin_elementwise_abs
#define COPYSIGN __builtin_elementwise_copysign
#define FMA __builtin_elementwise_fma
#define MAX __builtin_elementwise_max
#define MIN __builtin_elementwise_min
#define CEIL __builtin_elementwise_ceil
#define FLOOR __builtin_elementwise_floor
#define RINT __builtin_elementwise_rint
#define TRUNC __builtin_elementwise_trunc
#define SQRT __builtin_elementwise_sqrt

#ifdef FERRULE_CUDA
#define FMAX __builtin_elementwise_maxnum
#define FMIN __builtin_elementwise_minnum
#else
// On x86 LLVM makes the same code of these for float and double, and library calls for half.
#define FMAX(x, y) NUMBER_OF(x, <, y)
#define FMIN(x, y) NUMBER_OF(x, >, y)
#define NUMBER_OF(x, loses_to, y)                                                                                      \
    ({                                                                                                                 \
        __auto_type first_ = (x);                                                                                      \
        __auto_type second_ = (y);                                                                                     \
        (first_ loses_to second_) | (first_ != first_) ? second_ : first_;                                             \
    })
#endif

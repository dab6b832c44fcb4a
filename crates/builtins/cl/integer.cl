// Integer functions, extended bit operations and integer dot products.

#include "base.h"

#define INTEGER(N, T, S, U)                                                                                            \
    BUILTIN T##N max(T##N x, T##N y) { return MAX(x, y); }                                                             \
    BUILTIN T##N min(T##N x, T##N y) { return MIN(x, y); }                                                             \
    BUILTIN T##N clamp(T##N x, T##N least, T##N most) { return MIN(MAX(x, least), most); }                             \
    BUILTIN U##N abs_diff(T##N x, T##N y) { return BITS_AS(U##N, (T##N)(MAX(x, y) - MIN(x, y))); }                     \
    BUILTIN U##N abs(T##N x) { return BITS_AS(U##N, (T##N)(LEAST_##T < 0 ? MAX(x, (T##N)(-x)) : x)); }                 \
    BUILTIN T##N add_sat(T##N x, T##N y) { return __builtin_elementwise_add_sat(x, y); }                               \
    BUILTIN T##N sub_sat(T##N x, T##N y) { return __builtin_elementwise_sub_sat(x, y); }                               \
    BUILTIN T##N hadd(T##N x, T##N y) { return (x & y) + ((x ^ y) >> 1); }                                             \
    BUILTIN T##N rhadd(T##N x, T##N y) { return (x | y) - ((x ^ y) >> 1); }                                            \
    BUILTIN T##N clz(T##N x) { return __builtin_elementwise_clzg(x, (T##N)((T)BIT_SIZE(T))); }                         \
    BUILTIN T##N ctz(T##N x) { return __builtin_elementwise_ctzg(x, (T##N)((T)BIT_SIZE(T))); }                         \
    BUILTIN T##N popcount(T##N x) { return __builtin_elementwise_popcount(x); }                                        \
    BUILTIN T##N rotate(T##N x, T##N by) { return __builtin_elementwise_fshl(x, x, by); }                              \
    BUILTIN T##N bit_reverse(T##N x) { return __builtin_elementwise_bitreverse(x); }
EACH_INTEGER(EACH_WIDTH, INTEGER)

#define SCALAR_BOUNDS(N, T, S, U)                                                                                      \
    BUILTIN T##N max(T##N x, T y) { return max(x, (T##N)y); }                                                          \
    BUILTIN T##N min(T##N x, T y) { return min(x, (T##N)y); }                                                          \
    BUILTIN T##N clamp(T##N x, T least, T most) { return clamp(x, (T##N)least, (T##N)most); }
EACH_INTEGER(EACH_VECTOR, SCALAR_BOUNDS)

// `W` is twice as wide as `T`.
#define WIDE_PRODUCT(T, W)                                                                                             \
    BUILTIN T mul_hi(T x, T y) { return (W)x * y >> BIT_SIZE(T); }                                                     \
    BUILTIN T mad_hi(T x, T y, T z) { return mul_hi(x, y) + z; }                                                       \
    LONG_BUILTIN T mad_sat(T x, T y, T z) { return MIN(MAX((W)((W)x * y + z), (W)LEAST_##T), (W)GREATEST_##T); }       \
    EACH_VECTOR(BY_LANE_2, T, mul_hi, T, T)                                                                            \
    EACH_VECTOR(BY_LANE_3, T, mad_hi, T, T, T)                                                                         \
    EACH_VECTOR(BY_LANE_3, T, mad_sat, T, T, T)
WIDE_PRODUCT(char, short)
WIDE_PRODUCT(uchar, ushort)
WIDE_PRODUCT(short, int)
WIDE_PRODUCT(ushort, uint)
WIDE_PRODUCT(int, long)
WIDE_PRODUCT(uint, ulong)
WIDE_PRODUCT(long, __int128)
WIDE_PRODUCT(ulong, unsigned __int128)

#define UPSAMPLE(N, W, T, U)                                                                                           \
    BUILTIN W##N upsample(T##N high, U##N low) { return CAST(N, W, high) << BIT_SIZE(T) | CAST(N, W, low); }
EACH_WIDTH(UPSAMPLE, short, char, uchar)
EACH_WIDTH(UPSAMPLE, ushort, uchar, uchar)
EACH_WIDTH(UPSAMPLE, int, short, ushort)
EACH_WIDTH(UPSAMPLE, uint, ushort, ushort)
EACH_WIDTH(UPSAMPLE, long, int, uint)
EACH_WIDTH(UPSAMPLE, ulong, uint, uint)

// Neither device multiplies 24 bits faster than 32, and wider operands may give any result.
#define PRODUCT_24(N, T)                                                                                               \
    BUILTIN T##N mul24(T##N x, T##N y) { return x * y; }                                                               \
    BUILTIN T##N mad24(T##N x, T##N y, T##N z) { return x * y + z; }
EACH_WIDTH(PRODUCT_24, int)
EACH_WIDTH(PRODUCT_24, uint)

// Shifts count modulo the size of their operand, so an empty field is a case of its own.
#define BIT_FIELDS(N, T, S, U)                                                                                         \
    BUILTIN T##N bitfield_insert(T##N base, T##N field, uint offset, uint count) {                                     \
        T mask = count == 0 ? 0 : (U)GREATEST_##U >> (BIT_SIZE(T) - count) << offset;                                  \
        return (base & (T)~mask) | (field << (T)offset & mask);                                                        \
    }                                                                                                                  \
    BUILTIN S##N bitfield_extract_signed(T##N base, uint offset, uint count) { EXTRACT(N, S); }                        \
    BUILTIN U##N bitfield_extract_unsigned(T##N base, uint offset, uint count) { EXTRACT(N, U); }
#define EXTRACT(N, R)                                                                                                  \
    R##N at_top = BITS_AS(R##N, base) << (R)(BIT_SIZE(R) - offset - count);                                            \
    return count == 0 ? (R##N)0 : at_top >> (R)(BIT_SIZE(R) - count)
EACH_INTEGER(EACH_WIDTH, BIT_FIELDS)

#ifdef FERRULE_CUDA
#define PACKED_DOT(signs, R, A, B, instruction)                                                                        \
    R dp4a_##signs(uint a, uint b, R sum) INTRINSIC("llvm.nvvm.idp4a." instruction);                                   \
    BUILTIN R dot_4x8packed_##signs##_##R(uint a, uint b) { return dp4a_##signs(a, b, 0); }
#else
#define PACKED_DOT(signs, R, A, B, instruction)                                                                        \
    BUILTIN R dot_4x8packed_##signs##_##R(uint a, uint b) {                                                            \
        R sum = 0;                                                                                                     \
        for (int bit = 0; bit < 32; bit += 8) sum += (A)(a >> bit) * (B)(b >> bit);                                    \
        return sum;                                                                                                    \
    }
#endif

#define INTEGER_DOT(signs, R, A, B, instruction)                                                                       \
    PACKED_DOT(signs, R, A, B, instruction)                                                                            \
    BUILTIN R dot(A##4 a, B##4 b) { return dot_4x8packed_##signs##_##R(BITS_AS(uint, a), BITS_AS(uint, b)); }          \
    BUILTIN R dot_acc_sat(A##4 a, B##4 b, R sum) { return add_sat(dot(a, b), sum); }                                   \
    BUILTIN R dot_acc_sat_4x8packed_##signs##_##R(uint a, uint b, R sum) {                                             \
        return add_sat(dot_4x8packed_##signs##_##R(a, b), sum);                                                        \
    }
INTEGER_DOT(uu, uint, uchar, uchar, "u.u")
INTEGER_DOT(ss, int, char, char, "s.s")
INTEGER_DOT(us, int, uchar, char, "u.s")
INTEGER_DOT(su, int, char, uchar, "s.u")

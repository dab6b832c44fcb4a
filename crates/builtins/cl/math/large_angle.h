// Payne and Hanek's reduction, for the large angles of both precisions.
#pragma once

// 32 bits of 2 / pi, from `bit` bits into its table, whose words each have their high half second.
INLINE uint two_over_pi_at(uint bit) {
    constant uint *halves = (constant uint *)TWO_OVER_PI;
    return __builtin_elementwise_fshl(halves[(bit / 32) ^ 1], halves[(bit / 32 + 1) ^ 1], bit);
}

SLOW_PATH double2 __ferrule_large_sincos(double x) {
    if (!(ABS(x) < INFINITE)) return NOT_A_NUMBER;
    // |x| is whole 2^exponent. Bits of 2 / pi before `bit` only add whole turns, and the product with the next 192 is
    // in right angles, with two bits before the point.
    int exponent = (top_word(ABS(x)) >> EXPONENT_SHIFT) - BIAS - FRACTION_BITS;
    ulong whole = (BITS_AS(ulong, x) & ((1ul << FRACTION_BITS) - 1)) | 1ul << FRACTION_BITS;
    uint bit = exponent + 62;
    ulong carried = 0, low = 0, high = 0;
    // Unrolled, this would need more registers than most kernels that call it, and so fewer of their threads would fit.
#pragma nounroll
    for (int word = 5; word >= 0; word--) {
        ulong factor = two_over_pi_at(bit + 32 * word), product = (uint)whole * factor + (uint)carried;
        carried = (whole >> 32) * factor + (carried >> 32) + (product >> 32);
        low = low >> 32 | high << 32, high = high >> 32 | product << 32;
    }

    int quadrant = (high + (1ul << 61)) >> 62;
    long first = high << 2 | low >> 62;
    // The fraction in three parts that each convert exactly, or are too small for it to matter.
    double rest = (double)(first >> 32) * 0x1p-32 + (double)(uint)first * 0x1p-64 + (double)(low << 2) * 0x1p-128;
    double2 both = sincos_of((Angle){quadrant, fused(rest, PI_HIGH / 2, rest * (PI_LOW / 2))});
    return (double2)(flip_sign(both.x, top_word(x)), both.y);
}

// One pixel, between its bytes and its channels.

#include "image/form.h"

INLINE ulong pixel_offset(Image image, uint x, uint y, uint z) {
    const Descriptor *d = descriptor(image);
    return z * d->slice_pitch + (ulong)y * d->row_pitch + ((ulong)x << log_pixel_size(image));
}

INLINE uint first_bit(Image image, uint channel) {
    return (channel > 0 ? bits_of(image, 0) : 0) + (channel > 1 ? bits_of(image, 1) : 0) +
           (channel > 2 ? bits_of(image, 2) : 0);
}

INLINE uint ones(uint bits) { return (1ul << bits) - 1; }

// `x / greatest`, with a reciprocal in two parts so that it rounds as the quotient does.
INLINE float fraction(float x, float greatest) {
    if (__ferrule_architecture() == 2) return x / greatest;
    float high = 1 / greatest, low = FMA(-high, greatest, 1.0f) / greatest;
    return FMA(x, high, x * low);
}

#ifdef FERRULE_CUDA
// The same for a byte of a word, in two instructions. Twice over, it becomes the low 16 bits of 2^23, and is scaled
// by the reciprocal of 65535, which is good to 32 bits. Every such quotient rounds upwards.
INLINE float fraction_of_byte(uint word, uint byte) {
    float biased = as_float(__nvvm_prmt(word, as_uint(0x1p23f), 0x7400 | 0x11 * byte));
    return __nvvm_fma_rp_f(biased, 0x1.0001p-16f, -0x1.0001p7f);
}
#endif

DEFERRED float __image_from_srgb(float x) { return x <= 0.04045f ? x / 12.92f : powr((x + 0.055f) / 1.055f, 2.4f); }
DEFERRED float __image_to_srgb(float x) { return x < 0.0031308f ? x * 12.92f : 1.055f * powr(x, 1 / 2.4f) - 0.055f; }

// The fourth channel of an sRGB format is alpha, which is linear.
INLINE bool is_srgb(Image image, uint channel) { return number_of(image) == SRGB && channel < 3; }

DEFERRED uint __image_decode(Image image, uint channel, uint4 words) {
    uint bits = bits_of(image, channel), first = first_bit(image, channel);
    if (bits == 0) return 0;
    uint field = words[first / 32] >> first % 32 & ones(bits);
    int signed_field = (int)(field << 32 - bits) >> 32 - bits;
    switch (number_of(image)) {
    case UNSIGNED: return field;
    case SIGNED: return signed_field;
    case FLOAT: return bits == 32 ? field : as_uint((float)as_half((ushort)field));
    case SNORM: return as_uint(fraction(MAX(signed_field, -(int)ones(bits - 1)), ones(bits - 1)));
    default:;
        float value = fraction((int)field, ones(bits));
#ifdef FERRULE_CUDA
        if (bits == 8) value = fraction_of_byte(words.x, first / 8);
#endif
        return as_uint(is_srgb(image, channel) ? __image_from_srgb(value) : value);
    }
}

#define LOAD(space, address)                                                                                           \
    (size == 4   ? *(space uint4 *)(address)                                                                           \
     : size == 3 ? (uint4)(*(space uint2 *)(address), 0, 0)                                                            \
                 : (uint4)(size == 2 ? *(space uint *)(address) : size == 1 ? *(space ushort *)(address) : *(address), \
                           0, 0, 0))

// The stored channels of a pixel within the image.
DEFERRED uint4 __image_load(Image image, int x, int y, int z) {
    const Descriptor *d = descriptor(image);
    ulong offset = pixel_offset(image, x, y, z);
    uint size = log_pixel_size(image);
    uint4 words =
        is_read_only(image) ? LOAD(constant, d->unchanging_pixels + offset) : LOAD(global, d->pixels + offset);
#define DECODE(channel, words) __image_decode(image, channel, words)
    return (uint4)(LANES4(DECODE, words));
}

INLINE uint encode(Image image, uint channel, uint value) {
    uint bits = bits_of(image, channel);
    float x = as_float(value);
    int most = ones(bits - 1);
    switch (number_of(image)) {
    case UNSIGNED: return MIN(value, ones(bits));
    case SIGNED: return MIN(MAX((int)value, -most - 1), most) & ones(bits);
    case FLOAT: return bits == 32 ? value : as_ushort((half)x);
    case SNORM: return (int)RINT((x == x ? FMIN(FMAX(x, -1.0f), 1.0f) : 0) * most) & ones(bits);
    default:
        x = FMIN(FMAX(x, 0.0f), 1.0f);
        return (int)RINT((is_srgb(image, channel) ? __image_to_srgb(x) : x) * ones(bits));
    }
}

// Adds to a pixel's words the channel that holds the first component which is read from it.
DEFERRED uint4 __image_encode(Image image, uint channel, uint4 colour, uint4 words) {
    if (bits_of(image, channel) == 0) return words;
#define IF_FROM(component) source_of(image, component) == channel ? colour[component]
    uint value = IF_FROM(0) : IF_FROM(1) : IF_FROM(2) : colour.w;
    uint first = first_bit(image, channel);
    words[first / 32] |= encode(image, channel, value) << first % 32;
    return words;
}

// A write outside the image is dropped.
DEFERRED void __image_store(Image image, int x, int y, int z, uint4 colour) {
    const Descriptor *d = descriptor(image);
    if (x > d->width - 1u | y > d->height - 1u | z > d->depth - 1u) return;
    uint4 words = __image_encode(image, 1, colour, __image_encode(image, 0, colour, 0));
    words = __image_encode(image, 3, colour, __image_encode(image, 2, colour, words));
    global uchar *address = d->pixels + pixel_offset(image, x, y, z);
    switch (log_pixel_size(image)) {
    case 0: *address = words.x; break;
    case 1: *(global ushort *)address = words.x; break;
    case 2: *(global uint *)address = words.x; break;
    case 3: *(global uint2 *)address = words.xy; break;
    default: *(global uint4 *)address = words;
    }
}

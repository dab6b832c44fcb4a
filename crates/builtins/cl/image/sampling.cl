// Addressing and filtering. No coordinate, not even a NaN, leads outside the image's memory.

#include "image/form.h"

INLINE uint addressing(Sampler sampler) { return sampler & 0xe; }
INLINE bool is_normalized(Sampler sampler) { return sampler & CLK_NORMALIZED_COORDS_TRUE; }
INLINE bool has_border(Sampler sampler) { return addressing(sampler) == CLK_ADDRESS_CLAMP; }
// The two modes that repeat are defined only for normalised coordinates. Otherwise they clamp to the edge.
INLINE bool repeats(Sampler sampler) { return is_normalized(sampler) && addressing(sampler) == CLK_ADDRESS_REPEAT; }
INLINE bool mirrors(Sampler sampler) {
    return is_normalized(sampler) && addressing(sampler) == CLK_ADDRESS_MIRRORED_REPEAT;
}

INLINE int within(int index, int size) { return MAX(MIN(index, size - 1), 0); }
// The index of a coordinate that is a whole number. All that are far outside are alike.
INLINE int index_of(float whole) {
#ifdef FERRULE_CUDA
    return __nvvm_f2i_rz(whole);
#else
    return FMIN(FMAX(whole, -0x1p30f), 0x1p30f);
#endif
}

// Arranges the stored channels. Channels of zero give the border's colour.
INLINE uint4 colour_of(Image image, uint4 channels) {
    uint one = is_integer(image) ? 1 : as_uint(1.0f);
#define COMPONENT(i, channels)                                                                                         \
    source_of(image, i) == ONE ? one : source_of(image, i) == ZERO ? 0 : channels[source_of(image, i) & 3]
    return (uint4)(LANES4(COMPONENT, channels));
}

#ifdef FERRULE_CUDA
// A texture converts normalised integers for nothing. Loads are faster where converting is cheap, and a volume would
// need its copy in tiles.
INLINE bool reads_by_texture(Image image, enum Shape shape) {
    bool is_cheap = number_of(image) == FLOAT || number_of(image) == UNORM && bits_of(image, 0) == 8;
    return has_textures(image) && !is_cheap && shape != VOLUME;
}

// Signed normalised integers can fall outside the precision that the Khronos tests ask for: 8 bits because -128 is
// filtered as less than -1, and 16 where the errors of three weights add up.
INLINE bool filters_by_texture(Image image, enum Shape shape) {
    return has_textures(image) && (number_of(image) != SNORM || bits_of(image, 0) > 8 && shape != VOLUME);
}

INLINE uint4 through(Image image, enum Texture texture, enum Shape shape, float x, float y, float z) {
    uint offset = offset_of(image) + __builtin_offsetof(Descriptor, textures) + sizeof(ulong) * texture;
    float4 channels = __ferrule_texture(offset, shape == VOLUME ? 3 : 2, x, shape == LINE ? 0.5f : y, z);
    return colour_of(image, as_uint4(channels));
}

INLINE uint4 nearest_through(Image image, Sampler sampler, enum Shape shape, float x, float y) {
    return through(image, has_border(sampler) ? NEAREST_BORDER : NEAREST_EDGE, shape, x, y, 0);
}
#endif

// The stored channels at any index.
DEFERRED uint4 __image_texel(Image image, Sampler sampler, enum Shape shape, int x, int y, int z) {
    const Descriptor *d = descriptor(image);
    int column = within(x, d->width), row = axes(shape) >= PLANE ? within(y, d->height) : 0;
    int slice = shape >= VOLUME ? within(z, d->depth) : 0;
    uint4 channels = __image_load(image, column, row, slice);
    bool outside = column != x | row != y | (shape == VOLUME & slice != z);
    return has_border(sampler) & outside ? 0 : channels;
}

DEFERRED uint4 __image_read(Image image, Sampler sampler, enum Shape shape, int x, int y, int z) {
#ifdef FERRULE_CUDA
    if (reads_by_texture(image, shape)) return nearest_through(image, sampler, shape, x, y);
#endif
    return colour_of(image, __image_texel(image, sampler, shape, x, y, z));
}

// A coordinate in pixels, within the image if the sampler repeats or mirrors.
INLINE float in_pixels(Sampler sampler, float s, int size) {
    if (repeats(sampler)) s -= FLOOR(s);
    if (mirrors(sampler)) s = ABS(s - 2 * RINT(s / 2));
    return is_normalized(sampler) ? s * size : s;
}

INLINE int wrapped(Sampler sampler, int index, int size) {
    return !repeats(sampler) ? index : index < 0 ? index + size : index >= size ? index - size : index;
}

INLINE int nearest(Sampler sampler, float s, int size) {
    return wrapped(sampler, index_of(FLOOR(in_pixels(sampler, s, size))), size);
}

// The two pixels around a coordinate, and the weight of the second.
typedef struct {
    int low, high;
    float weight;
} Span;

INLINE Span span(Sampler sampler, float s, int size) {
    float centred = in_pixels(sampler, s, size) - 0.5f, whole = FLOOR(centred);
    int low = MIN(index_of(whole), size);
    return (Span){wrapped(sampler, low, size), wrapped(sampler, low + 1, size), centred - whole};
}

// The difference keeps a flat area exactly flat, but that of two floats may overflow.
INLINE float4 blend(Image image, float4 low, float4 high, float weight) {
    bool is_float = number_of(image) == FLOAT;
    float4 scaled = is_float ? high : high - low, rest = is_float ? (1 - weight) * low : low;
    return __ferrule_architecture() == 2 ? weight * scaled + rest : FMA((float4)weight, scaled, rest);
}

INLINE float4 in_row(Image image, Sampler sampler, enum Shape shape, Span x, int y, int z) {
    return blend(image, as_float4(__image_texel(image, sampler, shape, x.low, y, z)),
                 as_float4(__image_texel(image, sampler, shape, x.high, y, z)), x.weight);
}

INLINE float4 in_slice(Image image, Sampler sampler, enum Shape shape, Span x, Span y, int z) {
    float4 top = in_row(image, sampler, shape, x, y.low, z), bottom = in_row(image, sampler, shape, x, y.high, z);
    return blend(image, top, bottom, y.weight);
}

DEFERRED uint4 __image_sample(Image image, Sampler sampler, enum Shape shape, float x, float y, float z) {
    const Descriptor *d = descriptor(image);
    bool is_linear = sampler & CLK_FILTER_LINEAR && !is_integer(image);
#ifdef FERRULE_CUDA
    if (is_linear ? filters_by_texture(image, shape) : reads_by_texture(image, shape) && !repeats(sampler)) {
        if (repeats(sampler)) return through(image, LINEAR_REPEAT, shape, x, y, z);
        float u = in_pixels(sampler, x, d->width), v = in_pixels(sampler, y, d->height);
        if (!is_linear) return nearest_through(image, sampler, shape, u, v);
        float w = shape == VOLUME ? in_pixels(sampler, z, d->depth) : 0;
        return through(image, has_border(sampler) ? LINEAR_BORDER : LINEAR_EDGE, shape, u, v, w);
    }
#endif
    int layer = is_layered(shape) ? index_of(RINT(z)) : 0;
    if (!is_linear) {
        int row = axes(shape) >= PLANE ? nearest(sampler, y, d->height) : 0;
        int slice = shape == VOLUME ? nearest(sampler, z, d->depth) : layer;
        return __image_read(image, sampler, shape, nearest(sampler, x, d->width), row, slice);
    }
    Span across = span(sampler, x, d->width);
    if (axes(shape) == LINE) return colour_of(image, as_uint4(in_row(image, sampler, shape, across, 0, layer)));
    Span down = span(sampler, y, d->height);
    if (axes(shape) == PLANE) return colour_of(image, as_uint4(in_slice(image, sampler, shape, across, down, layer)));
    Span deep = span(sampler, z, d->depth);
    float4 front = in_slice(image, sampler, shape, across, down, deep.low);
    float4 back = in_slice(image, sampler, shape, across, down, deep.high);
    return colour_of(image, as_uint4(blend(image, front, back, deep.weight)));
}

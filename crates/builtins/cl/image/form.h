// What the library knows of an image. All of it is the twin of `ferrule_format::image`.
//
// A kernel is compiled for the forms of its images and samplers, so a handle is a constant, and so is every test of
// one. The functions marked `DEFERRED` stay calls until then, and only the paths that are taken get copied.
#pragma once

#include "primitives.h"

// An image's form, above the offset of its descriptor in the argument block.
typedef ulong Image;
// The `CLK_` bits of a sampler.
typedef uint Sampler;
#define HANDLE(object) __builtin_astype(object, ulong)

enum Texture { NEAREST_EDGE, NEAREST_BORDER, LINEAR_EDGE, LINEAR_BORDER, LINEAR_REPEAT, TEXTURES };

typedef struct {
    union {
        global uchar *pixels;
        constant uchar *unchanging_pixels;
    };
    ulong slice_pitch;
    uint row_pitch;
    // The layers of an array are its depth.
    int width, height, depth;
    int order, type;
    ulong textures[TEXTURES];
} Descriptor;

enum Number { UNORM, SNORM, UNSIGNED, SIGNED, FLOAT, SRGB };
// The sources of a component, beside the stored channels 0 to 3.
enum Source { ZERO = 4, ONE };

// How many of an image's axes are sampled, and whether the third counts layers.
enum Shape { LINE = 1, PLANE, VOLUME, LAYERED };

INLINE uint offset_of(Image image) { return image & 0xffff; }
INLINE uint form_bits(Image image, uint first, uint count) { return image >> 16 + first & (1 << count) - 1; }
INLINE enum Number number_of(Image image) { return form_bits(image, 0, 3); }
INLINE uint log_pixel_size(Image image) { return form_bits(image, 3, 3); }
INLINE bool is_read_only(Image image) { return form_bits(image, 6, 1); }
INLINE bool has_textures(Image image) { return form_bits(image, 7, 1); }
INLINE uint source_of(Image image, uint component) { return form_bits(image, 8 + 3 * component, 3); }
// Channels follow each other from a pixel's lowest bit. One that is not stored has no bits.
INLINE uint bits_of(Image image, uint channel) { return form_bits(image, 20 + 6 * channel, 6); }
INLINE bool is_integer(Image image) { return number_of(image) == UNSIGNED || number_of(image) == SIGNED; }

INLINE const Descriptor *descriptor(Image image) {
    return (const Descriptor *)((const char *)__ferrule_launch() + offset_of(image));
}

INLINE uint axes(enum Shape shape) { return shape & VOLUME; }
INLINE bool is_layered(enum Shape shape) { return shape & LAYERED; }

#define DEFERRED __attribute__((noinline, weak))

// A colour is the bits of four floats, or four integers, as the image's format has it.
DEFERRED uint4 __image_load(Image image, int x, int y, int z);
DEFERRED void __image_store(Image image, int x, int y, int z, uint4 colour);
DEFERRED uint4 __image_read(Image image, Sampler sampler, enum Shape shape, int x, int y, int z);
DEFERRED uint4 __image_sample(Image image, Sampler sampler, enum Shape shape, float x, float y, float z);

#ifdef FERRULE_CUDA
// Reads the stored channels through the texture whose handle is at `offset` of the argument block. `axes` is 2 or 3.
__attribute__((const)) float4 __ferrule_texture(uint offset, uint axes, float x, float y, float z);
#endif

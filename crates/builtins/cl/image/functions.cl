// The image functions of OpenCL C, for each type of image.

#include "image/form.h"

// What clang calls for a sampler that the program declares.
constant void *__translate_sampler_initializer(uint bits) { return (constant void *)(ulong)bits; }

// Pass each type of image with its shape, the width of its coordinates, and their x, y and z.
#define EACH_COLOUR_IMAGE(M, ...)                                                                                      \
    M(__VA_ARGS__, image1d_t, LINE, , at, 0, 0)                                                                        \
    M(__VA_ARGS__, image1d_array_t, LINE | LAYERED, 2, at.x, 0, at.y)                                                  \
    M(__VA_ARGS__, image2d_t, PLANE, 2, at.x, at.y, 0)                                                                 \
    M(__VA_ARGS__, image2d_array_t, PLANE | LAYERED, 4, at.x, at.y, at.z)                                              \
    M(__VA_ARGS__, image3d_t, VOLUME, 4, at.x, at.y, at.z)
#define EACH_DEPTH_IMAGE(M, ...)                                                                                       \
    M(__VA_ARGS__, image2d_depth_t, PLANE, 2, at.x, at.y, 0)                                                           \
    M(__VA_ARGS__, image2d_array_depth_t, PLANE | LAYERED, 4, at.x, at.y, at.z)

INLINE float4 to_float4(uint4 colour) { return as_float4(colour); }
INLINE half4 to_half4(uint4 colour) { return CAST(4, half, as_float4(colour)); }
INLINE int4 to_int4(uint4 colour) { return as_int4(colour); }
INLINE uint4 to_uint4(uint4 colour) { return colour; }
INLINE float to_float(uint4 colour) { return as_float(colour.x); }

INLINE uint4 colour_from(float4 value) { return as_uint4(value); }
INLINE uint4 colour_from(half4 value) { return as_uint4(CAST(4, float, value)); }
INLINE uint4 colour_from(int4 value) { return as_uint4(value); }
INLINE uint4 colour_from(uint4 value) { return value; }
INLINE uint4 colour_from(float value) { return as_uint(value); }

#define READ(access, suffix, T, I, shape, N, ...)                                                                      \
    BUILTIN T read_image##suffix(access I image, int##N at) {                                                          \
        return to_##T(__image_read(HANDLE(image), CLK_ADDRESS_NONE, shape, __VA_ARGS__));                              \
    }
#define UNSAMPLED(suffix, T, I, shape, N, ...)                                                                         \
    READ(read_only, suffix, T, I, shape, N, __VA_ARGS__)                                                               \
    READ(read_write, suffix, T, I, shape, N, __VA_ARGS__)                                                              \
    WRITE(write_only, suffix, T, I, N, __VA_ARGS__)                                                                    \
    WRITE(read_write, suffix, T, I, N, __VA_ARGS__)
#define WRITE(access, suffix, T, I, N, ...)                                                                            \
    BUILTIN void write_image##suffix(access I image, int##N at, T value) {                                             \
        __image_store(HANDLE(image), __VA_ARGS__, colour_from(value));                                                 \
    }
#define ACCESSES(suffix, T, I, shape, N, ...)                                                                          \
    UNSAMPLED(suffix, T, I, shape, N, __VA_ARGS__)                                                                     \
    BUILTIN T read_image##suffix(read_only I image, sampler_t sampler, int##N at) {                                    \
        return to_##T(__image_read(HANDLE(image), HANDLE(sampler), shape, __VA_ARGS__));                               \
    }                                                                                                                  \
    BUILTIN T read_image##suffix(read_only I image, sampler_t sampler, float##N at) {                                  \
        return to_##T(__image_sample(HANDLE(image), HANDLE(sampler), shape, __VA_ARGS__));                             \
    }
#define COLOURS(suffix, T)                                                                                             \
    EACH_COLOUR_IMAGE(ACCESSES, suffix, T)                                                                             \
    UNSAMPLED(suffix, T, image1d_buffer_t, LINE, , at, 0, 0)
COLOURS(f, float4)
COLOURS(h, half4)
COLOURS(i, int4)
COLOURS(ui, uint4)
EACH_DEPTH_IMAGE(ACCESSES, f, float)

#define QUERY_AS(access, I, R, name, value)                                                                            \
    BUILTIN R get_image_##name(access I image) {                                                                       \
        const Descriptor *d = descriptor(HANDLE(image));                                                               \
        return value;                                                                                                  \
    }
#define QUERY(...) QUERY_AS(read_only, __VA_ARGS__) QUERY_AS(write_only, __VA_ARGS__) QUERY_AS(read_write, __VA_ARGS__)
#define OF_LINE(I)                                                                                                     \
    QUERY(I, int, width, d->width) QUERY(I, int, channel_data_type, d->type) QUERY(I, int, channel_order, d->order)
#define OF_PLANE(I) OF_LINE(I) QUERY(I, int, height, d->height) QUERY(I, int2, dim, ((int2)(d->width, d->height)))
#define OF_ARRAY(OF_LAYER, I) OF_LAYER(I) QUERY(I, size_t, array_size, (uint)d->depth)
OF_LINE(image1d_t)
OF_LINE(image1d_buffer_t)
OF_ARRAY(OF_LINE, image1d_array_t)
OF_PLANE(image2d_t)
OF_PLANE(image2d_depth_t)
OF_ARRAY(OF_PLANE, image2d_array_t)
OF_ARRAY(OF_PLANE, image2d_array_depth_t)
OF_LINE(image3d_t)
QUERY(image3d_t, int, height, d->height)
QUERY(image3d_t, int, depth, d->depth)
QUERY(image3d_t, int4, dim, ((int4)(d->width, d->height, d->depth, 0)))

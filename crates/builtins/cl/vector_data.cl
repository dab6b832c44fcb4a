// Loads and stores of vectors, and shuffles.

#include "base.h"

// `packed_T##N` is a vector with the alignment of its elements.
#define PACKED(N, T, S, U) typedef T##N packed_##T##N __attribute__((aligned(sizeof(T))));
EACH_TYPE(EACH_WIDTH, PACKED)

// A vector of three has the size of four, so its accesses are spelled out.
#define LOAD(space, N, T)                                                                                              \
    BUILTIN T##N vload##N(size_t offset, const space T *p) { return ((const space packed_##T##N *)p)[offset]; }
#define LOADS(space, T, S, U)                                                                                          \
    LOAD(space, 2, T) LOAD(space, 4, T) LOAD(space, 8, T) LOAD(space, 16, T)                                           \
    BUILTIN T##3 vload3(size_t offset, const space T *p) {                                                             \
        p += 3 * offset;                                                                                               \
        return (T##3)(p[0], p[1], p[2]);                                                                               \
    }
EACH_TYPE(EACH_SPACE, LOADS)

#define STORE(space, N, T)                                                                                             \
    BUILTIN void vstore##N(T##N x, size_t offset, space T *p) { ((space packed_##T##N *)p)[offset] = x; }
#define STORES(space, T, S, U)                                                                                         \
    STORE(space, 2, T) STORE(space, 4, T) STORE(space, 8, T) STORE(space, 16, T)                                       \
    BUILTIN void vstore3(T##3 x, size_t offset, space T *p) {                                                          \
        p += 3 * offset;                                                                                               \
        p[0] = x.x, p[1] = x.y, p[2] = x.z;                                                                            \
    }
EACH_TYPE(EACH_WRITABLE_SPACE, STORES)

// `V` is `halfN` or its packed form.
#define HALF_LOAD(space, N, name, V)                                                                                   \
    BUILTIN float##N name##N(size_t offset, const space half *p) {                                                     \
        return CAST(N, float, ((const space V##N *)p)[offset]);                                                        \
    }
#define HALF_STORE(space, N, name, V, mode, T)                                                                         \
    BUILTIN void name##N##mode(T##N x, size_t offset, space half *p) {                                                 \
        ((space V##N *)p)[offset] = convert_half##N##mode(x);                                                          \
    }
#define BUT_THREE(M, space, ...)                                                                                       \
    M(space, , __VA_ARGS__) M(space, 2, __VA_ARGS__) M(space, 4, __VA_ARGS__) M(space, 8, __VA_ARGS__)                 \
    M(space, 16, __VA_ARGS__)

#define HALF_LOADS(space, name, V, stride)                                                                             \
    BUT_THREE(HALF_LOAD, space, name, V)                                                                               \
    BUILTIN float3 name##3(size_t offset, const space half *p) {                                                       \
        return CAST(3, float, vload3(0, p + stride * offset));                                                         \
    }
EACH_SPACE(HALF_LOADS, vload_half, packed_half, 3)
EACH_SPACE(HALF_LOADS, vloada_half, half, 4)

#define HALF_STORES_OF(space, name, V, stride, mode, T)                                                                \
    BUT_THREE(HALF_STORE, space, name, V, mode, T)                                                                     \
    BUILTIN void name##3##mode(T##3 x, size_t offset, space half *p) {                                                 \
        vstore3(convert_half3##mode(x), 0, p + stride * offset);                                                       \
    }
#define HALF_STORES(mode, T)                                                                                           \
    EACH_WRITABLE_SPACE(HALF_STORES_OF, vstore_half, packed_half, 3, mode, T)                                          \
    EACH_WRITABLE_SPACE(HALF_STORES_OF, vstorea_half, half, 4, mode, T)
EACH_MODE(HALF_STORES, float)
EACH_MODE(HALF_STORES, double)

// `N` elements out of vectors of `M`.
#define FROM_ONE(i, M) x[mask[i] & (M - 1)]
#define FROM_TWO(i, M) (mask[i] & M ? y : x)[mask[i] & (M - 1)]
#define SHUFFLE(N, M, T, U)                                                                                            \
    BUILTIN T##N shuffle(T##M x, U##N mask) { return (T##N)(LANES##N(FROM_ONE, M)); }                                  \
    BUILTIN T##N shuffle2(T##M x, T##M y, U##N mask) { return (T##N)(LANES##N(FROM_TWO, M)); }
#define SHUFFLES_OF(M, T, U) SHUFFLE(2, M, T, U) SHUFFLE(4, M, T, U) SHUFFLE(8, M, T, U) SHUFFLE(16, M, T, U)
#define SHUFFLES(T, S, U) SHUFFLES_OF(2, T, U) SHUFFLES_OF(4, T, U) SHUFFLES_OF(8, T, U) SHUFFLES_OF(16, T, U)
EACH_TYPE(SCALAR, SHUFFLES)

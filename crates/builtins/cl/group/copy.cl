// Copies by a whole work-group. Each work-item copies its share at once, so a wait is a barrier.

#include "lanes.h"

#define COPY(T, to_space, from_space, to_index, from_index)                                                            \
    LONG_BUILTIN event_t async_work_group_strided_copy(to_space T *to, const from_space T *from, size_t count,         \
                                                       size_t stride, event_t event) {                                 \
        uint group = group_size();                                                                                     \
        /* One side is in local memory, which bounds the count. */                                                     \
        __attribute__((opencl_unroll_hint(1)))                                                                         \
        for (uint i = get_local_linear_id(); i < (uint)count; i += group) to[to_index] = from[from_index];             \
        return event;                                                                                                  \
    }                                                                                                                  \
    BUILTIN event_t async_work_group_copy(to_space T *to, const from_space T *from, size_t count, event_t event) {     \
        return async_work_group_strided_copy(to, from, count, 1, event);                                               \
    }
#define COPIES_AS(T) COPY(T, local, global, i, i * stride) COPY(T, global, local, i * stride, i)

// A vector of three is copied as one of four.
#define COPY_OF_THREE(T, to_space, from_space)                                                                         \
    BUILTIN event_t async_work_group_strided_copy(to_space T##3 *to, const from_space T##3 *from, size_t count,        \
                                                  size_t stride, event_t event) {                                      \
        return async_work_group_strided_copy((to_space T##4 *)to, (const from_space T##4 *)from, count, stride,        \
                                             event);                                                                   \
    }                                                                                                                  \
    BUILTIN event_t async_work_group_copy(to_space T##3 *to, const from_space T##3 *from, size_t count,                \
                                          event_t event) {                                                             \
        return async_work_group_strided_copy(to, from, count, 1, event);                                               \
    }

#define COPIES(T, S, U)                                                                                                \
    COPIES_AS(T) COPIES_AS(T##2) COPIES_AS(T##4) COPIES_AS(T##8) COPIES_AS(T##16)                                      \
    COPY_OF_THREE(T, local, global) COPY_OF_THREE(T, global, local)
EACH_TYPE(SCALAR, COPIES)

BUILTIN void wait_group_events(int count, event_t *events) { __ferrule_barrier(); }

// A prefetch is only a hint, and both devices do better on their own.
#define PREFETCH(N, T, S, U)                                                                                           \
    BUILTIN void prefetch(const global T##N *p, size_t count) {}
EACH_TYPE(EACH_WIDTH, PREFETCH)

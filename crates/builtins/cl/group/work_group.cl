// Work-group collectives. Sub-groups leave their results in local memory, and every work-item combines those that it
// needs in the same order, so that all get the same bits.

#include "lanes.h"
#include "operations.h"

// Room for a value of each sub-group. A collective ends with a barrier, so that the next finds it free.
__attribute__((const)) local void *__ferrule_scratch(void);

// `fold_OP` combines the totals of the first `count` sub-groups. Each total comes from its sub-group's last lane.
// `prefix` starts the names of the sub-group's functions for `op`.
#define COLLECTIVES(prefix, op, T)                                                                                     \
    INLINE T fold_##op(T total, uint count) {                                                                          \
        local T *totals = __ferrule_scratch();                                                                         \
        if (this_lane() == get_sub_group_size() - 1) totals[get_sub_group_id()] = total;                               \
        __ferrule_barrier();                                                                                           \
        T result = identity_##op(T);                                                                                   \
        __attribute__((opencl_unroll_hint(4)))                                                                         \
        for (uint i = 0; i < count; i++) result = combine_##op(result, totals[i]);                                     \
        __ferrule_barrier();                                                                                           \
        return result;                                                                                                 \
    }                                                                                                                  \
    BUILTIN T work_group_reduce_##op(T x) { return fold_##op(prefix##reduce_##op(x), get_num_sub_groups()); }          \
    BUILTIN T work_group_scan_inclusive_##op(T x) {                                                                    \
        T own = prefix##scan_inclusive_##op(x);                                                                        \
        return combine_##op(fold_##op(own, get_sub_group_id()), own);                                                  \
    }                                                                                                                  \
    BUILTIN T work_group_scan_exclusive_##op(T x) {                                                                    \
        T own = prefix##scan_exclusive_##op(x);                                                                        \
        return combine_##op(fold_##op(combine_##op(own, x), get_sub_group_id()), own);                                 \
    }

#define ALL_COLLECTIVES(T)                                                                                             \
    COLLECTIVES(sub_group_, add, T) COLLECTIVES(sub_group_, min, T) COLLECTIVES(sub_group_, max, T)                    \
    COLLECTIVES(sub_group_non_uniform_, mul, T)                                                                        \
    LONG_BUILTIN T work_group_broadcast(T x, size_t id) {                                                              \
        local T *shared = __ferrule_scratch();                                                                         \
        if ((uint)get_local_linear_id() == (uint)id) *shared = x;                                                      \
        __ferrule_barrier();                                                                                           \
        x = *shared;                                                                                                   \
        __ferrule_barrier();                                                                                           \
        return x;                                                                                                      \
    }                                                                                                                  \
    BUILTIN T work_group_broadcast(T x, size_t id_x, size_t id_y) {                                                    \
        return work_group_broadcast(x, id_y * __ferrule_local_size(0) + id_x);                                         \
    }                                                                                                                  \
    BUILTIN T work_group_broadcast(T x, size_t id_x, size_t id_y, size_t id_z) {                                       \
        return work_group_broadcast(x, id_x, id_z * __ferrule_local_size(1) + id_y);                                   \
    }
ALL_COLLECTIVES(int)
ALL_COLLECTIVES(uint)
ALL_COLLECTIVES(long)
ALL_COLLECTIVES(ulong)
ALL_COLLECTIVES(half)
ALL_COLLECTIVES(float)
ALL_COLLECTIVES(double)

#define ON_PREDICATES(kind, op)                                                                                        \
    BUILTIN int work_group_##kind##_logical_##op(int predicate) { return work_group_##kind##_##op(predicate != 0) & 1; }
#define BITWISE(op)                                                                                                    \
    COLLECTIVES(sub_group_non_uniform_, op, int) COLLECTIVES(sub_group_non_uniform_, op, uint)                         \
    COLLECTIVES(sub_group_non_uniform_, op, long) COLLECTIVES(sub_group_non_uniform_, op, ulong)                       \
    ON_PREDICATES(reduce, op) ON_PREDICATES(scan_inclusive, op) ON_PREDICATES(scan_exclusive, op)
BITWISE(and)
BITWISE(or)
BITWISE(xor)

BUILTIN int work_group_any(int predicate) { return fold_max(sub_group_any(predicate), get_num_sub_groups()); }
BUILTIN int work_group_all(int predicate) { return !work_group_any(!predicate); }

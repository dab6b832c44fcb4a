// Reductions and scans over the lanes of a sub-group.

#include "lanes.h"
#include "operations.h"

// The GPU reduces integers of 32 bits in one instruction from compute capability 8.0 on. `reduce_at_once` does so where
// it can.
#define NO_INSTRUCTION(op, T, S, U)                                                                                    \
    INLINE bool reduce_at_once_##op(private T *x, uint here) { return false; }
#ifdef FERRULE_CUDA
#define INSTRUCTION(op, T, instruction)                                                                                \
    INLINE bool reduce_at_once_##op(private T *x, uint here) {                                                         \
        if (__ferrule_architecture() < 80) return false;                                                               \
        *x = __nvvm_redux_sync_##instruction(*x, here);                                                                \
        return true;                                                                                                   \
    }
#else
#define INSTRUCTION(op, T, instruction) NO_INSTRUCTION(op, T, , )
#endif
#define INSTRUCTIONS(op, for_signed, for_unsigned)                                                                     \
    INSTRUCTION(op, char, for_signed) INSTRUCTION(op, uchar, for_unsigned)                                             \
    INSTRUCTION(op, short, for_signed) INSTRUCTION(op, ushort, for_unsigned)                                           \
    INSTRUCTION(op, int, for_signed) INSTRUCTION(op, uint, for_unsigned)                                               \
    NO_INSTRUCTION(op, long, , ) NO_INSTRUCTION(op, ulong, , ) EACH_FLOAT(NO_INSTRUCTION, op)
INSTRUCTIONS(add, add, add)
INSTRUCTIONS(min, min, umin)
INSTRUCTIONS(max, max, umax)
INSTRUCTIONS(and, and, and)
INSTRUCTIONS(or, or, or)
INSTRUCTIONS(xor, xor, xor)
EACH_TYPE(NO_INSTRUCTION, mul)

INLINE bool is_full(uint here) { return here == all_lanes(); }

// The lanes of `here` in this lane's cluster.
INLINE uint cluster_of(uint here, uint cluster) { return here & first_lanes(cluster) << (this_lane() & -cluster); }

// With all lanes here, partners are at fixed distances. Otherwise each lane starts from the nearest one below it, and
// doubles its reach by taking over that lane's partner.
#define ALGORITHMS(op, T)                                                                                              \
    INLINE T sparse_scan_##op(T x, uint here, uint members) {                                                          \
        int partner = last_of(members & lanes_below());                                                                \
        __attribute__((opencl_unroll_hint(1)))                                                                         \
        for (uint reach = 1; reach < lane_count(); reach *= 2) {                                                       \
            T other = read_lane(here, x, partner);                                                                     \
            int next = read_lane(here, partner, partner);                                                              \
            x = partner < 0 ? x : combine_##op(other, x);                                                              \
            partner = partner < 0 ? partner : next;                                                                    \
        }                                                                                                              \
        return x;                                                                                                      \
    }                                                                                                                  \
    LONG_BUILTIN T __ferrule_scan_##op(T x, uint here) {                                                               \
        if (!is_full(here)) return sparse_scan_##op(x, here, here);                                                    \
        for (uint reach = 1; reach < lane_count(); reach *= 2) {                                                       \
            T other = read_lane(all_lanes(), x, this_lane() - reach);                                                  \
            x = this_lane() < reach ? x : combine_##op(other, x);                                                      \
        }                                                                                                              \
        return x;                                                                                                      \
    }                                                                                                                  \
    LONG_BUILTIN T __ferrule_reduce_##op(T x, uint here, uint cluster) {                                               \
        if (cluster >= lane_count() && reduce_at_once_##op(&x, here)) return x;                                        \
        cluster = MIN(cluster, lane_count());                                                                          \
        if (!is_full(here)) {                                                                                          \
            uint members = cluster_of(here, cluster);                                                                  \
            return read_lane(here, sparse_scan_##op(x, here, members), last_of(members));                              \
        }                                                                                                              \
        for (uint reach = 1; reach < cluster; reach *= 2)                                                              \
            x = combine_##op(x, read_lane(all_lanes(), x, this_lane() ^ reach));                                       \
        return x;                                                                                                      \
    }

#define COLLECTIVES(prefix, lanes, op, T)                                                                              \
    BUILTIN T prefix##reduce_##op(T x) { return __ferrule_reduce_##op(x, lanes(), lane_count()); }                     \
    BUILTIN T prefix##scan_inclusive_##op(T x) { return __ferrule_scan_##op(x, lanes()); }                             \
    BUILTIN T prefix##scan_exclusive_##op(T x) {                                                                       \
        uint here = lanes();                                                                                           \
        int previous = last_of(here & lanes_below());                                                                  \
        x = read_lane(here, __ferrule_scan_##op(x, here), previous);                                                   \
        return previous < 0 ? (T)identity_##op(T) : x;                                                                 \
    }

#define NON_UNIFORM(op, T, S, U)                                                                                       \
    ALGORITHMS(op, T)                                                                                                  \
    COLLECTIVES(sub_group_non_uniform_, active_lanes, op, T)                                                           \
    BUILTIN T sub_group_clustered_reduce_##op(T x, uint cluster) {                                                     \
        return __ferrule_reduce_##op(x, active_lanes(), cluster);                                                      \
    }
#define BOTH_KINDS(op, T, S, U) NON_UNIFORM(op, T, S, U) COLLECTIVES(sub_group_, whole_sub_group, op, T)

EACH_TYPE(BOTH_KINDS, add)
EACH_TYPE(BOTH_KINDS, min)
EACH_TYPE(BOTH_KINDS, max)
EACH_TYPE(NON_UNIFORM, mul)
EACH_INTEGER(NON_UNIFORM, and)
EACH_INTEGER(NON_UNIFORM, or)
EACH_INTEGER(NON_UNIFORM, xor)

// The logical forms count votes among `lanes`.
INLINE int logical_and(int predicate, uint lanes) { return (ballot(active_lanes(), !predicate) & lanes) == 0; }
INLINE int logical_or(int predicate, uint lanes) { return (ballot(active_lanes(), predicate) & lanes) != 0; }
INLINE int logical_xor(int predicate, uint lanes) {
    return __builtin_popcount(ballot(active_lanes(), predicate) & lanes) & 1;
}

#define LOGICAL(op)                                                                                                    \
    BUILTIN int sub_group_non_uniform_reduce_##op(int predicate) { return op(predicate, ~0u); }                        \
    BUILTIN int sub_group_non_uniform_scan_inclusive_##op(int predicate) { return op(predicate, lanes_through()); }    \
    BUILTIN int sub_group_non_uniform_scan_exclusive_##op(int predicate) { return op(predicate, lanes_below()); }      \
    BUILTIN int sub_group_clustered_reduce_##op(int predicate, uint cluster) {                                         \
        return op(predicate, cluster_of(~0u, MIN(cluster, lane_count())));                                             \
    }
LOGICAL(logical_and)
LOGICAL(logical_or)
LOGICAL(logical_xor)

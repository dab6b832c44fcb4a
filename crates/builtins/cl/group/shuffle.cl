// Moving values between the lanes of a sub-group, with `cl_intel_subgroups`.

#include "lanes.h"

#define READ_ELEMENT(i, unused) read_lane(here, x[i], lane)
#define READ_VECTOR(N, T, S, U)                                                                                        \
    INLINE T##N read_lane(uint here, T##N x, uint lane) { return (T##N)(LANES##N(READ_ELEMENT, )); }
EACH_TYPE(EACH_VECTOR, READ_VECTOR)

#define BROADCASTS(N, T, S, U)                                                                                         \
    BUILTIN T##N sub_group_broadcast(T##N x, uint lane) { return read_lane(whole_sub_group(), x, lane); }              \
    LONG_BUILTIN T##N sub_group_non_uniform_broadcast(T##N x, uint lane) {                                             \
        return read_lane(active_lanes(), x, lane);                                                                     \
    }                                                                                                                  \
    BUILTIN T##N intel_sub_group_shuffle(T##N x, uint lane) { return sub_group_non_uniform_broadcast(x, lane); }       \
    BUILTIN T##N intel_sub_group_shuffle_xor(T##N x, uint mask) {                                                      \
        return sub_group_non_uniform_broadcast(x, this_lane() ^ mask);                                                 \
    }                                                                                                                  \
    /* These two read from the two operands laid end to end. */                                                        \
    BUILTIN T##N intel_sub_group_shuffle_down(T##N current, T##N next, uint delta) {                                   \
        uint lane = this_lane() + delta;                                                                               \
        current = sub_group_non_uniform_broadcast(current, lane);                                                      \
        next = sub_group_non_uniform_broadcast(next, lane);                                                            \
        return lane < lane_count() ? current : next;                                                                   \
    }                                                                                                                  \
    BUILTIN T##N intel_sub_group_shuffle_up(T##N previous, T##N current, uint delta) {                                 \
        return intel_sub_group_shuffle_down(previous, current, lane_count() - delta);                                  \
    }
EACH_TYPE(EACH_WIDTH, BROADCASTS)

#define SHUFFLES(T, S, U)                                                                                              \
    BUILTIN T sub_group_shuffle(T x, uint lane) { return read_lane(active_lanes(), x, lane); }                         \
    BUILTIN T sub_group_shuffle_xor(T x, uint mask) { return sub_group_shuffle(x, this_lane() ^ mask); }               \
    BUILTIN T sub_group_shuffle_up(T x, uint delta) { return sub_group_shuffle(x, this_lane() - delta); }              \
    BUILTIN T sub_group_shuffle_down(T x, uint delta) { return sub_group_shuffle(x, this_lane() + delta); }            \
    BUILTIN T sub_group_broadcast_first(T x) { return sub_group_shuffle(x, first_of(active_lanes())); }                \
    BUILTIN T sub_group_rotate(T x, int delta) { return sub_group_shuffle(x, this_lane() + delta); }                   \
    BUILTIN T sub_group_clustered_rotate(T x, int delta, uint cluster) {                                               \
        return sub_group_shuffle(x, (this_lane() & -cluster) | ((this_lane() + delta) & (cluster - 1)));               \
    }
EACH_TYPE(SCALAR, SHUFFLES)

// Element `i` of each lane's vector belongs to row `i` of a block that has a column for each lane.
#define CELL(i, p) p[this_lane() + i * lane_count()]
#define WRITE_CELL(i, p) CELL(i, p) = x[i]
#define BLOCK(N)                                                                                                       \
    BUILTIN uint##N intel_sub_group_block_read##N(const global uint *p) { return (uint##N)(LANES##N(CELL, p)); }       \
    BUILTIN void intel_sub_group_block_write##N(global uint *p, uint##N x) { LANES##N(WRITE_CELL, p); }
BUILTIN uint intel_sub_group_block_read(const global uint *p) { return CELL(0, p); }
BUILTIN void intel_sub_group_block_write(global uint *p, uint x) { CELL(0, p) = x; }
BLOCK(2)
BLOCK(4)
BLOCK(8)

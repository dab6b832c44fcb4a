// The lanes of a sub-group: a warp on the GPU, and the lanes of vectors on the CPU.
//
// A set of lanes is a `uint` with a bit for each. `here` is always the set that makes the call together.
#pragma once

#include "primitives.h"

#ifdef FERRULE_CUDA
INLINE uint lane_count(void) { return 32; }
INLINE uint this_lane(void) { return __nvvm_read_ptx_sreg_laneid(); }
INLINE uint active_lanes(void) { return __nvvm_activemask(); }
INLINE uint ballot(uint here, bool predicate) { return __nvvm_vote_ballot_sync(here, predicate); }
INLINE uint read_lane(uint here, uint x, uint lane) { return __nvvm_shfl_sync_idx_i32(here, x, lane, 31); }
#else
INLINE uint lane_count(void) { return __ferrule_sub_group_size(); }
INLINE uint this_lane(void) { return __ferrule_lane(); }
INLINE uint active_lanes(void) { return __ferrule_ballot(1); }
INLINE uint ballot(uint here, bool predicate) { return __ferrule_ballot(predicate); }
INLINE uint read_lane(uint here, uint x, uint lane) { return __ferrule_shuffle(x, lane); }
#endif

INLINE ulong read_lane(uint here, ulong x, uint lane) {
    return (ulong)read_lane(here, (uint)(x >> 32), lane) << 32 | read_lane(here, (uint)x, lane);
}

// `W` is the word that carries the bits `U` of a `T`.
#define READ_LANE(T, U, W)                                                                                             \
    INLINE T read_lane(uint here, T x, uint lane) { return BITS_AS(T, (U)read_lane(here, (W)BITS_AS(U, x), lane)); }
READ_LANE(char, uchar, uint)
READ_LANE(uchar, uchar, uint)
READ_LANE(short, ushort, uint)
READ_LANE(ushort, ushort, uint)
READ_LANE(half, ushort, uint)
READ_LANE(int, uint, uint)
READ_LANE(float, uint, uint)
READ_LANE(long, ulong, ulong)
READ_LANE(double, ulong, ulong)

// The first `count` lanes, for a count from 1 to 32.
INLINE uint first_lanes(uint count) { return ~0u >> (32 - count); }
INLINE uint all_lanes(void) { return first_lanes(lane_count()); }
INLINE uint lanes_below(void) { return (1u << this_lane()) - 1; }
INLINE uint lanes_through(void) { return (2u << this_lane()) - 1; }
// -1 for an empty set.
INLINE int last_of(uint lanes) { return 31 - __builtin_clzg(lanes, 32); }
INLINE uint first_of(uint lanes) { return __builtin_ctzg(lanes, 32); }

INLINE uint group_size(void) { return __ferrule_local_size(0) * __ferrule_local_size(1) * __ferrule_local_size(2); }

// For a call that the whole sub-group makes.
INLINE uint whole_sub_group(void) { return first_lanes(get_sub_group_size()); }

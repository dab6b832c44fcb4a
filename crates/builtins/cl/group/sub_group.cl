// Sub-groups: their shape, votes and ballots.

#include "lanes.h"

BUILTIN uint get_max_sub_group_size(void) { return lane_count(); }
BUILTIN uint get_sub_group_local_id(void) { return this_lane(); }
BUILTIN uint get_sub_group_id(void) { return (uint)get_local_linear_id() / lane_count(); }
BUILTIN uint get_num_sub_groups(void) { return (group_size() + lane_count() - 1) / lane_count(); }

BUILTIN uint get_enqueued_num_sub_groups(void) {
    const uint *size = __ferrule_launch()->enqueued_local_size;
    return (size[0] * size[1] * size[2] + lane_count() - 1) / lane_count();
}

// Written so that it is a constant where the group's size is a known multiple of the lanes.
BUILTIN uint get_sub_group_size(void) {
    uint rest = group_size() % lane_count();
    return rest != 0 && get_sub_group_id() == group_size() / lane_count() ? rest : lane_count();
}

#define VOTES(prefix, lanes)                                                                                           \
    BUILTIN int prefix##any(int predicate) { return ballot(lanes(), predicate) != 0; }                                 \
    BUILTIN int prefix##all(int predicate) { return ballot(lanes(), !predicate) == 0; }
VOTES(sub_group_, whole_sub_group)
VOTES(sub_group_non_uniform_, active_lanes)

BUILTIN int sub_group_elect(void) { return this_lane() == first_of(active_lanes()); }

#define ALL_EQUAL(T, S, U)                                                                                             \
    BUILTIN int sub_group_non_uniform_all_equal(T x) {                                                                 \
        uint here = active_lanes();                                                                                    \
        return ballot(here, x != read_lane(here, x, first_of(here))) == 0;                                             \
    }
EACH_TYPE(SCALAR, ALL_EQUAL)

INLINE uint4 as_ballot(uint lanes) { return (uint4)(lanes, 0, 0, 0); }

BUILTIN uint4 sub_group_ballot(int predicate) { return as_ballot(ballot(active_lanes(), predicate)); }
BUILTIN int sub_group_inverse_ballot(uint4 value) { return value.x >> this_lane() & 1; }
BUILTIN int sub_group_ballot_bit_extract(uint4 value, uint index) { return value[index / 32 % 4] >> index & 1; }
BUILTIN uint sub_group_ballot_bit_count(uint4 value) { return __builtin_popcount(value.x & all_lanes()); }
BUILTIN uint sub_group_ballot_inclusive_scan(uint4 value) { return __builtin_popcount(value.x & lanes_through()); }
BUILTIN uint sub_group_ballot_exclusive_scan(uint4 value) { return __builtin_popcount(value.x & lanes_below()); }
BUILTIN uint sub_group_ballot_find_lsb(uint4 value) { return first_of(value.x & all_lanes()); }
BUILTIN uint sub_group_ballot_find_msb(uint4 value) { return last_of(value.x & all_lanes()); }

BUILTIN uint4 get_sub_group_eq_mask(void) { return as_ballot(1u << this_lane()); }
BUILTIN uint4 get_sub_group_lt_mask(void) { return as_ballot(lanes_below()); }
BUILTIN uint4 get_sub_group_le_mask(void) { return as_ballot(lanes_through()); }
BUILTIN uint4 get_sub_group_ge_mask(void) { return as_ballot(~lanes_below() & whole_sub_group()); }
BUILTIN uint4 get_sub_group_gt_mask(void) { return as_ballot(~lanes_through() & whole_sub_group()); }

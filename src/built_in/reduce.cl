// Sums, minima and maxima. Each group leaves its result in a slot, and the last one to finish combines them.

#include "built_in.h"

// The loads that each work-item has in flight.
#define DEPTH 16

#define ADD(a, b) ((a) + (b))

#define REDUCE(name, T, Sum, COMBINE, collective, identity)                                                           \
  BUILT_IN ferrule_##name##_##T(global const T *restrict in, ulong count, global T *restrict result,                  \
                                global Scratch *scratch) {                                                            \
    Sum own = identity;                                                                                               \
    for (ulong tile = get_group_id(0) * GROUP * DEPTH; tile < count; tile += get_global_size(0) * DEPTH) {            \
      global const Sum *from = (global const Sum *)in + tile;                                                         \
      if (count - tile >= GROUP * DEPTH)                                                                              \
        UNROLLED (int row = 0; row < DEPTH; row++) own = COMBINE(own, from[row * GROUP + get_local_id(0)]);           \
      else                                                                                                            \
        for (uint at = get_local_id(0); at < count - tile; at += GROUP) own = COMBINE(own, from[at]);                 \
    }                                                                                                                 \
    union { ulong bits; Sum value; } slot = {0};                                                                      \
    slot.value = work_group_reduce_##collective(own);                                                                 \
    if (get_local_id(0) == 0)                                                                                         \
      write_slot(scratch, get_group_id(0), slot.bits);                                                                \
    if (!is_last_group(scratch))                                                                                      \
      return;                                                                                                         \
    own = identity;                                                                                                   \
    for (ulong group = get_local_id(0); group < get_num_groups(0); group += GROUP) {                                  \
      slot.bits = read_slot(scratch, group);                                                                          \
      write_slot(scratch, group, 0);                                                                                  \
      own = COMBINE(own, slot.value);                                                                                 \
    }                                                                                                                 \
    own = work_group_reduce_##collective(own);                                                                        \
    if (get_local_id(0) == 0)                                                                                         \
      *result = own;                                                                                                  \
  }

// Integers are summed without a sign, so that they wrap.
REDUCE(sum, int, uint, ADD, add, 0)
REDUCE(sum, float, float, ADD, add, 0)
REDUCE(sum, double, double, ADD, add, 0)
REDUCE(min, int, int, min, min, INT_MAX)
REDUCE(min, uint, uint, min, min, UINT_MAX)
REDUCE(min, float, float, fmin, min, INFINITY)
REDUCE(min, double, double, fmin, min, INFINITY)
REDUCE(max, int, int, max, max, INT_MIN)
REDUCE(max, uint, uint, max, max, 0)
REDUCE(max, float, float, fmax, max, -INFINITY)
REDUCE(max, double, double, fmax, max, -INFINITY)

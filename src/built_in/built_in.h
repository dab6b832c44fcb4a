// What the built-in kernels share. `include/ferrule.h` says what each does.
//
// An array is cut into tiles, and each work-group takes one tile after another, so any number of groups will do.
#pragma once

#define GROUP 256
#define LANES 32
#define SUB_GROUPS (GROUP / LANES)

#define BUILT_IN kernel __attribute__((reqd_work_group_size(GROUP, 1, 1), intel_reqd_sub_group_size(LANES))) void
#define UNROLLED _Pragma("unroll") for

// The user's scratch buffer, which is all zeros between launches.
typedef struct {
  atomic_uint next_tile, finished_groups;
} Scratch;

// Words for the groups or the tiles follow it.
static inline global atomic_ulong *slots(global Scratch *scratch) { return (global atomic_ulong *)(scratch + 1); }

// Whether every other group has been here, and so is done with the slots. It resets the counters.
static inline bool is_last_group(global Scratch *scratch) {
  work_group_barrier(CLK_GLOBAL_MEM_FENCE, memory_scope_device);
  bool last = get_local_id(0) == 0 && atomic_fetch_add_explicit(&scratch->finished_groups, 1, memory_order_acq_rel,
                                                                memory_scope_device) == get_num_groups(0) - 1;
  if (last) {
    atomic_store_explicit(&scratch->next_tile, 0, memory_order_relaxed, memory_scope_device);
    atomic_store_explicit(&scratch->finished_groups, 0, memory_order_relaxed, memory_scope_device);
  }
  return work_group_any(last);
}

static inline ulong read_slot(global Scratch *scratch, ulong slot) {
  return atomic_load_explicit(slots(scratch) + slot, memory_order_relaxed, memory_scope_device);
}

static inline void write_slot(global Scratch *scratch, ulong slot, ulong value) {
  atomic_store_explicit(slots(scratch) + slot, value, memory_order_relaxed, memory_scope_device);
}

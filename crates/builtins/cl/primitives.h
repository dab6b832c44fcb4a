// The functions that the library leaves undefined. The compiler's passes lower them.
#pragma once

#include "base.h"

// The twin of `ferrule_format::abi::Launch`.
typedef struct {
    ulong global_base[3];
    ulong group_base[3];
    ulong global_offset[3];
    ulong global_size[3];
    ulong num_groups[3];
    uint enqueued_local_size[3];
    uint work_dim;
    ulong printf;
    ulong variables;
    ulong backwards;
} Launch;

__attribute__((const)) const Launch *__ferrule_launch(void);

// `dimension` is a literal: 0, 1 or 2.
__attribute__((const)) uint __ferrule_local_id(uint dimension);
__attribute__((const)) uint __ferrule_local_size(uint dimension);
// The work-group's place within its grid.
__attribute__((const)) uint __ferrule_grid_group(uint dimension);
// The work-item's place within its grid: grid_group * local_size + local_id.
__attribute__((const)) ulong __ferrule_grid_id(uint dimension);

// Waits for the work-group, and orders its accesses to all memory.
void __ferrule_barrier(void);

// A constant: the GPU's compute capability (90 for 9.0), or the CPU's x86-64 level (2, 3 or 4).
__attribute__((const)) uint __ferrule_architecture(void);

#ifdef FERRULE_CPU
// The address space that a generic pointer points into: 0 for private, 1 for global, 3 for local.
__attribute__((const)) uint __ferrule_space(const void *pointer);

// Work-items fill the lanes of sub-groups in linear order. There are at most 32 lanes, and a power of two.
uint __ferrule_sub_group_size(void);
uint __ferrule_lane(void);
// The `value` of another lane, counted modulo the size. That of a lane which is not active is arbitrary.
uint __ferrule_shuffle(uint value, uint lane);
// A bit for each active lane whose `predicate` is not zero.
uint __ferrule_ballot(uint predicate);
void __ferrule_sub_group_barrier(void);
#endif

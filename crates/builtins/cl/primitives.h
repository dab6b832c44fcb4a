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
} Launch;

__attribute__((const)) const Launch *__ferrule_launch(void);

// `dimension` is a literal: 0, 1 or 2.
__attribute__((const)) uint __ferrule_local_id(uint dimension);
__attribute__((const)) uint __ferrule_local_size(uint dimension);
// The work-group's place within its grid.
__attribute__((const)) uint __ferrule_grid_group(uint dimension);

// Waits for the work-group, and orders its accesses to all memory.
void __ferrule_barrier(void);

// A constant: the GPU's compute capability (90 for 9.0), or the CPU's x86-64 level (2, 3 or 4).
__attribute__((const)) uint __ferrule_architecture(void);

#ifdef FERRULE_CPU
// Work-items fill the lanes of sub-groups in linear order. The width is a power of two, at most 32.
__attribute__((const)) uint __ferrule_sub_group_width(void);
// The `value` of another lane. That of a lane which is not here is arbitrary.
uint __ferrule_shuffle(uint value, uint lane);
// A bit for each lane that is here with a true `predicate`.
uint __ferrule_ballot(bool predicate);
void __ferrule_sub_group_barrier(void);
#endif

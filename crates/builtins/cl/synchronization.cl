// Barriers and fences.

#include "primitives.h"

BUILTIN void barrier(cl_mem_fence_flags flags) { __ferrule_barrier(); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __ferrule_barrier(); }

BUILTIN void mem_fence(cl_mem_fence_flags flags) {
#ifdef FERRULE_CUDA
    __asm__ volatile("{ .reg .b32 here; activemask.b32 here; bar.warp.sync here; fence.acq_rel.cta; }" ::: "memory");
#else
    __c11_atomic_thread_fence(__ATOMIC_ACQ_REL);
#endif
}

BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

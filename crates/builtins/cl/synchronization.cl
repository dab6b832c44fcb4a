// Barriers, fences, clocks, and what a generic pointer points into.

#include "atomic/order.h"
#include "primitives.h"

// Without fine-grained shared virtual memory, the scope of all devices is that of the device.
INLINE bool beyond_group(memory_scope scope) {
    return scope == memory_scope_device || scope == memory_scope_all_devices;
}

#ifdef FERRULE_CUDA
#define PTX(text) __asm__ volatile(text ::: "memory")

BUILTIN void __ferrule_fence(memory_order order, memory_scope scope) {
    if (order == memory_order_relaxed || scope == memory_scope_work_item) return;
    if (order == memory_order_seq_cst) {
        if (beyond_group(scope)) PTX("fence.sc.gpu;");
        else PTX("fence.sc.cta;");
    } else {
        if (beyond_group(scope)) PTX("fence.acq_rel.gpu;");
        else PTX("fence.acq_rel.cta;");
    }
}

// Lanes that have left the kernel, or that a small group never had, are not waited for.
INLINE void join_sub_group(void) { __nvvm_bar_warp_sync(~0u); }

// Programs written for warps in lock step use a fence as their barrier, also where only some lanes come by. So it joins
// the lanes that are known to be here: waiting for all could hang.
INLINE void join_active_lanes(void) { __nvvm_bar_warp_sync(__nvvm_activemask()); }

INLINE bool is_local(const void *p) { return __nvvm_isspacep_shared(p); }
INLINE bool is_private(const void *p) { return __nvvm_isspacep_local(p); }

INLINE ulong device_clock(void) { return __builtin_readsteadycounter(); }
#else
// A work-group runs on one thread, so within it only the compiler could reorder.
BUILTIN void __ferrule_fence(memory_order order, memory_scope scope) {
    if (order == memory_order_seq_cst && beyond_group(scope)) __atomic_thread_fence(__ATOMIC_SEQ_CST);
    else if (order != memory_order_relaxed) __atomic_thread_fence(__ATOMIC_ACQ_REL);
}

INLINE void join_sub_group(void) { __ferrule_sub_group_barrier(); }
INLINE void join_active_lanes(void) {}

INLINE bool is_local(const void *p) { return __ferrule_space(p) == 3; }
INLINE bool is_private(const void *p) { return __ferrule_space(p) == 0; }

INLINE ulong device_clock(void) { return __builtin_readcyclecounter(); }
#endif

BUILTIN void atomic_work_item_fence(cl_mem_fence_flags flags, memory_order order, memory_scope scope) {
    __ferrule_fence(order, flags == CLK_LOCAL_MEM_FENCE ? memory_scope_work_group : scope);
}

// The specification asks only for the work-group's scope, but programs pass data between groups with this fence.
BUILTIN void mem_fence(cl_mem_fence_flags flags) {
    atomic_work_item_fence(flags, memory_order_acq_rel, memory_scope_device);
    join_active_lanes();
}

BUILTIN void read_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }
BUILTIN void write_mem_fence(cl_mem_fence_flags flags) { mem_fence(flags); }

// A barrier orders the memory of those who meet at it. Only a wider scope needs a fence as well.
INLINE void widen(cl_mem_fence_flags flags, memory_scope scope) {
    if (beyond_group(scope) && flags & ~CLK_LOCAL_MEM_FENCE) __ferrule_fence(memory_order_acq_rel, scope);
}

BUILTIN void barrier(cl_mem_fence_flags flags) { __ferrule_barrier(); }
BUILTIN void work_group_barrier(cl_mem_fence_flags flags) { __ferrule_barrier(); }

BUILTIN void work_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    widen(flags, scope);
    __ferrule_barrier();
    widen(flags, scope);
}

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags) { join_sub_group(); }

BUILTIN void sub_group_barrier(cl_mem_fence_flags flags, memory_scope scope) {
    if (scope != memory_scope_sub_group) atomic_work_item_fence(flags, memory_order_release, scope);
    join_sub_group();
    if (scope != memory_scope_sub_group) atomic_work_item_fence(flags, memory_order_acquire, scope);
}

// clang turns `to_global` and its relatives into calls of these.
global void *__to_global(void *p) { return is_local(p) || is_private(p) ? 0 : (global void *)p; }
local void *__to_local(void *p) { return is_local(p) ? (local void *)p : 0; }
private void *__to_private(void *p) { return is_private(p) ? (private void *)p : 0; }

BUILTIN cl_mem_fence_flags get_fence(const void *p) { return is_local(p) ? CLK_LOCAL_MEM_FENCE : CLK_GLOBAL_MEM_FENCE; }
BUILTIN cl_mem_fence_flags get_fence(void *p) { return get_fence((const void *)p); }

#define CLOCK(scope, read)                                                                                             \
    BUILTIN ulong clock_read_##scope(void) { return read(); }                                                          \
    BUILTIN uint2 clock_read_hilo_##scope(void) { return BITS_AS(uint2, (ulong)read()); }
CLOCK(device, device_clock)
CLOCK(work_group, __builtin_readcyclecounter)
CLOCK(sub_group, __builtin_readcyclecounter)

// How atomic operations get their order.
//
// On the GPU each one is relaxed, between the fences that PTX's memory model asks for. On the CPU loads and
// read-modify-writes are sequentially consistent at no cost.
#pragma once

#include "base.h"

// Orders this work-item's accesses, as `scope` sees them.
BUILTIN void __ferrule_fence(memory_order order, memory_scope scope);

#ifdef FERRULE_CUDA
#define NATIVE_ORDER __ATOMIC_RELAXED

INLINE void before(memory_order order, memory_scope scope) {
    if (order >= memory_order_release) __ferrule_fence(order, scope);
}

INLINE void after(memory_order order, memory_scope scope) {
    if (order != memory_order_relaxed && order != memory_order_release) __ferrule_fence(memory_order_acquire, scope);
}

#define STORE(p, value, order, scope) (before(order, scope), __atomic_store_n(p, value, __ATOMIC_RELAXED))
#else
#define NATIVE_ORDER __ATOMIC_SEQ_CST

INLINE void before(memory_order order, memory_scope scope) {}

INLINE void after(memory_order order, memory_scope scope) {}

#define STORE(p, value, order, scope)                                                                                  \
    (order == memory_order_seq_cst ? __atomic_store_n(p, value, __ATOMIC_SEQ_CST)                                      \
                                   : __atomic_store_n(p, value, __ATOMIC_RELEASE))
#endif

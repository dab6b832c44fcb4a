// The atomic functions of OpenCL C 2.0, with those of `cl_ext_float_atomics`.

#include "group/lanes.h"
#include "order.h"

// Nothing outside the work-group can see local memory.
#define SCOPE_global scope
#define SCOPE_generic scope
#define SCOPE_local memory_scope_work_group

// The forms that leave out the scope, or the order too. `parameters` and `arguments` come in parentheses.
#define OPEN(...) __VA_ARGS__
#define DEFAULTS(R, name, parameters, arguments)                                                                       \
    BUILTIN R name##_explicit(OPEN parameters, memory_order order) {                                                   \
        return name##_explicit(OPEN arguments, order, memory_scope_device);                                            \
    }                                                                                                                  \
    BUILTIN R name(OPEN parameters) { return name##_explicit(OPEN arguments, memory_order_seq_cst); }

// `operation` uses `p` and `value`, and gives the old value. `V` is the operand's type.
#define MODIFY(space, T, V, name, operation)                                                                           \
    LONG_BUILTIN T name##_explicit(volatile space atomic_##T *p, V value, memory_order order, memory_scope scope) {    \
        before(order, SCOPE_##space);                                                                                  \
        T old = operation;                                                                                             \
        after(order, SCOPE_##space);                                                                                   \
        return old;                                                                                                    \
    }                                                                                                                  \
    DEFAULTS(T, name, (volatile space atomic_##T *p, V value), (p, value))
#define FETCH(space, T, V, name, builtin, operand)                                                                     \
    MODIFY(space, T, V, name, builtin((space T *)p, operand, NATIVE_ORDER))

// These move the bits `U` of a `T`.
#define ACCESSES(space, T, U)                                                                                          \
    BUILTIN void atomic_init(volatile space atomic_##T *p, T value) { *(space T *)p = value; }                         \
    LONG_BUILTIN T atomic_load_explicit(volatile space atomic_##T *p, memory_order order, memory_scope scope) {        \
        before(order, SCOPE_##space);                                                                                  \
        T value = BITS_AS(T, __atomic_load_n((space U *)p, NATIVE_ORDER));                                             \
        after(order, SCOPE_##space);                                                                                   \
        return value;                                                                                                  \
    }                                                                                                                  \
    DEFAULTS(T, atomic_load, (volatile space atomic_##T *p), (p))                                                      \
    LONG_BUILTIN void atomic_store_explicit(volatile space atomic_##T *p, T value, memory_order order,                 \
                                            memory_scope scope) {                                                      \
        STORE((space U *)p, BITS_AS(U, value), order, SCOPE_##space);                                                  \
    }                                                                                                                  \
    DEFAULTS(void, atomic_store, (volatile space atomic_##T *p, T value), (p, value))
#define EXCHANGE(space, T, U)                                                                                          \
    MODIFY(space, T, T, atomic_exchange,                                                                               \
           BITS_AS(T, __atomic_exchange_n((space U *)p, BITS_AS(U, value), NATIVE_ORDER)))

// The GPU exchanges halves by a loop, which fails all but one of the lanes that meet at an address. So those pass their
// values along among themselves, and only the first goes to memory, with the value of the last.
#ifdef FERRULE_CUDA
#define EXCHANGE_HALF(space)                                                                                           \
    LONG_BUILTIN half atomic_exchange_explicit(volatile space atomic_half *p, half value, memory_order order,          \
                                               memory_scope scope) {                                                   \
        uint peers = __nvvm_match_any_sync_i64(active_lanes(), (ulong)p ^ (ulong)(order << 4 | scope) << 56);          \
        uint earlier = peers & lanes_below();                                                                          \
        half passed = read_lane(peers, value, last_of(earlier ? earlier : peers));                                     \
        __nvvm_bar_warp_sync(peers);                                                                                   \
        before(order, SCOPE_##space);                                                                                  \
        if (!earlier)                                                                                                  \
            passed = BITS_AS(half, __atomic_exchange_n((space ushort *)p, BITS_AS(ushort, passed), NATIVE_ORDER));     \
        after(order, SCOPE_##space);                                                                                   \
        __nvvm_bar_warp_sync(peers);                                                                                   \
        return passed;                                                                                                 \
    }                                                                                                                  \
    DEFAULTS(half, atomic_exchange, (volatile space atomic_half *p, half value), (p, value))
#else
#define EXCHANGE_HALF(space) EXCHANGE(space, half, ushort)
#endif

#define EXCHANGE_LOOP(space, T, U, name, operation)                                                                    \
    INLINE T name(space U *p, T value) {                                                                               \
        U seen = __atomic_load_n(p, __ATOMIC_RELAXED);                                                                 \
        while (!__atomic_compare_exchange_n(p, &seen, BITS_AS(U, (T)operation(BITS_AS(T, seen), value)), false,        \
                                            NATIVE_ORDER, __ATOMIC_RELAXED)) {}                                        \
        return BITS_AS(T, seen);                                                                                       \
    }

// The GPU's sum of floats in global memory flushes subnormal numbers. With an operand of at least 2^-100 that cannot
// show: a subnormal number in memory is lost in the rounding anyway, and no sum is subnormal.
#ifdef FERRULE_CUDA
#define MAY_FLUSH(T, value) (sizeof(T) == 4 && UNLIKELY(ABS((float)value) < 0x1p-100f))
#else
#define MAY_FLUSH(T, value) false
#endif

// A sum of halves is a loop on both devices. It hands a NaN's bits on, as IEEE 754 recommends and the GPU does not, and
// a new NaN is the CPU's.
INLINE half plus(half a, half b) {
    half sum = a + b;
    ushort nan = a != a ? BITS_AS(ushort, a) : b != b ? BITS_AS(ushort, b) : 0xfe00;
    return sum == sum ? sum : BITS_AS(half, (ushort)(nan | 0x200));
}
INLINE float plus(float a, float b) { return a + b; }
INLINE double plus(double a, double b) { return a + b; }

#define FLOATING(space, T, U)                                                                                          \
    EXCHANGE_LOOP(space, T, U, exchange_sum, plus)                                                                     \
    EXCHANGE_LOOP(space, T, U, exchange_least, FMIN)                                                                   \
    EXCHANGE_LOOP(space, T, U, exchange_greatest, FMAX)                                                                \
    INLINE T add_to(space T *p, T value) {                                                                             \
        if (sizeof(T) == 2) return exchange_sum((space U *)p, value);                                                  \
        if (!MAY_FLUSH(T, value)) return __atomic_fetch_add(p, value, NATIVE_ORDER);                                   \
        if (value != 0) return exchange_sum((space U *)p, value);                                                      \
        /* Adding zero is common, and changes nothing but a negative zero, so it needs no loop. */                     \
        U seen = BITS_AS(U, (T)-0.0f);                                                                                 \
        __atomic_compare_exchange_n((space U *)p, &seen, BITS_AS(U, value), false, NATIVE_ORDER, NATIVE_ORDER);        \
        return BITS_AS(T, seen);                                                                                       \
    }                                                                                                                  \
    MODIFY(space, T, T, atomic_fetch_add, add_to((space T *)p, value))                                                 \
    MODIFY(space, T, T, atomic_fetch_sub, add_to((space T *)p, -value))                                                \
    MODIFY(space, T, T, atomic_fetch_min, exchange_least((space U *)p, value))                                         \
    MODIFY(space, T, T, atomic_fetch_max, exchange_greatest((space U *)p, value))

#define INTEGER(space, T, V)                                                                                           \
    FETCH(space, T, V, atomic_fetch_add, __atomic_fetch_add, value)                                                    \
    FETCH(space, T, V, atomic_fetch_sub, __atomic_fetch_add, -value)                                                   \
    FETCH(space, T, V, atomic_fetch_min, __atomic_fetch_min, value)                                                    \
    FETCH(space, T, V, atomic_fetch_max, __atomic_fetch_max, value)                                                    \
    FETCH(space, T, V, atomic_fetch_and, __atomic_fetch_and, value)                                                    \
    FETCH(space, T, V, atomic_fetch_or, __atomic_fetch_or, value)                                                      \
    FETCH(space, T, V, atomic_fetch_xor, __atomic_fetch_xor, value)

// Neither device fails spuriously, so the weak form is the strong one.
#define COMPARE_EXCHANGE(space, expected_space, T, U, name)                                                            \
    LONG_BUILTIN bool name##_explicit(volatile space atomic_##T *p, expected_space T *expected, T desired,             \
                                      memory_order success, memory_order failure, memory_scope scope) {                \
        U seen = BITS_AS(U, *expected);                                                                                \
        before(success, SCOPE_##space);                                                                                \
        bool swapped = __atomic_compare_exchange_n((space U *)p, &seen, BITS_AS(U, desired), false, NATIVE_ORDER,      \
                                                   NATIVE_ORDER);                                                      \
        after(failure == memory_order_relaxed ? success : failure, SCOPE_##space);                                     \
        if (!swapped) *expected = BITS_AS(T, seen);                                                                    \
        return swapped;                                                                                                \
    }                                                                                                                  \
    BUILTIN bool name##_explicit(volatile space atomic_##T *p, expected_space T *expected, T desired,                  \
                                 memory_order success, memory_order failure) {                                         \
        return name##_explicit(p, expected, desired, success, failure, memory_scope_device);                           \
    }                                                                                                                  \
    BUILTIN bool name(volatile space atomic_##T *p, expected_space T *expected, T desired) {                           \
        return name##_explicit(p, expected, desired, memory_order_seq_cst, memory_order_seq_cst);                      \
    }
#define COMPARE_EXCHANGES_WITH(space, expected_space, T, U)                                                            \
    COMPARE_EXCHANGE(space, expected_space, T, U, atomic_compare_exchange_strong)                                      \
    COMPARE_EXCHANGE(space, expected_space, T, U, atomic_compare_exchange_weak)
#define COMPARE_EXCHANGES(space, T, U)                                                                                 \
    COMPARE_EXCHANGES_WITH(space, global, T, U) COMPARE_EXCHANGES_WITH(space, local, T, U)                             \
    COMPARE_EXCHANGES_WITH(space, generic, T, U)

// A flag is an `atomic_int`.
#define FLAG(space)                                                                                                    \
    BUILTIN bool atomic_flag_test_and_set_explicit(volatile space atomic_flag *p, memory_order order,                  \
                                                   memory_scope scope) {                                               \
        return atomic_exchange_explicit(p, 1, order, scope);                                                           \
    }                                                                                                                  \
    DEFAULTS(bool, atomic_flag_test_and_set, (volatile space atomic_flag *p), (p))                                     \
    BUILTIN void atomic_flag_clear_explicit(volatile space atomic_flag *p, memory_order order, memory_scope scope) {   \
        atomic_store_explicit(p, 0, order, scope);                                                                     \
    }                                                                                                                  \
    DEFAULTS(void, atomic_flag_clear, (volatile space atomic_flag *p), (p))

// clang declares the stores of halves with an atomic type for the value.
#define HALF_STORES(space)                                                                                             \
    INLINE void put(volatile space atomic_half *p, atomic_half *value, memory_order order, memory_scope scope) {       \
        STORE((space ushort *)p, *(ushort *)value, order, SCOPE_##space);                                              \
    }                                                                                                                  \
    BUILTIN void atomic_store_explicit(volatile space atomic_half *p, atomic_half value, memory_order order,           \
                                       memory_scope scope) {                                                           \
        put(p, &value, order, scope);                                                                                  \
    }                                                                                                                  \
    BUILTIN void atomic_store_explicit(volatile space atomic_half *p, atomic_half value, memory_order order) {         \
        put(p, &value, order, memory_scope_device);                                                                    \
    }                                                                                                                  \
    BUILTIN void atomic_store(volatile space atomic_half *p, atomic_half value) {                                      \
        put(p, &value, memory_order_seq_cst, memory_scope_device);                                                     \
    }

#define WHOLE_WORD(space, T, U) ACCESSES(space, T, U) EXCHANGE(space, T, U) COMPARE_EXCHANGES(space, T, U)
#define ATOMICS(space, ...)                                                                                            \
    WHOLE_WORD(space, int, uint) INTEGER(space, int, int)                                                              \
    WHOLE_WORD(space, uint, uint) INTEGER(space, uint, uint)                                                           \
    WHOLE_WORD(space, long, ulong) INTEGER(space, long, long)                                                          \
    WHOLE_WORD(space, ulong, ulong) INTEGER(space, ulong, ulong)                                                       \
    /* `atomic_uintptr_t` and `atomic_intptr_t` also take operands of the other sign. */                               \
    INTEGER(space, ulong, long) INTEGER(space, long, ulong)                                                            \
    WHOLE_WORD(space, float, uint) FLOATING(space, float, uint)                                                        \
    WHOLE_WORD(space, double, ulong) FLOATING(space, double, ulong)                                                    \
    ACCESSES(space, half, ushort) EXCHANGE_HALF(space) FLOATING(space, half, ushort) HALF_STORES(space)                \
    FLAG(space)
EACH_WRITABLE_SPACE(ATOMICS)

// The atomic functions of OpenCL C 1.x: `atomic_*`, and the extensions' `atom_*`.

#include "order.h"

// The casts drop `volatile`, which PTX would take for an access to a device's registers.
#define FETCH(space, T, name, operation)                                                                               \
    BUILTIN T name(volatile space T *p, T value) { return operation((space T *)p, value, NATIVE_ORDER); }

#define LEGACY(space, T, prefix)                                                                                       \
    FETCH(space, T, prefix##add, __atomic_fetch_add)                                                                   \
    FETCH(space, T, prefix##sub, __atomic_fetch_sub)                                                                   \
    FETCH(space, T, prefix##min, __atomic_fetch_min)                                                                   \
    FETCH(space, T, prefix##max, __atomic_fetch_max)                                                                   \
    FETCH(space, T, prefix##and, __atomic_fetch_and)                                                                   \
    FETCH(space, T, prefix##or, __atomic_fetch_or)                                                                     \
    FETCH(space, T, prefix##xor, __atomic_fetch_xor)                                                                   \
    FETCH(space, T, prefix##xchg, __atomic_exchange_n)                                                                 \
    BUILTIN T prefix##inc(volatile space T *p) { return prefix##add(p, (T)1); }                                        \
    BUILTIN T prefix##dec(volatile space T *p) { return prefix##add(p, (T)-1); }                                       \
    BUILTIN T prefix##cmpxchg(volatile space T *p, T expected, T value) {                                              \
        __atomic_compare_exchange_n((space T *)p, &expected, value, false, NATIVE_ORDER, NATIVE_ORDER);                \
        return expected;                                                                                               \
    }

#define ALL_LEGACY(space, ...)                                                                                         \
    LEGACY(space, int, atomic_) LEGACY(space, uint, atomic_)                                                           \
    LEGACY(space, int, atom_) LEGACY(space, uint, atom_) LEGACY(space, long, atom_) LEGACY(space, ulong, atom_)        \
    BUILTIN float atomic_xchg(volatile space float *p, float value) {                                                  \
        return BITS_AS(float, atomic_xchg((volatile space uint *)p, BITS_AS(uint, value)));                            \
    }
EACH_WRITABLE_SPACE(ALL_LEGACY)

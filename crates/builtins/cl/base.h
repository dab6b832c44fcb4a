// What every source of the library starts with.
#pragma once

// The build script leaves clang's long header out when it only wants to know whether a source has changed.
#ifdef DECLARE_BUILTINS
#include <opencl-c.h>
#endif

#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL FP_CONTRACT OFF

// A function that kernels or other sources call.
#define BUILTIN __attribute__((overloadable))
// The same, for a long function: being weak keeps it from being copied into its vector forms. Kernels inline it.
#define LONG_BUILTIN __attribute__((overloadable, weak))
// A rare path, which stays a call in the kernel.
#define SLOW_PATH __attribute__((overloadable, noinline))
// A part of other functions, which leaves no trace.
#define INLINE static inline __attribute__((overloadable, always_inline))

// An LLVM intrinsic for which clang has no builtin.
#define INTRINSIC(name) __asm__(name) __attribute__((const))

#define UNLIKELY(condition) __builtin_expect(condition, 0)

#include "generic.h"

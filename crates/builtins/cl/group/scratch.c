// The local memory of work-group collectives. This is C, because OpenCL C has local variables only in kernels.

// A word for each sub-group of the largest group. A sub-group of the CPU can be a single work-item.
#ifdef FERRULE_CUDA
#define MOST_SUB_GROUPS 32
#else
#define MOST_SUB_GROUPS 1024
#endif

#define local __attribute__((address_space(3)))

__attribute__((loader_uninitialized)) local unsigned long __ferrule_scratch_words[MOST_SUB_GROUPS];

local void *__ferrule_scratch(void) { return __ferrule_scratch_words; }

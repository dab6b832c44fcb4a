// The builtins of Ferrule's extensions that clang does not declare by itself.

// It has these, but not for OpenCL C 1.x until it sees their macros.
#if __OPENCL_C_VERSION__ < 200
#define __opencl_subgroup_builtins 1
#define cl_khr_extended_bit_ops 1
#define cl_khr_integer_dot_product 1
#define __opencl_c_integer_dot_product_input_4x8bit 1
#define __opencl_c_integer_dot_product_input_4x8bit_packed 1
#define cl_khr_subgroup_ballot 1
#define cl_khr_subgroup_clustered_reduce 1
#define cl_khr_subgroup_extended_types 1
#define cl_khr_subgroup_non_uniform_arithmetic 1
#define cl_khr_subgroup_non_uniform_vote 1
#define cl_khr_subgroup_rotate 1
#define cl_khr_subgroup_shuffle 1
#define cl_khr_subgroup_shuffle_relative 1
#endif

#define __FERRULE_BUILTIN __attribute__((overloadable, convergent))
#define __FERRULE_SHUFFLES(T)                                                                                          \
    __FERRULE_BUILTIN T intel_sub_group_shuffle(T, uint);                                                              \
    __FERRULE_BUILTIN T intel_sub_group_shuffle_xor(T, uint);                                                          \
    __FERRULE_BUILTIN T intel_sub_group_shuffle_up(T, T, uint);                                                        \
    __FERRULE_BUILTIN T intel_sub_group_shuffle_down(T, T, uint);
#define __FERRULE_WIDTHS(T)                                                                                            \
    __FERRULE_SHUFFLES(T) __FERRULE_SHUFFLES(T##2) __FERRULE_SHUFFLES(T##3) __FERRULE_SHUFFLES(T##4)                   \
    __FERRULE_SHUFFLES(T##8) __FERRULE_SHUFFLES(T##16)
#define __FERRULE_BLOCK(N)                                                                                             \
    __FERRULE_BUILTIN uint##N intel_sub_group_block_read##N(const __global uint *);                                    \
    __FERRULE_BUILTIN void intel_sub_group_block_write##N(__global uint *, uint##N);                                   \
    __FERRULE_IMAGE_BLOCKS(N)
#define __FERRULE_IMAGE_BLOCK(N, reading, writing)                                                                     \
    __FERRULE_BUILTIN uint##N intel_sub_group_block_read##N(reading image2d_t, int2);                                  \
    __FERRULE_BUILTIN void intel_sub_group_block_write##N(writing image2d_t, int2, uint##N);
#ifdef __opencl_c_read_write_images
#define __FERRULE_IMAGE_BLOCKS(N)                                                                                      \
    __FERRULE_IMAGE_BLOCK(N, __read_only, __write_only) __FERRULE_IMAGE_BLOCK(N, __read_write, __read_write)
#else
#define __FERRULE_IMAGE_BLOCKS(N) __FERRULE_IMAGE_BLOCK(N, __read_only, __write_only)
#endif
#define __FERRULE_COLLECTIVES(op, T)                                                                                   \
    __FERRULE_BUILTIN T work_group_reduce_##op(T);                                                                     \
    __FERRULE_BUILTIN T work_group_scan_inclusive_##op(T);                                                             \
    __FERRULE_BUILTIN T work_group_scan_exclusive_##op(T);
#define __FERRULE_INTEGERS(op)                                                                                         \
    __FERRULE_COLLECTIVES(op, int) __FERRULE_COLLECTIVES(op, uint)                                                     \
    __FERRULE_COLLECTIVES(op, long) __FERRULE_COLLECTIVES(op, ulong)

__FERRULE_INTEGERS(mul) __FERRULE_INTEGERS(and) __FERRULE_INTEGERS(or) __FERRULE_INTEGERS(xor)
__FERRULE_COLLECTIVES(mul, float) __FERRULE_COLLECTIVES(mul, double)
__FERRULE_COLLECTIVES(logical_and, int) __FERRULE_COLLECTIVES(logical_or, int) __FERRULE_COLLECTIVES(logical_xor, int)
__FERRULE_WIDTHS(int) __FERRULE_WIDTHS(uint) __FERRULE_WIDTHS(float)
__FERRULE_SHUFFLES(long) __FERRULE_SHUFFLES(ulong) __FERRULE_SHUFFLES(double)
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__FERRULE_SHUFFLES(half) __FERRULE_COLLECTIVES(mul, half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
__FERRULE_BLOCK() __FERRULE_BLOCK(2) __FERRULE_BLOCK(4) __FERRULE_BLOCK(8)

#undef __FERRULE_BUILTIN
#undef __FERRULE_SHUFFLES
#undef __FERRULE_WIDTHS
#undef __FERRULE_BLOCK
#undef __FERRULE_IMAGE_BLOCK
#undef __FERRULE_IMAGE_BLOCKS
#undef __FERRULE_COLLECTIVES
#undef __FERRULE_INTEGERS

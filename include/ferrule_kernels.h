/* Ferrule's built-in kernels, for clCreateProgramWithBuiltInKernels.
 *
 * Launch each in one dimension, with a local size of FERRULE_KERNEL_GROUP_SIZE and any number of work-groups.
 * FERRULE_KERNEL_GROUPS gives a good number. The `_int` kernels that only move data serve every 32-bit type.
 *
 * Arrays must start at a multiple of 16 bytes, as buffers do, and must not overlap unless it is said that they may.
 *
 * `scratch` is a buffer of FERRULE_KERNEL_SCRATCH_SIZE bytes or more. Fill it with zeros once: each kernel leaves it
 * so. Kernels that may run at the same time need one each. */

#ifndef FERRULE_KERNELS_H
#define FERRULE_KERNELS_H

#define FERRULE_KERNEL_GROUP_SIZE 256
#define FERRULE_KERNEL_GROUPS(compute_units) (8 * (compute_units))
#define FERRULE_KERNEL_SCRATCH_SIZE(count, groups) (8 * (2 + (count) / 8192 + (groups)))

/* (global int *out, ulong count, int value) */
#define FERRULE_FILL_INT "ferrule_fill_int"

/* (global const T *in, ulong count, global T *result, global void *scratch)
 *
 * The sum of `int` wraps, and so serves `uint` too. That of floats has the same bits for the same device and number of
 * groups. Minima and maxima ignore NaN. With no elements, the result is zero, or the type's greatest or least value. */
#define FERRULE_SUM_INT "ferrule_sum_int"
#define FERRULE_SUM_FLOAT "ferrule_sum_float"
#define FERRULE_SUM_DOUBLE "ferrule_sum_double"
#define FERRULE_MIN_INT "ferrule_min_int"
#define FERRULE_MIN_UINT "ferrule_min_uint"
#define FERRULE_MIN_FLOAT "ferrule_min_float"
#define FERRULE_MIN_DOUBLE "ferrule_min_double"
#define FERRULE_MAX_INT "ferrule_max_int"
#define FERRULE_MAX_UINT "ferrule_max_uint"
#define FERRULE_MAX_FLOAT "ferrule_max_float"
#define FERRULE_MAX_DOUBLE "ferrule_max_double"

/* (global const int *in, ulong count, global int *out, global void *scratch)
 *
 * out[i] = in[0] + ... + in[i], which wraps. `out` may be `in`. */
#define FERRULE_PREFIX_SUM_INT "ferrule_prefix_sum_int"

/* (global const int *in, global const uchar *keep, ulong count, global int *out, global uint *kept,
 *  global void *scratch)
 *
 * Copies, in order, the elements whose `keep` is not zero, and writes their number, which must be under 2^32. */
#define FERRULE_COMPACT_INT "ferrule_compact_int"

/* (global const int *in, uint rows, uint columns, global int *out)
 *
 * out[column * rows + row] = in[row * columns + column]. */
#define FERRULE_TRANSPOSE_INT "ferrule_transpose_int"

#endif

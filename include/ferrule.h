/* Ferrule's extensions to OpenCL. */

#ifndef FERRULE_H
#define FERRULE_H

#include <CL/cl.h>

#ifdef __cplusplus
extern "C" {
#endif

/* cl_ferrule_specialization_info: lists the specialisation constants of a SPIR-V program. */
#define cl_ferrule_specialization_info 1

typedef cl_uint cl_specialization_type_ferrule;
#define CL_SPECIALIZATION_TYPE_BOOL_FERRULE 0
#define CL_SPECIALIZATION_TYPE_INT_FERRULE 1 /* SPIR-V for OpenCL does not say whether it is signed. */
#define CL_SPECIALIZATION_TYPE_FLOAT_FERRULE 2

typedef struct cl_specialization_constant_ferrule {
  cl_uint id;
  cl_specialization_type_ferrule type;
  size_t size;            /* What clSetProgramSpecializationConstant takes: 1, 2, 4 or 8 bytes. */
  cl_ulong default_value; /* In its first `size` bytes. The rest are zero. */
  const char *name;       /* Empty if the module gives none. Valid for as long as the program is. */
} cl_specialization_constant_ferrule;

/* Writes up to `num_entries` constants, in the order of their ids, to `constants`, and the number that the program has
 * to `num_constants_ret`. Either pointer may be null. The program need not be built.
 *
 * Returns CL_INVALID_PROGRAM if `program` was not created with clCreateProgramWithIL, and CL_INVALID_VALUE if
 * `constants` is not null and `num_entries` is zero.
 *
 * Get it from clGetExtensionFunctionAddressForPlatform, or link libferrule.so. */
typedef cl_int(CL_API_CALL *clGetProgramSpecializationConstantsFERRULE_fn)(
    cl_program program, cl_uint num_entries, cl_specialization_constant_ferrule *constants, cl_uint *num_constants_ret);

extern CL_API_ENTRY cl_int CL_API_CALL clGetProgramSpecializationConstantsFERRULE(
    cl_program program, cl_uint num_entries, cl_specialization_constant_ferrule *constants, cl_uint *num_constants_ret);

#ifdef __cplusplus
}
#endif

#endif

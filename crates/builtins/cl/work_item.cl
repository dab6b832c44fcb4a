// Work-item functions.

#include "primitives.h"

#define LAUNCH (*__ferrule_launch())

// Each dimension is spelled out, so that the compiler's passes see literal dimensions and constant offsets.
#define BY_DIMENSION(name, value, beyond)                                                                              \
    BUILTIN size_t name(uint d) {                                                                                      \
        size_t x = value(0), y = value(1), z = value(2);                                                               \
        return d == 0 ? x : d == 1 ? y : d == 2 ? z : beyond;                                                          \
    }

#define GLOBAL_ID(d) (LAUNCH.global_base[d] + __ferrule_grid_id(d))
#define GROUP_ID(d) (LAUNCH.group_base[d] + __ferrule_grid_group(d))
#define GLOBAL_OFFSET(d) LAUNCH.global_offset[d]
#define GLOBAL_SIZE(d) LAUNCH.global_size[d]
#define NUM_GROUPS(d) LAUNCH.num_groups[d]
#define ENQUEUED_LOCAL_SIZE(d) LAUNCH.enqueued_local_size[d]

BY_DIMENSION(get_global_id, GLOBAL_ID, 0)
BY_DIMENSION(get_group_id, GROUP_ID, 0)
BY_DIMENSION(get_local_id, __ferrule_local_id, 0)
BY_DIMENSION(get_global_offset, GLOBAL_OFFSET, 0)
BY_DIMENSION(get_global_size, GLOBAL_SIZE, 1)
BY_DIMENSION(get_num_groups, NUM_GROUPS, 1)
BY_DIMENSION(get_local_size, __ferrule_local_size, 1)
BY_DIMENSION(get_enqueued_local_size, ENQUEUED_LOCAL_SIZE, 1)

BUILTIN uint get_work_dim(void) { return LAUNCH.work_dim; }

BUILTIN size_t get_local_linear_id(void) {
    uint row = __ferrule_local_id(2) * __ferrule_local_size(1) + __ferrule_local_id(1);
    return row * __ferrule_local_size(0) + __ferrule_local_id(0);
}

BUILTIN size_t get_global_linear_id(void) {
    size_t row = (GLOBAL_ID(2) - GLOBAL_OFFSET(2)) * GLOBAL_SIZE(1) + (GLOBAL_ID(1) - GLOBAL_OFFSET(1));
    return row * GLOBAL_SIZE(0) + (GLOBAL_ID(0) - GLOBAL_OFFSET(0));
}

// The scalar math functions in double precision.

#define SINGLE 0
#include "functions.h"
#include "large_angle.h"

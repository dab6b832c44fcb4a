// The scalar math functions in single precision.

#define SINGLE 1
#include "functions.h"
#include "native.h"

// The operations of reductions and scans: `combine_OP`, and its identity for each type.
#pragma once

#include "base.h"

#define combine_add(a, b) ((a) + (b))
#define combine_mul(a, b) ((a) * (b))
#define combine_and(a, b) ((a) & (b))
#define combine_or(a, b) ((a) | (b))
#define combine_xor(a, b) ((a) ^ (b))

#define ORDERING(least, most, T, S, U)                                                                                 \
    INLINE T combine_min(T a, T b) { return least(a, b); }                                                             \
    INLINE T combine_max(T a, T b) { return most(a, b); }
EACH_INTEGER(ORDERING, MIN, MAX)
EACH_FLOAT(ORDERING, FMIN, FMAX)

#define identity_add(T) 0
#define identity_mul(T) 1
#define identity_and(T) ~0
#define identity_or(T) 0
#define identity_xor(T) 0
#define identity_min(T) GREATEST_##T
#define identity_max(T) LEAST_##T
